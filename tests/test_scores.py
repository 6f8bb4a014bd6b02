import json

import numpy as np
import pytest
import spacy
from spacy.cli.find_threshold import find_threshold
from spacy.tokens import DocBin

from spacy_seefew.network.decode import Candidates

from . import tiny
from .commands import run
from .pipelines import gold


def test_scores_survive_a_docbin(nlp):
    doc = nlp(tiny.TEXTS[0])
    scores = [entity._.score for entity in doc.ents]
    assert len(scores) == 3 and all(type(x) is float and 0.15 < x <= 1 for x in scores)
    saved = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (loaded,) = DocBin(store_user_data=True).from_bytes(saved).get_docs(spacy.blank("en").vocab)
    assert [entity._.score for entity in loaded.ents] == scores


def test_predictions_carry_scores_and_no_old_ones(saved, nlp, tmp_path):
    scores = pytest.approx([entity._.score for entity in nlp(tiny.TEXTS[0]).ents], abs=1e-4)
    first = tmp_path / "first.spacy"
    run("predict", saved, "-", "-o", first, input=tiny.TEXTS[0])
    (doc,) = DocBin(store_user_data=True).from_disk(first).get_docs(nlp.vocab)
    assert [entity._.score for entity in doc.ents] == scores
    row = json.loads(run("predict", saved, first).stdout)
    assert row.keys() == {"text", "ents"} and [e["score"] for e in row["ents"]] == scores


def test_spans_key_takes_every_accepted_span(saved):
    nlp = spacy.load(saved, config={"components.see_few.spans_key": "all"})
    doc = nlp.make_doc("New Delhi assam")
    classes = np.float32([[0.25, 0.5, 0.25, 0], [0.5, 0, 0.5, 0], [0.875, 0, 0, 0.125]])
    belief = 1 - classes[:, 0]
    candidates = Candidates(np.array([[0, 2], [1, 2], [2, 3]]), classes, belief, belief, None, 1)
    nlp.get_pipe("see_few").set_annotations([doc], [candidates])
    assert tiny.entities(doc) == [("New Delhi", "CITY")]
    spans = [(span.text, span.label_, span._.score) for span in doc.spans["all"]]
    assert spans == [("New Delhi", "CITY", 0.5), ("Delhi", "PERSON", 0.5)]
    assert doc.spans["all"].attrs["scores"] == [0.5, 0.5]
    assert not nlp("").spans["all"] and not spacy.load(saved)(tiny.TEXTS[0]).spans


def test_spacy_finds_a_threshold(saved, nlp, tmp_path):
    DocBin(docs=gold(nlp)).to_disk(tmp_path / "dev.spacy")
    _, best, scores = find_threshold(
        saved, tmp_path / "dev.spacy", "see_few", "threshold", "ents_f", n_trials=3
    )
    assert best == 1 and scores[1.0] == 0
