"""SEE-Few's seeding and expanding, as published (Yang, Zhang and Zhou 2022, section 3)."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from .arrays import Ints, beside, take
from .batch import UNKNOWN, Batch, Gold
from .stages import Proposal, Proposer, Spec


def build_mlp(n_in: int, width: int, n_out: int, dropout: float) -> nn.Sequential:
    """The shape of all three of the paper's heads."""
    return nn.Sequential(
        nn.Dropout(dropout), nn.Linear(n_in, width), nn.GELU(), nn.Linear(width, n_out)
    )


class NgramProposer(Proposer):
    def __init__(
        self,
        *,
        alpha: float,
        max_offset: int,
        overlap: str,
        seeding: bool,
        expanding: bool,
        seed_weight: float,
        expand_weight: float,
        dropout: float,
    ) -> None:
        super().__init__()
        self.alpha = alpha
        self.max_offset = max_offset
        self.overlap = overlap
        self.seeding = seeding
        self.expanding = expanding
        self.seed_weight = seed_weight
        self.expand_weight = expand_weight
        self.dropout = dropout

    def build(self, spec: Spec) -> None:
        super().build(spec)
        if self.seeding:
            self.seed = build_mlp(2 * spec.width, spec.width, 1, self.dropout)
        if self.expanding:
            self.expand = build_mlp(2 * spec.width, spec.width, 2, self.dropout)

    def score(self, batch: Batch, ngrams: Ints) -> Tensor:
        """Seed scores, from each n-gram's mean vector and [CLS]. Shape (n_ngrams,)."""
        summaries = take(batch.summaries, batch.window[ngrams[:, 0]])
        return self.seed(torch.cat([batch.pool(ngrams), summaries], 1))[:, 0].sigmoid()

    def offsets(self, batch: Batch, seeds: Ints) -> Tensor:
        """Boundary offsets within ±λ, from each seed and the 2λ words on either side of it."""
        reach = 2 * self.max_offset
        around = _clip(batch, seeds, seeds + np.array([-reach, reach]))
        logits = self.expand(torch.cat([batch.pool(seeds), batch.pool(around)], 1))
        return self.max_offset * (2 * logits.sigmoid() - 1)

    def forward(self, batch: Batch) -> Proposal:
        seeds = list_ngrams(batch)
        by_word = np.ones(len(batch.words), np.float32)
        if self.seeding:
            scores = self.score(batch, seeds).detach().cpu().numpy()
            by_word = scores[seeds[:, 1] - seeds[:, 0] == 1]
            seeds = seeds[scores >= self.alpha]
        if self.expanding and len(seeds):
            seeds = move(batch, seeds, self.offsets(batch, seeds))
        spans = seeds[batch.own[seeds[:, 0]]]
        return Proposal(spans, np.zeros(len(spans), np.float32), by_word)

    def learn(self, batch: Batch, gold: Gold) -> tuple[Tensor, Ints]:
        seeds = list_ngrams(batch)
        seeds = seeds[(gold.tags[seeds - np.array([0, 1])] != UNKNOWN).all(1)]
        overlaps, closest = measure_overlap(seeds, gold.spans, self.overlap)
        loss = batch.vectors.new_zeros(())
        if self.seeding:
            scores = self.score(batch, seeds)
            error = F.smooth_l1_loss(scores, beside(overlaps, scores), reduction="sum")
            loss = loss + self.seed_weight * error
            # As in the authors' code, training picks seeds by their gold score.
            chosen = overlaps >= self.alpha
            seeds, overlaps, closest = seeds[chosen], overlaps[chosen], closest[chosen]
        if self.expanding and len(seeds):
            offsets = self.offsets(batch, seeds)
            taught = np.flatnonzero(overlaps > self.alpha)
            wanted = beside((closest - seeds)[taught], offsets).float()
            error = F.smooth_l1_loss(take(offsets, taught), wanted, reduction="sum")
            loss = loss + self.expand_weight * error
            seeds = move(batch, seeds, offsets)
        return loss, seeds


def list_ngrams(batch: Batch) -> Ints:
    """Every unigram and bigram of every window, in order."""
    starts = np.repeat(np.arange(len(batch.words)), 2)
    ends = starts + np.tile([1, 2], len(batch.words))
    return np.stack([starts, ends], axis=1)[ends <= batch.limits(starts)[1]]


def measure_overlap(spans: Ints, entities: Ints, kind: str) -> tuple[NDArray[np.float32], Ints]:
    """RETURNS: Each span's highest IoF or IoU with an entity, and that entity."""
    if not len(entities):
        return np.zeros(len(spans), np.float32), spans
    starts, ends = spans[:, :1], spans[:, 1:]
    shared = (np.minimum(ends, entities[:, 1]) - np.maximum(starts, entities[:, 0])).clip(0)
    size = ends - starts
    if kind == "iou":
        size = size + (entities[:, 1] - entities[:, 0]) - shared
    ratios = (shared / size).astype(np.float32)
    return ratios.max(1), entities[ratios.argmax(1)]


def move(batch: Batch, seeds: Ints, offsets: Tensor) -> Ints:
    """Shift boundaries by the rounded offsets, and discard duplicate and inverted spans."""
    spans = _clip(batch, seeds, seeds + (offsets.detach() + 0.5).floor().long().cpu().numpy())
    return np.unique(spans[spans[:, 0] < spans[:, 1]], axis=0)


def _clip(batch: Batch, seeds: Ints, spans: Ints) -> Ints:
    first, last = batch.limits(seeds[:, 0])
    return np.stack([np.maximum(spans[:, 0], first), np.minimum(spans[:, 1], last)], axis=1)
