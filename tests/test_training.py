"""The ways in, the recipe, and the paper's config."""

import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st
from spacy.cli.train import train as spacy_train

from spacy_seefew import SeeFewError, fit
from spacy_seefew.augment.swap import MentionSwapper
from spacy_seefew.configs import load_config
from spacy_seefew.descriptions import Describer
from spacy_seefew.languages import choose_encoder, choose_wording
from spacy_seefew.report import evaluate
from spacy_seefew.training.corpus import Corpus, choose_eval_frequency, count_steps, lend
from spacy_seefew.training.loop import Loop
from spacy_seefew.training.optimizer import AdamW, take_step

from . import tiny
from .pipelines import (
    QUICK,
    bare,
    build,
    changed,
    encoder_of,
    examples,
    found,
    gold,
    loop,
    train,
    weights,
)


def run_spacy_train(data, output, encoder, config="default", **paths):
    load_config(config).to_disk(output / "config.cfg", interpolate=False)
    overrides = {"paths.train": str(data), "vars.encoder": encoder, **QUICK, **paths}
    spacy_train(output / "config.cfg", output, overrides=overrides)


def same_weights(a, b):
    pairs = [(encoder_of(a).module, encoder_of(b).module)]
    pairs.append((a.get_pipe("see_few").network, b.get_pipe("see_few").network))
    return not any(changed(weights(x), y) for x, y in pairs)


def test_spacy_train_gives_the_very_model_that_seefew_train_does(trained, data, encoder, tmp_path):
    run_spacy_train(data, tmp_path, encoder)
    for nlp in (spacy.load(tmp_path / name) for name in ("model-last", "model-best")):
        assert same_weights(nlp, trained)
        assert "performance" not in nlp.meta


def test_fit_gives_the_very_model_that_seefew_train_does(encoder):
    defaults = {
        key.replace(".", "__"): spacy.util.dot_to_object(load_config(), key) for key in QUICK
    }
    lines = tiny.EXAMPLES[2:3]
    assert same_weights(fit(bare(encoder), lines), train(build(encoder, **defaults), lines))


def test_spacy_train_scores_a_development_set(data, encoder, tmp_path):
    run_spacy_train(data, tmp_path, encoder, **{"paths.dev": str(data)})
    data.unlink()
    nlp = spacy.load(tmp_path / "model-best")
    assert nlp.meta["performance"]["ents_f"] == 1
    assert nlp.update(examples(nlp), sgd=nlp.resume_training())["see_few"] > 0


def test_spacy_train_without_data_names_the_option(encoder, tmp_path):
    with pytest.raises(SeeFewError, match=r"--paths\.train FILE"):
        run_spacy_train("", tmp_path, encoder, **{"paths.train": None})


def test_a_pipeline_from_the_config_trains_in_a_loop_of_ones_own(encoder):
    assert found(loop(build(encoder), 120)) == tiny.ENTITIES


@pytest.mark.parametrize("make", [bare, build])
def test_fit_decays_the_rate_over_its_own_steps_after_loading_too(
    make, encoder, tmp_path, monkeypatch
):
    totals, run = [], Loop.run
    monkeypatch.setattr(
        Loop,
        "run",
        lambda self, *args: (
            totals.append(self.settings["optimizer"].total_steps) or run(self, *args)
        ),
    )
    fit(make(encoder), tiny.EXAMPLES, steps=2).to_disk(tmp_path)
    fit(spacy.load(tmp_path), tiny.EXAMPLES, steps=3)
    assert totals == [2, 3]


def test_the_best_step_on_a_development_set_is_kept(encoder):
    # Training moves away from these answers, so the best step is not the last.
    dev = ["[Mira](PERSON) [Tan](PERSON) brewed", "[green](TEA) [sencha](TEA) [New](CITY)"]
    nlp = train(build(encoder, training__eval_frequency__times=35), dev=dev)
    assert evaluate(nlp, gold(nlp, dev))["micro_f1"] == pytest.approx(
        nlp.meta["performance"]["ents_f"]
    )
    assert not same_weights(nlp, train(build(encoder)))


def test_the_seed_decides_the_model(encoder):
    a, b, c = (fit(build(encoder), tiny.EXAMPLES, steps=3, seed=seed) for seed in (1, 1, 2))
    assert same_weights(a, b)
    assert not same_weights(a, c)


def test_fit_takes_docs_and_examples_and_leaves_them_alone(encoder):
    docs, batch = gold(spacy.blank("en")), examples(spacy.blank("en"))
    before = [doc.to_bytes() for doc in docs]
    a, b, c = (fit(build(encoder), source, steps=2) for source in (tiny.EXAMPLES, docs, batch))
    assert same_weights(a, b) and same_weights(a, c)
    assert [doc.to_bytes() for doc in docs] == before


def test_fit_takes_labels_as_the_command_does(encoder, tmp_path):
    rows = [{"tokens": ["In", "Oslo"], "ner_tags": [0, 1]}]
    (tmp_path / "labels.yml").write_text("O:\nB-CITY: town")
    for labels in ({"O": "", "B-CITY": "town"}, str(tmp_path / "labels.yml")):
        component = fit(build(encoder), rows, labels=labels, steps=1).get_pipe("see_few")
        assert component.cfg["descriptions"] == {"CITY": "town"}
    nlp = fit(bare(encoder, descriptions={"CITY": "town"}), rows, labels=["O", "B-CITY"], steps=1)
    assert nlp.get_pipe("see_few").cfg["descriptions"] == {"CITY": "town"}


def test_fit_leaves_other_components_as_they_were(encoder):
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    nlp.add_pipe("sentencizer")
    nlp.initialize(lambda: examples(nlp))
    nlp.disable_pipe("sentencizer")
    before = nlp.get_pipe("tagger").to_bytes(exclude=["vocab"])
    fit(bare(encoder, nlp), tiny.EXAMPLES, steps=2)
    assert nlp.get_pipe("tagger").to_bytes(exclude=["vocab"]) == before
    assert nlp.pipe_names == ["tagger", "see_few"]


def test_bfloat16_training_learns(encoder):
    nlp = train(build(encoder, components__transformer__model__precision="bfloat16"))
    assert encoder_of(nlp).module.dtype == torch.bfloat16
    assert found(nlp) == tiny.ENTITIES


def test_50_labels_and_5000_sentences(encoder):
    lines = [f"We sent [tea{i % 50}](L{i % 50}) to shop {i}." for i in range(5000)]
    nlp = fit(build(encoder), lines, steps=150)
    assert len(nlp.get_pipe("see_few").labels) == 50
    assert evaluate(nlp, gold(nlp, lines[:100]))["micro_f1"] > 0.5


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["Nothing was sold today."], r"no entities.*\[metformin\]\(DRUG\)"),
        ([], "no entities"),
        ("missing.txt", "missing.txt does not exist"),
    ],
)
def test_bad_data_is_reported_before_the_encoder_loads(source, message, tmp_path):
    with pytest.raises(SeeFewError, match=message):
        fit(build(str(tmp_path / "missing")), source)


def test_an_unknown_encoder_names_a_known_one(tmp_path):
    with pytest.raises(SeeFewError, match=r"(?s)Cannot load the encoder.*roberta-base"):
        fit(build(str(tmp_path / "missing")), tiny.EXAMPLES)


def test_fit_without_the_component_says_how_to_add_it():
    with pytest.raises(SeeFewError, match=r'add_pipe\("see_few"\)'):
        fit(spacy.blank("en"), tiny.EXAMPLES)


@pytest.mark.parametrize(("sentences", "steps"), [(25, 110), (100, 220), (8000, 3000)])
def test_steps_grow_with_the_root_of_the_mentions_and_then_by_epochs(sentences, steps):
    with lend(gold(spacy.blank("en"), ["In [Oslo](CITY)"]) * sentences) as path:
        settings = {"lang": "en", "batch_size": 8, "epochs": 3, "scale": 22}
        assert count_steps(corpus=Corpus(path=path), **settings) == steps


@pytest.mark.parametrize(("key", "steps"), [("max_steps", 7), ("max_epochs", 6)])
def test_spacys_own_limits_end_training(encoder, key, steps, capsys):
    train(build(encoder, **{f"training__{key}": 7}))
    assert f"Step {steps}/{steps} " in capsys.readouterr().err


@given(st.integers(1, 500), st.integers(1, 40), st.sampled_from([None, "dev"]))
def test_the_last_step_is_always_evaluated(steps, times, dev):
    frequency = choose_eval_frequency(max_steps=steps, dev=dev, times=times)
    assert steps % frequency == 0 and steps // frequency <= (times if dev else 1)


def test_the_optimizer_equals_pytorchs_with_clipping_and_a_schedule():
    torch.manual_seed(0)
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    settings = {"warmup": 0.5, "total_steps": 4, "eps": 1e-8, "bias_correction": True}
    optimizer = AdamW(learn_rate=0.1, head_rate=1.0, L2=0.2, grad_clip=1.0, **settings)
    groups = [{"params": [theirs.weight], "weight_decay": 0.2}, {"params": [theirs.bias]}]
    reference = torch.optim.AdamW(groups, weight_decay=0.0)
    for rate in (0.05, 0.1, 0.1, 0.05):
        x = 5 * torch.randn(4, 3)
        for layer in (ours, theirs):
            layer(x).square().sum().backward()
        take_step(optimizer, ours, [])
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        for group in reference.param_groups:
            group["lr"] = rate
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_swapping_keeps_the_context_and_the_labels():
    def context(doc):
        return [t.ent_type_ or t.text_with_ws for t in doc if t.ent_iob_ != "I"]

    batch = examples(spacy.blank("en"))
    swapper, mentions = MentionSwapper(batch, 1.0), {e for line in tiny.ENTITIES for e in line}
    pairs = [(eg.reference, swapper(eg).reference) for eg in batch * 10]
    assert all(context(old) == context(new) for old, new in pairs)
    assert {entity for _, new in pairs for entity in tiny.entities(new)} <= mentions
    assert len({new.text for _, new in pairs}) > 20


@pytest.mark.parametrize(
    ("label", "words"),
    [("Restaurant_Name", "restaurant name"), ("ORG", "organization"), ("dueDate", "due date")],
)
def test_a_label_describes_itself(label, words):
    assert Describer(choose_wording("en"), ()).plain_words(label) == words


@pytest.mark.parametrize(
    ("lang", "description", "keywords", "template"),
    [
        ("en", "drug", "drug", "is a drug."),
        ("en", "organization", "organization", "is an organization."),
        ("en", "is a person.", "person", "is a person."),
        ("en", "The name of a drug.", "name drug", "is the name of a drug."),
        ("zh", "人名", "人名", "是人名。"),
    ],
)
def test_descriptions_become_keywords_and_templates(lang, description, keywords, template):
    describer = Describer(choose_wording(lang), {"the", "of", "a"})
    assert (describer.keywords(description), describer.template(description)) == (
        keywords,
        template,
    )


@pytest.mark.parametrize(
    ("lang", "family", "name"),
    [
        ("en", "default", "FacebookAI/roberta-base"),
        ("en", "paper", "google-bert/bert-base-uncased"),
        ("zh", "default", "google-bert/bert-base-chinese"),
        ("sv", "paper", "FacebookAI/xlm-roberta-base"),
    ],
)
def test_the_language_chooses_the_encoder(lang, family, name):
    assert choose_encoder(lang, family) == name


@pytest.mark.parametrize(
    "switches",
    [
        {},
        {"seeding": False},
        {"expanding": False},
        {"entailing": False},
        {"seeding": False, "expanding": False},
        {"overlap": "iou"},
    ],
    ids=str,
)
def test_the_paper_model_and_its_ablations_learn(bert, switches, tmp_path):
    lines = ["[Jonas](PERSON) likes [green sencha](TEA) with milk"]
    settings = {f"vars__{key}": value for key, value in switches.items()}
    train(build(bert, "paper", **settings), lines).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    scores = evaluate(nlp, gold(nlp, lines))
    assert scores["micro_f1"] == pytest.approx(1)
    stages = {name.split(".")[1] for name in nlp.get_pipe("see_few").network.state_dict()}
    for stage in ("seed", "expand", "entail"):
        assert (stage in stages) == switches.get(f"{stage}ing", True)
    if switches == {"seeding": False, "expanding": False}:
        assert scores["candidates"] == 6 + 5


def test_the_paper_model_learns_chinese(bert):
    lines = ["[小明](PER)住在[北京](LOC)"]
    nlp = train(build(bert, "paper", nlp__lang="zh"), lines)
    assert found(nlp, ["小明住在北京"]) == [[("小明", "PER"), ("北京", "LOC")]]
