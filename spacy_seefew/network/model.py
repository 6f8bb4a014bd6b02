"""A proposer and an entailer, trained together."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .arrays import backward
from .batch import UNKNOWN, Batch, Gold
from .encoder import Encoder
from .stages import Entailer, Proposal, Proposer, Spec


class Network(nn.Module):
    """Everything but the encoder, which each call lends to it."""

    def __init__(self, proposer: Proposer, entailer: Entailer) -> None:
        super().__init__()
        self.proposer = proposer
        self.entailer = entailer
        self.spec: Spec | None = None

    def build(self, spec: Spec, device: torch.device) -> None:
        self.spec = spec
        self.proposer.build(spec)
        self.entailer.build(spec)
        self.to(device).eval()

    @torch.no_grad()
    def start(self, spec: Spec, encoder: Encoder, batch: Batch, gold: Gold) -> None:
        self.build(spec, encoder.device)
        self.entailer.describe(encoder)
        self.entailer.start(encoder, batch, gold)

    @torch.no_grad()
    def grow(self, spec: Spec, encoder: Encoder) -> None:
        """Make room for classes added at the end, and keep all that was learned."""
        learned = self.state_dict()
        self.build(spec, encoder.device)
        self.entailer.describe(encoder)
        for name, weight in self.state_dict().items():
            weight[: len(learned[name])] = learned[name]

    @torch.no_grad()
    def forward(self, encoder: Encoder, batch: Batch) -> tuple[Proposal, NDArray[np.float32]]:
        """RETURNS: The candidates, and a row for each: belief, rank, class probabilities."""
        proposal = self.proposer(batch)
        if not len(proposal.spans):
            return proposal, np.zeros((0, 2 + self.entailer.spec.n_classes), np.float32)
        classes, belief, rank = self.entailer(encoder, batch, proposal)
        return proposal, torch.column_stack([belief, rank, classes]).cpu().numpy()

    def learn(self, encoder: Encoder, batch: Batch, gold: Gold) -> float:
        """Add the joint loss's gradient to the stages, the encoder and the batch's vectors."""
        total = batch.vectors.new_zeros(())
        self.train()
        try:
            for loss in self._losses(encoder, batch, gold):
                total += loss.detach()
                if loss.requires_grad:
                    backward([loss])
        finally:
            self.eval()
        return float(total)

    def _losses(self, encoder: Encoder, batch: Batch, gold: Gold) -> Iterator[Tensor]:
        if (gold.tags == UNKNOWN).all():
            return
        loss, proposed = self.proposer.learn(batch, gold)
        yield loss
        spans, classes = gold.classify(proposed)
        if len(spans):
            yield from self.entailer.learn(encoder, batch, spans, classes)
