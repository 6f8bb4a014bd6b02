import zipfile
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.tokens import Doc, Span

from benchmarks import corpora as full
from benchmarks import follow_ups, grid, package
from benchmarks.calibration import measure_calibration
from benchmarks.datasets import Split
from benchmarks.ept import run
from benchmarks.ept.tasks import load_task
from spacy_seefew.report import evaluate
from spacy_seefew.report.scores import Outcome

from ..pipelines import gold


def test_raw_text_holds_no_test_sentence(corpora: Path) -> None:
    split = Split(corpora, "conll03", 5, 0)
    srsly.write_json(
        split.path("test"),
        [{"tokens": ["Ada", "saw", "Oslo"], "entities": [{"start": 0, "end": 1, "type": "PER"}]}],
    )
    texts = [doc.text for doc in full.pool(split)]
    assert len(texts) == 7 and "Ada saw Oslo" not in texts


def test_calibration_as_worked_out() -> None:
    right, doc = (Doc(spacy.blank("en").vocab, words=[*"abcd"]) for _ in range(2))
    right.set_ents([Span(right, i, i + 1, "X") for i in (1, 2, 3)])
    doc.set_ents([Span(doc, i, i + 1, "X") for i in range(4)])
    for entity, score in zip(doc.ents, (0.25, 0.25, 0.75, 0.75), strict=True):
        entity._.score = score
    wanted = {"upper_half_precision": 1, "lower_half_precision": 0.5, "error": 0.25}
    assert measure_calibration([Outcome(right, doc, None)]) == pytest.approx(wanted)


def test_a_derived_model_starts_from_its_kept_parent(
    corpora: Path, trained, tmp_path: Path
) -> None:
    (tmp_path / "kept").mkdir()
    trained.to_disk(tmp_path / "kept" / "conll03-5-0-default")
    result = grid.measure(Split(corpora, "conll03", 5, 0), "int8", tmp_path / "kept", -1)
    assert 0.99 < result["cosine"] < 1


def test_suggested_sentences_get_their_gold_labels(corpora: Path, saved, monkeypatch) -> None:
    added = []
    monkeypatch.setattr(follow_ups, "ADDED", 3)
    monkeypatch.setattr(follow_ups, "train_with", lambda _, more, *rest: added.extend(more))
    follow_ups.add_suggested(Split(corpora, "conll03", 5, 0), Path(), -1, parent=saved)
    assert [[entity.label_ for entity in doc.ents] for doc in added] == [["PER", "LOC"]] * 3


@pytest.mark.parametrize("words, sentences", [(6, 2), (7, 3)])
def test_random_words_match_the_suggested_ones(corpora: Path, monkeypatch, words, sentences):
    monkeypatch.setattr(follow_ups, "pick_suggested", lambda *_: [["word"] * words])
    monkeypatch.setattr(follow_ups, "train_with", lambda _, more, *rest: [*map(len, more)])
    split = Split(corpora, "conll03", 5, 0)
    assert follow_ups.add_random_words(split, Path(), -1, parent=Path()) == [3] * sentences


def test_ept_tasks_join_the_right_sets(corpora: Path) -> None:
    sizes = {"es-200": (8, 8), "ai": (8, 8), "ai-to-music": (16, 8), "mix+en-to-ai": (48, 48)}
    for name, size in sizes.items():
        task = load_task(corpora.parent, name, 0)
        assert (len(task.train), len(task.rewritten)) == size
        assert "Zoë saw Oslo" in [doc.text for doc in task.test]


def test_the_ept_grid_scores_and_resumes(corpora: Path, bert, tmp_path: Path, capsys) -> None:
    args = [f"--corpora={corpora.parent}", f"--encoder={bert}"]
    args += [f"--results={tmp_path / 'results'}", f"--cache={tmp_path / 'cache'}", "--steps=200"]
    args += ["--tasks=en-200", "--seeds=0", "--arms", "gold", "ept", "--measures", "paper", "equal"]
    run.main(args)
    assert srsly.read_json(tmp_path / "results" / "en-200-0-gold-equal.json")["value"] > 0.9
    assert srsly.read_json(tmp_path / "results" / "en-200-0-ept-paper.json")["new"] > 0
    capsys.readouterr()
    run.main(args)
    assert capsys.readouterr().out.startswith("| Task |")


def test_a_pipelines_wheel_has_its_labels_and_scores(saved, nlp, tmp_path: Path) -> None:
    srsly.write_json(tmp_path / "scores.json", evaluate(nlp, gold(nlp)))
    package.main([str(saved), str(tmp_path / "scores.json"), str(tmp_path / "packages")])
    (wheel,) = tmp_path.rglob("*.whl")
    with zipfile.ZipFile(wheel) as files:
        name = next(name for name in files.namelist() if name.endswith("meta.json"))
        meta = srsly.json_loads(files.read(name))
    assert meta["labels"]["see_few"] == ["CITY", "PERSON", "TEA"]
    assert meta["performance"]["ents_f"] == meta["performance"]["ents_per_type"]["TEA"]["f"] == 1
    assert any(line.startswith("spacy-seefew") for line in meta["requirements"])
