"""Mention swapping: put another mention of the same label in an entity's place."""

import random
from collections.abc import Iterable
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, LEMMA, MORPH, POS, TAG
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..examples import as_example

# Token annotation that survives a swap, so that a tagger can train on the same batches.
_KEPT = [ENT_IOB, ENT_TYPE, TAG, POS, MORPH, LEMMA]


class MentionSwapper:
    def __init__(self, examples: Iterable[Example], rate: float) -> None:
        """rate: The chance that each mention is swapped."""
        self.rate = rate
        self.mentions: dict[str, list[Span]] = {}
        for example in examples:
            for entity in example.reference.ents:
                self.mentions.setdefault(entity.label_, []).append(entity)

    def __call__(self, example: Example) -> Example:
        doc = example.reference
        # Other components' parses, categories and spans would no longer fit the text.
        if doc.has_annotation("DEP") or doc.cats or any(doc.spans.values()):
            return example
        swapped = [entity for entity in doc.ents if random.random() < self.rate]
        pairs = [(entity, random.choice(self.mentions[entity.label_])) for entity in swapped]
        return as_example(replace_mentions(doc, pairs)) if pairs else example


def replace_mentions(doc: Doc, pairs: Iterable[tuple[Span, Span]]) -> Doc:
    """A copy in which each of these entities, in order, gives way to the mention beside it."""
    parts: list[Any] = []
    spaces, position = [], 0
    for entity, mention in pairs:
        parts += [doc[position : entity.start], mention]
        spaces += [bool(token.whitespace_) for token in (*parts[-2], *mention[:-1], entity[-1])]
        position = entity.end
    parts.append(doc[position:])
    spaces += [bool(token.whitespace_) for token in parts[-1]]
    new = Doc(doc.vocab, words=[token.text for part in parts for token in part], spaces=spaces)
    array: Any = np.concatenate([part.to_array(_KEPT) for part in parts])
    return new.from_array(_KEPT, array)
