import json

import pytest
import spacy

from spacy_seefew.data import read_examples


@pytest.fixture(scope="session")
def blank():
    return spacy.blank("en")


@pytest.fixture(scope="session")
def read(blank, tmp_path_factory):
    """Read bytes, a string or JSON rows from a file whose name says nothing of its format."""
    folder = tmp_path_factory.mktemp("files")

    def read(content, name="data.txt", **options):
        if isinstance(content, list):
            content = "\n".join(map(json.dumps, content))
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_examples(folder / name, blank, **options)

    return read
