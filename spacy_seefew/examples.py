"""Gold docs as spaCy's training examples."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

from .sentences import find_sentences
from .windows import cut_evenly, spare

T = TypeVar("T")

# A key of `Doc.user_data`. Generated examples are no new evidence, so they are not counted.
GENERATED = "spacy_seefew.generated"
_MIN_SPAN_LIMIT = 12
# An unbroken run of more tokens than this becomes several examples.
_MAX_TOKENS = 80


def strip_annotation(doc: Doc, vocab: Vocab | None = None) -> Doc:
    """The same tokens, with nothing that could give the answer away."""
    words, spaces = [t.text for t in doc], [bool(t.whitespace_) for t in doc]
    return Doc(doc.vocab if vocab is None else vocab, words, spaces)


def squeeze(doc: Doc) -> str:
    """The text without whitespace, which is the same however it was tokenized."""
    return "".join(doc.text.split())


def mark(entity: Span) -> tuple[int, int, str]:
    """What must agree for an entity to equal one in another copy of its doc."""
    return entity.start, entity.end, entity.label_


def shuffled_epochs(items: Sequence[T], rng: Any = random) -> Iterator[T]:
    """The items without end, in a new order each time."""
    while True:
        yield from rng.sample(items, len(items))


def as_example(doc: Doc) -> Example:
    return Example(strip_annotation(doc), doc)


def split_sentences(doc: Doc, keep_whole: int = 0) -> list[Doc]:
    """Cut a gold doc into sentences, though never inside an entity."""
    if len(doc) <= keep_whole or doc.cats:
        return [doc]
    tokens = range(len(doc) + 1)
    cuts = {
        cut
        for first, last in pairwise([*find_sentences(doc), len(doc)])
        for cut in cut_evenly(tokens, first, last, _MAX_TOKENS, _MAX_TOKENS // 2)
    }
    spans = [*doc.ents, *(span for group in doc.spans.values() for span in group)]
    bounds = spare(sorted(cuts), [(span.start, span.end) for span in spans])
    if len(bounds) <= 2:
        return [doc]
    # Without these two, each sentence would convert the whole doc again.
    head: Any = doc._get_array_attrs()
    converted: Any = {"array_head": head, "array": doc.to_array(head)}
    return [doc[a:b].as_doc(**converted) for a, b in pairwise(bounds)]


def is_generated(doc: Doc) -> bool:
    return GENERATED in doc.user_data


def span_limit(examples: Iterable[Example]) -> int:
    """The most words that a model trained on these should propose as one span."""
    longest = max((len(entity) for eg in examples for entity in eg.reference.ents), default=0)
    return max(_MIN_SPAN_LIMIT, longest * 3 // 2)
