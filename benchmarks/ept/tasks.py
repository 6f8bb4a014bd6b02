"""The paper's training sets: CoNLL samples in two languages, and CrossNER's domains."""

import random
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc, Span

from ..corpora import read_corpus

SIZES = (200, 400, 600, 800)
DOMAINS = ("ai", "literature", "music", "politics", "science")
CONLL = {"en": ("conll2003/eng", "utf-8"), "es": ("conll2002-es/esp", "latin-1")}
# CrossNER's names for CoNLL's labels.
RENAMED = {"PER": "person", "LOC": "location", "ORG": "organisation", "MISC": "misc"}

GROUPS = {
    "conll": [f"{lang}-{size}" for lang in CONLL for size in SIZES],
    "within": list(DOMAINS),
    "across": [f"{source}-to-{target}" for source, target in permutations(DOMAINS, 2)],
    "mixed": [f"{source}-to-{target}" for source in ("mix", "mix+en") for target in DOMAINS],
}
TASKS = [name for names in GROUPS.values() for name in names]


class Task(NamedTuple):
    """rewritten: The part of `train` that is augmented."""

    lang: str
    train: list[Doc]
    rewritten: list[Doc]
    dev: list[Doc]
    test: list[Doc]


def load_task(corpora: Path, name: str, seed: int) -> Task:
    """Across domains, the source's examples and their rewrites join the target's (section 2.1)."""
    if name in GROUPS["conll"]:
        lang, size = name.split("-")
        train, dev = (sample_conll(corpora, lang, p, int(size), seed) for p in ("train", "testa"))
        return Task(lang, train, train, dev, read_conll(corpora, lang, "testb"))
    source, _, target = name.rpartition("-to-")
    train, dev, test = (read_domain(corpora, target, p) for p in ("train", "dev", "test"))
    if source in DOMAINS:
        other = read_domain(corpora, source, "train")
        return Task("en", other + train, other, dev, test)
    if source:
        train = [doc for domain in DOMAINS for doc in read_domain(corpora, domain, "train")]
    if source == "mix+en":
        train += map(rename_labels, sample_conll(corpora, "en", "train", SIZES[0], seed))
    return Task("en", train, train, dev, test)


def read_conll(corpora: Path, lang: str, part: str) -> list[Doc]:
    stem, encoding = CONLL[lang]
    return read_corpus(corpora / f"{stem}.{part}", encoding)


def sample_conll(corpora: Path, lang: str, part: str, size: int, seed: int) -> list[Doc]:
    """A seed's smaller samples lie within its larger ones."""
    docs = read_conll(corpora, lang, part)
    random.Random(seed).shuffle(docs)
    return docs[:size]


def read_domain(corpora: Path, domain: str, part: str) -> list[Doc]:
    return read_corpus(corpora / "crossner" / domain / f"{part}.txt")


def rename_labels(doc: Doc) -> Doc:
    doc.set_ents([Span(doc, e.start, e.end, RENAMED[e.label_]) for e in doc.ents])
    return doc
