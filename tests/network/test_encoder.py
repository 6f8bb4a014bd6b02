import pytest
import torch

from spacy_seefew import SeeFewError
from spacy_seefew.network import checkpoints, packed
from spacy_seefew.network.checkpoints import (
    choose_dtype,
    dump_encoder,
    load_pretrained,
    load_transform,
    parse_encoder,
)
from spacy_seefew.network.encoder import Encoder
from spacy_seefew.network.pieces import MAX_WORD_PIECES

from .. import tiny

ROWS = [[5, 9, 7, 30, 2], [6, 8], list(range(5, 45)), [11, 12]]
PREMISES = [2, 2, 17, 1]


@pytest.fixture(scope="module", params=["roberta", "bert", "distilbert"])
def model(request, tmp_path_factory):
    return load_pretrained(tiny.save_encoder(tmp_path_factory.mktemp("model"), request.param))


@pytest.fixture(params=["_EqualRows", "_PaddedRows"])
def both_attentions(request, monkeypatch):
    monkeypatch.setattr(packed, "_EqualRows", getattr(packed, request.param))


def reference(model):
    """Hugging Face's own forward pass, a row at a time."""
    states = []
    for row, premise in zip(ROWS, PREMISES, strict=True):
        inputs = {"input_ids": torch.tensor([row])}
        if model.module.config.model_type == "bert":
            inputs["token_type_ids"] = (torch.arange(len(row)) >= premise).long()[None]
        states.append(model.module.eval()(**inputs).last_hidden_state[0])
    return states


@pytest.mark.usefixtures("both_attentions")
@pytest.mark.parametrize("chunk_size", [4, 1000])
def test_states_equal_the_original_models(model, chunk_size, monkeypatch):
    monkeypatch.setattr(Encoder, "chunk_size", chunk_size)
    states = model(ROWS, train=False, premises=PREMISES)
    torch.testing.assert_close(states, torch.cat(reference(model)), atol=1e-5, rtol=0)


@pytest.mark.usefixtures("both_attentions")
def test_gradients_at_picked_pieces_equal_the_original_models(model):
    picks = [[4, 0], [], [39], [1]]
    wanted = torch.cat([states[at] for states, at in zip(reference(model), picks, strict=True)])
    states = model(ROWS, train=False, premises=PREMISES, picks=picks)
    parameters, direction = list(model.module.parameters()), torch.randn_like(wanted)
    ours, theirs = (torch.autograd.grad(x, parameters, direction) for x in (states, wanted))
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_bfloat16_states_are_close_to_the_original_models(model):
    coarse = parse_encoder(dump_encoder(model))
    coarse.module.bfloat16()
    with torch.no_grad():
        states = coarse(ROWS, train=False, premises=PREMISES)
    torch.testing.assert_close(states, torch.cat(reference(model)), atol=0.1, rtol=0)


def test_an_encoder_survives_saving(model):
    loaded = parse_encoder(dump_encoder(model))
    assert loaded(ROWS, train=False).equal(model(ROWS, train=False))
    assert loaded.tokenizer.text("Mira Tan") == model.tokenizer.text("Mira Tan")
    assert loaded.fingerprint() == model.fingerprint()


@pytest.mark.parametrize("word", ["[MASK]", "[SEP]", "[CLS]", "<mask>", "</s>", "<s>", "<pad>"])
def test_special_tokens_in_a_text_are_text(model, word):
    special = model.tokenizer.special
    assert not set(model.tokenizer.word(word)) & set(special.values())


@pytest.mark.parametrize("word", ["\u200b", "\\" * 511, "x" * 5000, "\x00"])
def test_every_word_has_a_bounded_number_of_pieces(model, word):
    assert 1 <= len(model.tokenizer.word(word)) <= MAX_WORD_PIECES


def test_accents_read_the_same_however_they_are_encoded(model):
    assert model.tokenizer.word("Ine\u0301s") == model.tokenizer.word("In\u00e9s")


def test_the_language_models_transform_is_found(model):
    dense, norm = load_transform(model.name)
    assert dense.weight.shape == (32, 32)
    assert norm.weight.shape == (32,)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = packed._dropout(torch.ones(301, 333), 0.1)
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(("fast", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_auto_precision_follows_the_processor(fast, dtype, monkeypatch):
    monkeypatch.setattr(checkpoints, "has_fast_bfloat16", packed.has_fast_bfloat16)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: fast)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert choose_dtype("auto", torch.device("cpu")) == dtype


def test_an_unknown_precision_names_the_known_ones():
    with pytest.raises(SeeFewError, match="auto, bfloat16 or float32"):
        choose_dtype("half", torch.device("cpu"))
