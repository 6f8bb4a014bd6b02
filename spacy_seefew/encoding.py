"""The first pass, as a model for spacy-transformers' `transformer` component.

It reads sentence-sized windows without padding, in bfloat16 where that is fast, and gives its
output in the form that any stock listener reads.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, cast

import numpy as np
import srsly
import torch
from spacy.tokens import Doc
from spacy_transformers.data_classes import FullTransformerBatch, TransformerData, WordpieceBatch
from thinc.api import (
    Model,
    Optimizer,
    Shim,
    get_array_module,
    get_torch_default_device,
    torch2xp,
    xp2torch,
)
from thinc.types import Floats2d, Ints2d, Ragged
from transformers.utils import ModelOutput

from .errors import SeeFewError
from .languages import choose_encoder
from .network.arrays import Ints, backward, ints
from .network.checkpoints import choose_dtype, dump_encoder, load_pretrained, parse_encoder
from .network.encoder import Encoder
from .network.int8 import UNTRAINABLE, Int8Encoder
from .network.model import Network
from .training.optimizer import take_step
from .windows import Layout

if hasattr(os, "register_at_fork"):
    # OpenMP's threads do not survive a fork, and nlp.pipe(n_process=2) would wait for them forever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


@dataclass
class EncodedDoc(TransformerData):
    """A doc's windows, end to end in one row. Each token aligns to the window that owns it."""

    layout: Layout
    row_starts: Ints
    fingerprint: int


@dataclass
class _EncodedBatch(FullTransformerBatch):
    def unsplit_by_doc(self, arrays: list[list[Any]]) -> Any:
        """Join the listeners' gradients. They leave out docs that have no tokens."""
        rows = [tensors[0][0] for tensors in arrays]
        return xp2torch(get_array_module(rows[0]).concatenate(rows))


@dataclass
class _Step:
    """A training step between its forward pass and the optimizer."""

    networks: list[Network] = field(default_factory=list)
    has_gradient: bool = False
    optimizer: Optimizer | None = None


class EncoderShim(Shim):
    """Holds the encoder for thinc: its precision, its saved form and its optimizer steps."""

    def __init__(self, precision: str, freeze_embeddings: bool) -> None:
        super().__init__(None)
        self.precision = precision
        self.freeze_embeddings = freeze_embeddings
        self.encoder: Encoder | None = None
        self.step = _Step(has_gradient=True)

    def hold(self, encoder: Encoder, device: torch.device | None = None) -> None:
        device = device or get_torch_default_device()
        dtype = choose_dtype(self.precision, device)
        self.encoder = encoder.prepare(device, dtype, freeze_embeddings=self.freeze_embeddings)

    def begin_step(self) -> None:
        if isinstance(self.encoder, Int8Encoder):
            raise SeeFewError(UNTRAINABLE)
        if self.step.networks and not self.step.has_gradient and self.step.optimizer:
            self.step = _Step(has_gradient=True)
            raise SeeFewError(
                "The transformer's last listener is frozen, so the transformer never gets its "
                "gradient. Give that component its own copy: set replace_listeners = "
                '["model.tok2vec"] in its config block, or call nlp.replace_listeners.'
            )
        self.step = _Step(self.step.networks)

    def end_backward(self) -> None:
        self.step.has_gradient = True
        if self.step.optimizer is not None:
            self.finish_update(self.step.optimizer)

    def finish_update(self, optimizer: Optimizer) -> None:
        """Step the encoder and the networks that used it, under one gradient norm."""
        if not self.step.has_gradient:
            # nlp.update(sgd=...) asks before the listeners have run, so wait for the last of them.
            self.step.optimizer = optimizer
        elif self.encoder is not None:
            take_step(optimizer, self.encoder.module, self.step.networks)
            self.step = _Step(has_gradient=True)

    def to_device(self, device_type: str, device_id: int) -> None:
        if self.encoder is not None:
            self.hold(self.encoder, torch_device(device_type, device_id))

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps(self.encoder and dump_encoder(self.encoder))

    def from_bytes(self, data: bytes) -> "EncoderShim":
        saved: Any = srsly.msgpack_loads(data)
        if saved:
            self.hold(parse_encoder(saved))
        return self


def torch_device(device_type: str, device_id: int) -> torch.device:
    """thinc's name for a device, as PyTorch's."""
    return torch.device("cuda", device_id) if device_type == "gpu" else torch.device("cpu")


@dataclass
class EncoderSettings:
    """Not a plain attribute of the model, as thinc would save it over the config's values."""

    name: str | None
    lang: str | None
    family: str
    window: int
    keep_whole: int
    layers: int | None
    word_dropout: float

    def choose_name(self, lang: str | None) -> str:
        """lang: That of the text, for a config that names neither a model nor a language."""
        return self.name or choose_encoder(self.lang or lang or "en", self.family)


def initialize(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    shim: Any = model.shims[0]
    settings: EncoderSettings = model.attrs["settings"]
    if shim.encoder is None:
        name = settings.choose_name(X[0].lang_ if X else None)
        shim.hold(load_pretrained(name, settings.layers))
    model.set_dim("nO", shim.encoder.width)


def forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[_EncodedBatch, Callable]:
    shim: Any = model.shims[0]
    settings: EncoderSettings = model.attrs["settings"]
    encoder: Encoder | None = shim.encoder
    if encoder is None:
        raise SeeFewError(
            "The pipeline has not been trained. Call spacy_seefew.fit(nlp, examples) first."
        )
    if is_train:
        shim.begin_step()
    lay_out = partial(
        Layout.from_doc,
        size=settings.window,
        keep_whole=settings.keep_whole,
        dropout=settings.word_dropout * is_train,
    )
    layouts = [lay_out(doc, encoder) for doc in docs]
    written = [_write_rows(doc, layout, encoder) for doc, layout in zip(docs, layouts, strict=True)]
    with torch.set_grad_enabled(is_train):
        states = encoder([row for rows, _ in written for row in rows], train=is_train)

    array: Any = torch2xp(states)
    fingerprint = encoder.fingerprint()
    doc_data: list[TransformerData] = []
    for layout, (rows, align) in zip(layouts, written, strict=True):
        ids = list(chain.from_iterable(rows))
        wordpieces = WordpieceBatch(
            strings=[[encoder.tokenizer.backend.id_to_token(i) or "" for i in ids]],
            input_ids=cast(Ints2d, np.array([ids], np.int32)),
            attention_mask=cast(Floats2d, np.ones((1, len(ids)), np.float32)),
            lengths=[len(ids)],
            token_type_ids=None,
        )
        output = ModelOutput(last_hidden_state=array[None, : len(ids)]) if ids else ModelOutput()
        row_starts = ints([0, *map(len, rows[:-1])]).cumsum()
        doc_data.append(EncodedDoc(wordpieces, output, align, layout, row_starts, fingerprint))
        array = array[len(ids) :]

    def backprop(d_states: torch.Tensor) -> list[Doc]:
        backward([states], [d_states])
        shim.end_backward()
        return docs

    empty = TransformerData.empty()
    spans = [[doc[:]] for doc in docs]
    return _EncodedBatch(spans, empty.wordpieces, ModelOutput(), empty.align, doc_data), backprop


def _write_rows(doc: Doc, layout: Layout, encoder: Encoder) -> tuple[list[list[int]], Ragged]:
    """RETURNS: A row of pieces for each window, and each token's places in the joined rows."""
    rows: list[list[int]] = []
    places: list[int] = []
    position = 0
    for start, own_start, own_end, end in layout.windows():
        rows.append(encoder.tokenizer.row(list(chain.from_iterable(layout.words[start:end]))))
        shift = position + 1 - layout.offsets[start]
        places += range(layout.offsets[own_start] + shift, layout.offsets[own_end] + shift)
        position += len(rows[-1])
    if len(doc) and not rows:
        # Stock listeners need an output for a doc of whitespace too.
        rows.append(encoder.tokenizer.row([]))
    lengths = np.zeros(len(doc), np.int32)
    lengths[layout.tokens] = list(map(len, layout.words))
    align: Any = (np.array(places, np.int32), lengths)
    return rows, Ragged(*align)
