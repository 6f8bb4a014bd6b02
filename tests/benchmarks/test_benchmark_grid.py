from collections.abc import Callable
from pathlib import Path
from unittest.mock import Mock

import pytest
import spacy
import srsly

from benchmarks import grid
from benchmarks.datasets import Split
from benchmarks.models import MODELS, Model


class Memorizer:
    """A model that finds its training mentions again, and can be made to break on a split."""

    def __init__(self) -> None:
        self.trained: list[int] = []
        self.errors: dict[int, BaseException] = {}

    def __call__(self, split: Split, output: Path, gpu_id: int) -> None:
        if split.number in self.errors:
            raise self.errors.pop(split.number)
        self.trained.append(split.number)
        nlp = spacy.blank("en")
        mentions = [ent for doc in split.docs("train") for ent in doc.ents]
        patterns = [{"label": ent.label_, "pattern": ent.text} for ent in mentions]
        nlp.add_pipe("entity_ruler").add_patterns(patterns)
        nlp.to_disk(output)


@pytest.fixture
def model(monkeypatch: pytest.MonkeyPatch) -> Memorizer:
    memorizer = Memorizer()
    monkeypatch.setitem(MODELS, "memory", Model("Memory", memorizer, datasets=("wiki",)))
    return memorizer


@pytest.fixture
def run(model: Memorizer, corpora: Path, tmp_path: Path) -> Callable[..., None]:
    args = ["--data", str(corpora), "--results", str(tmp_path / "results")]
    args += ["--datasets", "wiki", "weibo", "--shots", "5", "--splits", "0", "1"]
    return lambda *more: grid.main([*args, "--models", "memory", *more])


def test_a_result_holds_scores_and_no_text_or_path(run: Callable, tmp_path: Path) -> None:
    run("--keep", str(tmp_path / "kept"))
    first, second = sorted((tmp_path / "results").iterdir())
    assert (first.name, second.name) == ("wiki-5-0-memory.json", "wiki-5-1-memory.json")
    result = srsly.read_json(first)
    # One of three entities found, and nothing else.
    assert result["scores"]["micro_f1"] == pytest.approx(0.5)
    assert result["train_f1"] == pytest.approx(1)
    assert "Lagos" not in first.read_text() and str(tmp_path) not in first.read_text()
    assert spacy.load(tmp_path / "kept" / "wiki-5-0-memory")("In Quito").ents[0].text == "Quito"


def test_an_interrupted_grid_resumes(run: Callable, model: Memorizer) -> None:
    model.errors[1] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        run()
    assert model.trained == [0]
    run()
    run()
    assert model.trained == [0, 1]


def test_a_kept_pipeline_is_trained_once_for_one_result(run, model, tmp_path, monkeypatch):
    options = ["--splits", "0", "--keep", str(tmp_path / "kept")]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(grid, "assess", Mock(side_effect=KeyboardInterrupt))
        run(*options)
    monkeypatch.setattr(grid, "commit", lambda: "later")
    run(*options)
    (path,) = (tmp_path / "results").iterdir()
    result = srsly.read_json(path)
    assert model.trained == [0]
    assert result["commit"] != result["scored_at_commit"] == "later"
    path.unlink()
    run(*options)
    assert model.trained == [0, 0]


def test_a_failed_run_spares_the_others_and_is_retried(run: Callable, model: Memorizer) -> None:
    model.errors[0] = MemoryError()
    with pytest.raises(SystemExit, match="wiki-5-0-memory"):
        run()
    run()
    assert model.trained == [1, 0]


def test_missing_data_names_the_command_that_gets_it(run: Callable, tmp_path: Path) -> None:
    with pytest.raises(SystemExit, match="spacy project run fetch"):
        run("--data", str(tmp_path / "nowhere"))
