from pathlib import Path

import pytest
import spacy
from transformers import BertConfig, BertModel, BertTokenizer

from benchmarks.datasets import Split
from benchmarks.models import MODELS
from benchmarks.schedule import ENCODERS
from spacy_seefew.report import evaluate


def test_the_tagger_learns_its_examples_and_survives_saving(
    corpora: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # "Okoro" is two pieces, so the words after it are out of step with their pieces.
    pieces = "[PAD] [UNK] [CLS] [SEP] [MASK] ada ok ##oro flew to lagos quito welcomed ben"
    vocab = {piece: number for number, piece in enumerate(pieces.split())}
    BertTokenizer(vocab=vocab).save_pretrained(tmp_path / "encoder")
    sizes = {"hidden_size": 128, "intermediate_size": 32, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(vocab), num_hidden_layers=1, **sizes)
    BertModel(config).save_pretrained(tmp_path / "encoder")
    monkeypatch.setitem(ENCODERS, "en", str(tmp_path / "encoder"))
    split = Split(corpora, "wiki", 5, 0)
    MODELS["tagger"].train(split, tmp_path / "pipeline", -1)
    nlp = spacy.load(tmp_path / "pipeline")
    assert evaluate(nlp, split.docs("train", nlp))["micro_f1"] == pytest.approx(1)
