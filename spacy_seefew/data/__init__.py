"""Reading, checking, sampling and writing data. spaCy is imported only where Docs are made."""

from .dataset import Dataset, read_examples
from .labels import read_labels, read_tag_names

__all__ = ["Dataset", "read_examples", "read_labels", "read_tag_names"]
