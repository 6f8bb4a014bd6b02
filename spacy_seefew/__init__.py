"""Few-shot named entity recognition for spaCy."""

from typing import TYPE_CHECKING, Any

from .errors import SeeFewError

if TYPE_CHECKING:
    from .training.fit import fit

__all__ = ["SeeFewError", "fit"]


def __getattr__(name: str) -> Any:
    # PyTorch takes seconds to import, and `seefew --help` has no use for it.
    if name == "fit":
        from .training.fit import fit

        return fit
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
