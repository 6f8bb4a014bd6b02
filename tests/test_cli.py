import json
import signal
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_seefew import SeeFewError, outputs

from . import tiny
from .commands import SEEFEW, run, set_options
from .pipelines import QUICK, found


def snapshot(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def test_train_writes_a_pipeline_that_needs_none_of_its_files(data, encoder, tmp_path):
    labels, output = tmp_path / "labels.yml", tmp_path / "model"
    labels.write_text("TEA: tea word")
    settings = set_options(QUICK)
    result = run("train", data, "-o", output, "--encoder", encoder, "--labels", labels, *settings)
    assert "Running on the CPU: " in result.stderr
    assert "6 examples, 12 mentions, 3 labels" in result.stderr
    labels.unlink()
    data.unlink()
    nlp = spacy.load(output)
    assert found(nlp) == tiny.ENTITIES
    assert nlp.get_pipe("see_few").cfg["descriptions"] == {"TEA": "tea word"}
    assert not nlp.meta.get("performance")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--set=alpha", "SECTION.KEY=VALUE"),
        ("--set=vars.alfa=1", "no vars.alfa"),
        ("--set=training.max_step=1", "no training.max_step"),
        ("--set=training.max_steps=0", "must be 1 or more"),
        ("--set=components.see_few.treshold=1", "treshold"),
        ("--config=papre", "Use default, paper"),
        ("--lang=klingon", "such as en"),
        ("--gpu-id=0", "--gpu-id -1"),
        ("--labels=missing.json", "missing.json does not exist"),
    ],
)
def test_a_bad_option_shows_the_fix(data, tmp_path, option, message):
    with pytest.raises(SeeFewError, match=message):
        run("train", data, "-o", tmp_path / "model", option)
    assert not (tmp_path / "model").exists()


def test_an_error_is_one_line_and_help_loads_no_library(tmp_path):
    command = [*SEEFEW, "predict", "model", tmp_path / "missing.txt"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and "missing.txt does not exist" in result.stderr
    code = "import sys, spacy_seefew.cli; print({'spacy', 'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_evaluate_counts_as_worked_out(saved, tmp_path):
    # The model finds Jonas and assam: one is right, one has another label, and one is missed.
    (tmp_path / "gold.txt").write_text("[Jonas](PERSON) likes [assam](CITY) [with milk](CITY).")
    scores = json.loads(run("evaluate", saved, tmp_path / "gold.txt", "--json").stdout)
    wanted = {"precision": 1 / 2, "recall": 1 / 3, "micro_f1": 0.4, "macro_f1": 1 / 3}
    wanted |= {"candidate_recall": 2 / 3, "candidates_per_sentence": scores["candidates"]}
    assert {key: scores[key] for key in wanted} == pytest.approx(wanted)
    table = run("evaluate", saved, tmp_path / "gold.txt").stdout
    assert ["micro", "50.0", "33.3", "40.0", "3"] in [line.split() for line in table.splitlines()]


def test_predict_streams_standard_input(saved):
    lines = run("predict", saved, "-", input="\n".join(["", *tiny.TEXTS])).stdout.splitlines()
    rows = [json.loads(line) for line in lines]
    assert [[(e["text"], e["label"]) for e in row["ents"]] for row in rows] == [[], *tiny.ENTITIES]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".spacy"])
def test_predictions_keep_their_fields_and_read_back_as_examples(saved, tmp_path, suffix):
    texts, output = tmp_path / "texts.jsonl", tmp_path / f"out{suffix}"
    texts.write_text(
        "\n".join(json.dumps({"ref": f"r{i}", "text": t}) for i, t in enumerate(tiny.TEXTS))
    )
    run("predict", saved, texts, "--output", output)
    run("convert", output, tmp_path / "back.txt")
    assert (tmp_path / "back.txt").read_text().splitlines() == tiny.EXAMPLES
    if suffix == ".spacy":
        docs = DocBin(store_user_data=True).from_disk(output).get_docs(spacy.blank("en").vocab)
        assert [doc.user_data["ref"] for doc in docs][-1] == "r5"
    else:
        assert '"r5"' in output.read_text().splitlines()[-1]


def test_predictions_can_be_inline_examples(saved):
    result = run("predict", saved, "-", "--output-format", "txt", input="\n".join(tiny.TEXTS))
    assert result.stdout.splitlines() == tiny.EXAMPLES


def test_check_lists_counts_repairs_and_twin_labels(tmp_path):
    (tmp_path / "a.txt").write_text("[Ada ](PER)met [Ben](per).\n[Cleo](PER) left.")
    report = run("check", tmp_path / "a.txt").stdout
    assert "a.txt:1: trimmed" in report and "PER / per" in report
    assert ["PER", "2"] in [line.split() for line in report.splitlines()]


def test_sample_writes_two_disjoint_sets(data, tmp_path):
    run("sample", data, tmp_path / "train.txt", "--shots", 1, "--dev", tmp_path / "dev.txt")
    train, dev = (set((tmp_path / n).read_text().splitlines()) for n in ("train.txt", "dev.txt"))
    assert train and dev and not train & dev and train | dev <= set(tiny.EXAMPLES)


def test_no_command_overwrites_its_input_or_a_folder_of_other_things(data, saved):
    before = snapshot(data.parent)
    for args in (
        ["train", data, "-o", data.parent],
        ["train", data, "-o", data],
        ["convert", data, data],
        ["sample", data, data, "--shots", 1],
        ["predict", saved, data, "-o", data, "--output-format", "jsonl"],
    ):
        with pytest.raises(SeeFewError):
            run(*args)
    assert snapshot(data.parent) == before


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_old_pipeline(nlp, tmp_path, error, monkeypatch):
    def fail(*args, **kwargs):
        raise error

    outputs.save_pipeline(nlp, tmp_path / "model")
    before = snapshot(tmp_path)
    nlp.meta["name"] = "new"
    monkeypatch.setattr(type(nlp.get_pipe("see_few")), "to_disk", fail)
    with pytest.raises(type(error)):
        outputs.save_pipeline(nlp, tmp_path / "model")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_save_replaces_the_old_pipeline_and_leaves_nothing_else(
    tmp_path, can_exchange, monkeypatch
):
    if not can_exchange:
        monkeypatch.setattr(outputs, "_exchange", lambda a, b: False)
    for lang in ("en", "de"):
        outputs.save_pipeline(spacy.blank(lang), tmp_path / "model")
    assert spacy.load(tmp_path / "model").lang == "de"
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_save_keeps_the_users_own_files_and_drops_old_components(tmp_path):
    old = spacy.blank("en")
    old.add_pipe("entity_ruler")
    outputs.save_pipeline(old, tmp_path / "model")
    (tmp_path / "model" / "notes").mkdir()
    own = [tmp_path / "model" / name for name in ("examples.txt", "notes/todo.md")]
    for path in own:
        path.write_text("mine")
    outputs.save_pipeline(spacy.blank("en"), tmp_path / "model")
    assert [path.read_text() for path in own] == ["mine", "mine"]
    assert not (tmp_path / "model" / "entity_ruler").exists()


def test_a_bad_record_leaves_the_old_output(saved, tmp_path):
    (tmp_path / "texts.jsonl").write_text('{"text": "a"}\n' * 1100 + "{broken")
    (tmp_path / "out.jsonl").write_text("old")
    before = snapshot(tmp_path)
    with pytest.raises(SeeFewError, match=r"texts\.jsonl:1101"):
        run("predict", saved, tmp_path / "texts.jsonl", "-o", tmp_path / "out.jsonl")
    assert snapshot(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_the_old_output(tmp_path, name):
    spacy.blank("en").to_disk(tmp_path / "model")
    output = tmp_path / "out" / "ents.jsonl"
    output.parent.mkdir()
    output.write_text("old")
    command = [*SEEFEW, "predict", tmp_path / "model", "-", "-o", output]

    # A runner in the background would pass on its ignored SIGINT.
    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=listen) as process:
        # More than a pipe holds, so this returns only when the command is at work.
        process.stdin.write(b"Some more text.\n" * 10_000)
        process.stdin.flush()
        process.send_signal(getattr(signal, name))
        assert process.wait(120) != 0
    assert output.read_text() == "old"
    assert name == "SIGKILL" or list(output.parent.iterdir()) == [output]
