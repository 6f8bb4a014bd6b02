"""The pipe's life cycle: labels, settings, saving and what it says when misused."""

import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import spacy
import srsly
import torch
from spacy.tokens import Doc, DocBin

from spacy_seefew import SeeFewError, fit
from spacy_seefew.component import FORMAT_VERSION, MAX_LABELS
from spacy_seefew.network.decode import Candidates

from . import tiny
from .pipelines import bare, build, encoder_of, examples, found, train


def test_it_learns_its_examples(trained):
    assert trained.pipe_names == ["transformer", "see_few"]
    assert trained.get_pipe("see_few").labels == ("CITY", "PERSON", "TEA")
    assert found(trained) == tiny.ENTITIES


def test_it_loads_with_no_import_network_or_checkpoint(tmp_path):
    encoder = tiny.save_encoder(tmp_path / "encoder")
    nlp = train(build(encoder))
    nlp.to_disk(tmp_path / "pipeline")
    (tmp_path / "encoder").rename(tmp_path / "gone")
    code = (
        "import socket, spacy, sys; socket.socket.connect = None; nlp = spacy.load(sys.argv[1]);"
        "print([[(e.text, e.label_) for e in nlp(text).ents] for text in sys.argv[2:]])"
    )
    command = [sys.executable, "-c", code, tmp_path / "pipeline", *tiny.TEXTS]
    assert subprocess.check_output(command, text=True).strip() == str(tiny.ENTITIES)


@pytest.mark.parametrize("which", ["trained", "embedded"])
def test_bytes_disk_and_pickle_keep_the_entities(which, request, tmp_path):
    nlp = request.getfixturevalue(which)
    nlp.to_disk(tmp_path)
    blank = spacy.util.load_model_from_config(nlp.config)
    copies = spacy.load(tmp_path), blank.from_bytes(nlp.to_bytes()), pickle.loads(pickle.dumps(nlp))
    assert any(found(nlp))
    assert [found(copy) for copy in copies] == [found(nlp)] * 3


def test_weights_are_safetensors_and_loading_unpickles_nothing(saved, monkeypatch):
    for name in ("transformer", "see_few"):
        shims = srsly.msgpack_loads((saved / name / "model").read_bytes())["shims"]
        (shim,) = (shim for node in shims for shim in node)
        assert safetensors.torch.load(srsly.msgpack_loads(shim)["weights"])
    for module, name in ((torch, "load"), (pickle, "load"), (pickle, "loads")):
        monkeypatch.setattr(module, name, None)
    assert found(spacy.load(saved)) == tiny.ENTITIES


def test_a_saved_pipeline_holds_no_training_sentence(saved):
    files = [path for path in saved.rglob("*") if path.is_file()]
    assert not any(b"brewed oolong" in path.read_bytes() for path in files)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("config", ["default", "paper", "embedded"])
def test_pipelines_of_every_released_format_load(version, config, tmp_path):
    # Never write these files again: they stand for what users have saved.
    shutil.unpack_archive(Path(__file__).parent / "saved" / f"format-{version}.zip", tmp_path)
    assert found(spacy.load(tmp_path / config), tiny.TEXTS[2:3]) == tiny.ENTITIES[2:3]


@pytest.mark.parametrize("kind", ["student", "int8"])
def test_released_students_and_exports_load(kind, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "saved" / "format-1-derived.zip", tmp_path)
    assert found(spacy.load(tmp_path / kind), tiny.TEXTS[2:3]) == tiny.ENTITIES[2:3]


def test_a_newer_format_is_refused(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    cfg = srsly.read_json(tmp_path / "see_few" / "cfg")
    assert cfg["format_version"] == FORMAT_VERSION
    srsly.write_json(tmp_path / "see_few" / "cfg", cfg | {"format_version": FORMAT_VERSION + 1})
    with pytest.raises(SeeFewError, match="Upgrade spacy-seefew"):
        spacy.load(tmp_path)


def test_settings_given_at_load_time_win(saved):
    assert not any(found(spacy.load(saved, config={"components.see_few.threshold": 1.0})))
    nlp = spacy.load(saved, config={"components.transformer.model.precision": "bfloat16"})
    assert encoder_of(nlp).module.dtype == torch.bfloat16
    assert found(nlp) == tiny.ENTITIES


@pytest.mark.parametrize(
    ("overwrite", "first"), [(False, ("Tan", "RULE")), (True, ("Mira Tan", "PERSON"))]
)
def test_earlier_entities_are_kept_unless_overwritten(saved, overwrite, first):
    nlp = spacy.load(saved, config={"components.see_few.overwrite": overwrite})
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "RULE", "pattern": "Tan"}])
    assert tiny.entities(nlp(tiny.TEXTS[0]))[-3:] == [first, ("oolong", "TEA"), ("Taipei", "CITY")]


@pytest.mark.parametrize(("mentions", "kept"), [(12, 1), (5000, 0)])
def test_the_default_threshold_follows_the_training_data(saved, mentions, kept):
    nlp = spacy.load(saved, config={"components.see_few.threshold": None})
    component, doc = nlp.get_pipe("see_few"), nlp.make_doc("assam")
    assert component.cfg["mentions"] == 12
    component.cfg["mentions"] = mentions
    classes = np.float32([[0.9, 0, 0, 0.1]])
    component.set_annotations(
        [doc], [Candidates(np.array([[0, 1]]), classes, classes[:, 3], classes[:, 3], None, 1)]
    )
    assert len(doc.ents) == kept


def test_predict_leaves_docs_alone(trained):
    doc = trained.get_pipe("transformer")(trained.make_doc(tiny.TEXTS[0]))
    (candidates,) = trained.get_pipe("see_few").predict([doc])
    assert [0, 2] in candidates.spans.tolist()
    assert not doc.has_annotation("ENT_IOB")


def test_docs_hold_no_tensors_and_serialize(trained):
    docs = list(trained.pipe(["", " ", *tiny.TEXTS]))
    assert {key[1] for doc in docs for key in doc.user_data} == {"score"}
    packed = DocBin(docs=docs, store_user_data=True).to_bytes()
    from_bin = DocBin(store_user_data=True).from_bytes(packed).get_docs(trained.vocab)
    from_bytes = [Doc(trained.vocab).from_bytes(doc.to_bytes()) for doc in docs]
    for copies in (from_bin, from_bytes):
        assert list(map(tiny.entities, copies)) == [[], [], *tiny.ENTITIES]


def test_processes_give_the_same_entities(saved):
    # In a process of its own, where PyTorch has run on two threads before the fork.
    code = (
        "import spacy, sys, torch; torch.set_num_threads(2); nlp = spacy.load(sys.argv[1]);"
        "texts = sys.argv[2:]; list(nlp.pipe(texts * 50));"
        "print([[(e.text, e.label_) for e in doc.ents] for doc in"
        " nlp.pipe(texts * 50, n_process=2, batch_size=100)])"
    )
    command = [sys.executable, "-c", code, saved, *tiny.TEXTS]
    output = subprocess.check_output(command, text=True, timeout=300)
    assert output.strip() == str(tiny.ENTITIES * 50)


def test_threads_give_the_same_entities(trained):
    with ThreadPoolExecutor(4) as pool:
        docs = list(pool.map(trained, tiny.TEXTS * 10))
    assert list(map(tiny.entities, docs)) == tiny.ENTITIES * 10


def test_an_added_label_is_learned_beside_the_old_ones(nlp):
    assert nlp.get_pipe("see_few").add_label("DAY", "weekday") == 1
    assert nlp.get_pipe("see_few").add_label("DAY") == 0
    nlp.config["training"]["optimizer"]["learn_rate"] = 0.001
    fit(nlp, [line.replace("Monday", "[Monday](DAY)") for line in tiny.EXAMPLES], steps=40)
    assert found(nlp)[:2] == [tiny.ENTITIES[0], [*tiny.ENTITIES[1], ("Monday", "DAY")]]


def test_further_training_asks_for_the_old_examples(nlp):
    with pytest.raises(SeeFewError, match=r"hold no CITY, PERSON, TEA.*earlier examples"):
        fit(nlp, ["Come on [Monday](DAY)."])
    assert found(nlp) == tiny.ENTITIES


def test_any_label_and_description_survives_saving(encoder, tmp_path):
    descriptions = {"PER.NAM": "person", "PRICE": "a sum such as $5, ${x} or 10%", "A B": "thing"}
    nlp = bare(encoder, descriptions=descriptions)
    lines = ["[Ines](PER.NAM) paid [$5](PRICE) for [it](A B)."]
    fit(nlp, lines, steps=1).to_disk(tmp_path)
    assert spacy.load(tmp_path).get_pipe("see_few").cfg["descriptions"] == descriptions


def test_a_described_label_without_examples_is_pointed_out_once(encoder):
    nlp = build(encoder, components__see_few__descriptions={"tea": "drink"})
    with pytest.warns(UserWarning, match="left out: tea.*CITY, PERSON, TEA") as caught:
        fit(nlp, tiny.EXAMPLES, steps=1)
    assert len(caught) == 1


@pytest.mark.parametrize("embedded", [True, False])
def test_an_untrained_pipeline_says_how_to_train_it(encoder, embedded):
    nlp = bare(encoder) if embedded else build(encoder)
    with pytest.raises(SeeFewError, match=r"not been trained. Call spacy_seefew.fit"):
        nlp("Some text.")


def test_an_unknown_label_in_an_update_says_how_to_add_it(nlp):
    with pytest.raises(SeeFewError, match=r'add_label\("DAY"\)'):
        nlp.update(examples(nlp, ["On [Monday](DAY)."]))


def test_too_many_labels_are_refused_before_the_encoder_loads(tmp_path):
    lines = [f"An [item](L{i})." for i in range(MAX_LABELS + 1)]
    for start in (lambda nlp: fit(nlp, lines), lambda nlp: train(nlp, lines)):
        with pytest.raises(SeeFewError, match=f"at most {MAX_LABELS} labels"):
            start(build(str(tmp_path / "missing")))


@pytest.mark.parametrize(
    ("config", "message"),
    [({"threshold": 27.0}, "use 0 to 1"), ({"hypothesis": "It is {label}"}, "must start with")],
)
def test_a_bad_setting_shows_a_good_one(config, message):
    with pytest.raises(SeeFewError, match=message):
        spacy.blank("en").add_pipe("see_few", config=config)
