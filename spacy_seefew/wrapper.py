"""The thinc model around the PyTorch network."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import srsly
import torch
from spacy.tokens import Doc
from spacy_transformers.data_classes import TransformerData
from thinc.api import Model, Optimizer, Shim, get_torch_default_device

from . import batching
from .batching import Annotation, EncodedDocs
from .encoding import torch_device
from .network.arrays import backward, group_by_size
from .network.checkpoints import dump_weights, parse_weights
from .network.decode import Candidates
from .network.encoder import Encoder
from .network.model import Network
from .network.stages import Spec
from .training.optimizer import take_step


class FirstPass(NamedTuple):
    """The model's input: docs that have words, their piece vectors, and the encoder behind them."""

    docs: Sequence[Doc]
    outputs: Sequence[TransformerData]
    encoder: Encoder


class NetworkShim(Shim):
    """Holds the network for thinc, and saves it as safetensors where thinc's own shim pickles."""

    def __init__(self, network: Network) -> None:
        super().__init__(None)
        self.network = network

    def finish_update(self, optimizer: Optimizer) -> None:
        take_step(optimizer, None, [self.network])

    def to_device(self, device_type: str, device_id: int) -> None:
        self.network.to(torch_device(device_type, device_id))

    def to_bytes(self) -> bytes:
        spec = self.network.spec
        return srsly.msgpack_dumps(
            spec and {"spec": asdict(spec), "weights": dump_weights(self.network)}
        )

    def from_bytes(self, data: bytes) -> "NetworkShim":
        saved: Any = srsly.msgpack_loads(data)
        if saved:
            self.network.build(Spec(**saved["spec"]), get_torch_default_device())
            self.network.load_state_dict(parse_weights(saved["weights"]))
        return self


def get_network(model: Model) -> Network:
    shim: Any = model.shims[0]
    return shim.network


def forward(model: Model, first: FirstPass, is_train: bool) -> tuple[list[Candidates], Callable]:
    """Prediction only. Training needs the gold spans in its forward pass, so it is `learn`."""
    docs, outputs, encoder = first
    found = []
    for group in group_by_size([len(doc) for doc in docs], batching.BATCH_WORDS):
        encoded = EncodedDocs(docs[group], outputs[group], encoder)
        found += batching.predict(get_network(model), encoder, encoded)
    return found, lambda gradient: first


def learn(
    model: Model, first: FirstPass, annotations: Sequence[Annotation]
) -> tuple[float, Sequence[torch.Tensor]]:
    """Accumulate the gradients of the network and of the encoder's second pass.

    RETURNS: The loss, and its gradient with respect to each doc's piece vectors.
    """
    encoded = EncodedDocs(*first)
    states = encoded.states.requires_grad_()
    batch, gold = batching.training_batch(encoded, annotations)
    # Each part of the loss runs backward alone, so they meet in leaves and not in a shared graph.
    pooled = batch.vectors, batch.summaries
    leaves = batch.vectors, batch.summaries = [x.detach().requires_grad_() for x in pooled]
    loss = get_network(model).learn(first.encoder, batch, gold)
    backward(pooled, [torch.zeros_like(x) if x.grad is None else x.grad for x in leaves])
    assert states.grad is not None
    return loss, states.grad.split(encoded.sizes.tolist())
