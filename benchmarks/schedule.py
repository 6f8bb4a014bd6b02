"""The default model's training budget, which the baselines are measured out by."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeVar

from spacy.tokens import Doc
from spacy.training import Example

from spacy_seefew.examples import as_example, shuffled_epochs
from spacy_seefew.languages import choose_encoder

T = TypeVar("T")

ENCODERS = {lang: choose_encoder(lang) for lang in ("en", "zh")}
BATCH_SIZE = 8
WARMUP = 0.1


def default_steps(docs: Sequence[Doc]) -> int:
    return round(22 * math.sqrt(sum(len(doc.ents) for doc in docs)))


def batches(items: Sequence[T], steps: int, size: int = BATCH_SIZE) -> Iterator[list[T]]:
    """Full batches from one shuffled epoch after another."""
    stream = shuffled_epochs(items)
    return (list(islice(stream, size)) for _ in range(steps))


def as_examples(docs: Sequence[Doc]) -> list[Example]:
    """Examples on the corpus's own tokens, which are also the tokens that are scored."""
    return list(map(as_example, docs))
