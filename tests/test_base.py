"""see_few beside a stock pipeline, and new labels for a trained one."""

import pytest
import spacy
from spacy.training import Example
from thinc.api import fix_random_seed

from spacy_seefew import SeeFewError, fit
from spacy_seefew.configs import load_config
from spacy_seefew.report import evaluate

from . import tiny
from .commands import run, set_options
from .pipelines import QUICK, bare, examples, found, gold, tags

STOCK = [
    "Mira [Tan brewed](ORG) [oolong](ORG) in Taipei.",
    "We sent green sencha to Oslo on [Monday](DATE).",
]
BOTH = [tiny.ENTITIES[0], [*tiny.ENTITIES[1], ("Monday", "DATE")]]
DAYS = ["We sent [green sencha](TEA) to [Oslo](CITY) on [Monday](DAY)."]


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """A tagger and an `ner` whose entities overlap ours."""
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    nlp.add_pipe("ner")
    batch = examples(nlp, STOCK)
    optimizer = nlp.initialize(lambda: batch)
    for _ in range(40):
        nlp.update(batch, sgd=optimizer)
    assert found(nlp, tiny.TEXTS[:2]) == [tiny.entities(doc) for doc in gold(nlp, STOCK)]
    nlp.meta["performance"] = {"ents_f": 1.0, "tag_acc": 1.0}
    nlp.to_disk(path := tmp_path_factory.mktemp("stock"))
    return path


def test_train_adds_entities_to_a_base(stock, data, encoder, tmp_path):
    output = tmp_path / "model"
    run("train", data, "-o", output, "--base", stock, "--encoder", encoder, *set_options(QUICK))
    nlp = spacy.load(output)
    assert nlp.pipe_names == ["tagger", "ner", "see_few"]
    assert found(nlp, tiny.TEXTS[:2]) == BOTH and tags(nlp) == tags(spacy.load(stock))
    assert nlp.meta["performance"] == {"tag_acc": 1.0}
    assert evaluate(nlp, gold(nlp, tiny.EXAMPLES[:2]))["precision"] == 1
    assert evaluate(nlp, gold(nlp, STOCK[1:]))["labels"]["DATE"]["f1"] == 1
    kept = spacy.load(output, config={"components.see_few.overwrite": False})
    assert ("oolong", "ORG") in found(kept)[0]


def test_fit_outranks_ner_and_not_rules(stock, encoder, monkeypatch):
    recipe = load_config(overrides={key: QUICK[key] for key in QUICK if key[0] == "t"})
    monkeypatch.setattr("spacy_seefew.training.fit.load_config", lambda: recipe)
    nlp = spacy.load(stock)
    ruler = nlp.add_pipe("entity_ruler")
    ruler.add_patterns([{"label": "RULE", "pattern": "Kyoto"}])
    fit(bare(encoder, nlp), tiny.EXAMPLES)
    assert found(nlp, tiny.TEXTS[:2]) == BOTH and tags(nlp) == tags(spacy.load(stock))
    ruler.add_patterns([{"label": "RULE", "pattern": "Taipei"}])
    assert found(nlp)[0] == [*tiny.ENTITIES[0][:2], ("Taipei", "RULE")]


def test_a_base_with_see_few_keeps_its_labels(saved, data, encoder, tmp_path):
    (tmp_path / "days.txt").write_text(DAYS[0])
    options = ["-o", tmp_path / "model", "--base", saved, "--encoder", encoder]
    with pytest.raises(SeeFewError, match="hold no PERSON"):
        run("train", tmp_path / "days.txt", *options)
    run("train", data, tmp_path / "days.txt", *options, "--set=training.max_steps=1")
    nlp = spacy.load(tmp_path / "model")
    assert nlp.pipe_names == ["see_few"] and len(nlp.get_pipe("see_few").labels) == 4


def test_a_missing_stock_pipeline_shows_its_download(data, tmp_path):
    with pytest.raises(SeeFewError, match="spacy download xx_core_none"):
        run("train", data, "-o", tmp_path / "model", "--base", "xx_core_none")


def test_a_label_added_later_leaves_the_old_ones(nlp):
    nlp.get_pipe("see_few").add_label("DAY", "day date")
    fit(nlp, [*tiny.EXAMPLES[:1], *DAYS, *tiny.EXAMPLES[2:]])
    wanted = [*tiny.ENTITIES]
    wanted[1] = [*wanted[1], ("Monday", "DAY")]
    assert found(nlp) == wanted


def test_a_loop_of_ones_own_does_not_forget_silently(nlp):
    nlp.get_pipe("see_few").add_label("DAY")
    batch = [Example(nlp.make_doc(doc.text), doc) for doc in gold(nlp, DAYS)]
    with pytest.warns(UserWarning, match="have held no PERSON, so"):
        for _ in range(20):
            nlp.update(batch, sgd=False)
