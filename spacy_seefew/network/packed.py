"""A BERT-style encoder's arithmetic on rows that are packed end to end.

Only attention knows of rows. Everything else runs on real pieces alone, and the last layer only
on those that the caller reads. The weights stay in the Hugging Face module.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from .arrays import Ints, beside, ranges, starts_of, take

_MODEL_TYPES = {"bert", "roberta", "xlm-roberta", "camembert"}
# oneDNN compiles and caches a kernel for every new shape.
_SHAPE_STEP = 16


class Pieces(NamedTuple):
    """Rows of pieces, end to end.

    ids, types: The piece and segment ids, shape (n_pieces,).
    lengths: Pieces in each row, shape (n_rows,).
    picks: Which pieces to return, as indices into `ids`.
    prompt: What to add to each piece's embedding, shape (n_pieces, width).
    """

    ids: Ints
    types: Ints
    lengths: Ints
    picks: Ints
    prompt: Tensor | None = None

    @property
    def positions(self) -> Ints:
        return ranges(np.zeros_like(self.lengths), self.lengths)


def pad_rows(lengths: Ints) -> tuple[NDArray[np.bool_], Ints]:
    """RETURNS: Which cells of the padded rows are real, and the packed piece that each reads."""
    columns = np.arange(lengths.max())
    real = columns < lengths[:, None]
    return real, real * (starts_of(lengths)[:, None] + columns)


def can_pack(config: Any) -> bool:
    return config.model_type in _MODEL_TYPES and config.hidden_act == "gelu"


def first_position(module: Any) -> int:
    """RoBERTa counts positions from just after its padding index."""
    table = getattr(getattr(module, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1


def run_packed(module: Any, pieces: Pieces, *, train: bool) -> Tensor:
    """RETURNS: The picked pieces' last hidden states, shape (n_picks, width)."""
    ids, types, lengths, picks, prompt = pieces
    config, table = module.config, module.embeddings
    rate = config.hidden_dropout_prob * train
    positions = pieces.positions
    weight = table.word_embeddings.weight
    x = (
        table.word_embeddings(beside(_round_up(ids), weight))
        + table.token_type_embeddings(beside(_round_up(types), weight))
        + table.position_embeddings(beside(_round_up(positions) + first_position(module), weight))
    )
    if prompt is not None:
        x = x + F.pad(prompt, (0, 0, 0, len(x) - len(prompt))).to(x.dtype)
    x = _dropout(table.LayerNorm(x), rate)

    # MKL takes any shape at no cost. In bfloat16 or on a GPU, many small products cost more
    # than the padding does.
    arrange = _EqualRows if x.is_cpu and x.dtype == torch.float32 else _PaddedRows
    attend = arrange(lengths, config.num_attention_heads, x)
    layers = module.encoder.layer
    for layer in layers:
        own, merge = layer.attention.self, layer.attention.output
        parts = [_linear(part, x) for part in (own.query, own.key, own.value)]
        mixed = attend(parts, config.attention_probs_dropout_prob * train)
        if layer is layers[-1]:
            x, mixed = take(x, _round_up(picks)), take(mixed, _round_up(picks))
        x = merge.LayerNorm(x + _dropout(_linear(merge.dense, mixed), rate))
        wide = _linear(layer.intermediate.dense, x, gelu=True)
        x = layer.output.LayerNorm(x + _dropout(_linear(layer.output.dense, wide), rate))
    return x[: len(picks)]


class _PaddedRows:
    """Attention over all rows at once, padded to the longest."""

    def __init__(self, lengths: Ints, heads: int, x: Tensor) -> None:
        real, spread = pad_rows(lengths)
        self.spread = beside(spread.ravel(), x)
        self.gather = beside(_round_up(np.flatnonzero(real)), x)
        self.mask = beside(np.where(real, 0.0, -np.inf), x).to(x.dtype)[:, None, None]
        self.shape = (*real.shape, heads, -1)

    def __call__(self, parts: list[Tensor], rate: float) -> Tensor:
        padded = [part.index_select(0, self.spread).view(self.shape) for part in parts]
        return _attend(padded, self.mask, rate).index_select(0, self.gather)


class _EqualRows:
    """Attention over each run of rows that have one length, which needs no padding."""

    def __init__(self, lengths: Ints, heads: int, x: Tensor) -> None:
        self.shapes = [(len(list(run)), n, heads, -1) for n, run in groupby(lengths.tolist())]
        self.sizes = [rows * n for rows, n, *_ in self.shapes] + [len(x) - int(lengths.sum())]

    def __call__(self, parts: list[Tensor], rate: float) -> Tensor:
        *runs, filler = zip(*(part.split(self.sizes) for part in parts), strict=True)
        mixed = [
            _attend([part.view(shape) for part in run], None, rate)
            for run, shape in zip(runs, self.shapes, strict=True)
        ]
        return torch.cat([*mixed, filler[0]])


def _round_up(indices: Ints) -> Ints:
    return np.concatenate([indices, np.zeros(-len(indices) % _SHAPE_STEP, np.int64)])


def _linear(layer: nn.Linear, x: Tensor, gelu: bool = False) -> Tensor:
    fusable = x.is_cpu and x.dtype == torch.bfloat16 and not torch.is_grad_enabled()
    if fusable and has_fast_bfloat16():
        # The kernel that torch.compile would choose: bias and GELU inside the matrix product.
        after: Any = ("gelu", [], "none") if gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(x, layer.weight, layer.bias, *after)
    return F.gelu(layer(x)) if gelu else layer(x)


def has_fast_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Emulating it is slower than float32."""
    return torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()


def _attend(parts: list[Tensor], mask: Tensor | None, rate: float) -> Tensor:
    """parts: Queries, keys and values, shape (n_rows, length, n_heads, head_width).

    RETURNS: The mixed values, shape (n_rows * length, width).
    """
    query, key, value = (part.transpose(1, 2) for part in parts)
    if rate and query.is_cpu:
        # With dropout, PyTorch's CPU attention falls back to float32 and its slow random masks.
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        mixed = _dropout((scores if mask is None else scores + mask).softmax(-1), rate) @ value
    else:
        mixed = F.scaled_dot_product_attention(query, key, value, mask, dropout_p=rate)
    return mixed.transpose(1, 2).flatten(2).flatten(0, 1)


def _dropout(x: Tensor, rate: float) -> Tensor:
    if not rate or not x.is_cpu:
        return F.dropout(x, rate)
    # Random numbers are the cost of dropout on a CPU, so each 64-bit draw serves four values.
    draws = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    keep = draws.view(torch.int16)[: x.numel()].view(x.shape) >= round((rate - 0.5) * 2**16)
    return x * keep.view(torch.uint8).to(x.dtype).mul_(1 / (1 - rate))
