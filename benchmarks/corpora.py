"""The full corpora behind the K-shot splits. They lie beside the folder of the splits."""

import random
from pathlib import Path

import spacy
from spacy.tokens import Doc, Span

from spacy_seefew.data import read_examples
from spacy_seefew.examples import squeeze

from .datasets import Split

FILES = {
    "conll03": "conll2003/eng.train",
    "restaurant": "mit-restaurant/restauranttrain.bio",
    "wiki": "wikigold/wikigold.conll.txt",
    "weibo": "weibo/weiboNER_2nd_conll.train",
}


def read_corpus(path: Path, encoding: str = "utf-8") -> list[Doc]:
    if not path.is_file():
        raise SystemExit(f"There is no {path}. See 'The data' in docs/benchmarks.md.")
    return read_examples(path, spacy.blank("xx"), format="conll", encoding=encoding).docs


def pool(split: Split) -> list[Doc]:
    """The corpus's sentences in a fixed random order, without any that the split or test has."""
    docs = read_corpus(split.data.parent / FILES[split.dataset])
    if split.dataset == "weibo":
        docs = list(map(first_characters, docs))
    known = {squeeze(doc) for part in ("train", "test") for doc in split.docs(part)}
    distinct = [doc for key, doc in {squeeze(doc): doc for doc in docs}.items() if key not in known]
    return random.Random(0).sample(distinct, len(distinct))


def first_characters(doc: Doc) -> Doc:
    """Weibo's files follow each character with its place in the word."""
    plain = Doc(doc.vocab, [token.text[0] for token in doc], [False] * len(doc))
    plain.set_ents([Span(plain, e.start, e.end, e.label_) for e in doc.ents])
    return plain
