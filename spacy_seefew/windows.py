"""Documents to sentence-sized windows of words."""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import ceil
from typing import NamedTuple

from spacy.tokens import Doc

from .network.encoder import Encoder
from .sentences import find_sentences

WINDOW_PIECES = 128


class Window(NamedTuple):
    """Words [start, end) are read together. It alone answers for [own_start, own_end)."""

    start: int
    own_start: int
    own_end: int
    end: int


@dataclass
class Layout:
    """A doc as the model sees it. Its words are the tokens that are not whitespace.

    tokens: Each word's index in the doc.
    words: Each word's pieces.
    offsets: The number of pieces before each word, then the total.
    sentences: The word at which each sentence starts, then the number of words.
    size: The most pieces that a window should hold.
    """

    tokens: list[int]
    words: list[list[int]]
    offsets: list[int]
    sentences: list[int]
    size: int

    @classmethod
    def from_doc(
        cls,
        doc: Doc,
        encoder: Encoder,
        *,
        size: int = WINDOW_PIECES,
        keep_whole: int = 0,
        dropout: float = 0.0,
    ) -> "Layout":
        """Lay a doc out.

        keep_whole: A text of up to this many words counts as one sentence.
        dropout: The chance that each word is read as the mask token.
        """
        texts = [token.text for token in doc]
        tokens = [i for i, text in enumerate(texts) if not text.isspace()]
        words = [encoder.tokenizer.word(texts[i]) for i in tokens]
        if dropout:
            mask = [encoder.tokenizer.special["mask"]]
            words = [mask if random.random() < dropout else word for word in words]
        starts = find_sentences(doc) if len(words) > keep_whole else [0]
        sentences = sorted({len(words), *(bisect_left(tokens, start) for start in starts)})
        offsets = [0, *accumulate(map(len, words))]
        # Half of the encoder's limit is left for the hypotheses.
        return cls(tokens, words, offsets, sentences, min(size, encoder.max_length // 2))

    def windows(self, reach: int = 0) -> Iterator[Window]:
        """Each sentence, or overlapping parts of one that is too long.

        reach: How many words past its own a window must hold, so that a span fits in it whole.
        """
        margin = self.size // 6
        for first, last in pairwise(self.sentences):
            cuts = cut_evenly(self.offsets, first, last, self.size, self.size - 2 * margin)
            for own_start, own_end in pairwise(cuts):
                start = bisect_left(
                    self.offsets, self.offsets[own_start] - margin, first, own_start
                )
                end = bisect_right(self.offsets, self.offsets[own_end] + margin, own_end, last + 1)
                yield Window(start, own_start, own_end, min(last, max(end - 1, own_end + reach)))

    def training_windows(self, entities: Iterable[Sequence[int]]) -> Iterator[Window]:
        """Windows that do not overlap and never cut through one of these spans of words."""
        cuts = [0, *(window.own_end for window in self.windows())]
        for start, end in pairwise(spare(cuts, entities)):
            yield Window(start, start, end, end)


def cut_evenly(offsets: Sequence[int], first: int, last: int, limit: int, part: int) -> list[int]:
    """Bounds that divide [first, last) into parts of about `part` units, if it is over `limit`.

    offsets: The number of units before each index.
    """
    total = offsets[last] - offsets[first]
    if total <= limit:
        return [first, last]
    n_parts = ceil(total / part)
    marks = (offsets[first] + total * i // n_parts for i in range(n_parts))
    return sorted({last, *(bisect_left(offsets, mark, first, last) for mark in marks)})


def spare(cuts: Iterable[int], spans: Iterable[Sequence[int]]) -> list[int]:
    """Drop the cuts that fall inside a span."""
    inside = {i for start, end in spans for i in range(start + 1, end)}
    return [cut for cut in cuts if cut not in inside]
