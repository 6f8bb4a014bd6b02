"""The two seams of the model: a proposer seeds and expands, and an entailer judges."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from .arrays import Ints
from .batch import Batch, Gold
from .encoder import Encoder


@dataclass
class Spec:
    """What the encoder and the training data decide about the stages. Text is held as pieces.

    width, piece_width: Sizes of the encoder's hidden states and of its piece embeddings.
    max_words: The longest span to propose.
    keywords: Words that describe each class, "not an entity" first.
    templates: What follows a mention to claim each class, as in "is a person."
    frame: What stands before and after the mask in a hypothesis, as in "is a" and "."
    """

    width: int
    piece_width: int
    max_words: int
    keywords: list[list[int]]
    templates: list[list[int]]
    frame: list[list[int]]

    @property
    def n_classes(self) -> int:
        return len(self.keywords)


class Proposal(NamedTuple):
    """A proposer's candidates.

    spans: Distinct and in order, shape (n_spans, 2).
    prior: The log-probability of each, or 0 from a proposer that has none, shape (n_spans,).
    seeds: How likely each word is to lie in an entity, shape (n_words,).
    """

    spans: Ints
    prior: NDArray[np.float32]
    seeds: NDArray[np.float32]


class Verdicts(NamedTuple):
    """An entailer's view of the candidates.

    classes: Probability of each class, shape (n_spans, n_classes).
    belief: Probability of being an entity at all, which the threshold applies to.
    rank: Of two overlapping spans, the higher rank wins.
    """

    classes: Tensor
    belief: Tensor
    rank: Tensor

    @classmethod
    def from_logits(cls, logits: Tensor) -> "Verdicts":
        odds = logits[:, 1:].logsumexp(1) - logits[:, 0]
        return cls(logits.softmax(1), odds.sigmoid(), odds)

    @classmethod
    def from_best_class(cls, classes: Tensor) -> "Verdicts":
        """Belief passes 0.5 when the best label beats "not an entity"."""
        best = classes[:, 1:].amax(1)
        return cls(classes, best / (best + classes[:, 0]), best)


class Stage(nn.Module):
    """Created from settings alone. `build` adds the weights once their sizes are known."""

    spec: Spec

    def build(self, spec: Spec) -> None:
        self.spec = spec


class Proposer(Stage):
    def forward(self, batch: Batch) -> Proposal:
        raise NotImplementedError

    def learn(self, batch: Batch, gold: Gold) -> tuple[Tensor, Ints]:
        """RETURNS: The loss, and spans for the entailer to train on."""
        raise NotImplementedError


class Entailer(Stage):
    def describe(self, encoder: Encoder) -> None:
        """Set the weights that start from the label descriptions."""

    def start(self, encoder: Encoder, batch: Batch, gold: Gold) -> None:
        """Set the weights that start from the checkpoint or from a sample of the data."""

    def pretrained(self) -> list[nn.Parameter]:
        """The weights that train at the encoder's low rate."""
        return []

    def forward(self, encoder: Encoder, batch: Batch, proposal: Proposal) -> Verdicts:
        raise NotImplementedError

    def learn(self, encoder: Encoder, batch: Batch, spans: Ints, classes: Ints) -> Iterator[Tensor]:
        """Yield the loss in parts that share no graph, so each can be freed before the next."""
        raise NotImplementedError
