import pickle
import sys
from itertools import chain

import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_seefew import SeeFewError, export, fit
from spacy_seefew.network.checkpoints import load_pretrained
from spacy_seefew.network.quantize import quantize

from . import tiny
from .commands import run
from .pipelines import assemble, encoder_of, examples, found, start


@pytest.fixture(scope="module")
def exported(saved, tmp_path_factory):
    path = tmp_path_factory.mktemp("int8") / "model"
    result = run("export", saved, "--output", path)
    assert "Agreement with the original" in result.stderr and "--texts" in result.stderr
    return path


@pytest.fixture(scope="module", params=["encoder", "bert"])
def pair(request):
    encoder = load_pretrained(request.getfixturevalue(request.param))
    return encoder, quantize(encoder)


@given(st.lists(st.lists(st.integers(5, 90), min_size=2, max_size=40), min_size=1, max_size=20))
def test_int8_follows_the_encoder_whatever_the_batch(pair, rows):
    options = {
        "premises": [len(row) // 2 for row in rows],
        "picks": [[0, len(r) - 1] for r in rows],
    }
    with torch.no_grad():
        exact, rounded = (encoder(rows, train=False, **options) for encoder in pair)
    assert torch.cosine_similarity(exact, rounded).min() > 0.98
    alone = pair[1](rows[:1], train=False, **{key: value[:1] for key, value in options.items()})
    assert torch.cosine_similarity(alone, rounded[:2]).min() > 0.999


def test_an_export_loads_and_finds_the_same(exported):
    nlp = spacy.load(exported)
    assert found(nlp) == tiny.ENTITIES
    assert found(nlp, ["", " ", " ".join(tiny.TEXTS * 30)])[2] == [*chain(*tiny.ENTITIES)] * 30
    assert found(pickle.loads(pickle.dumps(nlp))) == tiny.ENTITIES
    assert (
        list(map(tiny.entities, nlp.pipe(tiny.TEXTS, n_process=2, batch_size=2))) == tiny.ENTITIES
    )
    assert "onnxruntime" in nlp.meta["requirements"]


def test_students_and_embedded_encoders_export(distilled, embedded):
    for nlp in (distilled.nlp, embedded):
        result = export(nlp, tiny.TEXTS)
        assert found(result.nlp) == tiny.ENTITIES
        assert (result.comparison.agreement, result.comparison.entities) == (1, (12, 12))
        assert 0.99 < result.similarity < 1
        assert encoder_of(nlp).module.dtype == torch.float32


def test_an_export_cannot_be_trained_or_exported(exported):
    nlp = spacy.load(exported)
    attempts = (
        lambda: fit(nlp, tiny.EXAMPLES),
        lambda: nlp.update(examples(nlp)),
        lambda: nlp.get_pipe("see_few").add_label("DAY"),
    )
    for attempt in attempts:
        with pytest.raises(SeeFewError, match="Train the original"):
            attempt()
    with pytest.raises(SeeFewError, match="int8 already"):
        export(nlp)
    assert found(nlp) == tiny.ENTITIES


def test_what_cannot_be_exported_is_named(encoder, saved, tmp_path):
    stock = assemble(encoder, "see_few", stock=True)
    start(stock)
    with pytest.raises(SeeFewError, match="stock TransformerModel"):
        export(stock)
    with pytest.raises(SeeFewError, match="a distilbert model"):
        quantize(load_pretrained(tiny.save_encoder(tmp_path, "distilbert")))
    with pytest.raises(SeeFewError, match="also an input"):
        run("export", saved, "--output", saved)


def test_a_missing_extra_is_named(exported, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(SeeFewError, match=r"spacy-seefew\[onnx\]"):
        spacy.load(exported)
