"""Libraries that only some features need."""

from importlib import import_module
from typing import Any

from .errors import SeeFewError


def require(module: str, extra: str) -> Any:
    """Import a module that comes with one of the package's extras."""
    try:
        return import_module(module)
    except ImportError as error:
        raise SeeFewError(
            f'This needs the {extra} extra ({error}): pip install "spacy-seefew[{extra}]"'
        ) from None
