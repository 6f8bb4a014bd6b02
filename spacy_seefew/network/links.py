"""The default proposer: seed single words, and expand along the links between them."""

import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .arrays import Ints, beside, ints, take
from .batch import UNKNOWN, Batch, Gold
from .stages import Proposal, Proposer, Spec


class LinkProposer(Proposer):
    def __init__(self, *, dropout: float, floor: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.floor = floor

    def build(self, spec: Spec) -> None:
        super().build(spec)
        self.seed = nn.Linear(spec.width, 1)
        self.tag = nn.Linear(spec.width, spec.n_classes)
        self.link = nn.Linear(3 * spec.width, 1)
        nn.init.zeros_(self.link.weight)
        nn.init.ones_(self.link.bias)

    def score(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """RETURNS: Logits that each word is in an entity, and that it joins the next word."""
        left, right, both = self.link.weight.view(3, -1)
        links = x[:-1] @ left + x[1:] @ right + (x[:-1] * x[1:]) @ both + self.link.bias
        return self.seed(x)[:, 0], links

    def forward(self, batch: Batch) -> Proposal:
        most = np.minimum(40, 3 + np.diff(batch.bounds) // 2)
        return expand(batch, *self.score(batch.vectors), self.spec.max_words, self.floor, most)

    def learn(self, batch: Batch, gold: Gold) -> tuple[Tensor, Ints]:
        x = self.dropout(batch.vectors)
        seeds, links = self.score(x)
        known = np.flatnonzero(gold.tags != UNKNOWN)
        tags = beside(gold.tags[known], x)
        loss = F.binary_cross_entropy_with_logits(take(seeds, known), (tags > 0).float())
        loss = loss + F.cross_entropy(take(self.tag(x), known), tags)
        # A link only matters between two entity words, so it is learned only there.
        inside = gold.tags > 0
        pairs = np.flatnonzero(inside[:-1] & inside[1:] & (np.diff(batch.window) == 0))
        if len(pairs):
            joined = beside(~np.isin(pairs + 1, gold.spans[:, 0]), x).float()
            loss = loss + 0.5 * F.binary_cross_entropy_with_logits(take(links, pairs), joined)
        # Few, and from further down than at prediction time: these are the hard negatives.
        most = 2 + np.diff(batch.bounds) // 8
        proposed = expand(batch, seeds, links, self.spec.max_words, self.floor - 2, most)
        return loss, np.concatenate([proposed.spans, _draw_negatives(batch, gold)])


@torch.no_grad()
def expand(
    batch: Batch, seeds: Tensor, links: Tensor, max_words: int, floor: float, most: Ints
) -> Proposal:
    """The likeliest spans: every word a seed, every inner link on, and nothing attached outside.

    seeds, links: Logits, shapes (n_words,) and (n_words - 1,).
    floor: The lowest log-probability to keep.
    most: How many spans each window may keep, shape (n_windows,).
    """
    inner = beside(np.diff(batch.window) == 0, seeds)
    seed, link = seeds.sigmoid(), links.sigmoid() * inner
    opens = F.pad(_log(1 - seed[:-1] * link), (1, 0))
    closes = F.pad(_log(1 - seed[1:] * link), (0, 1))
    grows = (_log(link) + _log(seed[1:])).masked_fill(~inner, -torch.inf)
    # Row i, column j: the span of j + 1 words that starts at word i.
    steps = F.pad(grows, (1, max_words - 1), value=-torch.inf).unfold(0, max_words, 1).clone()
    steps[:, 0] = opens + _log(seed)
    scores = steps.cumsum(1) + F.pad(closes, (0, max_words - 1)).unfold(0, max_words, 1)
    table = scores.cpu().numpy()
    starts, extra = np.nonzero((table > floor) & batch.own[:, None])
    windows = batch.window[starts]
    order = np.lexsort((-table[starts, extra], windows))
    place = np.arange(len(order)) - np.searchsorted(windows, windows)
    kept = np.sort(order[place < most[windows]])
    starts, extra = starts[kept], extra[kept]
    spans = np.stack([starts, starts + extra + 1], axis=1)
    return Proposal(spans, table[starts, extra], seed.cpu().numpy())


def _log(p: Tensor) -> Tensor:
    return p.clamp_min(1e-7).log()


def _draw_negatives(batch: Batch, gold: Gold) -> Ints:
    """Short random spans, and entities with one boundary off by a word."""
    spans = []
    for first, last in zip(batch.bounds[:-1].tolist(), batch.bounds[1:].tolist(), strict=True):
        entities = gold.spans[slice(*np.searchsorted(gold.spans[:, 0], (first, last)))].tolist()
        for i in range(4 * (1 + (last - first) // 30)):
            if entities and i % 2:
                span = random.choice(entities).copy()
                span[random.randrange(2)] += random.choice((-1, 1))
            else:
                start = random.randrange(first, last)
                span = [start, start + random.choice((1, 1, 2, 3))]
            if first <= span[0] < span[1] <= last:
                spans.append(span)
    return ints(spans).reshape(-1, 2)
