"""The models that the grid can run, in the order of the report's rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from . import follow_ups
from .datasets import DATASETS, DESCRIPTIONS
from .stock import train_stock
from .tagger import train_tagger
from .ways_in import fit, seefew_train, spacy_train, update_loop

# Given a split, a folder that does not exist yet and a GPU's number, it saves a pipeline there.
# A model with a parent is given that pipeline's folder too. It may return figures for the record.
Trainer = Callable[..., dict[str, Any] | None]


class Model(NamedTuple):
    title: str
    train: Trainer
    datasets: tuple[str, ...] = tuple(DATASETS)
    parent: str | None = None


def paper(*settings: str) -> Trainer:
    return partial(seefew_train, config="paper", settings=settings)


MAIN = {
    "default": Model("Default", seefew_train),
    "paper": Model("SEE-Few (paper config)", paper()),
    "tagger": Model("Token tagger", train_tagger),
    "stock-transformer": Model("spaCy `ner`, transformer", partial(train_stock, transformer=True)),
    "stock-cnn": Model("spaCy `ner`, CNN", partial(train_stock, transformer=False)),
}
ABLATIONS = {
    "no-seeding": Model("Without seeding", paper("vars.seeding=false")),
    "no-expanding": Model("Without expanding", paper("vars.expanding=false")),
    "no-entailing": Model("Without entailing", paper("vars.entailing=false")),
    "no-seeding-no-expanding": Model(
        "Without seeding and expanding", paper("vars.seeding=false", "vars.expanding=false")
    ),
    "iou": Model("IoU in place of IoF", paper("vars.overlap=iou")),
}
# Other ways to train the default model. The report sets each beside it, on the same splits.
VARIANTS = {
    "no-descriptions": Model("No descriptions", partial(seefew_train, labels=None)),
    "sentence-descriptions": Model(
        "Whole-sentence descriptions",
        partial(seefew_train, labels=DESCRIPTIONS / "sentences.json"),
        datasets=("conll03", "wiki"),
    ),
    "spacy-train": Model("`spacy train`", spacy_train),
    "fit": Model("`add_pipe` and `fit`", fit),
    "update-loop": Model("`add_pipe` and an `nlp.update` loop", update_loop),
    "no-cascade": Model("No cascade", follow_ups.drop_cascade, parent="default"),
    "int8": Model("int8", follow_ups.to_int8, parent="default"),
    "ept": Model("With EPT", partial(seefew_train, augment="ept")),
    "ept-no-swap": Model(
        "With EPT in place of swapping",
        partial(seefew_train, augment="ept", settings=["training.batcher.swap=0"]),
    ),
    "ept-checked": Model("With checked EPT", follow_ups.augment_checked, parent="default"),
    "suggested": Model("With 20 suggested sentences", follow_ups.add_suggested, parent="default"),
    "random": Model("With 20 random sentences", follow_ups.add_random),
    "random-words": Model(
        "With as many random words as suggested", follow_ups.add_random_words, parent="default"
    ),
    "added-label": Model("One label added later", follow_ups.add_label_later),
}
for layers in (12, 6, 3):
    name, title = f"student-{layers}", f"{layers}-layer student"
    VARIANTS[name] = Model(title, partial(follow_ups.to_student, layers=layers), parent="default")
    VARIANTS[f"{name}-int8"] = Model(f"{title}, int8", follow_ups.to_int8, parent=name)
MODELS = MAIN | ABLATIONS | VARIANTS
