"""What the stages read. Spans are (start, exclusive end) pairs of word indices in a batch."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from .arrays import Ints, pool, ranges

UNKNOWN = -1


@dataclass
class Batch:
    """Sentence-sized windows, laid end to end.

    vectors: The first pass's word vectors, shape (n_words, width).
    summaries: Each window's [CLS] vector, shape (n_windows, width).
    words: Each word's pieces.
    bounds: Where each window starts, then where the last ends, shape (n_windows + 1,).
    own: Whether a span may start at each word. Words that overlap a neighbour's are only context.
    """

    vectors: Tensor
    summaries: Tensor
    words: list[list[int]]
    bounds: Ints
    own: NDArray[np.bool_]

    @cached_property
    def window(self) -> Ints:
        """The window of each word."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def limits(self, words: Ints) -> tuple[Ints, Ints]:
        """The start and end of the window around each of these words."""
        return self.bounds[self.window[words]], self.bounds[self.window[words] + 1]

    def pool(self, spans: Ints) -> Tensor:
        """The mean word vector of each span, shape (n_spans, width)."""
        lengths = spans[:, 1] - spans[:, 0]
        return pool(self.vectors, ranges(spans[:, 0], lengths), lengths)

    def pieces(self, start: int, end: int) -> list[int]:
        return list(chain.from_iterable(self.words[start:end]))


@dataclass
class Gold:
    """The right answers for a batch. Class 0 is "not an entity" and labels count from 1.

    spans: The entities in order, shape (n_entities, 2).
    tags: Each word's class, or UNKNOWN where annotation is missing, shape (n_words,).
    """

    spans: Ints
    tags: Ints

    def classify(self, proposed: Ints) -> tuple[Ints, Ints]:
        """Add the entities to the proposed spans, and drop spans that might be unmarked entities.

        RETURNS: The spans, sorted and distinct, and their classes.
        """
        spans = np.unique(np.concatenate([proposed, self.spans]), axis=0)
        unknown = np.concatenate([[0], np.cumsum(self.tags == UNKNOWN)])
        spans = spans[unknown[spans[:, 0]] == unknown[spans[:, 1]]]
        ends = np.zeros_like(self.tags)
        ends[self.spans[:, 0]] = self.spans[:, 1]
        return spans, self.tags[spans[:, 0]] * (ends[spans[:, 0]] == spans[:, 1])
