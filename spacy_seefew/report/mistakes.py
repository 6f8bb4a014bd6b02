"""Sorting the differences between gold and predicted entities into kinds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from spacy.tokens import Span

from .scores import Outcome


class Kind(Enum):
    MISSED = "Missed"
    SPURIOUS = "Spurious"
    WRONG_LABEL = "Wrong label"
    WRONG_BOUNDARY = "Wrong boundary"


class Mistake(NamedTuple):
    """Gold and predicted entities that overlap one another, or one that overlaps none."""

    kind: Kind
    gold: list[Span]
    predicted: list[Span]


def find_mistakes(gold: Sequence[Span], predicted: Sequence[Span]) -> Iterator[Mistake]:
    """Each entity that is not exactly right is in one mistake."""
    for right, found in _clusters(gold, predicted):
        if not found:
            yield Mistake(Kind.MISSED, right, found)
        elif not right:
            yield Mistake(Kind.SPURIOUS, right, found)
        elif [(e.start, e.end) for e in right] != [(e.start, e.end) for e in found]:
            yield Mistake(Kind.WRONG_BOUNDARY, right, found)
        elif right[0].label_ != found[0].label_:
            yield Mistake(Kind.WRONG_LABEL, right, found)


def count_confusions(outcomes: Iterable[Outcome]) -> Counter[tuple[str | None, str | None]]:
    """Count spans by their gold and predicted labels. None means no entity with those bounds."""
    counts: Counter[tuple[str | None, str | None]] = Counter()
    for outcome in outcomes:
        right, found = (
            {(e.start, e.end): e.label_ for e in entities}
            for entities in (outcome.gold.ents, outcome.predicted)
        )
        counts.update((right.get(span), found.get(span)) for span in right | found)
    return counts


def _clusters(
    gold: Sequence[Span], predicted: Sequence[Span]
) -> list[tuple[list[Span], list[Span]]]:
    clusters: list[tuple[list[Span], list[Span]]] = []
    end = 0
    sided = [(entity, side) for side, own in enumerate((gold, predicted)) for entity in own]
    for entity, side in sorted(sided, key=lambda pair: pair[0].start):
        if entity.start >= end:
            clusters.append(([], []))
        clusters[-1][side].append(entity)
        end = max(end, entity.end)
    return clusters
