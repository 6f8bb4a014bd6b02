from pathlib import Path

import pytest
import srsly

from benchmarks.datasets import DATASETS, Split


def sentence(text: str, *entities: tuple[int, int, str]) -> dict:
    spans = [{"start": start, "end": end, "type": label} for start, end, label in entities]
    return {"tokens": text.split(), "entities": spans}


@pytest.fixture
def corpora(tmp_path: Path) -> Path:
    """Two made-up 5-shot splits of every data set, laid out like the authors' folder."""
    data = tmp_path / "datasets"
    train = [
        sentence("Ada Okoro flew to Lagos", (0, 2, "PER"), (4, 5, "LOC")),
        sentence("Quito welcomed Ben", (0, 1, "LOC"), (2, 3, "PER")),
    ]
    test = [sentence("Cleo left Lagos for Oslo", (0, 1, "PER"), (2, 3, "LOC"), (4, 5, "LOC"))]
    for split in (Split(data, dataset, 5, number) for dataset in DATASETS for number in (0, 1)):
        split.path("train").parent.mkdir(parents=True, exist_ok=True)
        for part, sentences in (("train", train), ("dev", train[:1]), ("test", test)):
            srsly.write_json(split.path(part), sentences)
    return data
