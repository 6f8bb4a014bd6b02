"""How closely one pipeline follows another, and how fast each is."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc

from ..examples import mark, strip_annotation
from ..pipelines import list_others


@dataclass
class Comparison:
    """A copy against its original, on the same sentences.

    agreement: The F1 of the copy's entities against the original's, or 1 if neither finds any.
    entities, speeds: The original's, then the copy's. Speeds are in words a second.
    """

    agreement: float
    sentences: int
    entities: tuple[int, int]
    speeds: tuple[float, float]

    def describe(self, original: str, copy: str) -> str:
        lines = [f"Agreement with the {original}: {self.agreement:.1%} (F1 of the entities)"]
        if not any(self.entities):
            lines = [f"Agreement with the {original}: unknown, as neither found an entity"]
        lines[0] += f" on {self.sentences:,} sentences"
        for name, count, speed in zip((original, copy), self.entities, self.speeds, strict=True):
            lines.append(f"  {name}: {count:,} entities, {speed:,.0f} words/s")
        return "\n".join(lines)


def compare(original: Language, copy: Language, sentences: Sequence[Doc]) -> Comparison:
    """Run both pipelines' see_few on copies of the sentences."""
    (theirs, their_speed), (ours, our_speed) = (_run(nlp, sentences) for nlp in (original, copy))
    score = PRFScore()
    score.score_set(ours, theirs)
    agreement = 1.0 if ours == theirs else score.fscore
    return Comparison(agreement, len(sentences), (len(theirs), len(ours)), (their_speed, our_speed))


def _run(nlp: Language, sentences: Sequence[Doc]) -> tuple[set[tuple], float]:
    others = list_others(nlp)
    # A first call pays for set-up.
    nlp(strip_annotation(sentences[0]), disable=others)
    started = time.perf_counter()
    docs = list(nlp.pipe(map(strip_annotation, sentences), disable=others))
    speed = sum(map(len, docs)) / (time.perf_counter() - started)
    return {(i, *mark(e)) for i, doc in enumerate(docs) for e in doc.ents}, speed
