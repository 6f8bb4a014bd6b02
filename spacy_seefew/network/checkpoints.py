"""Encoders from Hugging Face checkpoints, and to and from bytes."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import safetensors.torch
import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers.initialization import no_init_weights

from ..errors import SeeFewError
from .encoder import Encoder
from .int8 import Int8Encoder, Int8Model
from .packed import has_fast_bfloat16
from .pieces import PieceTokenizer

_NOT_MASKED = "'{name}' is not a masked language model. Use one such as FacebookAI/roberta-base."


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    if precision == "auto":
        fast = has_fast_bfloat16()
        if device.type == "cuda":
            fast = torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bfloat16" if fast and device.type != "mps" else "float32"
    if precision not in ("bfloat16", "float32"):
        raise SeeFewError(f"Unknown precision '{precision}'. Use auto, bfloat16 or float32.")
    return getattr(torch, precision)


def load_pretrained(name: str, layers: int | None = None) -> Encoder:
    """layers: How many to keep, from the first. By default, all."""
    config = load_settings(name, layers)
    with _loading(name):
        module = transformers.AutoModel.from_pretrained(name, config=config, dtype=torch.float32)
    return Encoder(_without_pooler(module), load_tokenizer(name), name)


def load_settings(name: str, layers: int | None = None) -> Any:
    """A checkpoint's Hugging Face config, cut to `layers`."""
    with _loading(name):
        config = transformers.AutoConfig.from_pretrained(name)
    if layers is not None:
        if not 1 <= layers <= config.num_hidden_layers:
            raise SeeFewError(
                f"'{name}' has {config.num_hidden_layers} layers, so it cannot give {layers}. "
                f"Ask for 1 to {config.num_hidden_layers}."
            )
        config.num_hidden_layers = layers
    return config


def load_transform(name: str) -> tuple[nn.Linear, nn.LayerNorm] | None:
    """The layers that a masked language model puts between its encoder and its vocabulary."""
    transform = _load_masked(name)[1]
    if transform is None:
        warnings.warn(
            f"'{name}' has no language model head, so label descriptions will help less. "
            "Prefer a masked language model such as FacebookAI/roberta-base.",
            stacklevel=2,
        )
    return transform


def load_language_model(name: str) -> tuple[Encoder, nn.Sequential]:
    """RETURNS: The encoder, and the head that turns its states into scores over the vocabulary."""
    model, transform = _load_masked(name)
    if transform is None:
        raise SeeFewError(_NOT_MASKED.format(name=name))
    head = nn.Sequential(transform[0], nn.GELU(), transform[1], model.get_output_embeddings())
    return Encoder(_without_pooler(model.base_model), load_tokenizer(name), name), head


def _load_masked(name: str) -> tuple[Any, tuple[nn.Linear, nn.LayerNorm] | None]:
    with _loading(name):
        model, report = transformers.AutoModelForMaskedLM.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True
        )
    body = set(model.base_model.modules())
    head = {n: m for n, m in model.named_modules() if m not in body}
    head.pop("")
    head = {n: m for n, m in head.items() if f"{n}.weight" not in report["missing_keys"]}
    denses = [m for m in head.values() if isinstance(m, nn.Linear)]
    norms = [m for m in head.values() if isinstance(m, nn.LayerNorm)]
    return model, (denses[0], norms[0]) if denses and norms else None


def load_tokenizer(name: str) -> PieceTokenizer:
    with _loading(name):
        tokenizer = PieceTokenizer.from_hf(transformers.AutoTokenizer.from_pretrained(name))
    if None in tokenizer.special.values():
        raise SeeFewError(_NOT_MASKED.format(name=name))
    return tokenizer


def dump_weights(module: nn.Module) -> bytes:
    return safetensors.torch.save({k: v.contiguous() for k, v in module.state_dict().items()})


def parse_weights(data: bytes) -> dict[str, Tensor]:
    return safetensors.torch.load(data)


def dump_encoder(encoder: Encoder) -> dict[str, Any]:
    saved = {
        "name": encoder.name,
        "tokenizer": encoder.tokenizer.backend.to_str(),
        "special": encoder.tokenizer.special,
    }
    if isinstance(encoder, Int8Encoder):
        return saved | {"int8": encoder.model._asdict()}
    config = encoder.module.config.to_json_string(use_diff=False)
    return saved | {"config": config, "weights": dump_weights(encoder.module)}


def parse_encoder(saved: dict[str, Any]) -> Encoder:
    tokenizer = PieceTokenizer(Tokenizer.from_str(saved["tokenizer"]), saved["special"])
    if "int8" in saved:
        return Int8Encoder(Int8Model(**saved["int8"]), tokenizer, saved["name"])
    config = transformers.AutoConfig.for_model(**json.loads(saved["config"]))
    with no_init_weights():
        module = _without_pooler(transformers.AutoModel.from_config(config, dtype=torch.float32))
    module.load_state_dict(parse_weights(saved["weights"]), assign=True)
    return Encoder(module, tokenizer, saved["name"])


def _without_pooler(module: Any) -> Any:
    if hasattr(module, "pooler"):
        module.pooler = None
    return module


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Keep Transformers' reports of unused heads off the screen, and shorten its errors."""
    logs = transformers.utils.logging
    level = logs.get_verbosity()
    logs.set_verbosity_error()
    # A first download takes long enough to deserve its bar, which the hub client draws.
    previous_hook = logs.set_tqdm_hook(lambda make, args, kw: make(*args, **kw | {"disable": True}))
    try:
        yield
    except (OSError, ValueError) as error:
        raise SeeFewError(
            f"Cannot load the encoder '{name}': {str(error).splitlines()[0]}\n"
            "Give a model on huggingface.co, such as FacebookAI/roberta-base (the first use "
            "needs a network), or a folder that holds one."
        ) from error
    finally:
        logs.set_verbosity(level)
        logs.set_tqdm_hook(previous_hook)
