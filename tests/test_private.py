"""What a saved pipeline gives away of the text that it learned from."""

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.cli.train import train as spacy_train

from spacy_seefew import augment_examples, distill, fit, suggest
from spacy_seefew.configs import load_config
from spacy_seefew.private import private_reader

from . import tiny
from .commands import run
from .pipelines import bare, examples

ONE_STEP = "--set=training.max_steps=1"
ENGLISH = spacy.blank("en")
ENGLISH.tokenizer.add_special_case("ab", [{"ORTH": "a"}, {"ORTH": "b"}])


def leaked(folder):
    """The tiny encoder's own pieces spell these words too, so only the vocabulary is read."""
    strings = (folder / "vocab" / "strings.json").read_text(encoding="utf-8").lower()
    assert '"tea"' in strings
    return [word for word in ("lapsang", "jonas", "taipei", "kumar") if word in strings]


@pytest.mark.parametrize(
    "option", ["--dev={data}", "--augment=swap", "--raw={raw}", "--base={base}"]
)
def test_train_saves_no_word_of_the_examples(option, data, raw, encoder, tmp_path):
    ENGLISH.to_disk(tmp_path / "base")
    options = [option.format(data=data, raw=raw, base=tmp_path / "base"), ONE_STEP]
    options += ["--set=student.training.max_steps=1"] * option.startswith("--raw")
    run("train", data, "-o", tmp_path / "model", "--encoder", encoder, *options)
    assert leaked(tmp_path / "model") == []


def test_nor_does_spacy_train(data, encoder, tmp_path):
    settings = {"paths.train": str(data), "vars.encoder": encoder, "training.max_steps": 1}
    load_config(overrides=settings).to_disk(tmp_path / "config.cfg", interpolate=False)
    spacy_train(tmp_path / "config.cfg", tmp_path)
    assert leaked(tmp_path / "model-last") == []


def test_nor_do_fit_suggest_and_distill(data, raw, encoder, tmp_path):
    nlp = fit(bare(encoder), tiny.EXAMPLES, dev=tiny.EXAMPLES, steps=1)
    nlp.add_pipe("sentencizer")
    suggest(nlp, tiny.RAW, exclude=tiny.EXAMPLES)
    nlp.to_disk(tmp_path / "teacher")
    options = ["--train", data, "--dev", data, "-o", tmp_path / "student", ONE_STEP]
    run("distill", tmp_path / "teacher", raw, *options)
    assert leaked(tmp_path / "teacher") == leaked(tmp_path / "student") == []
    nlp(tiny.TEXTS[2])
    nlp.to_disk(tmp_path / "used")
    assert leaked(tmp_path / "used") == ["jonas"]


def test_components_that_read_word_vectors_get_their_own_vocabulary(nlp):
    nlp.vocab.set_vector("oolong", np.ones(4, np.float32))
    model = {"tok2vec": {"pretrained_vectors": True}}
    tagger = nlp.add_pipe("tagger", config={"model": model})
    tagger.initialize(lambda: examples(nlp), nlp=nlp)
    settings = {"training.max_steps": 1}
    result = distill(nlp, tiny.RAW, tiny.EXAMPLES, dev=tiny.EXAMPLES, settings=settings)
    assert "the teacher's 100.0" in result.shortfall
    assert result.nlp("oolong")[0].tag_
    assert augment_examples(ENGLISH, tiny.EXAMPLES, method="swap", checker=nlp)


@given(st.text("ab .'\n-é😀", max_size=30))
def test_a_private_reader_splits_as_the_pipeline_does(text):
    before = len(ENGLISH.vocab.strings)
    doc = private_reader(ENGLISH).make_doc(text)
    assert len(ENGLISH.vocab.strings) == before
    with ENGLISH.memory_zone():
        own = ENGLISH.make_doc(text)
        private_reader(ENGLISH).make_doc(text)
        assert [token.text_with_ws for token in doc] == [token.text_with_ws for token in own]
