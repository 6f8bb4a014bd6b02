import numpy as np
import pytest

from spacy_seefew.network.decode import Candidates
from spacy_seefew.training.labelling import label_sentences, pool_verdicts

from . import tiny


def first_word(*classes):
    """Candidates that hold a doc's first word alone."""
    unused = np.zeros(1, np.float32)
    return Candidates(np.array([[0, 1]]), np.float32([classes]), unused, unused, unused, 1)


def label(nlp, monkeypatch, texts, found):
    monkeypatch.setattr(type(nlp.get_pipe("see_few")), "predict", lambda *_: found)
    return [tiny.entities(doc) for doc in label_sentences(nlp, list(map(nlp.make_doc, texts)))]


def test_one_string_gets_the_geometric_mean_of_its_verdicts(nlp):
    docs = list(map(nlp.make_doc, ["Assam a", "Assam b", "Oslo", "c"]))
    found = [first_word(0.8, 0.2), first_word(0.1, 0.9), first_word(0.8, 0.2), Candidates.empty(2)]
    beliefs = [candidates.belief.tolist() for candidates in pool_verdicts(docs, found)]
    assert beliefs == [pytest.approx(x) for x in ([0.6], [0.6], [0.2], [])]


def test_one_sure_reading_outweighs_two_in_doubt(nlp, monkeypatch):
    found = [first_word(0, 0.6, 0, 0.4), first_word(0, 0.6, 0, 0.4), first_word(0, 0.01, 0, 0.99)]
    texts = ["Assam a", "Assam b", "Assam c"]
    assert label(nlp, monkeypatch, texts, found) == [[("Assam", "TEA")]] * 3


@pytest.mark.parametrize(("threshold", "entities"), [(None, [("Oslo", "CITY")]), (0.018, [])])
def test_only_the_automatic_threshold_is_lowered(nlp, monkeypatch, threshold, entities):
    nlp.get_pipe("see_few").threshold = threshold
    found = [first_word(0.995, 0.005, 0, 0), first_word(0.999, 0.001, 0, 0)]
    assert label(nlp, monkeypatch, ["Oslo", "Rain"], found) == [entities, []]


def test_the_teacher_reads_twice_and_keeps_its_cascade(nlp, monkeypatch):
    entailer, calls = nlp.get_pipe("see_few").network.entailer, []
    entailer.cascade, read = 0.0, entailer._read
    monkeypatch.setattr(entailer, "_read", lambda *args: calls.append(1) or read(*args))
    docs = label_sentences(nlp, list(map(nlp.make_doc, tiny.TEXTS)))
    assert list(map(tiny.entities, docs)) == tiny.ENTITIES
    assert calls and entailer.cascade == 0.0
