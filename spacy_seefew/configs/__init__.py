"""The training configs that ship with the package."""

from pathlib import Path
from typing import Any

from spacy.util import load_config as read_config
from spacy.util import load_config_from_str
from thinc.api import Config

from ..errors import SeeFewError

_NAMES = ("default", "paper")


def load_config(name: str | Path = "default", overrides: dict[str, Any] | None = None) -> Config:
    """Load "default", "paper", "student" or a config file, with its variables left in place."""
    if name == "student":
        config = load_config().merge(read_config(Path(__file__).with_name("student.cfg")))
        return load_config_from_str(config.to_str(interpolate=False), overrides=overrides or {})
    path = Path(__file__).with_name(f"{name}.cfg") if name in _NAMES else Path(name)
    if not path.is_file():
        raise SeeFewError(f"There is no config '{name}'. Use default, paper or a .cfg file.")
    return read_config(path, overrides=overrides or {})
