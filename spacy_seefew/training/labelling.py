"""A teacher's labels for unlabelled text, which are better than its labels for one sentence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc
from tqdm import tqdm

from ..annotations import write_entities
from ..component import SeeFew
from ..examples import strip_annotation
from ..network.cloze import ClozeEntailer
from ..network.decode import Candidates
from ..network.stages import Verdicts
from ..pipelines import annotate, find_component, list_others

# What the teacher misses, the student learns as "not an entity". So the automatic threshold's
# log-odds are stretched by this much, which brings recall near to precision.
_LENIENCE = 1.5


def label_sentences(teacher: Language, sentences: Sequence[Doc]) -> list[Doc]:
    """RETURNS: Copies with the teacher's entities. It judges each string once, over all of them."""
    component = find_component(teacher)
    stream = annotate(teacher, map(strip_annotation, sentences), list_others(teacher))
    with _reading_twice(component):
        bar = tqdm(stream, "Labelling", len(sentences), unit=" sentences", disable=None)
        found = [candidates for _, candidates in bar if candidates is not None]
    threshold = component.cutoff
    if component.threshold is None:
        threshold = 1 / (1 + (1 / threshold - 1) ** _LENIENCE)
    docs = list(map(strip_annotation, sentences))
    for doc, candidates in zip(docs, pool_verdicts(docs, found), strict=True):
        write_entities(doc, candidates, component.labels, threshold, overwrite=True)
    return docs


def pool_verdicts(docs: Sequence[Doc], found: Sequence[Candidates]) -> Iterator[Candidates]:
    """Give each candidate the mean log-probabilities of all candidates with its text."""
    texts = [
        [doc[start:end].text for start, end in candidates.spans.tolist()]
        for doc, candidates in zip(docs, found, strict=True)
    ]
    rows = defaultdict(list)
    for own, candidates in zip(texts, found, strict=True):
        for text, row in zip(own, np.log(candidates.classes.clip(1e-30)), strict=True):
            rows[text].append(row)
    means = {text: np.mean(own, 0) for text, own in rows.items()}
    for own, old in zip(texts, found, strict=True):
        logits = np.array([means[text] for text in own], np.float32).reshape(old.classes.shape)
        classes, belief, rank = (x.numpy() for x in Verdicts.from_logits(torch.as_tensor(logits)))
        yield replace(old, classes=classes, belief=belief, rank=rank)


@contextmanager
def _reading_twice(component: SeeFew) -> Iterator[None]:
    """Suspend the cascade: one overconfident first pass would outweigh all other readings."""
    entailer = component.network.entailer
    if not isinstance(entailer, ClozeEntailer):
        yield
        return
    cascade, entailer.cascade = entailer.cascade, None
    try:
        yield
    finally:
        entailer.cascade = cascade
