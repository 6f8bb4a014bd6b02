"""What users do after a first model: distill or export it, augment, label more, add a label."""

from bisect import bisect_left
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import spacy
from spacy.tokens import Doc

import spacy_seefew
from spacy_seefew.data import write_examples
from spacy_seefew.examples import squeeze
from spacy_seefew.pipelines import find_component
from spacy_seefew.training.student import SENTENCES
from spacy_seefew.training.suggestions import POOL

from .corpora import pool
from .datasets import Split
from .ways_in import bare_pipeline, seefew_train

ADDED = 20


def drop_cascade(split: Split, output: Path, gpu_id: int, *, parent: Path) -> None:
    spacy.load(parent, config={"components.see_few.model.entailer.cascade": None}).to_disk(output)


def to_int8(split: Split, output: Path, gpu_id: int, *, parent: Path) -> dict[str, Any]:
    result = spacy_seefew.export(spacy.load(parent), [doc.text for doc in split.docs("dev")])
    result.nlp.to_disk(output)
    return {"cosine": result.similarity}


def to_student(
    split: Split, output: Path, gpu_id: int, *, parent: Path, layers: int
) -> dict[str, Any]:
    texts = [doc.text for doc in pool(split)[:SENTENCES]]
    result = spacy_seefew.distill(spacy.load(parent), texts, split.path("train"), layers=layers)
    result.nlp.to_disk(output)
    return {"against_teacher": asdict(result.comparison), "shortfall": result.shortfall}


def augment_checked(split: Split, output: Path, gpu_id: int, *, parent: Path) -> None:
    seefew_train(split, output, gpu_id, augment="ept", settings=[f"augment.checker={parent}"])


def pick_suggested(split: Split, parent: Path) -> list[Doc]:
    """The corpus's own labels stand in for a user's corrections."""
    docs = pool(split)[:POOL]
    # Sentences that `suggest` cuts in parts have no gold doc of their own, and are passed over.
    gold = {squeeze(doc): doc for doc in docs}
    ranked = spacy_seefew.suggest(spacy.load(parent), [doc.text for doc in docs], 2 * ADDED)
    return [gold[squeeze(doc)] for doc in ranked if squeeze(doc) in gold][:ADDED]


def add_suggested(split: Split, output: Path, gpu_id: int, *, parent: Path) -> dict[str, Any]:
    return train_with(split, pick_suggested(split, parent), output, gpu_id)


def draw_random(split: Split) -> list[Doc]:
    """Each split starts at its own place in the pool."""
    return pool(split)[split.number * ADDED :]


def add_random(split: Split, output: Path, gpu_id: int) -> dict[str, Any]:
    return train_with(split, draw_random(split)[:ADDED], output, gpu_id)


def add_random_words(split: Split, output: Path, gpu_id: int, *, parent: Path) -> dict[str, Any]:
    """Suggested sentences are long, so this reads at least as many words in random ones."""
    budget = sum(map(len, pick_suggested(split, parent)))
    docs = draw_random(split)
    count = bisect_left([*accumulate(map(len, docs))], budget) + 1
    return train_with(split, docs[:count], output, gpu_id)


def train_with(split: Split, more: list[Doc], output: Path, gpu_id: int) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "examples.spacy"
        write_examples([*split.docs("train"), *more], path)
        seefew_train(split, output, gpu_id, examples=path)
    mentions = sum(len(doc.ents) for doc in more)
    return {"added": {"sentences": len(more), "words": sum(map(len, more)), "mentions": mentions}}


def add_label_later(split: Split, output: Path, gpu_id: int) -> dict[str, Any]:
    """Train with one label unmarked, add it, and train on with everything marked."""
    nlp = bare_pipeline(split)
    component = find_component(nlp)
    label, description = component.cfg["descriptions"].popitem()
    docs = split.docs("train", nlp)
    for doc in docs:
        doc.set_ents([entity for entity in doc.ents if entity.label_ != label])
    spacy_seefew.fit(nlp, docs)
    component.add_label(label, description)
    spacy_seefew.fit(nlp, split.path("train")).to_disk(output)
    return {"added_label": label}
