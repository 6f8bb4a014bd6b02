"""Pick the device, and build or open a pipeline on it."""

import re
import sys
from pathlib import Path
from typing import Any

import spacy
from spacy.language import DEFAULT_CONFIG, Language
from spacy.util import load_model_from_config
from thinc.api import ConfigValidationError
from thinc.compat import has_cupy_gpu, has_torch_cuda_gpu

from .configs import load_config
from .errors import SeeFewError
from .languages import blank_pipeline


def use_gpu(gpu_id: int | None = None) -> bool:
    """Switch to a CUDA GPU, before any pipeline is built.

    gpu_id: The GPU to use, -1 for the CPU, or None for the first GPU if there is one.
    RETURNS: Whether a GPU is in use.
    """
    if gpu_id is not None and gpu_id < 0:
        return False
    if has_cupy_gpu and has_torch_cuda_gpu:
        return spacy.require_gpu(gpu_id or 0)
    if has_torch_cuda_gpu:
        reason = 'spaCy needs CuPy to reach the GPU; install it with pip install ".[gpu]"'
    elif has_cupy_gpu:
        reason = "this build of PyTorch has no CUDA; install one that has"
    else:
        reason = "PyTorch finds no CUDA GPU"
    if gpu_id is not None:
        raise SeeFewError(f"Cannot use GPU {gpu_id}: {reason}. For the CPU, pass --gpu-id -1.")
    print(f"Running on the CPU: {reason}.", file=sys.stderr)
    return False


def build_pipeline(config_name: str, overrides: dict[str, Any]) -> Language:
    """An untrained pipeline from "default", "paper" or a config file."""
    try:
        known = DEFAULT_CONFIG.merge(load_config(config_name))
        for key in overrides:
            # spaCy checks the arguments of functions, but would ignore a misspelt plain value.
            section, _, name = key.partition(".")
            if section in known and "." not in name and name not in known[section]:
                names = ", ".join(known[section])
                raise SeeFewError(f"The config has no {key}. Its [{section}] block has: {names}.")
        config = load_config(config_name, overrides)
        blank_pipeline(config.interpolate()["nlp"]["lang"])
        return load_model_from_config(config, auto_fill=True)
    except ConfigValidationError as error:
        # Without the dump of the whole block that ends the message.
        cause = str(error).strip().split("\n{")[0]
        raise SeeFewError(f"Check --config and --set. {cause}") from None


def load_pipeline(model: str | Path, gpu_id: int | None = None) -> Language:
    """Load a pipeline folder or an installed pipeline package, on the device that is asked for."""
    require_pipeline(model)
    use_gpu(gpu_id)
    return spacy.load(model)


def open_pipeline(model: str | Path) -> Language:
    """The same, on the device that is in use."""
    require_pipeline(model)
    return spacy.load(model)


def read_language(model: str | Path) -> str:
    """A saved pipeline's language, without loading it."""
    require_pipeline(model)
    folder = Path(model) if Path(model).is_dir() else spacy.util.get_package_path(str(model))
    return spacy.util.get_model_meta(folder)["lang"]


def require_pipeline(model: str | Path) -> None:
    if not (Path(model) / "config.cfg").is_file() and not spacy.util.is_package(str(model)):
        best = Path(model) / "model-best"
        fix = f"Use {best}." if best.is_dir() else f"Train one: seefew train DATA --output {model}"
        if re.fullmatch(r"[a-z]{2,3}_(core|dep|ent)_\w+", str(model)):
            fix = f"Install it: python -m spacy download {model}"
        raise SeeFewError(f"There is no pipeline at {model}. {fix}")
