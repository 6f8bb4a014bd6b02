"""An exported encoder, which ONNX Runtime runs on the CPU."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch
from torch import Tensor

from ..errors import SeeFewError
from ..extras import require
from .arrays import Ints, group_by_size
from .encoder import Encoder
from .packed import Pieces, pad_rows
from .pieces import PieceTokenizer

UNTRAINABLE = "An int8 pipeline cannot be trained. Train the original, and export it again."


class Int8Model(NamedTuple):
    """An ONNX graph, and what is still needed of the encoder that it was made from."""

    graph: bytes
    width: int
    max_length: int
    has_segments: bool
    fingerprint: int


class Int8Encoder(Encoder):
    def __init__(self, model: Int8Model, tokenizer: PieceTokenizer, name: str) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.name = name
        _, self.width, self.max_length, self.has_segments, _ = model
        self._device = torch.device("cpu")
        runtime = require("onnxruntime", "onnx")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        # Chunks side by side are much faster than threads that share each small operation.
        # With no threads of its own, the session also survives a fork.
        options.intra_op_num_threads = 1
        self._session = runtime.InferenceSession(
            model.graph, options, providers=["CPUExecutionProvider"]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.tokenizer, self.name)

    @property
    def module(self) -> NoReturn:  # type: ignore[override]
        raise SeeFewError(UNTRAINABLE)

    @property
    def device(self) -> torch.device:
        """Where the states go, for the stages."""
        return self._device

    @property
    def chunk_size(self) -> int:
        return 384

    def prepare(
        self, device: torch.device, dtype: torch.dtype, *, freeze_embeddings: bool
    ) -> Encoder:
        self._device = device
        return self

    def fingerprint(self) -> int:
        return self.model.fingerprint

    def _group(self, lengths: Ints) -> Iterable[slice]:
        """Smaller chunks for a short text, so that every thread gets one."""
        share = int(lengths.sum()) // torch.get_num_threads()
        return group_by_size(lengths, min(self.chunk_size, share))

    def _run_all(self, chunks: Iterable[Pieces], train: bool) -> Iterable[Tensor]:
        # All are run before any is used, as PyTorch's threads spin on after each operation.
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            outputs = list(pool.map(self._infer, chunks))
        return (torch.from_numpy(output).to(self.device) for output in outputs)

    def _infer(self, pieces: Pieces) -> np.ndarray:
        real, spread = pad_rows(pieces.lengths)
        inputs = {
            "ids": pieces.ids,
            "types": pieces.types,
            "positions": pieces.positions,
            "lengths": pieces.lengths.astype(np.int32),
            "spread": spread,
            "gather": np.flatnonzero(real),
            "picks": pieces.picks,
        }
        return self._session.run(None, inputs)[0]
