from pathlib import Path

import pytest
import spacy
import srsly

from benchmarks import report
from benchmarks.documents import join
from benchmarks.speed import STOCK, speed_table, spread
from spacy_seefew.data import read_examples


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("results")
    runs = {"default": (0.6, 0.7, 0.8), "fit": (0.5, 0.5), "iou": (0.3, 0.4), "tagger": (0.25,)}
    for model, scores in runs.items():
        for split, f1 in enumerate(scores):
            count = 100 * (split + 1)
            run = {"dataset": "wiki", "shots": 5, "split": split, "model": model}
            run |= {"train_seconds": count, "device": "CPU", "threads": 2}
            run["scores"] = {"micro_f1": f1, "candidates": count, "candidates_per_sentence": split}
            srsly.write_json(folder / f"{model}-{split}.json", run)
    report.main([str(folder)])
    return folder


@pytest.mark.parametrize(
    "row",
    [
        "| Default | 70.0 ± 10.0 (3) | - | - | - | - | - |",
        "| Token tagger | 25.0 (1) | 12.57 ± 7.81 | - | 37.72 ± 7.20 | - | 50.68 ± 5.94 |",
        "| NNShot | - | 30.63 ± 1.91 | - | 30.93 ± 4.89 | - | 32.81 ± 5.41 |",
        "| IoU in place of IoF | 35.0 ± 7.1 (2) | 34.50 | 150 | 490 | 0.50 | 1.45 |",
        "| `add_pipe` and `fit` | WikiGold | 5 | 50.0 ± 0.0 (2) | 65.0 ± 7.1 (2) |",
        "| Default | WikiGold | 5 | CPU | 2 | 200 (3) |",
    ],
)
def test_rows_match_figures_worked_out_separately(folder: Path, row: str) -> None:
    assert row in (folder / "report.md").read_text(encoding="utf-8").splitlines()


def test_only_measured_data_sets_get_a_table(folder: Path) -> None:
    assert "## Weibo" not in (folder / "report.md").read_text(encoding="utf-8")
    assert (folder / "f1.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line_breaks", "text"), [(True, "In Oslo\nAda left\n"), (False, "In Oslo Ada left ")]
)
def test_joined_sentences_keep_their_entities_and_lose_their_marks(line_breaks, text):
    sentences = read_examples(["In [Oslo](LOC)", "[Ada](PER) left"], spacy.blank("en")).docs
    doc = join(sentences, line_breaks)
    assert (doc.text, [entity.text for entity in doc.ents]) == (text, ["Oslo", "Ada"])
    assert not doc.has_annotation("SENT_START")


def test_a_limit_samples_the_whole_corpus() -> None:
    assert spread(range(100), 4) == [0, 25, 50, 75]
    assert spread(range(3), 10) == spread(range(3), None) == [0, 1, 2]


def test_speeds_are_compared_with_stock_on_the_same_input() -> None:
    figures = {
        STOCK: {"sentences": 200, "documents": 500, "load": 3},
        "Ours": {"sentences": 1000, "documents": 1000, "latency": 40, "load": 2},
    }
    figures["Ours"]["command"] = 900
    row = "| Ours | 1,000 | 5.00 | 1,000 | 2.00 | 900 | 40.0 | 2.0 |"
    assert speed_table(figures).endswith(row)
