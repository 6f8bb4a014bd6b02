import itertools

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_seefew import SeeFewError, distill, fit
from spacy_seefew.network.encoder import Encoder
from spacy_seefew.raw import sample_raw
from spacy_seefew.report.agreement import compare
from spacy_seefew.training import student as students

from . import tiny
from .commands import run, set_options
from .pipelines import QUICK, QUICK_STUDENT, build, encoder_of, found, gold


def test_a_student_learns_the_teachers_entities(distilled, tmp_path):
    distilled.nlp.to_disk(tmp_path)
    student = spacy.load(tmp_path)
    assert student.pipe_names == ["transformer", "see_few"]
    assert len(encoder_of(student).module.encoder.layer) == 1
    assert found(student) == tiny.ENTITIES
    assert distilled.comparison.sentences == len(tiny.RAW) // 10
    assert distilled.comparison.agreement > 0.8 and distilled.shortfall is None


def test_a_student_reads_once(distilled, monkeypatch):
    calls, original = [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda *a, **k: calls.append(1) or original(*a, **k))
    assert found(distilled.nlp) == tiny.ENTITIES
    assert len(calls) == 1


def test_no_word_of_the_raw_text_is_saved(distilled, trained):
    assert any("yesterday" in text for text in tiny.RAW)
    assert b"yesterday" not in distilled.nlp.vocab.to_bytes() + trained.vocab.to_bytes()


def test_a_student_trains_on_like_any_pipeline(distilled, tmp_path):
    distilled.nlp.to_disk(tmp_path)
    assert found(fit(spacy.load(tmp_path), tiny.EXAMPLES, steps=2)) == tiny.ENTITIES


def test_the_teachers_other_components_and_tokens_stay(nlp):
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DAY", "pattern": "Monday"}])
    nlp.tokenizer.add_special_case("xy", [{"ORTH": "x"}, {"ORTH": "y"}])
    student = distill(nlp, tiny.RAW, tiny.EXAMPLES, settings={"training.max_steps": 1}).nlp
    assert student.pipe_names == ["see_few", "entity_ruler"]
    assert "DAY" not in student.get_pipe("see_few").labels
    assert len(student.make_doc("xy")) == 2
    assert nlp.pipe_names == ["transformer", "see_few", "entity_ruler"]
    assert found(nlp)[0] == tiny.ENTITIES[0]


def test_agreement_is_the_f1_of_one_against_the_other(nlp, saved):
    silent = spacy.load(saved, config={"components.see_few.threshold": 1.0})
    assert compare(nlp, nlp, gold(nlp)).agreement == 1
    comparison = compare(nlp, silent, gold(nlp))
    assert (comparison.agreement, comparison.entities) == (0, (12, 0))
    assert "neither" in compare(silent, silent, gold(nlp)).describe("a", "b")
    assert "100.0" in students.find_shortfall(nlp, silent, comparison, gold(nlp))


@pytest.mark.parametrize("steps", [QUICK_STUDENT["training.max_steps"], 1])
def test_train_keeps_the_student_unless_it_falls_short(data, raw, encoder, tmp_path, steps):
    settings = QUICK_STUDENT | {"training.max_steps": steps}
    options = set_options(QUICK) + set_options(settings, "student.")
    output = tmp_path / "model"
    result = run(
        "train", data, "-o", output, "--encoder", encoder, "--raw", raw, "--layers=1", *options
    )
    assert "Agreement with the teacher" in result.stderr and result.stderr.count("words/s") == 2
    assert ("Keeping the teacher" in result.stderr) == (steps == 1)
    nlp = spacy.load(output)
    assert len(encoder_of(nlp).module.encoder.layer) == (2 if steps == 1 else 1)
    assert found(nlp) == tiny.ENTITIES


def test_distill_writes_even_a_weak_student_and_says_so(saved, data, raw, tmp_path):
    options = ["--train", data, "-o", tmp_path / "student", "--set=training.max_steps=1"]
    assert "Prefer the teacher" in run("distill", saved, raw, *options).stderr
    assert spacy.load(tmp_path / "student").get_pipe("see_few").labels == ("CITY", "PERSON", "TEA")
    with pytest.raises(SeeFewError, match="also an input"):
        run("distill", saved, raw, "--train", data, "-o", saved)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (None, ["--layers=1"], "Add --raw"),
        ("One. Two. Three.\nFour five.", ["--layers=3"], "has 2 layers"),
        (
            "Here is one.\nHere is two.",
            ["--set=student.training.max_step=1"],
            "no training.max_step",
        ),
        ("\n".join(tiny.TEXTS), [], "0 sentences beside"),
    ],
)
def test_a_bad_student_is_refused_before_training(
    data, encoder, tmp_path, monkeypatch, text, options, message
):
    monkeypatch.setattr("spacy_seefew.training.fit.Loop", None)
    if text is not None:
        (tmp_path / "raw.txt").write_text(text)
        options = [*options, "--raw", tmp_path / "raw.txt"]
    with pytest.raises(SeeFewError, match=message):
        run("train", data, "-o", tmp_path / "model", "--encoder", encoder, *options)


def test_a_student_starts_from_whichever_encoder_the_config_names(encoder):
    teacher = build(None, components__transformer__model__name=encoder)
    assert students.build_student(teacher, None, None, {}).config["vars"]["encoder"] == encoder
    assert build(None, "paper").get_pipe("see_few").upstream.checkpoint.endswith("base-uncased")


ENGLISH = spacy.blank("en")
PARTS = st.sampled_from(["Tea is hot.", "Oslo won!", "Why not?", "😀 é", "\n", "\n\n", " ", ""])


@given(st.lists(st.lists(PARTS, max_size=6).map(" ".join), max_size=6), st.integers(1, 5))
def test_a_raw_sample_holds_distinct_sentences_of_the_texts(texts, limit):
    drawn = [doc.text for doc in sample_raw(texts, ENGLISH, limit)]
    assert len(set(drawn)) == len(drawn) <= limit
    assert bool(drawn) == any(map(str.strip, texts))
    assert all(x == x.strip() and any(x in text for text in texts) for x in drawn)
    assert drawn == [doc.text for doc in sample_raw(iter(texts), ENGLISH, limit)]


def test_a_raw_sample_comes_from_all_of_a_long_stream():
    texts = (f"Line {n}" for n in itertools.islice(itertools.count(), 20_000))
    numbers = [int(doc[1].text) for doc in sample_raw(texts, ENGLISH, 40)]
    assert min(numbers) < 5_000 and max(numbers) > 15_000
