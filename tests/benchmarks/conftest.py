from pathlib import Path

import pytest
import srsly

from benchmarks.datasets import DATASETS, Split
from benchmarks.ept.tasks import CONLL, DOMAINS


def sentence(text: str, *entities: tuple[int, int, str]) -> dict:
    spans = [{"start": start, "end": end, "type": label} for start, end, label in entities]
    return {"tokens": text.split(), "entities": spans}


@pytest.fixture
def corpora(tmp_path: Path) -> Path:
    """Two made-up 5-shot splits of every data set, laid out like the authors' folder.

    Made-up full corpora lie beside it.
    """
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
        srsly.write_json(split.path("types"), {"PER": "person", "LOC": "place"})
    names = [
        (person, city) for person in ("Ada", "Ben", "Cleo", "Zoë") for city in ("Oslo", "Quito")
    ]
    columns = "".join(f"{person} B-PER\nsaw O\n{city} B-LOC\n\n" for person, city in names)
    files = [f"{stem}.{part}" for stem, _ in CONLL.values() for part in ("train", "testa", "testb")]
    files += [
        f"crossner/{name}/{part}.txt" for name in DOMAINS for part in ("train", "dev", "test")
    ]
    for path in (tmp_path / name for name in files):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(columns, encoding="latin-1" if "esp." in path.name else "utf-8")
    return data
