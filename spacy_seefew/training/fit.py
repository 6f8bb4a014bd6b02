"""Train a see_few component in a pipeline, or a whole pipeline from a config."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_sourced_components
from thinc.api import Config, fix_random_seed

from ..augment.augmenter import augmenter_config
from ..component import SeeFew
from ..configs import load_config
from ..data import Source, read_examples, read_labels, read_tag_names
from ..data.labels import Labels
from ..errors import SeeFewError
from ..pipelines import find_component, forget_scores
from ..private import private_reader
from .loop import Loop


def fit(
    nlp: Language,
    examples: Source,
    *,
    dev: Source | None = None,
    name: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    augment: str | Mapping[str, Any] | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    labels: Labels | None = None,
    keep_empty: bool = False,
) -> Language:
    """Train the pipeline's see_few component, and change no other's predictions.

    A component that is already trained goes on from its weights.

    examples: A file or folder in any supported format, or Docs, Examples or inline strings.
    dev: Examples to choose the best step on. Without them, the last step is kept.
    name: The component to train, if the pipeline has several.
    steps: Updates to make. By default, the number of mentions decides.
    seed: Seeds every random choice. By default, the config's.
    augment: Also train on rewritten examples: "ept", "melm" or "swap", or the settings of
        `augment_examples` by name.
    labels: Descriptions by label, names for integer tags, or a file of either.
    format, encoding, keep_empty: As for the `seefew` command.
    RETURNS: The same pipeline.
    """
    component = find_component(nlp, name)
    component.tidy_config()
    if labels:
        component.describe(read_labels(labels))
    names = read_tag_names(labels) if labels else None
    reader = private_reader(nlp)

    def read(source: Source) -> list[Doc]:
        dataset = read_examples(
            source, reader, format=format, encoding=encoding, labels=names, keep_empty=keep_empty
        )
        if dataset.notes:
            warnings.warn("\n".join(dataset.summary()), stacklevel=3)
        return dataset.docs

    is_ours = nlp.config["corpora"].get("train", {}).get("@readers") == "spacy_seefew.Corpus.v1"
    config = nlp.config.copy() if is_ours else nlp.config.merge(_default_recipe())
    config["training"]["score_weights"] = {"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0}
    if steps is not None:
        if steps < 1:
            raise SeeFewError(f"steps must be 1 or more, not {steps}.")
        config["training"]["max_steps"] = steps
    if seed is not None:
        config["training"]["seed"] = seed
    if augment is not None:
        settings = {"method": augment} if isinstance(augment, str) else augment
        config["corpora"]["train"]["augmenter"] = augmenter_config(**settings)
    docs = read(examples)
    loop = Loop(nlp, config, docs, None if dev is None else read(dev))
    fix_random_seed(loop.settings["seed"])

    if component.is_initialized:
        require_old_labels(component, docs)
    component.learn_labels(loop.examples)
    transformer = _claim_transformer(nlp, component)
    component.join(nlp)
    trained = [*filter(None, [transformer]), component.name]
    if not component.is_initialized:
        for pipe in trained:
            initializable: Any = nlp.get_pipe(pipe)
            initializable.initialize(lambda: loop.examples, nlp=nlp)
    forget_scores(nlp)
    with nlp.select_pipes(enable=trained):
        loop.run(trained)
    return nlp


def train_all(nlp: Language, docs: Sequence[Doc], dev: Sequence[Doc] | None) -> None:
    """Initialize and train a pipeline as `spacy train` would from its config."""
    loop = Loop(nlp, nlp.config, docs, dev)
    fix_random_seed(loop.settings["seed"])
    frozen = loop.settings["frozen_components"]
    for name, pipe in nlp.pipeline:
        # Bad data is refused here, before an encoder is downloaded for it.
        if isinstance(pipe, SeeFew) and name not in frozen:
            pipe.learn_labels(loop.examples)
    with nlp.select_pipes(disable=[*frozen, *get_sourced_components(nlp.config)]):
        nlp.initialize(lambda: loop.examples, sgd=loop.settings["optimizer"])
    nlp._link_components()
    trained = [name for name in nlp.pipe_names if name not in frozen]
    loop.run(trained, loop.settings["annotating_components"])
    if loop.settings["before_to_disk"]:
        loop.settings["before_to_disk"](nlp)


def _default_recipe() -> Config:
    config = load_config()
    return Config(
        {key: config[key] for key in ("paths", "system", "corpora", "training")},
        is_interpolated=False,
    )


def require_old_labels(component: SeeFew, docs: Sequence[Doc]) -> None:
    present = {entity.label_ for doc in docs for entity in doc.ents}
    if absent := [label for label in component.labels if label not in present]:
        raise SeeFewError(
            f"These examples hold no {', '.join(absent)}, so training on them would make "
            f"'{component.name}' forget that. Pass the earlier examples along with the new ones."
        )


def _claim_transformer(nlp: Language, component: SeeFew) -> str | None:
    """RETURNS: The name of the transformer component to train, if there is one to spare."""
    transformer = component.upstream.component
    if transformer is None:
        return None
    if transformer.name not in nlp.pipe_names:
        raise SeeFewError(
            f"'{component.name}' needs '{transformer.name}', which is disabled or in another "
            "pipeline. Enable it, or source it too."
        )
    # The transformer's own list leaves out components that are disabled.
    for _, other in nlp.components:
        transformer.find_listeners(other)
    others = [name for name in transformer.listening_components if name != component.name]
    if not others:
        return transformer.name
    warnings.warn(
        f"Training a private copy of '{transformer.name}' for '{component.name}', so that "
        f"{', '.join(others)} will predict as before.",
        stacklevel=3,
    )
    nlp.replace_listeners(transformer.name, component.name, ["model.tok2vec"])
    # A stock model's copy has the weights but not these.
    copy = component.upstream.model
    copy.attrs.update(
        {
            key: transformer.model.attrs[key]
            for key in copy.attrs.keys() & {"name", "has_transformer"}
        }
    )
    if transformer.model.has_dim("nO"):
        copy.set_dim("nO", transformer.model.get_dim("nO"))
    return None
