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
from .packed import has_fast_bfloat16
from .pieces import PieceTokenizer


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    if precision == "auto":
        fast = has_fast_bfloat16()
        if device.type == "cuda":
            fast = torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bfloat16" if fast and device.type != "mps" else "float32"
    if precision not in ("bfloat16", "float32"):
        raise SeeFewError(f"Unknown precision '{precision}'. Use auto, bfloat16 or float32.")
    return getattr(torch, precision)


def load_pretrained(name: str) -> Encoder:
    with _loading(name):
        module = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
        tokenizer = PieceTokenizer.from_hf(transformers.AutoTokenizer.from_pretrained(name))
    if None in tokenizer.special.values():
        raise SeeFewError(
            f"'{name}' is not a masked language model. Use one such as FacebookAI/roberta-base."
        )
    return Encoder(_without_pooler(module), tokenizer, name)


def load_transform(name: str) -> tuple[nn.Linear, nn.LayerNorm] | None:
    """The layers that a masked language model puts between its encoder and its vocabulary."""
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
    if denses and norms:
        return denses[0], norms[0]
    warnings.warn(
        f"'{name}' has no language model head, so label descriptions will help less. "
        "Prefer a masked language model such as FacebookAI/roberta-base.",
        stacklevel=2,
    )
    return None


def dump_weights(module: nn.Module) -> bytes:
    return safetensors.torch.save({k: v.contiguous() for k, v in module.state_dict().items()})


def parse_weights(data: bytes) -> dict[str, Tensor]:
    return safetensors.torch.load(data)


def dump_encoder(encoder: Encoder) -> dict[str, Any]:
    return {
        "name": encoder.name,
        "config": encoder.module.config.to_json_string(use_diff=False),
        "tokenizer": encoder.tokenizer.backend.to_str(),
        "special": encoder.tokenizer.special,
        "weights": dump_weights(encoder.module),
    }


def parse_encoder(saved: dict[str, Any]) -> Encoder:
    config = transformers.AutoConfig.for_model(**json.loads(saved["config"]))
    with no_init_weights():
        module = _without_pooler(transformers.AutoModel.from_config(config, dtype=torch.float32))
    module.load_state_dict(parse_weights(saved["weights"]), assign=True)
    tokenizer = PieceTokenizer(Tokenizer.from_str(saved["tokenizer"]), saved["special"])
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
