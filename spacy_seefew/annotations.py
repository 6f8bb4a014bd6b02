"""Writing a doc's accepted candidates to `Doc.ents`, `Doc.spans` and `Span._.score`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.pipeline import EntityRecognizer, EntityRuler, SpanRuler
from spacy.tokens import Doc, Span

from .network.decode import Candidates, decode

if not Span.has_extension("score"):
    Span.set_extension("score", default=None)


def write_entities(
    doc: Doc,
    candidates: Candidates,
    labels: Sequence[str],
    threshold: float,
    overwrite: bool | Collection[str],
) -> None:
    """overwrite: Discard all of the doc's entities, none, or these labels' where ours overlap."""
    marks = np.zeros(len(doc), np.uint64) if overwrite is True else doc.to_array(ENT_IOB)
    # 1 and 3 are inside and at the start of an entity, or a token that is blocked.
    taken, is_marked = marks % 2 == 1, marks.any()
    weaker = []
    if is_marked and not isinstance(overwrite, bool):
        weaker = [entity for entity in doc.ents if entity.label_ in overwrite]
    for entity in weaker:
        taken[entity.start : entity.end] = False
    entities = _make_spans(doc, candidates, labels, decode(candidates, threshold, taken))
    if weaker:
        ours = {token.i for entity in entities for token in entity}
        beaten = [e for e in weaker if not ours.isdisjoint(range(e.start, e.end))]
        doc.set_ents([], outside=beaten, default="unmodified")
    doc.set_ents(entities, default="unmodified" if is_marked else "outside")


def write_spans(
    doc: Doc, candidates: Candidates, labels: Sequence[str], threshold: float, key: str
) -> None:
    """Every candidate that passes the threshold, with the scores where `spancat` puts them."""
    accepted = np.flatnonzero(candidates.belief > threshold).tolist()
    doc.spans[key] = spans = _make_spans(doc, candidates, labels, accepted)
    doc.spans[key].attrs["scores"] = [span._.score for span in spans]


def guessed_labels(nlp: Language, before: str) -> list[str]:
    """The labels that a statistical `ner` writes before the named component, and no rule does."""
    guessed: set[str] = set()
    ruled: set[str] = set()
    for name, pipe in nlp.components:
        if name == before:
            break
        if isinstance(pipe, EntityRecognizer):
            guessed.update(pipe.labels)
        elif isinstance(pipe, EntityRuler) or (isinstance(pipe, SpanRuler) and pipe.annotate_ents):
            ruled.update(pipe.labels)
    return sorted(guessed - ruled)


def _make_spans(
    doc: Doc, candidates: Candidates, labels: Sequence[str], chosen: list[int]
) -> list[Span]:
    spans = []
    classes = candidates.classes[chosen, 1:].tolist()
    for (start, end), shares in zip(candidates.spans[chosen].tolist(), classes, strict=True):
        score = max(shares)
        span: Any = Span(doc, start, end, labels[shares.index(score)])
        span._.score = score
        spans.append(span)
    return spans
