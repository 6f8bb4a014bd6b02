"""An exported encoder, which ONNX Runtime runs on the CPU."""

import os
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch
from torch import Tensor

from ..errors import SeeFewError
from ..extras import require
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
        self._sessions: dict[int, Any] = {}
        self._open_session()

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

    def _run(self, pieces: Pieces, train: bool) -> Tensor:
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
        return torch.from_numpy(self._open_session().run(None, inputs)[0]).to(self.device)

    def _open_session(self) -> Any:
        """One for each process, as a session's threads do not survive a fork."""
        if os.getpid() not in self._sessions:
            runtime = require("onnxruntime", "onnx")
            runtime.disable_telemetry_events()
            options = runtime.SessionOptions()
            options.intra_op_num_threads = torch.get_num_threads()
            # PyTorch's threads run between calls, and need the cores.
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._sessions[os.getpid()] = runtime.InferenceSession(
                self.model.graph, options, providers=["CPUExecutionProvider"]
            )
        return self._sessions[os.getpid()]
