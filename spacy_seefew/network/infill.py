"""A prompted masked language model, which fills in the masked pieces of entities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .arrays import beside
from .encoder import Encoder
from .prompts import Prompt, Row

# Scores over a vocabulary of 250,000 take a megabyte for each piece.
_SCORED_AT_ONCE = 256


class Masked(NamedTuple):
    row: Row
    places: list[int]


class Infiller(nn.Module):
    def __init__(self, encoder: Encoder, head: nn.Sequential, prompt: Prompt) -> None:
        super().__init__()
        self.encoder = encoder
        self.body = encoder.module
        self.head = head
        self.prompt = prompt
        # The word embeddings and their twin in the head are most of the weights, and stay frozen.
        head[-1].requires_grad_(False)

    def loss(self, batch: Sequence[Masked]) -> Tensor:
        """The mean cross-entropy of the masked pieces."""
        logits = self.head(self._read(batch, train=True)).float()
        targets = [row.pieces[place] for row, places in batch for place in places]
        return F.cross_entropy(logits, beside(targets, logits))

    @torch.no_grad()
    def rank(self, batch: Sequence[Masked], count: int) -> list[list[int]]:
        """RETURNS: The likeliest pieces for each masked place, the best first."""
        ranked = []
        for states in self._read(batch, train=False).split(_SCORED_AT_ONCE):
            logits = self.head(states)
            ranked += logits.topk(min(count, logits.shape[1])).indices.tolist()
        return ranked

    def _read(self, batch: Sequence[Masked], *, train: bool) -> Tensor:
        rows = [row.pieces.copy() for row, _ in batch]
        for pieces, (_, places) in zip(rows, batch, strict=True):
            for place in places:
                pieces[place] = self.encoder.tokenizer.special["mask"]
        prompt = self.prompt(np.concatenate([row.codes for row, _ in batch]))
        picks = [places for _, places in batch]
        return self.encoder(rows, train=train, picks=picks, prompt=prompt).to(self.body.dtype)
