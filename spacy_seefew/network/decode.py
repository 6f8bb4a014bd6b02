"""From scored candidates to entities."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints


@dataclass
class Candidates:
    """One text's candidate spans, with the fields of `Verdicts` for each.

    spans: Start and exclusive end token indices, shape (n_spans, 2).
    seeds: The seed score of each token that is not whitespace.
    n_windows: How many sentence-sized windows the text was read in.
    """

    spans: Ints
    classes: NDArray[np.float32]
    belief: NDArray[np.float32]
    rank: NDArray[np.float32]
    seeds: NDArray[np.float32]
    n_windows: int

    @classmethod
    def empty(cls, n_classes: int) -> "Candidates":
        none = np.zeros(0, np.float32)
        return cls(np.zeros((0, 2), np.int64), none.reshape(0, n_classes), none, none, none, 0)


def choose_threshold(mentions: int) -> float:
    """The fewer mentions a model has seen, the more it leans towards "not an entity".

    RETURNS: 0.018 for up to 50 training mentions, which rises towards 0.27 with more.
    """
    log_odds = -1 - 3 * math.sqrt(50 / max(mentions, 50))
    return 1 / (1 + math.exp(-log_odds))


def decode(candidates: Candidates, threshold: float, taken: NDArray[np.bool_]) -> list[int]:
    """Greedily keep the best spans that pass the threshold and overlap nothing.

    taken: Which tokens already belong to an entity, shape (n_tokens,).
    RETURNS: Indices of the kept candidates, in text order.
    """
    free = (~taken).tolist()
    spans = candidates.spans.tolist()
    order = np.argsort(-candidates.rank, kind="stable")
    kept = []
    for i in order[candidates.belief[order] > threshold].tolist():
        start, end = spans[i]
        if all(free[start:end]):
            free[start:end] = [False] * (end - start)
            kept.append(i)
    return sorted(kept, key=spans.__getitem__)
