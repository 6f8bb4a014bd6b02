"""The one encoder that both passes share."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from .arrays import Ints, beside, group_by_size, ints, ranges, starts_of, take
from .packed import Pieces, can_pack, first_position, pad_rows, run_packed
from .pieces import PieceTokenizer

# Not cuDNN's, which takes longer to plan each new shape than the whole pass takes to run.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Encoder:
    """A Hugging Face encoder and its tokenizer. It wraps the module and copies no weights."""

    # Scales the gradient that reaches the weights. At 0, no graph is built.
    grad_factor = 1.0

    def __init__(self, module: Any, tokenizer: PieceTokenizer, name: str) -> None:
        self.module = module
        self.tokenizer = tokenizer
        self.name = name
        self.width: int = module.config.hidden_size
        positions = getattr(module.config, "max_position_embeddings", 512)
        self.max_length: int = min(512, positions - first_position(module))
        self.has_segments: bool = getattr(module.config, "type_vocab_size", 0) > 1
        matrices = [p for n, p in module.named_parameters() if p.ndim == 2 and "pooler" not in n]
        self._last_matrix = matrices[-1]

    @property
    def device(self) -> torch.device:
        return self._last_matrix.device

    @property
    def chunk_size(self) -> int:
        """Pieces to encode at once: what stays in a CPU's cache, or keeps a GPU busy."""
        return 1536 if self.device.type == "cpu" else 16384

    def prepare(
        self, device: torch.device, dtype: torch.dtype, *, freeze_embeddings: bool
    ) -> "Encoder":
        """RETURNS: The encoder to use from here on, as the weights have moved."""
        self.module.to(device, dtype).eval()
        self.module.embeddings.requires_grad_(not freeze_embeddings)
        return Encoder(self.module, self.tokenizer, self.name)

    def fingerprint(self) -> int:
        """Changes when the encoder is trained or replaced, and not with device or precision."""
        sample = self._last_matrix.detach().flatten()[:16384].to("cpu", torch.bfloat16)
        return zlib.crc32(sample.view(torch.int16).numpy().tobytes())

    @contextmanager
    def scaled_gradients(self, factor: float) -> Iterator[None]:
        self.grad_factor = factor
        try:
            yield
        finally:
            self.grad_factor = 1.0

    def __call__(
        self,
        rows: Sequence[list[int]],
        *,
        train: bool,
        premises: Sequence[int] | None = None,
        picks: Sequence[list[int]] | None = None,
        prompt: Tensor | None = None,
    ) -> Tensor:
        """Encode rows of pieces, in chunks of similar length.

        train: Whether to apply dropout.
        premises: The length of each row's first segment, if it has two.
        picks: The positions to return from each row. By default, all.
        prompt: Vectors to add to the pieces' embeddings, row after row, shape (n_pieces, width).
        RETURNS: Last hidden states in float32, row after row, shape (n_picks, width).
        """
        lengths = ints([len(row) for row in rows])
        counts = lengths if picks is None else ints([len(p) for p in picks])
        firsts = ints(premises) if premises is not None and self.has_segments else lengths
        states = torch.empty(int(counts.sum()), self.width, device=self.device)
        sources, targets = starts_of(lengths), starts_of(counts)
        order = np.argsort(lengths, kind="stable")
        chunks = [order[group] for group in self._group(lengths[order])]

        def pack(chunk: Ints) -> Pieces:
            sizes = lengths[chunk]
            ids = ints(list(chain.from_iterable(rows[i] for i in chunk)))
            types = ints(ranges(-firsts[chunk], sizes) >= 0)
            wanted = np.arange(len(ids))
            if picks is not None:
                wanted = ints(list(chain.from_iterable(picks[i] for i in chunk)))
                wanted += np.repeat(starts_of(sizes), counts[chunk])
            added = None if prompt is None else take(prompt, ranges(sources[chunk], sizes))
            return Pieces(ids, types, sizes, wanted, added)

        for chunk, output in zip(chunks, self._run_all(map(pack, chunks), train), strict=True):
            places = beside(ranges(targets[chunk], counts[chunk]), states)
            states.index_copy_(0, places, output.float())
        if states.requires_grad:
            factor = self.grad_factor
            states.register_hook(lambda gradient: gradient * factor)
        return states

    def _group(self, lengths: Ints) -> Iterable[slice]:
        return group_by_size(lengths, self.chunk_size)

    def _run_all(self, chunks: Iterable[Pieces], train: bool) -> Iterable[Tensor]:
        return (self._run(pieces, train) for pieces in chunks)

    def _run(self, pieces: Pieces, train: bool) -> Tensor:
        run = run_packed if can_pack(self.module.config) else _run_padded
        with (
            torch.set_grad_enabled(torch.is_grad_enabled() and self.grad_factor != 0),
            sdpa_kernel(_ATTENTION) if self.device.type == "cuda" else nullcontext(),
        ):
            return run(self.module, pieces, train=train)


def _run_padded(module: Any, pieces: Pieces, *, train: bool) -> Tensor:
    """`run_packed` for other architectures, through their own forward pass."""
    ids, types, lengths, picks, prompt = pieces
    real, spread = pad_rows(lengths)
    padded = np.zeros((3, *real.shape), np.int64)
    padded[0] = module.config.pad_token_id or 0
    padded[:, real] = ids, np.ones_like(ids), types
    names = ["input_ids", "attention_mask", "token_type_ids"][: 3 if types.any() else 2]
    inputs = dict(zip(names, torch.as_tensor(padded, device=module.device), strict=False))
    if prompt is not None:
        x = module.get_input_embeddings()(inputs.pop("input_ids"))
        inputs["inputs_embeds"] = x + take(prompt, spread.ravel()).view_as(x).to(x.dtype)
    states = module.train(train)(**inputs).last_hidden_state
    return take(states.flatten(0, 1), np.flatnonzero(real)[picks])
