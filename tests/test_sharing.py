"""One encoder serves both passes and other listeners, and is never silently stale."""

import pytest
import spacy
import torch
from thinc.api import Adam

from spacy_seefew import SeeFewError, fit
from spacy_seefew.network.encoder import Encoder
from spacy_seefew.upstream import as_gradients

from . import tiny
from .pipelines import (
    assemble,
    build,
    changed,
    encoder_of,
    examples,
    found,
    loop,
    start,
    tags,
    train,
    weights,
)

both_models = pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])


def right_tags(nlp):
    return [[token.tag_ for token in eg.reference] for eg in examples(nlp)]


@both_models
def test_the_gradients_of_both_passes_add_up_in_one_encoder(encoder, stock, monkeypatch):
    def gradient(*, first, second):
        nlp = assemble(encoder, "see_few", stock=stock)
        batch, _ = start(nlp)
        with monkeypatch.context() as patch:
            if not first:
                patch.setattr("spacy_seefew.component.as_gradients", zeroed)
            if not second:
                patch.setattr(Encoder, "__call__", without_second_pass)
            nlp.update(batch, sgd=False)
        model = nlp.get_pipe("transformer").model
        module = model.transformer if stock else model.shims[0].encoder.module
        assert encoder_of(nlp).module is module
        return module.encoder.layer[0].intermediate.dense.weight.grad

    encode = Encoder.__call__

    def zeroed(outputs, gradients):
        return as_gradients(outputs, {})

    def without_second_pass(self, rows, **options):
        states = encode(self, rows, **options)
        return states.detach() if "picks" in options else states

    first, second = gradient(first=True, second=False), gradient(first=False, second=True)
    assert first.norm() > 1e-4 and second.norm() > 1e-5
    torch.testing.assert_close(
        gradient(first=True, second=True), first + second, atol=1e-6, rtol=1e-3
    )


def test_the_component_holds_no_copy_of_the_encoder(trained):
    names = trained.get_pipe("see_few").network.state_dict()
    assert not any("attention" in name or "embeddings" in name for name in names)


@both_models
@pytest.mark.parametrize("order", [("tagger", "see_few"), ("see_few", "tagger")])
def test_it_trains_beside_a_tagger(encoder, stock, order, tmp_path):
    loop(assemble(encoder, *order, stock=stock), 120).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert found(nlp) == tiny.ENTITIES
    assert tags(nlp) == right_tags(nlp)
    docs = nlp.pipe([*tiny.TEXTS, " ", ""])
    assert {key[1] for doc in docs for key in doc.user_data} <= {"score"}


@both_models
def test_one_update_with_sgd_steps_the_encoder_and_leaves_no_gradient(encoder, stock):
    nlp = assemble(encoder, "see_few", stock=stock)
    batch, optimizer = start(nlp)
    module = encoder_of(nlp).module
    before = weights(module)
    nlp.update(batch, sgd=optimizer)
    assert "encoder.layer.0.intermediate.dense.weight" in changed(before, module)
    assert not any(p.grad is not None and p.grad.any() for p in module.parameters())


@both_models
@pytest.mark.parametrize("optimizer", [lambda own: own, lambda own: None, lambda own: Adam(0.001)])
def test_the_encoder_gets_a_safe_rate_from_any_optimizer(encoder, stock, optimizer):
    nlp = assemble(encoder, "see_few", stock=stock)
    batch = examples(nlp)
    sgd = optimizer(nlp.initialize(lambda: batch))
    module = encoder_of(nlp).module
    for _ in range(12):
        before = weights(module)
        nlp.update(batch, sgd=sgd)
    # Adam moves a weight by about its rate.
    step = max((p - before[name]).abs().max() for name, p in module.named_parameters())
    assert 1e-5 < step < 1e-4


@both_models
def test_fit_trains_a_private_copy_when_others_listen(encoder, stock, tmp_path):
    nlp = assemble(encoder, "tagger", stock=stock)
    batch = examples(nlp)
    nlp.initialize(lambda: batch)
    nlp.update(batch)
    before, predicted = nlp.get_pipe("transformer").to_bytes(exclude=["vocab"]), tags(nlp)
    listener = assemble(encoder, "see_few").get_pipe_config("see_few")["model"]
    nlp.add_pipe("see_few", config={"model": listener})
    with pytest.warns(UserWarning, match="private copy of 'transformer'.*tagger"):
        fit(nlp, tiny.EXAMPLES, steps=30)
    assert nlp.get_pipe("transformer").to_bytes(exclude=["vocab"]) == before
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert tags(loaded) == tags(nlp) == predicted
    assert any(found(nlp)) and found(loaded) == found(nlp)


@both_models
def test_fit_trains_a_transformer_that_nothing_else_uses(encoder, stock, recwarn):
    nlp = fit(assemble(encoder, "see_few", stock=stock), tiny.EXAMPLES, steps=2)
    assert nlp.get_pipe("see_few").upstream.component is nlp.get_pipe("transformer")
    fresh = assemble(encoder, "see_few", stock=stock)
    start(fresh)
    assert changed(weights(encoder_of(fresh).module), encoder_of(nlp).module)
    assert not [w for w in recwarn if "private" in str(w.message)]


@both_models
def test_a_frozen_transformer_stays_as_it_is(encoder, stock):
    nlp = assemble(encoder, "see_few", stock=stock)
    batch, optimizer = start(nlp)
    module, network = encoder_of(nlp).module, nlp.get_pipe("see_few").network
    before, stages = weights(module), weights(network)
    for _ in range(2):
        nlp.update(batch, sgd=optimizer, exclude=["transformer"], annotates=["transformer"])
    assert changed(stages, network)
    assert not changed(before, module)
    assert all(p.grad is None for p in module.parameters())


def test_a_frozen_transformer_that_does_not_annotate_says_so(nlp):
    with pytest.raises(ValueError, match=r"annotating.components"):
        nlp.update(examples(nlp), exclude=["transformer"])


def test_a_frozen_last_listener_stops_training_with_the_fix(encoder):
    with pytest.raises(SeeFewError, match="replace_listeners"):
        loop(assemble(encoder, "see_few", "tagger"), 2, exclude=["tagger"])


@both_models
def test_training_the_transformer_without_the_component_is_noticed(encoder, stock):
    nlp = loop(assemble(encoder, "see_few", "tagger", stock=stock), 1)
    nlp(tiny.TEXTS[0])
    for _ in range(3):
        nlp.update(examples(nlp), sgd=Adam(1e-4), exclude=["see_few"])
    with pytest.raises(SeeFewError, match="trained with another encoder"):
        nlp(tiny.TEXTS[0])


def test_missing_encoder_output_is_an_error(trained):
    with pytest.raises(SeeFewError, match="did not run on this text"):
        trained(tiny.TEXTS[0], disable=["transformer"])


def test_it_can_be_sourced_with_its_transformer(nlp):
    other = spacy.blank("en")
    for name in nlp.pipe_names:
        other.add_pipe(name, source=nlp)
    assert found(other) == tiny.ENTITIES


def test_it_can_be_sourced_alone_once_it_has_its_own_encoder(nlp, tmp_path):
    nlp.replace_listeners("transformer", "see_few", ["model.tok2vec"])
    other = spacy.blank("en")
    other.add_pipe("see_few", source=nlp)
    other.to_disk(tmp_path)
    assert found(spacy.load(tmp_path)) == found(other) == tiny.ENTITIES


def test_sourcing_it_without_any_transformer_says_so(nlp):
    other = spacy.blank("en")
    other.add_pipe("see_few", source=nlp)
    with pytest.raises(SeeFewError, match="source it along"):
        found(other)


@both_models
@pytest.mark.parametrize("how", ["sourced", "replaced"])
def test_another_transformer_is_never_used_silently(encoder, stock, how):
    nlp, other = (loop(assemble(encoder, "see_few", stock=stock), steps) for steps in (20, 0))
    other.remove_pipe("see_few")
    if how == "sourced":
        other.add_pipe("see_few", source=nlp)
        nlp = other
    else:
        nlp.remove_pipe("transformer")
        nlp.add_pipe("transformer", source=other, first=True)
    with pytest.raises(SeeFewError, match="trained with another encoder"):
        found(nlp)


def test_a_stock_transformer_never_truncates_silently(encoder):
    nlp = loop(assemble(encoder, "see_few", stock=True), 0)
    with pytest.raises(SeeFewError, match="cut off part of a text"):
        nlp("\\" * 2000 + " Jonas likes assam.")


def test_an_encoder_of_another_architecture_trains(tmp_path):
    assert found(train(build(tiny.save_encoder(tmp_path, "distilbert")))) == tiny.ENTITIES
