"""An entailer that needs no second pass: it compares span vectors with label vectors."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .arrays import Ints, beside, take
from .batch import Batch, Gold
from .checkpoints import load_transform
from .encoder import Encoder
from .stages import Entailer, Proposal, Spec, Verdicts


class DirectEntailer(Entailer):
    """A candidate's mean vector goes through the language model's own output transform.

    The label vectors that it is then compared with start from the descriptions' embeddings.
    """

    n_readings = 1
    centres: Tensor

    def __init__(self, *, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)

    def build(self, spec: Spec) -> None:
        super().build(spec)
        self.dense = nn.Linear(spec.width, spec.piece_width)
        self.norm = nn.LayerNorm(spec.piece_width)
        self.labels = nn.Parameter(torch.zeros(spec.n_classes, spec.piece_width))
        self.bias = nn.Parameter(torch.zeros(spec.n_classes))
        self.none_direct = nn.Linear(4 * spec.width, 1)
        nn.init.eye_(self.dense.weight)
        nn.init.zeros_(self.dense.bias)
        nn.init.zeros_(self.none_direct.weight)
        self.register_buffer("centres", torch.zeros(self.n_readings, spec.piece_width))

    def describe(self, encoder: Encoder) -> None:
        table = encoder.module.get_input_embeddings().weight
        self.labels.copy_(torch.stack([table[ids].float().mean(0) for ids in self.spec.keywords]))

    def start(self, encoder: Encoder, batch: Batch, gold: Gold) -> None:
        if transform := load_transform(encoder.name):
            # Not strict: some language models have no biases here.
            self.dense.load_state_dict(transform[0].state_dict(), strict=False)
            self.norm.load_state_dict(transform[1].state_dict(), strict=False)
        # Remove what all labels share, so that no description starts as the favourite.
        classes = beside(gold.tags[gold.spans[:, 0]], batch.vectors)
        for centre, x in zip(self.centres, self._readings(encoder, batch, gold.spans), strict=True):
            z = self._transform(x)
            centre.copy_(torch.stack([z[classes == c].mean(0) for c in classes.unique()]).mean(0))

    def pretrained(self) -> list[nn.Parameter]:
        return [*self.dense.parameters(), *self.norm.parameters(), self.labels]

    def forward(self, encoder: Encoder, batch: Batch, proposal: Proposal) -> Verdicts:
        return Verdicts.from_logits(self._direct(batch, proposal.spans) + self._doubt(proposal))

    def learn(self, encoder: Encoder, batch: Batch, spans: Ints, classes: Ints) -> Iterator[Tensor]:
        yield F.cross_entropy(self._direct(batch, spans), beside(classes, batch.vectors))

    def _readings(self, encoder: Encoder, batch: Batch, spans: Ints) -> list[Tensor]:
        return [batch.pool(spans)]

    def _doubt(self, proposal: Proposal) -> Tensor:
        """The proposer's doubt about a span, as logits that count towards "not an entity"."""
        return self._towards_none(-beside(proposal.prior, self.bias)[:, None])

    def _direct(self, batch: Batch, spans: Ints) -> Tensor:
        starts, ends = spans.T
        first, last = batch.limits(starts)
        # The span's own first and last words, then its neighbours, which are zero past a window.
        edges = np.stack([starts, ends - 1, starts - 1, ends], axis=1)
        present = (first[:, None] <= edges) & (edges < last[:, None])
        by_word = batch.vectors @ self.none_direct.weight.view(4, -1).T
        terms = take(by_word.flatten(), (edges * present * 4 + np.arange(4)).ravel()).view(-1, 4)
        none = (terms * beside(present, terms)).sum(1, keepdim=True) + self.none_direct.bias
        return self._compare(self.dropout(batch.pool(spans)), self.centres[0], none)

    def _transform(self, x: Tensor) -> Tensor:
        return self.norm(F.gelu(self.dense(x)))

    def _compare(self, x: Tensor, centre: Tensor, none: Tensor) -> Tensor:
        logits = F.linear(self._transform(x) - centre, self.labels, self.bias)
        return logits + self._towards_none(none)

    def _towards_none(self, column: Tensor) -> Tensor:
        return F.pad(column, (0, len(self.labels) - 1))
