import json

import numpy as np
import pytest
import spacy
import srsly

from spacy_seefew import SeeFewError, suggest
from spacy_seefew.data import read_examples
from spacy_seefew.data.tasks import write_tasks
from spacy_seefew.network.decode import Candidates
from spacy_seefew.training.suggestions import Doubt, choose, list_doubts

from . import tiny
from .commands import run

ENGLISH = spacy.blank("en")


def test_doubt_is_highest_at_the_threshold_and_between_labels():
    classes = np.float32([[0.9, 0.1, 0], [0, 1, 0], [0, 0.5, 0.5], [1, 0, 0]])
    belief, spans = 1 - classes[:, 0], np.array([[0, 1], [1, 2], [2, 3], [3, 4]])
    doubts = list_doubts(
        ENGLISH("A b c d"), Candidates(spans, classes, belief, belief, None, 1), 0.1
    )
    assert [doubt.mention for doubt in doubts] == ["a", "b", "c"]
    assert [d.entropy for d in doubts] == pytest.approx([np.log(2), 0, np.log(2)], abs=1e-5)


def test_choices_are_uncertain_and_varied():
    sure, twin, other = Doubt("a", 0, 0.01), Doubt("b", 0, 0.7), Doubt("c", 1, 0.3)
    assert choose([[sure], [twin], [twin], [other], []], [5] * 5, 3) == [1, 3, 0]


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
