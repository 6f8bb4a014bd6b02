"""Few-shot named entity recognition for spaCy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import SeeFewError

if TYPE_CHECKING:
    from .augment.examples import augment_examples
    from .exporting import export
    from .report.explanation import explain
    from .training.fit import fit
    from .training.student import distill
    from .training.suggestions import suggest

__all__ = ["SeeFewError", "augment_examples", "distill", "explain", "export", "fit", "suggest"]

_MODULES = {
    "augment_examples": ".augment.examples",
    "distill": ".training.student",
    "explain": ".report.explanation",
    "export": ".exporting",
    "fit": ".training.fit",
    "suggest": ".training.suggestions",
}


def __getattr__(name: str) -> Any:
    # PyTorch takes seconds to import, and `seefew --help` has no use for it.
    if name in _MODULES:
        return getattr(import_module(_MODULES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
