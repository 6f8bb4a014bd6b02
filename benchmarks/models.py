"""The models that the grid can run, in the order of the report's rows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .datasets import DATASETS, DESCRIPTIONS, Split
from .stock import train_stock
from .tagger import train_tagger
from .ways_in import fit, seefew_train, spacy_train, update_loop

# Given a split, a folder that does not exist yet and a GPU's number, it saves a pipeline there.
Trainer = Callable[[Split, Path, int], None]


class Model(NamedTuple):
    title: str
    train: Trainer
    datasets: tuple[str, ...] = tuple(DATASETS)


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
}
MODELS = MAIN | ABLATIONS | VARIANTS
