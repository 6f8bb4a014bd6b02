"""What a measurement was made with."""

import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import torch
from thinc.api import get_torch_default_device

from spacy_seefew.network.checkpoints import choose_dtype

# `git archive` fills this in, so a copy with no repository still knows its commit.
ARCHIVED_COMMIT = "$Format:%h$"


@cache
def commit() -> str | None:
    """The short hash of this code, with "-dirty" after it if tracked files have changed."""
    if not ARCHIVED_COMMIT.startswith("$"):
        return ARCHIVED_COMMIT
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    try:
        found = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    except OSError:
        return None
    return found.stdout.strip() or None


def provenance(gpu_id: int) -> dict[str, Any]:
    return {
        "device": torch.cuda.get_device_name(gpu_id) if gpu_id >= 0 else "CPU",
        "bfloat16": choose_dtype("auto", get_torch_default_device()) == torch.bfloat16,
        "threads": torch.get_num_threads(),
        "commit": commit(),
    }
