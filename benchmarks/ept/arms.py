"""The ways to augment that are compared."""

import time
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.tokens import Doc, DocBin

from spacy_seefew import augment_examples
from spacy_seefew.augment.examples import measure_novelty
from spacy_seefew.data import write_examples

from .tasks import Task

ARMS: dict[str, dict[str, Any] | None] = {
    "gold": None,
    "swap": {"method": "swap"},
    "melm": {"method": "melm"},
    "ept": {},
    "no-label": {"label_embedding": "none"},
    "random-label": {"label_embedding": "random"},
    "no-position": {"position_embedding": "none"},
    "absolute-position": {"position_embedding": "absolute"},
    "plain": {"epochs": 0, "label_embedding": "none", "position_embedding": "none"},
}


def generate(task: Task, arm: str, seed: int, encoder: str, cache: Path) -> tuple[list[Doc], dict]:
    """An arm's generated examples, and figures about them.

    cache: A .spacy file that keeps them, as several schedules and the label fit share them.
    """
    settings, nlp, notes = ARMS[arm], spacy.blank(task.lang), cache.with_suffix(".json")
    if settings is None:
        return [], {}
    if not notes.exists():
        started = time.perf_counter()
        docs = augment_examples(nlp, task.rewritten, seed=seed, encoder=encoder, **settings)
        figures = {"augment_seconds": round(time.perf_counter() - started, 1)}
        write_examples(docs, cache)
        srsly.write_json(notes, figures | measure_novelty(task.rewritten, docs, encoder)._asdict())
    return list(DocBin().from_disk(cache).get_docs(nlp.vocab)), srsly.read_json(notes)
