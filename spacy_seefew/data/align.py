"""Turns records into gold Docs. Every format passes through here."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING

from ..errors import SeeFewError
from .offsets import locate, resolve
from .records import MISSING, Kind, Mention, Reading, Record

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc


def token_joiner(lang: str | None) -> str:
    # Not `writing_system["has_letters"]`: Korean has none there, and is written with spaces.
    return "" if lang in ("zh", "ja", "th") else " "


def make_docs(records: Iterable[Record], nlp: "Language", reading: Reading) -> list["Doc"]:
    examples: dict[object, tuple[Record, str, list[Mention]]] = {}
    for number, record in enumerate(records):
        text, mentions = locate(record, token_joiner(nlp.lang), reading)
        check_text(text, record.where, nlp)
        key = (record.task, text) if record.task else number
        if not text:
            reading.note(Kind.NO_TEXT, record.where)
        elif key in examples:
            reading.note(Kind.ANNOTATORS, record.where, f"with {examples[key][0].where}")
            examples[key][2].extend(mentions)
        else:
            examples[key] = record, text, list(mentions)
    docs = []
    for record, text, mentions in examples.values():
        entities = [m for m in mentions if m.label != MISSING]
        entities = resolve(text, entities, record.where, reading)
        doc = _split_tokens(_tokenize(record, text, nlp), entities, record.where, reading)
        _annotate(doc, entities, [m for m in mentions if m.label == MISSING])
        if not doc.has_annotation("ENT_IOB", require_complete=True):
            reading.note(Kind.PARTIAL, record.where)
        docs.append(doc)
    return docs


def check_text(text: str, where: str, nlp: "Language") -> None:
    """Refuse what spaCy would refuse without saying where."""
    if re.search(r"[\ud800-\udfff]", text):
        raise SeeFewError(f"{where}: the text holds half of an emoji. Mend or remove it.")
    if len(text) > nlp.max_length:
        raise SeeFewError(
            f"{where}: the text has {len(text):,} characters, and the limit is "
            f"{nlp.max_length:,} (nlp.max_length). Cut it into shorter texts."
        )


def _tokenize(record: Record, text: str, nlp: "Language") -> "Doc":
    from spacy.tokens import Doc

    content = record.content
    if isinstance(content, Doc):
        return Doc(nlp.vocab).from_dict(content.to_dict(exclude=["tensor", "user_data"]))
    if isinstance(content, list) and token_joiner(nlp.lang):
        words = [word for word in content if word]
        return Doc(nlp.vocab, words=words, spaces=[True] * (len(words) - 1) + [False])
    doc = nlp.make_doc(text)
    if doc.text != text:
        raise SeeFewError(
            f"{record.where}: the {nlp.lang!r} tokenizer changes this text, so its offsets would "
            "be wrong. Use a tokenizer that keeps the text, such as that of --lang xx."
        )
    return doc


def _split_tokens(doc: "Doc", entities: list[Mention], where: str, reading: Reading) -> "Doc":
    """Splitting keeps the gold offsets exact, where widening could make two entities collide."""
    edges = sorted({edge for m in entities for edge in (m.start, m.end)})
    splits = []
    for token in doc if edges else ():
        start, end = token.idx, token.idx + len(token)
        if cuts := edges[bisect_right(edges, start) : bisect_left(edges, end)]:
            parts = [token.text[a - start : b - start] for a, b in pairwise([start, *cuts, end])]
            reading.note(Kind.SPLIT, where, " | ".join(parts))
            splits.append((token, parts))
    if splits:
        with doc.retokenize() as retokenizer:
            for token, parts in splits:
                retokenizer.split(token, parts, heads=[(token, i) for i in range(len(parts))])
    return doc


def _annotate(doc: "Doc", entities: list[Mention], missing: list[Mention]) -> None:
    from spacy.tokens import Span

    starts = [token.idx for token in doc]

    def tokens(m: Mention) -> range:
        return range(bisect_left(starts, m.start), bisect_left(starts, m.end))

    spans = [Span(doc, tokens(m).start, tokens(m).stop, label=m.label) for m in entities]
    unknown = {i for m in missing for i in tokens(m)} - {i for m in entities for i in tokens(m)}
    doc.set_ents(spans, missing=[doc[i : i + 1] for i in unknown], default="outside")
