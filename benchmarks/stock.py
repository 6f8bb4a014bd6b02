"""Baselines: spaCy's own `ner`, on a transformer or on its CNN."""

from pathlib import Path

from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.training.loop import train_while_improving
from spacy.util import fix_random_seed, load_model_from_config
from tqdm import tqdm

from .datasets import Split
from .schedule import ENCODERS, WARMUP, as_examples, batches, default_steps


def build_stock(lang: str, *, transformer: bool, steps: int | None = None) -> Language:
    """The pipeline of `spacy init config --pipeline ner`, with `--gpu` for the transformer."""
    config = init_config(lang=lang, pipeline=["ner"], optimize="efficiency", gpu=transformer)
    if transformer:
        config["components"]["transformer"]["model"]["name"] = ENCODERS[lang]
        if steps:
            # The stock schedule is laid out for 20,000 steps: a short run would end in its warm-up.
            schedule = config["training"]["optimizer"]["learn_rate"]
            schedule.update(total_steps=steps, warmup_steps=round(WARMUP * steps))
    return load_model_from_config(config, auto_fill=True)


def train_stock(split: Split, output: Path, gpu_id: int, *, transformer: bool) -> None:
    """Train with spaCy's loop and optimizer, and keep the last step.

    These models learn more slowly than the default, so they get more steps: twice as many with
    the transformer, and five times as many for the CNN, which starts from random weights.
    """
    fix_random_seed(0)
    steps = default_steps(split.docs("train")) * (2 if transformer else 5)
    nlp = build_stock(split.lang, transformer=transformer, steps=steps)
    examples = as_examples(split.docs("train", nlp))
    updates = train_while_improving(
        nlp,
        nlp.initialize(lambda: examples),
        enumerate(batches(examples, steps)),
        evaluate=lambda: (0.0, {}),
        dropout=nlp.config["training"]["dropout"],
        eval_frequency=steps,
        accumulate_gradient=1,
        patience=0,
        max_steps=0,
        exclude=[],
        annotating_components=[],
        before_update=None,
    )
    for _ in tqdm(updates, total=steps, disable=None):
        pass
    nlp.to_disk(output)
