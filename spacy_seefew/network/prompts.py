"""Ways to tell a masked language model which entity to write.

EPT is that of Yu et al. 2023, section 1.1, and MELM that of Zhou et al. 2022.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .arrays import Ints, ints, take
from .encoder import Encoder

LabelStart = Literal["words", "random", "none"]
Positions = Literal["relative", "absolute", "none"]
# Longer entities share the rows of this length.
_MAX_PIECES = 32


class Word(NamedTuple):
    """A word of a tagged sentence.

    tag: 0 outside an entity. For label i, 2i + 1 at an entity's first word and 2i + 2 after it.
    """

    pieces: list[int]
    tag: int


class Row(NamedTuple):
    """A sentence as the encoder reads it.

    starts: Where each word's first piece is.
    codes: For each piece, what the prompt's `forward` needs, shape (n_pieces, 3).
    """

    pieces: list[int]
    starts: list[int]
    codes: Ints


class Prompt(nn.Module):
    """Lays a tagged sentence out as a row, and says what to add to its embeddings."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.tokenizer = encoder.tokenizer

    def write(self, words: Sequence[Word]) -> Row:
        pieces: list[int] = []
        starts = []
        for word in words:
            starts.append(1 + len(pieces))
            pieces += word.pieces
        return Row(self.tokenizer.row(pieces), starts, np.zeros((len(pieces) + 2, 3), np.int64))

    def forward(self, codes: Ints) -> Tensor:
        """RETURNS: What to add to the pieces' embeddings, shape (n_pieces, width)."""
        raise NotImplementedError


class EmbeddedPrompt(Prompt):
    """EPT: α times a tag's embedding, plus β times that of a piece's place in its entity."""

    def __init__(
        self,
        encoder: Encoder,
        keywords: Sequence[list[int]],
        *,
        labels: LabelStart,
        positions: Positions,
        alpha: float,
        beta: float,
    ) -> None:
        super().__init__(encoder)
        rows = _embed_tags(encoder, keywords)
        self.tags = nn.Parameter(torch.randn_like(rows) if labels == "random" else rows)
        heads = encoder.module.config.num_attention_heads
        self.places = nn.Parameter(torch.randn(_MAX_PIECES**2, heads).to(rows.device))
        self.relative = positions == "relative"
        self.alpha = alpha * (labels != "none")
        self.beta = beta * (positions != "none")

    def write(self, words: Sequence[Word]) -> Row:
        """The codes are a piece's tag, its place in its entity, and the entity's length."""
        row = super().write(words)
        entities: list[list[int]] = []
        for word, start in zip(words, row.starts, strict=True):
            row.codes[start : start + len(word.pieces), 0] = word.tag
            if word.tag % 2:
                entities.append([])
            if word.tag:
                entities[-1] += range(start, start + len(word.pieces))
        for places in entities:
            row.codes[places, 1] = range(len(places))
            row.codes[places, 2] = len(places)
        return row

    def forward(self, codes: Ints) -> Tensor:
        tags, places, lengths = codes.T
        pairs = (lengths.clip(1, _MAX_PIECES) - 1) * _MAX_PIECES * self.relative
        narrow = take(self.places, pairs + places.clip(0, _MAX_PIECES - 1))
        width = self.tags.shape[1]
        wide = narrow.repeat(1, -(-width // narrow.shape[1]))[:, :width]
        inside = torch.as_tensor(lengths > 0, device=wide.device)[:, None]
        return self.alpha * take(self.tags, tags) + self.beta * wide * inside


class TokenPrompt(Prompt):
    """MELM: a token for the tag before and after every word of an entity."""

    def __init__(self, encoder: Encoder, keywords: Sequence[list[int]]) -> None:
        super().__init__(encoder)
        # A tag token is the unknown piece plus a vector, so the vocabulary need not grow.
        self.carrier = encoder.tokenizer.special["unk"]
        carrier = encoder.module.get_input_embeddings().weight[self.carrier].detach().float()
        self.tags = nn.Parameter(_embed_tags(encoder, keywords) - carrier)

    def write(self, words: Sequence[Word]) -> Row:
        """The first code is the tag that a piece stands for, or 0."""
        wrapped = [
            Word([self.carrier, *word.pieces, self.carrier], word.tag) if word.tag else word
            for word in words
        ]
        pieces, starts, codes = super().write(wrapped)
        for i, word in enumerate(wrapped):
            codes[[starts[i], starts[i] + len(word.pieces) - 1], 0] = word.tag
            starts[i] += bool(word.tag)
        return Row(pieces, starts, codes)

    def forward(self, codes: Ints) -> Tensor:
        tags = codes[:, 0]
        return take(self.tags, tags) * torch.as_tensor(tags > 0, device=self.tags.device)[:, None]


def _embed_tags(encoder: Encoder, keywords: Sequence[list[int]]) -> Tensor:
    """A row of zeros for O, then each label's mean word embedding, once for B and once for I."""
    table = encoder.module.get_input_embeddings().weight.detach()
    means = torch.stack([take(table, ints(ids)).float().mean(0) for ids in keywords])
    return torch.cat([torch.zeros_like(means[:1]), means.repeat_interleave(2, 0)])
