"""Learning from unlabelled text: a trained model labels it, and a one-pass student learns."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..configs import load_config
from ..data import Source, read_examples
from ..errors import SeeFewError
from ..examples import split_sentences
from ..loading import build_pipeline
from ..network.checkpoints import load_settings
from ..pipelines import copy_pipeline, find_component, graft, list_others, share_tokenizer
from ..private import private_reader
from ..raw import RawSource, sample_raw
from ..report.agreement import Comparison, compare
from ..report.scores import run_on, score
from .fit import require_old_labels, train_all
from .labelling import label_sentences

SENTENCES = 2000
_HELD_OUT = 200
# Unlabelled sentences for each labelled one in training.
_RAW_PER_GOLD = 7
# By the number of layers: a shallow student needs longer, and bears a higher rate.
_LAYERS, _STEPS, _RATES = (3, 6, 12), (500, 400, 200), (1e-4, 1e-4, 3e-5)
# A student that is further from its teacher than this has not learned the task.
_MIN_AGREEMENT = 0.7


class Distilled(NamedTuple):
    """A student, and how it compares with its teacher on raw sentences that it did not train on.

    shortfall: Why the teacher is probably the more accurate, or None.
    """

    nlp: Language
    comparison: Comparison
    shortfall: str | None


def distill(
    teacher: Language,
    texts: RawSource,
    examples: Source,
    *,
    layers: int | None = None,
    dev: Source | None = None,
    encoder: str | None = None,
    sentences: int = SENTENCES,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> Distilled:
    """Train a faster pipeline on what `teacher` finds in unlabelled text. `teacher` is unchanged.

    texts: A file or folder of unlabelled text, or strings.
    examples: The labelled examples that the teacher was trained on.
    layers: How many of the encoder's layers the student has. By default, all.
    dev: Labelled examples on which to check the student against the teacher.
    encoder: The pretrained model that the student starts from. By default, the teacher's.
    sentences: The most unlabelled sentences to learn from.
    settings: Config values for the student, by dotted name.
    """
    component = find_component(teacher)
    student = build_student(teacher, encoder, layers, {"system.seed": seed, **(settings or {})})
    reader = private_reader(teacher)
    gold = read_examples(examples, reader).docs
    require_old_labels(component, gold)
    dev_docs = [] if dev is None else read_examples(dev, reader).docs
    raw = read_raw(texts, teacher, [*gold, *dev_docs], sentences, seed)

    n_held = max(1, len(raw) - sentences, min(_HELD_OUT, len(raw) // 10))
    held, labelled = raw[:n_held], label_sentences(teacher, raw[n_held:])
    gold = [sentence for doc in gold for sentence in split_sentences(doc)]
    repeated = islice(cycle(gold), max(len(gold), len(labelled) // _RAW_PER_GOLD))
    find_component(student).describe(component.cfg["descriptions"])
    train_all(student, [*repeated, *labelled], None)
    # Training on from here is an ordinary `fit`, whose data decides the steps.
    student.config["training"].update(load_config()["training"])
    if list_others(teacher):
        student = graft(student, copy_pipeline(teacher))

    comparison = compare(teacher, student, held)
    return Distilled(student, comparison, find_shortfall(teacher, student, comparison, dev_docs))


def read_raw(
    texts: RawSource, nlp: Language, known: Sequence[Doc], sentences: int = SENTENCES, seed: int = 0
) -> list[Doc]:
    """The sentences to learn from, and those to hold out."""
    raw = sample_raw(texts, nlp, sentences + _HELD_OUT, seed=seed, exclude=known)
    if len(raw) < 2:
        raise SeeFewError(
            f"The unlabelled text has {len(raw)} sentence{'s' * (len(raw) != 1)} beside those of "
            f"the examples. Give 500 to {SENTENCES:,}, of the kind that the pipeline will read."
        )
    return raw


def build_student(
    teacher: Language, encoder: str | None, layers: int | None, settings: Mapping[str, Any]
) -> Language:
    """An untrained student. The teacher may be untrained too."""
    component = find_component(teacher)
    encoder = encoder or component.upstream.checkpoint
    layers = load_settings(encoder, layers).num_hidden_layers
    recipe = {
        "nlp.lang": teacher.lang,
        "vars.encoder": encoder,
        "components.transformer.model.layers": layers,
        "components.see_few.overwrite": component.overwrite,
        "components.see_few.spans_key": component.spans_key,
        "training.max_steps": round(np.interp(layers, _LAYERS, _STEPS)),
        "training.optimizer.learn_rate": float(np.interp(layers, _LAYERS, _RATES)),
    }
    student = build_pipeline("student", {**recipe, **settings})
    share_tokenizer(teacher, student)
    return student


def find_shortfall(
    teacher: Language, student: Language, comparison: Comparison, dev: Sequence[Doc]
) -> str | None:
    if dev:
        # see_few alone, since the other components may need the pipeline's own vocabulary.
        runs = (run_on(nlp, dev, disable=list_others(nlp)) for nlp in (teacher, student))
        theirs, ours = (100 * score(run)["micro_f1"] for run in runs)
        if ours < theirs:
            return f"its F1 on the development set is {ours:.1f}, and the teacher's {theirs:.1f}"
    elif not any(comparison.entities):
        return "neither found an entity in the held-out text, so it could not be checked"
    elif comparison.agreement < _MIN_AGREEMENT:
        return f"it agrees with the teacher on less than {_MIN_AGREEMENT:.0%} of the entities"
    return None
