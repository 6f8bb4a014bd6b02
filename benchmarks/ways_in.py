"""Training a `see_few` pipeline on a split, in each of the ways that a user can."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import spacy
import srsly
from spacy.cli.train import train
from spacy.language import Language
from spacy.util import fix_random_seed

import spacy_seefew
from spacy_seefew.cli import app

from .datasets import Split
from .prepare import prepare, trained_pipeline
from .schedule import as_examples, batches, default_steps


def seefew_train(
    split: Split,
    output: Path,
    gpu_id: int,
    *,
    config: str = "default",
    labels: Path | Literal["usual"] | None = "usual",
    settings: Sequence[str] = (),
    augment: str | None = None,
    examples: Path | None = None,
) -> None:
    """Run `seefew train` in this process, which saves importing torch for every run.

    examples: A file to train on in place of the split's.
    """
    recipe = split.recipe(config)
    options = {
        "--output": output,
        "--config": config,
        "--lang": split.lang,
        "--gpu-id": gpu_id,
        "--labels": recipe.labels if labels == "usual" else labels,
        "--dev": recipe.dev,
        "--augment": augment,
    }
    args = [f"{name}={value}" for name, value in options.items() if value is not None]
    args += [f"--set={key}={value}" for key, value in recipe.overrides.items()]
    args += [f"--set={setting}" for setting in settings]
    if status := app(["train", str(examples or split.path("train")), *args], standalone_mode=False):
        # Typer turns Ctrl-C into a status, and that must stop the grid too.
        raise SystemExit(status)


def spacy_train(split: Split, output: Path, gpu_id: int) -> None:
    with TemporaryDirectory() as folder:
        train(prepare(split, "default", Path(folder)), folder, use_gpu=gpu_id)
        shutil.move(trained_pipeline(Path(folder)), output)


def bare_pipeline(split: Split) -> Language:
    fix_random_seed(0)
    nlp = spacy.blank(split.lang)
    descriptions = srsly.read_json(split.recipe("default").labels)
    nlp.add_pipe("see_few", config={"descriptions": descriptions})
    return nlp


def fit(split: Split, output: Path, gpu_id: int) -> None:
    nlp = bare_pipeline(split)
    spacy_seefew.fit(nlp, split.path("train"))
    nlp.to_disk(output)


def update_loop(split: Split, output: Path, gpu_id: int) -> None:
    nlp = bare_pipeline(split)
    docs = split.docs("train", nlp)
    examples = as_examples(docs)
    optimizer = nlp.initialize(lambda: examples)
    for batch in batches(examples, default_steps(docs)):
        nlp.update(batch, sgd=optimizer)
    nlp.to_disk(output)
