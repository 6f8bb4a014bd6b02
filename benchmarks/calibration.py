"""How much `ent._.score` says about whether an entity is right."""

from collections.abc import Sequence

import numpy as np

from spacy_seefew.examples import mark
from spacy_seefew.report.scores import Outcome

BINS = 10


def measure_calibration(outcomes: Sequence[Outcome]) -> dict[str, float] | None:
    """The precision of the upper and lower halves by score, and the expected calibration error."""
    judged = []
    for outcome in outcomes:
        gold = set(map(mark, outcome.gold.ents))
        judged += [(e._.score, mark(e) in gold) for e in outcome.predicted]
    if len(judged) < 2 or any(score is None for score, _ in judged):
        return None
    scores, right = np.array(sorted(judged, key=lambda pair: pair[0])).T
    lower, upper = np.array_split(right, 2)
    bins = (scores * BINS).astype(int).clip(0, BINS - 1)
    return {
        "upper_half_precision": float(upper.mean()),
        "lower_half_precision": float(lower.mean()),
        "error": float(np.abs(np.bincount(bins, scores - right)).sum() / len(scores)),
    }
