import random
import unicodedata

import numpy as np
import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st
from spacy.cli.init_config import init_config
from spacy.cli.train import train as spacy_train
from spacy.tokens import DocBin

from spacy_seefew import SeeFewError, augment_examples, fit
from spacy_seefew.augment.examples import measure_novelty
from spacy_seefew.augment.rewriter import Rewriter
from spacy_seefew.augment.rewrites import Rewrites
from spacy_seefew.augment.settings import Settings
from spacy_seefew.augment.spelling import Speller
from spacy_seefew.data import read_examples
from spacy_seefew.data.inline import format_inline
from spacy_seefew.data.records import Mention
from spacy_seefew.network.checkpoints import load_pretrained, load_tokenizer
from spacy_seefew.network.prompts import EmbeddedPrompt, TokenPrompt, Word

from . import tiny
from .commands import run, set_options
from .pipelines import changed, gold, weights

ENGLISH = spacy.blank("en")
BRIEF = {"epochs": 1, "min_steps": 2}
# "a [b1 b2 c](first) [d](second)"
WORDS = [Word([10], 0), Word([11, 12], 1), Word([13], 2), Word([14], 3)]


def context(doc):
    """The text with each entity replaced by its label."""
    text = doc.text
    for entity in reversed(doc.ents):
        text = f"{text[: entity.start_char]}<{entity.label_}>{text[entity.end_char :]}"
    return text


def embedded_prompt(name, **settings):
    encoder = load_pretrained(name)
    defaults = {"labels": "words", "positions": "relative", "alpha": 0.01, "beta": 0.005}
    table = encoder.module.get_input_embeddings().weight
    return EmbeddedPrompt(encoder, [[20, 21], [22]], **defaults | settings), table


def test_ept_adds_label_and_position_embeddings(encoder):
    prompt, table = embedded_prompt(encoder)
    row = prompt.write(WORDS)
    assert row.pieces[1:-1] == [10, 11, 12, 13, 14] and row.starts == [1, 2, 4, 5]
    assert row.codes[1:-1].tolist() == [[0, 0, 0], [1, 0, 3], [1, 1, 3], [2, 2, 3], [3, 0, 1]]
    added = prompt(row.codes)
    assert not added[[0, 1, -1]].any()
    # The third of three pieces. A row has one value for each of two heads, and is repeated.
    place = prompt.places[2 * 32 + 2].repeat(16)
    assert torch.allclose(added[4], 0.01 * (table[20] + table[21]) / 2 + 0.005 * place)
    assert torch.allclose(added[5], 0.01 * table[22] + 0.005 * prompt.places[0].repeat(16))


def test_each_ablation_removes_what_it_names(encoder):
    def firsts(**settings):
        """What is added to the first pieces of entities of two labels and two lengths."""
        prompt, table = embedded_prompt(encoder, **settings)
        return *prompt(prompt.write(WORDS).codes)[[2, 5]], table

    assert not torch.equal(*firsts(labels="none")[:2])
    assert torch.equal(*firsts(labels="none", positions="absolute")[:2])
    _, added, table = firsts(positions="none")
    assert torch.allclose(added, 0.01 * table[22])
    _, added, table = firsts(positions="none", labels="random")
    assert added.any() and not torch.allclose(added, 0.01 * table[22])


def test_melm_wraps_each_entity_word_in_its_tag(encoder):
    model = load_pretrained(encoder)
    prompt, table = TokenPrompt(model, [[20], [22]]), model.module.get_input_embeddings().weight
    row = prompt.write(WORDS)
    assert row.codes[:, 0].tolist() == [0, 0, 1, 0, 0, 1, 2, 0, 2, 3, 0, 3, 0]
    assert [row.pieces[start] for start in row.starts] == [10, 11, 13, 14]
    inputs = table[row.pieces] + prompt(row.codes)
    assert torch.allclose(inputs[[2, 6, 9, 10]], table[[20, 20, 22, 14]], atol=1e-6)


@pytest.mark.parametrize("kind", ["roberta", "distilbert"])
def test_a_prompt_reaches_its_own_piece(kind, tmp_path):
    model = load_pretrained(tiny.save_encoder(tmp_path, kind))
    table = model.module.get_input_embeddings().weight
    prompt = torch.zeros(7, 32)
    prompt[5] = table[30] - table[20]
    prompted = model([[5, 6, 7, 8], [9, 20, 10]], train=False, prompt=prompt)
    assert torch.allclose(prompted, model([[5, 6, 7, 8], [9, 30, 10]], train=False), atol=1e-5)


@pytest.mark.parametrize("method", ["ept", "melm"])
def test_fine_tuning_masks_entities_only_and_learns_them(encoder, method, monkeypatch):
    settings = Settings(method=method, encoder=encoder, learn_rate=0.003, min_steps=60)
    rewriter = Rewriter(settings, {"CITY": "city", "PERSON": "person", "TEA": "tea"})
    before, losses, masked = weights(rewriter.model), [], set()
    loss = rewriter.model.loss

    def watch(batch):
        masked.update(row.pieces[place] for row, places in batch for place in places)
        losses.append(loss(batch))
        return losses[-1]

    monkeypatch.setattr(rewriter.model, "loss", watch)
    rewriter.fine_tune(docs := gold(ENGLISH))
    tokens = [token for doc in docs for token in doc if token.ent_type_]
    assert masked == {p for token in tokens for p in rewriter.encoder.tokenizer.word(token.text)}
    assert len(losses) == 60 and losses[-1] < losses[0] / 2
    learned = changed(before, rewriter.model)
    assert "prompt.tags" in learned and not any("word_embeddings" in name for name in learned)


@pytest.fixture(scope="module", params=["encoder", "bert"])
def rewriter(request):
    settings = Settings(encoder=request.getfixturevalue(request.param), epochs=0)
    return Rewriter(settings, {"A": "a", "B": "b"})


TEXT = st.lists(
    st.sampled_from([*"aZ9é北😀-. \n", "Oslo", "<mask>", "[SEP]", "e\u0301"]), max_size=6
)


@given(st.lists(st.tuples(TEXT.map("".join), st.sampled_from([None, "A", "B"])), max_size=6))
def test_rewrites_are_valid_for_any_text(rewriter, parts):
    text, mentions = "So", []
    for part, label in [*parts, ("Jonas", "A")]:
        if label and part.strip():
            mentions.append(Mention(len(text) + 1, len(text) + 1 + len(part), label))
        text += " " + part
    (doc,) = read_examples([format_inline(text, mentions)], ENGLISH).docs
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("spacy_seefew.augment.rewrites.Rewriter", lambda *_: rewriter)
        rewrites = Rewrites.generate(ENGLISH, [doc], Settings(), {})
    generated = list(rewrites.apply(doc))
    assert 1 <= len(generated) <= 3
    for new in generated:
        assert context(new) == context(doc) and new.text != doc.text
        for old, entity in zip(doc.ents, new.ents, strict=True):
            assert entity.text == entity.text.strip() and len(entity) == len(old)
            added = set(entity.text) - set(old.text)
            assert all(unicodedata.category(char)[0] in "LMN" for char in added)


def test_spelling_keeps_word_starts_and_capitals(bert):
    tokenizer = load_tokenizer(bert)
    speller, piece = Speller(tokenizer), tokenizer.backend.token_to_id
    assert speller.slots("ab-c") == [(0, 0, 1), (1, 1, 2), (3, 3, 4)]
    assert speller.fits(piece("a"), piece("Oslo")) and speller.fits(piece("##b"), piece("##x"))
    assert not any(speller.fits(piece("a"), piece(x)) for x in ("a", "##x", "-", "[SEP]"))
    first, second, _ = speller.slots("ab-c")
    assert speller.respell("ab-c", {first: piece("Oslo"), second: piece("##x")}) == "Oslox-c"


@pytest.mark.parametrize("method", ["ept", "melm", "swap"])
def test_generation_is_seeded_and_leaves_other_seeds_alone(encoder, method):
    def generate(seed):
        options = {"method": method, "seed": seed, "encoder": encoder, **BRIEF}
        return [doc.text for doc in augment_examples(ENGLISH, tiny.EXAMPLES, **options)]

    states = random.getstate(), torch.get_rng_state(), np.random.get_state()[1].copy()
    first = generate(1)
    assert random.getstate() == states[0] and torch.get_rng_state().equal(states[1])
    assert (np.random.get_state()[1] == states[2]).all()
    assert 10 <= len(first) <= 15 and not set(first) & set(tiny.TEXTS)
    assert first == generate(1) != generate(2)


@pytest.mark.parametrize("method", ["ept", "melm"])
def test_rewriting_works_in_bfloat16(encoder, method, monkeypatch):
    monkeypatch.setattr("spacy_seefew.network.checkpoints.has_fast_bfloat16", lambda: True)
    assert augment_examples(ENGLISH, tiny.EXAMPLES, method=method, encoder=encoder, **BRIEF)


def test_a_source_domain_is_learned_first_and_not_rewritten(encoder, monkeypatch):
    seen = []
    monkeypatch.setattr(Rewriter, "fine_tune", lambda _, docs: seen.append([d.text for d in docs]))
    docs = augment_examples(ENGLISH, tiny.EXAMPLES, source=["On [Monday](DAY)."], encoder=encoder)
    assert seen == [["On Monday."], tiny.TEXTS]
    assert set(map(context, docs)) == {context(doc) for doc in gold(ENGLISH) if doc.ents}


@pytest.fixture
def checker():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "CITY", "pattern": "Oslo"}])
    return nlp


@pytest.fixture
def seen(monkeypatch):
    """The generated docs that training is given."""
    docs, generate = [], Rewrites.apply
    monkeypatch.setattr(Rewrites, "apply", lambda *a: [docs.append(d) or d for d in generate(*a)])
    return docs


@pytest.mark.parametrize(
    "examples, kept",
    [
        (["To [Oslo](CITY).", "In [Porto](CITY)."], ["In Oslo."]),
        (["To [Oslo](CITY). In [Porto](CITY)."], ["To Oslo. In Oslo."]),
        (["From [Oslo](CITY) to [Porto](CITY)."], []),
    ],
)
def test_a_checker_drops_the_sentences_that_it_gets_wrong(checker, examples, kept):
    docs = augment_examples(ENGLISH, examples, method="swap", checker=checker)
    assert [doc.text for doc in docs] == kept


def test_training_takes_a_saved_checker(checker, seen, nlp, encoder, tmp_path):
    data, folder = tmp_path / "cities.txt", tmp_path / "checker"
    data.write_text("To [Oslo](CITY).\nIn [Porto](CITY).\n")
    options = [data, "-o", tmp_path / "model", "--encoder", encoder]
    options += set_options({"training.max_steps": 1, "augment.checker": folder})
    with pytest.raises(SeeFewError, match="Add --augment"):
        run("train", *options)
    options.append("--augment=swap")
    with pytest.raises(SeeFewError, match="no pipeline at"):
        run("train", *options)
    checker.to_disk(folder)
    run("train", *options)
    assert [doc.text for doc in seen] == ["In Oslo."]
    seen.clear()
    fit(nlp, tiny.EXAMPLES, steps=1, augment={"method": "swap", "checker": folder})
    assert not seen
    with pytest.raises(SeeFewError, match="Save the checker"):
        fit(nlp, tiny.EXAMPLES, augment={"checker": checker})


def test_novelty_counts_new_and_recombined_mentions(encoder):
    generated = gold(ENGLISH, ["[Jonas](PERSON), [Ravi Tan](PERSON) and [milk](TEA)"])
    assert measure_novelty(gold(ENGLISH), generated, encoder) == (3, 2, 1)


def test_the_command_writes_generated_examples_only(data, encoder, tmp_path):
    output = tmp_path / "more.jsonl"
    result = run("augment", data, output, "--rounds=2", "--encoder", encoder, *set_options(BRIEF))
    docs = read_examples(output, ENGLISH).docs
    assert len(docs) == 10 and not {doc.text for doc in docs} & set(tiny.TEXTS)
    old = {text for entities in tiny.ENTITIES for text, _ in entities}
    new = sum(entity.text not in old for doc in docs for entity in doc.ents)
    assert new > 12 and f"Of their 24 mentions, {new / 24:.0%} are new" in result.stderr
    assert "](PERSON)" in result.stdout
    for option, message in [("--method=etp", "ept or melm"), ("--set=topk=3", "has no 'topk'")]:
        with pytest.raises(SeeFewError, match=message):
            run("augment", data, output, option)
    with pytest.raises(SeeFewError, match="also an input"):
        run("augment", data, data)


def test_train_sees_rewrites_but_counts_gold_only(data, encoder, tmp_path, seen):
    options = ["--encoder", encoder, "--augment=ept", "--set=training.max_steps=1"]
    run("train", data, "-o", tmp_path / "model", *options)
    assert len(seen) == 15
    assert spacy.load(tmp_path / "model").get_pipe("see_few").cfg["mentions"] == 12


def test_fit_takes_the_settings_of_augmentation(nlp, encoder, seen):
    fit(nlp, tiny.EXAMPLES, steps=1, augment={"encoder": encoder, "rounds": 1, **BRIEF})
    assert len(seen) == 5
    with pytest.raises(SeeFewError, match="has no 'round'"):
        fit(nlp, tiny.EXAMPLES, augment={"round": 1})


def test_the_augmenter_serves_stock_ner_and_fine_tunes_once(encoder, tmp_path, monkeypatch):
    path, texts, tunings = tmp_path / "train.spacy", set(), []
    DocBin(docs=gold(ENGLISH)).to_disk(path)
    config = init_config(lang="en", pipeline=["ner"], optimize="efficiency")
    config["corpora"]["train"]["augmenter"] = {
        "@augmenters": "spacy_seefew.Augmenter.v1",
        "path": "${paths.train}",
        "encoder": encoder,
        "rounds": 2,
    }
    config.to_disk(tmp_path / "config.cfg", interpolate=False)
    monkeypatch.setattr(Rewriter, "fine_tune", lambda _, docs: tunings.extend(docs))
    update = spacy.Language.update

    def watch(nlp, examples, **options):
        texts.update(example.text for example in examples)
        return update(nlp, examples, **options)

    monkeypatch.setattr(spacy.Language, "update", watch)
    overrides = {"paths.train": str(path), "paths.dev": str(path), "training.max_epochs": 1}
    spacy_train(tmp_path / "config.cfg", overrides=overrides)
    assert len(texts - set(tiny.TEXTS)) == 10 and texts >= set(tiny.TEXTS)
    assert len(tunings) == len(tiny.TEXTS)
