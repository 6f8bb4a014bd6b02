"""Small operations on ragged arrays and tensors."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

Ints = NDArray[np.int64]


def ints(values: ArrayLike) -> Ints:
    return np.asarray(values, dtype=np.int64)


def starts_of(lengths: Ints) -> Ints:
    return np.cumsum(lengths) - lengths


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The concatenation of range(start, start + length) for each pair."""
    return np.arange(lengths.sum()) + np.repeat(starts - starts_of(lengths), lengths)


def beside(array: ArrayLike, other: Tensor) -> Tensor:
    """`array` as a tensor on the device of `other`."""
    return torch.as_tensor(array, device=other.device)


def take(rows: Tensor, indices: Ints) -> Tensor:
    """Select rows. Unlike `rows[indices]`, its gradient is summed in a fixed order."""
    return rows.index_select(0, beside(indices, rows))


def pool(rows: Tensor, indices: Ints, lengths: Ints) -> Tensor:
    """Average consecutive groups of `rows[indices]`, with the given sizes."""
    return F.embedding_bag(beside(indices, rows), rows, beside(starts_of(lengths), rows))


def backward(outputs: Sequence[Tensor], gradients: Sequence[Tensor] | None = None) -> None:
    # Handing the work to a GPU's own thread would cost an eighth of a training step.
    with torch.autograd.set_multithreading_enabled(False):
        torch.autograd.backward(outputs, gradients)


def group_by_size(sizes: Sequence[int] | Ints, budget: int) -> Iterator[slice]:
    """Consecutive groups that each stay within `budget`, or hold one item."""
    start = total = 0
    for i, size in enumerate(sizes):
        if total + size > budget and i > start:
            yield slice(start, i)
            start, total = i, 0
        total += size
    if start < len(sizes):
        yield slice(start, len(sizes))
