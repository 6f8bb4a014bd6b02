"""A BERT-style encoder as an int8 ONNX graph, on packed rows like those of `packed.py`.

The graph is written out and not traced, so that each piece's vector has a scale of its own.
ONNX Runtime's dynamic quantization has one scale for a batch, under which a text's entities
would depend on the texts beside it.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import SeeFewError
from ..extras import require
from .encoder import Encoder
from .int8 import Int8Encoder, Int8Model
from .packed import can_pack, first_position

_RUNTIME = "com.microsoft"
_RUNTIME_OPS = {"MatMulIntegerToFloat", "MultiHeadAttention", "BiasGelu"}
# With weights of a full 8 bits, the sums overflow on processors without VNNI.
_WEIGHT_LIMIT = 63


def quantize(encoder: Encoder) -> Int8Encoder:
    module = encoder.module
    if not can_pack(module.config):
        raise SeeFewError(
            f"Cannot export '{encoder.name}', a {module.config.model_type} model. Train with a "
            "BERT, RoBERTa, XLM-RoBERTa or CamemBERT encoder."
        )
    graph = _Graph()
    outliers = _measure_outliers(encoder)
    x = _embed(graph, module)
    layers = module.encoder.layer
    for layer in layers:
        mixed = _attend(graph, layer.attention.self, x, outliers[layer.attention.self])
        if layer is layers[-1]:
            x, mixed = graph.op("Gather", x, "picks"), graph.op("Gather", mixed, "picks")
        x = _merge(graph, layer.attention.output, mixed, x)
        dense = layer.intermediate.dense
        (wide,) = _multiply(graph, x, [dense], outliers[dense])
        x = _merge(graph, layer.output, graph.op("BiasGelu", wide, dense.bias), x)
    sizes = encoder.width, encoder.max_length, encoder.has_segments
    model = Int8Model(graph.serialize(x), *sizes, encoder.fingerprint())
    return Int8Encoder(model, encoder.tokenizer, encoder.name)


@torch.no_grad()
def _measure_outliers(encoder: Encoder) -> dict[nn.Module, Tensor]:
    """How much of each channel's size to move from a layer's input to its weights.

    A few channels are many times the size of the others, and would leave those little of a byte.
    They are the same for any text, so random pieces show them. Sharing their size out by its root
    (SmoothQuant, Xiao et al. 2023) halves the error of roberta-base.
    """
    module, found = encoder.module, {}

    def record(layer: nn.Module, args: Any, kwargs: Any) -> None:
        sizes = (args or [kwargs["hidden_states"]])[0].float().abs().amax((0, 1))
        found[layer] = (sizes / sizes.median().clamp_min(1e-6)).clamp_min(1).sqrt()

    pieces = np.random.default_rng(0).integers(module.config.vocab_size, size=(8, 30))
    rows = [encoder.tokenizer.row(row) for row in pieces.tolist()]
    with ExitStack() as hooks:
        for layer in module.encoder.layer:
            for part in (layer.attention.self, layer.intermediate.dense):
                hooks.enter_context(part.register_forward_pre_hook(record, with_kwargs=True))
        module.eval()(torch.tensor(rows, device=encoder.device))
    return found


class _Graph:
    def __init__(self) -> None:
        self.onnx = require("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: str | Tensor | np.ndarray, **attributes: Any) -> str:
        """Add a node. RETURNS: The name of its output."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        output = f"{kind}_{len(self.nodes)}"
        domain = _RUNTIME if kind in _RUNTIME_OPS else ""
        self.nodes.append(
            self.onnx.helper.make_node(kind, names, [output], domain=domain, **attributes)
        )
        return output

    def serialize(self, output: str) -> bytes:
        helper, types = self.onnx.helper, self.onnx.TensorProto
        declare = helper.make_tensor_value_info
        inputs = [declare(n, types.INT64, [None]) for n in ("ids", "types", "positions", "gather")]
        inputs += [
            declare("picks", types.INT64, [None]),
            declare("spread", types.INT64, [None, None]),
            declare("lengths", types.INT32, [None]),
        ]
        outputs = [declare(output, types.FLOAT, [None, None])]
        graph = helper.make_graph(self.nodes, "encoder", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def _constant(self, value: Tensor | np.ndarray) -> str:
        name = f"constant_{len(self.constants)}"
        array = _as_array(value) if isinstance(value, Tensor) else value
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name


def _as_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float32).numpy()


def _embed(graph: _Graph, module: Any) -> str:
    table = module.embeddings
    # The largest matrix by far, so it is stored at half the size.
    words = graph.op("Gather", _as_array(table.word_embeddings.weight).astype(np.float16), "ids")
    places = table.position_embeddings.weight[first_position(module) :]
    types = graph.op("Gather", table.token_type_embeddings.weight, "types")
    rest = graph.op("Add", types, graph.op("Gather", places, "positions"))
    words = graph.op("Cast", words, to=graph.onnx.TensorProto.FLOAT)
    return _normalize(graph, table.LayerNorm, words, rest)


def _attend(graph: _Graph, attention: Any, x: str, outliers: Tensor) -> str:
    parts = attention.query, attention.key, attention.value
    padded = [graph.op("Gather", y, "spread") for y in _multiply(graph, x, parts, outliers)]
    bias = torch.cat([part.bias for part in parts])
    heads = attention.num_attention_heads
    mixed = graph.op("MultiHeadAttention", *padded, bias, "lengths", num_heads=heads)
    return graph.op("Gather", graph.op("Flatten", mixed, axis=2), "gather")


def _merge(graph: _Graph, block: Any, x: str, residual: str) -> str:
    (product,) = _multiply(graph, x, [block.dense])
    return _normalize(graph, block.LayerNorm, product, residual, block.dense.bias)


def _normalize(graph: _Graph, norm: nn.LayerNorm, x: str, other: str, *bias: Tensor) -> str:
    """The layer norm of the sum."""
    # Sum, as the runtime would fuse Add into SkipLayerNormalization, which is five times slower.
    total = graph.op("Sum", x, other, *bias)
    return graph.op("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)


def _multiply(
    graph: _Graph, x: str, layers: Sequence[nn.Linear], outliers: Tensor | None = None
) -> list[str]:
    """The product of `x` with each layer's weights. The node that follows adds the bias."""
    weights: list[Tensor] = [layer.weight for layer in layers]
    if outliers is not None:
        x, weights = graph.op("Mul", x, 1 / outliers), [w * outliers for w in weights]
    rows = _quantize_rows(graph, x)
    return [_product(graph, *rows, weight) for weight in weights]


def _quantize_rows(graph: _Graph, x: str) -> tuple[str, str]:
    """RETURNS: The rows as bytes around 128, and the largest magnitude of each."""
    across = np.array([1])
    lowest = graph.op("Neg", graph.op("ReduceMin", x, across))
    scales = graph.op("Max", graph.op("ReduceMax", x, across), lowest, np.array(1e-6, np.float32))
    return graph.op("QuantizeLinear", graph.op("Div", x, scales), *_unit_scale()), scales


def _product(graph: _Graph, quantized: str, row_scales: str, weight: Tensor) -> str:
    columns = _as_array(weight).T
    scales = np.abs(columns).max(0).clip(1e-12) / np.float32(_WEIGHT_LIMIT)
    rounded = np.rint(columns / scales).astype(np.int8)
    step, zero = _unit_scale()
    product = graph.op("MatMulIntegerToFloat", quantized, rounded, step, scales, zero)
    return graph.op("Mul", product, row_scales)


def _unit_scale() -> tuple[np.ndarray, np.ndarray]:
    """The step and the zero point that hold -1 to 1 in a byte."""
    return np.array(1 / 127, np.float32), np.array(128, np.uint8)
