"""Greedy K-shot sampling (Yang and Katiyar 2020), as the SEE-Few paper uses it."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.tokens import Doc


def sample_shots(
    docs: Sequence["Doc"], shots: int, *, seed: int = 0
) -> tuple[list["Doc"], list["Doc"]]:
    """Draw a training set and then a development set, which share no text.

    From the rarest label to the commonest, docs with that label are drawn until it has `shots`
    mentions or none are left. The mentions of other labels in those docs count too.
    """
    rng = random.Random(seed)
    pool = {doc.text: (doc, Counter(ent.label_ for ent in doc.ents)) for doc in docs}
    totals = Counter(label for _, counts in pool.values() for label in counts.elements())

    def draw() -> list["Doc"]:
        chosen = []
        mentions: Counter[str] = Counter()
        for label in sorted(totals, key=lambda label: (totals[label], label)):
            texts = [text for text, (_, counts) in pool.items() if label in counts]
            rng.shuffle(texts)
            while texts and mentions[label] < shots:
                doc, counts = pool.pop(texts.pop())
                chosen.append(doc)
                mentions += counts
        return chosen

    return draw(), draw()
