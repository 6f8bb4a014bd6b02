"""Which sentences to label next: those that the model doubts, and that differ from each other."""

from collections import Counter
from collections.abc import Sequence
from math import log1p, sqrt
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from tqdm import tqdm

from ..data import Source, read_examples
from ..errors import SeeFewError
from ..network.decode import Candidates, decode
from ..pipelines import annotate, find_component, list_others
from ..private import private_reader
from ..raw import RawSource, sample_raw

POOL = 1000
# Candidates count from this share of the threshold, as near misses are doubts too.
_NEAR = 0.1


class Doubt(NamedTuple):
    """A candidate's text in lower case, its likeliest class, and the entropy over the classes."""

    mention: str
    label: int
    entropy: float


def suggest(
    nlp: Language,
    texts: RawSource,
    n: int = 20,
    *,
    exclude: Source = (),
    pool: int = POOL,
    seed: int = 0,
) -> list[Doc]:
    """Pick sentences that are worth labelling, the most useful first.

    texts: A file or folder of unlabelled text, or strings.
    exclude: Labelled examples, whose sentences are not suggested.
    pool: How many sentences of the text to draw at random and look at.
    RETURNS: Up to `n` sentences, with the model's entities for you to correct.
    """
    if n < 1:
        raise SeeFewError(f"Ask for 1 sentence or more, not {n}.")
    threshold = find_component(nlp).cutoff
    known = read_examples(exclude, private_reader(nlp)).docs
    sentences = sample_raw(texts, nlp, max(pool, n), seed=seed, exclude=known)
    if not sentences:
        raise SeeFewError("The texts hold no sentence that is not labelled already. Give more.")
    results = annotate(nlp, sentences, disable=list_others(nlp))
    bar = tqdm(results, "Reading", len(sentences), unit=" sentences", disable=None)
    doubts = [list_doubts(doc, found, threshold) for doc, found in bar if found is not None]
    return [sentences[i] for i in choose(doubts, list(map(len, sentences)), n)]


def list_doubts(doc: Doc, candidates: Candidates, threshold: float) -> list[Doubt]:
    """One for each place where there may be an entity."""
    kept = decode(candidates, _NEAR * threshold, np.zeros(len(doc), bool))
    # Weighed so that a candidate at the threshold is as likely an entity as not.
    shares = candidates.classes[kept].astype(float).clip(1e-12)
    shares[:, 0] *= threshold / max(1 - threshold, 1e-12) + 1e-12
    shares /= shares.sum(1, keepdims=True)
    entropies = -(shares * np.log(shares)).sum(1)
    return [
        Doubt(doc[start:end].text.lower(), int(own[1:].argmax()), float(entropy))
        for (start, end), own, entropy in zip(
            candidates.spans[kept], shares, entropies, strict=True
        )
    ]


def choose(doubts: Sequence[Sequence[Doubt]], lengths: Sequence[int], n: int) -> list[int]:
    """Greedily take the sentence that settles the most doubt for its length.

    A mention counts once, and more if it is common. A label counts less the more it is covered.
    """
    frequency = Counter(doubt.mention for own in doubts for doubt in own)
    settled: set[str] = set()
    covered: Counter[int] = Counter()

    def gain(i: int) -> float:
        unsettled = {d.mention: d for d in doubts[i] if d.mention not in settled}.values()
        worth = (
            d.entropy * log1p(frequency[d.mention]) / sqrt(1 + covered[d.label]) for d in unsettled
        )
        return sum(worth) / sqrt(lengths[i])

    left, chosen = list(range(len(doubts))), []
    for _ in range(min(n, len(left))):
        chosen.append(best := max(left, key=gain))
        left.remove(best)
        settled.update(doubt.mention for doubt in doubts[best])
        covered.update(doubt.label for doubt in doubts[best])
    return chosen
