import json

import numpy as np
import pytest
import spacy
import srsly
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_seefew import SeeFewError, suggest
from spacy_seefew.batching import EncodedDocs
from spacy_seefew.data import read_examples
from spacy_seefew.data.tasks import write_tasks
from spacy_seefew.training.suggestions import Doubts, choose, measure_entropy

from . import tiny
from .commands import run

ENGLISH = spacy.blank("en")


def doubts(*pairs):
    """Each pair is an axis, along which the vector points, and an amount."""
    axes = [axis for axis, _ in pairs]
    return Doubts(torch.eye(4)[axes], torch.tensor([amount for _, amount in pairs]))


def test_doubt_is_highest_at_the_threshold_and_between_labels():
    classes = np.float32([[0.9, 0.1, 0], [0, 1, 0], [0, 0.5, 0.5], [1, 0, 0]])
    assert measure_entropy(classes, 0.1) == pytest.approx([np.log(2), 0, np.log(2), 0], abs=1e-5)


def test_choices_are_uncertain_and_varied():
    sure, twin, other = doubts((0, 0.01)), doubts((1, 0.7)), doubts((2, 0.3))
    assert choose([doubts(), sure, twin, twin, other], [5] * 5, 3) == [2, 4, 1]


def test_a_common_doubt_comes_before_a_rare_one_and_short_before_long():
    rare, common = doubts((0, 1.0)), doubts((1, 0.5))
    assert choose([rare, common, common, common], [5, 9, 5, 9], 2) == [2, 0]


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 3), st.floats(0.1, 2)), max_size=3), min_size=1),
    st.integers(1, 9),
)
def test_choices_are_distinct_and_asking_for_more_extends_them(sentences, n):
    own = [doubts(*pairs) for pairs in sentences]
    every = choose(own, [5] * len(own), len(own) + 1)
    assert sorted(every) == [*range(len(own))]
    assert choose(own, [5] * len(own), n) == every[:n]


def test_a_large_pool_is_covered_through_a_sample(monkeypatch):
    monkeypatch.setattr("spacy_seefew.training.suggestions._TARGETS", 10)
    assert choose([doubts((0, 1.0))] * 20 + [doubts((1, 1.0))] * 80, [5] * 100, 2) == [20, 0]


def test_a_span_has_the_mean_vector_of_its_words(embedded):
    first = embedded.get_pipe("see_few").first_pass([embedded.make_doc("Ines  likes oolong")])
    encoded = EncodedDocs(*first)
    words = encoded.vectors(np.arange(3))
    spans = encoded.span_vectors(np.array([[0, 3], [3, 4]]))
    assert torch.allclose(spans, torch.stack([words[:2].mean(0), words[2]]), atol=1e-6)


@pytest.mark.parametrize("pipeline", ["trained", "embedded", "distilled"])
def test_suggestions_have_the_pipelines_entities_and_no_tensors(pipeline, request):
    nlp = request.getfixturevalue(pipeline)
    nlp = getattr(nlp, "nlp", nlp)
    docs = suggest(nlp, [*tiny.RAW, "."], 100)
    assert [*map(tiny.entities, docs)] == [tiny.entities(nlp(doc.text)) for doc in docs]
    assert any(doc.ents for doc in docs) and not any(doc._.trf_data for doc in docs)


def test_labelled_and_repeated_sentences_are_not_suggested(nlp):
    texts = [*tiny.TEXTS, "Jonas brewed assam. Jonas brewed assam.", "Ines likes oolong."]
    docs = suggest(nlp, texts, 5, exclude=tiny.EXAMPLES)
    assert sorted(doc.text for doc in docs) == ["Ines likes oolong.", "Jonas brewed assam."]
    assert all(doc.ents for doc in docs)


def test_suggestions_go_back_into_training(saved, raw, data, encoder, tmp_path):
    output = tmp_path / "next.txt"
    run("suggest", saved, raw, "--n", 4, "--output", output)
    corrected = output.read_text()
    assert corrected.count("\n") == 4 and "](TEA)" in corrected
    options = ["-o", tmp_path / "model", "--encoder", encoder, "--set=training.max_steps=1"]
    assert "10 examples" in run("train", data, output, *options).stderr
    with pytest.raises(SeeFewError, match="may hold your corrections"):
        run("suggest", saved, raw, "--n", 2, "--output", output)
    assert output.read_text() == corrected


# What each tool adds to a task that is accepted as it stands, and then exported.
EXPORTS = {
    "prodigy": lambda task: task | {"answer": "accept", "_input_hash": hash(task["text"])},
    "doccano": lambda task: task | {"id": 1, "Comments": []},
    "label-studio": lambda task: task | {"annotations": task["predictions"]},
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_tools_export_reads_back(tool, tmp_path):
    docs = read_examples(["😀😀 [Mira Tan](PERSON), in [Oslo](CITY)", "Nothing."], ENGLISH).docs
    path = tmp_path / "tasks.json"
    write_tasks(docs, path, tool)
    tasks = json.loads(path.read_bytes()) if tool == "label-studio" else [*srsly.read_jsonl(path)]
    srsly.write_jsonl(path, map(EXPORTS[tool], tasks))
    read = read_examples(path, ENGLISH, keep_empty=True).docs
    assert [(d.text, tiny.entities(d)) for d in read] == [(d.text, tiny.entities(d)) for d in docs]
