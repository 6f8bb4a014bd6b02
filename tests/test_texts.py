"""Texts that have broken other libraries."""

import gc
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_seefew.batching import Annotation, EncodedDocs, training_batch
from spacy_seefew.data.texts import Text
from spacy_seefew.examples import as_example
from spacy_seefew.network.batch import UNKNOWN
from spacy_seefew.pipelines import pipe_texts
from spacy_seefew.sentences import find_sentences
from spacy_seefew.windows import Layout

from . import tiny
from .pipelines import build, encoder_of, found, gold, train

ODD = ["\n", "\r\n", "\t", "\u00a0", "  ", "😀", "e\u0301", "\u200b", "<mask>", "</s>", "。", "\\"]
texts = st.lists(
    st.sampled_from([*" ".join(tiny.TEXTS).split(), *ODD]) | st.text(max_size=3), max_size=150
).map(" ".join)


def offsets(doc):
    return [(entity.start_char, entity.end_char, entity.label_) for entity in doc.ents]


def candidates(nlp, batch):
    return nlp.get_pipe("see_few").predict(nlp.pipe(batch, disable=["see_few"]))


@given(batch=st.lists(texts, min_size=1, max_size=4))
def test_entities_are_clean_and_survive_saving(trained, reloaded, batch):
    for doc, again in zip(trained.pipe(batch), reloaded.pipe(batch), strict=True):
        assert offsets(doc) == offsets(again)
        assert all(a.end <= b.start for a, b in pairwise(doc.ents))
        assert all(entity.text == entity.text.strip() for entity in doc.ents)


@pytest.fixture(scope="module")
def reloaded(saved):
    return spacy.load(saved)


@given(batch=st.lists(texts, min_size=2, max_size=4))
def test_a_text_does_not_depend_on_its_batch(trained, batch):
    for text, together in zip(batch, candidates(trained, batch), strict=True):
        (alone,) = candidates(trained, [text])
        assert alone.spans.tolist() == together.spans.tolist()
        np.testing.assert_allclose(alone.classes, together.classes, atol=1e-3)


@pytest.mark.parametrize("which", ["trained", "embedded"])
@pytest.mark.parametrize(
    "batch", [[""], [" \n\t\u00a0"], ["", " ", ""], ["Nothing was sold today."]]
)
def test_texts_with_nothing_to_find(which, batch, request):
    nlp = request.getfixturevalue(which)
    assert found(nlp, batch) == [[]] * len(batch)
    assert nlp(batch[0]).ents == ()
    assert found(nlp, [*batch, tiny.TEXTS[0]])[-1] == found(nlp)[0]


@pytest.mark.parametrize(
    "noise",
    [
        "北" * 600,
        "\\" * 511,
        "https://example.com/" + "a1/" * 1660,
        " " * 10_000,
        "<mask> </s> [MASK]",
    ],
    ids=["chinese", "backslashes", "url", "spaces", "special"],
)
@pytest.mark.parametrize("joint", [" ", "\n"])
def test_entities_after_noise_are_found(trained, noise, joint):
    text = noise + joint + "Jonas likes assam with milk."
    assert (text.index("assam"), text.index(" with"), "TEA") in offsets(trained(text))


@pytest.mark.parametrize("space", ["\t", "\u00a0", "  ", "\n", "\r\n", " \n "])
def test_whitespace_inside_and_around_a_name(trained, space):
    text = f"{space}We sent green{space}sencha to Oslo on Monday.{space}"
    assert tiny.entities(trained(text)) == [(f"green{space}sencha", "TEA"), ("Oslo", "CITY")]


def test_offsets_after_emoji_and_accents(trained):
    text = "😀 cafe\u0301 👩‍👩‍👧. Jonas likes assam with milk."
    assert (text.index("assam"), text.index(" with"), "TEA") in offsets(trained(text))


def test_a_document_of_100_000_words_is_read_to_its_end(trained):
    doc = trained(" ".join(tiny.TEXTS * 2500))
    assert len(doc.text.split()) > 100_000
    assert tiny.entities(doc) == [entity for line in tiny.ENTITIES for entity in line] * 2500


def test_an_entity_across_a_windows_edge_is_found_once_and_whole(encoder):
    def line(before, after, name="[Ravi Kumar Rao](PERSON)"):
        return "was sold " * before + name + " with milk" * after

    lines = [line(before, 16 - before) for before in range(17)]
    nlp = train(build(encoder, components__transformer__model__window=36), lines)
    crossings = 0
    for before in range(40):
        doc = nlp(line(before, 40 - before, "Ravi Kumar Rao"))
        assert [(e.start, e.text) for e in doc.ents] == [(2 * before, "Ravi Kumar Rao")]
        windows = Layout.from_doc(doc, encoder_of(nlp), size=36).windows()
        crossings += any(2 * before < window.own_end < 2 * before + 3 for window in windows)
    assert crossings


@given(text=texts, size=st.integers(20, 128), reach=st.integers(0, 12))
def test_windows_own_every_word_once_and_hold_any_span_whole(trained, text, size, reach):
    layout = Layout.from_doc(trained.make_doc(text), encoder_of(trained), size=size)
    windows = list(layout.windows(reach))
    owned = [i for window in windows for i in range(window.own_start, window.own_end)]
    assert owned == list(range(len(layout.words)))
    for start, own_start, own_end, end in windows:
        assert start <= own_start < own_end <= end
        assert end in layout.sentences or end >= own_end + reach


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rained. ", "We left! ", "Why?"],
        ['He said "Go." ', "We went."],
        ["Ask J. K. Rowling or Dr. Who."],
        ["They saw Panic! at the Disco."],
        ["Results\n", "Leeds 2 Hull 1\n", "Leeds won."],
        ["It was signed by the Bank of\nEngland in May."],
        ["any places near here that serve noodles and are still open late\n", "cheap ones"],
        ["one paragraph\n\n", "and another."],
    ],
)
def test_sentences_start_where_a_reader_would_start_them(sentences):
    doc = spacy.blank("en")("".join(sentences))
    bounds = [*find_sentences(doc), len(doc)]
    assert [doc[a:b].text_with_ws for a, b in pairwise(bounds)] == sentences


def test_a_docs_own_sentences_are_used(trained):
    doc = Doc(trained.vocab, words=["a", ".", "B", "c"], sent_starts=[True, False, False, True])
    assert find_sentences(doc) == [0, 3]


def test_chinese_is_read_by_characters(bert):
    lines = ["[小明](PER)住在[北京](LOC)。", "[上海](LOC)是[小明](PER)住在"]
    nlp = train(build(bert, nlp__lang="zh"), lines)
    assert tiny.entities(nlp("小明住在北京。")) == [("小明", "PER"), ("北京", "LOC")]
    assert offsets(nlp("住在" * 300 + "。小明住在北京。"))[-1] == (605, 607, "LOC")


def test_a_gold_entity_of_30_tokens_is_learned(encoder):
    name = " ".join(["green smoked oolong"] * 10)
    nlp = train(build(encoder), [f"We sent [{name}](TEA) to [Oslo](CITY).", *tiny.EXAMPLES[2:]])
    assert found(nlp, [f"We sent {name} to Oslo."]) == [[(name, "TEA"), ("Oslo", "CITY")]]


def test_the_end_of_a_long_training_document_is_learned(encoder):
    document = "Nothing was sold today. " * 300 + " ".join(tiny.EXAMPLES)
    assert found(train(build(encoder), [document])) == tiny.ENTITIES


def test_a_document_without_entities_is_learned_from(encoder, trained):
    text = "Porto likes Oslo with oolong."
    assert found(trained, [text]) != [[]]
    assert found(train(build(encoder), [*tiny.EXAMPLES, text]), [text]) == [[]]


def test_missing_annotation_is_not_outside(trained):
    (doc,) = gold(trained, ["[Jonas](PERSON) likes [assam](-) with milk."])
    example = as_example(doc)
    outputs = trained.get_pipe("transformer").predict([example.predicted]).doc_data
    encoded = EncodedDocs([example.predicted], outputs, encoder_of(trained))
    _, answers = training_batch(encoded, [Annotation.from_example(example, ["PERSON"])])
    assert answers.tags.tolist() == [1, 0, UNKNOWN, 0, 0, 0]


def test_an_entity_survives_a_different_tokenization(trained):
    (doc,) = gold(trained, ["Ask [Mira Tan](PERSON) now"])
    predicted = Doc(trained.vocab, words=["Ask", "Mi", "ra", "Tan now"], spaces=[1, 0, 1, 0])
    example = spacy.training.Example(predicted, doc)
    assert Annotation.from_example(example, ["PERSON"]).entities == [(1, 4, 1)]


def test_streaming_keeps_nothing_of_past_texts(nlp, monkeypatch):
    monkeypatch.setattr("spacy_seefew.network.pieces._CACHE_SIZE", 10)

    def stream(numbers):
        items = (Text(f"Jonas likes tea{i}x and {i}y.", "", {}) for i in numbers)
        assert sum(1 for _ in pipe_texts(nlp, items)) == len(numbers)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], len(nlp.vocab.strings)

    tracemalloc.start()
    try:
        (before, strings), (after, more_strings) = stream(range(500)), stream(range(500, 1500))
    finally:
        tracemalloc.stop()
    assert more_strings == strings
    assert after - before < 200_000
