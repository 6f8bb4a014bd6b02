"""Reading, checking, sampling and writing data. spaCy is imported only where Docs are made."""

from .dataset import Dataset, Source, read_examples
from .labels import read_labels, read_tag_names
from .sampling import sample_shots
from .texts import Text, read_texts
from .writers import write_examples

__all__ = [
    "Dataset",
    "Source",
    "Text",
    "read_examples",
    "read_labels",
    "read_tag_names",
    "read_texts",
    "sample_shots",
    "write_examples",
]
