"""spaCy's own training loop, run on docs in memory."""

import sys
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from typing import Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.tokens import Doc
from spacy.training import Example
from spacy.training.loop import (
    create_evaluation_callback,
    create_train_batches,
    train_while_improving,
    update_meta,
)
from spacy.util import registry, resolve_dot_names
from thinc.api import Config, fix_random_seed

from ..errors import SeeFewError
from ..private import forgetting
from .corpus import lend


class Loop:
    """The [training] and [corpora] blocks of a config, resolved for the given docs."""

    def __init__(
        self, nlp: Language, config: Config, docs: Sequence[Doc], dev: Sequence[Doc] | None
    ) -> None:
        self.nlp = nlp
        self.has_dev = dev is not None
        readers = {block.get("@readers") for block in config["corpora"].values()}
        if readers != {"spacy_seefew.Corpus.v1"}:
            raise SeeFewError(
                "This config has its own corpus readers. Run it with spacy train, or copy the "
                "[corpora] blocks from configs/default.cfg."
            )
        config = config.copy()
        config["nlp"]["lang"] = nlp.lang
        with lend(docs) as train_path, lend(dev) as dev_path:
            config["paths"] |= {"train": train_path, "dev": dev_path}
            config = config.interpolate()
            self.settings: Any = registry.resolve(config["training"], schema=ConfigSchemaTraining)
            names = [self.settings["train_corpus"], self.settings["dev_corpus"]]
            corpora = resolve_dot_names(config, names)
            self.examples: list[Example] = list(corpora[0](nlp))
            self.dev: list[Example] = list(corpora[1](nlp))

    def run(self, trained: Collection[str], annotating: Sequence[str] = ()) -> None:
        """Train the named components. With a development set, end on their best weights."""
        nlp, settings = self.nlp, self.settings
        # Again after initialization, as `spacy train` does, so that both give one model.
        fix_random_seed(settings["seed"])
        # Step 0 is before any update, so there is nothing to score yet.
        untrained: list[tuple[float, dict[str, float]]] = [(-1.0, {})]
        steps = train_while_improving(
            nlp,
            settings["optimizer"],
            create_train_batches(
                nlp, lambda _: self.examples, settings["batcher"], settings["max_epochs"]
            ),
            lambda: untrained.pop() if untrained else self._evaluate(),
            dropout=settings["dropout"],
            eval_frequency=settings["eval_frequency"],
            accumulate_gradient=settings["accumulate_gradient"],
            patience=settings["patience"],
            max_steps=settings["max_steps"],
            exclude=[name for name in nlp.pipe_names if name not in trained],
            annotating_components=list(annotating),
            before_update=settings["before_update"],
        )
        pipes: list[Any] = [pipe for name, pipe in nlp.pipeline if name in trained]
        pipes = [pipe for pipe in pipes if getattr(pipe, "is_trainable", False)]
        best: list[bytes] = []
        log_step, finish = settings["logger"](nlp, sys.stderr, sys.stderr)
        try:
            for _, info, is_best in steps:
                log_step(None if is_best is None else info)
                if is_best and self.has_dev and info["step"]:
                    update_meta(settings, nlp, info)
                    best = [pipe.to_bytes(exclude=["vocab"]) for pipe in pipes]
        finally:
            finish()
        for pipe, saved in zip(pipes, best, strict=False):
            pipe.from_bytes(saved, exclude=["vocab"])

    def _evaluate(self) -> tuple[float, dict[str, float]]:
        nlp, weights = self.nlp, self.settings["score_weights"]
        # To time the tokenizer, spaCy runs it on the texts, which would undo their private reading.
        is_private = any(eg.predicted.vocab is not nlp.vocab for eg in self.dev)
        with forgetting(nlp) if is_private else nullcontext():
            return create_evaluation_callback(nlp, lambda _: self.dev, weights)()
