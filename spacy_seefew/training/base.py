"""Preparing a pipeline whose see_few will be grafted onto a base pipeline."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import SeeFewError
from ..loading import build_pipeline
from ..pipelines import find_component, list_components, list_others, share_tokenizer
from .fit import require_old_labels


def build_for_base(base: Language, config: str, overrides: dict[str, Any]) -> Language:
    """An untrained pipeline with the language and the tokens of `base`."""
    if overrides.get("nlp.lang", base.lang) != base.lang:
        raise SeeFewError(f"The base pipeline's language is '{base.lang}'. Leave --lang out.")
    nlp = build_pipeline(config, overrides | {"nlp.lang": base.lang})
    if others := list_others(nlp):
        raise SeeFewError(f"--base takes over only see_few. Remove {others} from the config.")
    share_tokenizer(base, nlp)
    return nlp


def inherit_labels(base: Language, nlp: Language, docs: Sequence[Doc]) -> None:
    """A see_few in the base is replaced, and none of its labels may be lost with it."""
    if list_components(base):
        old, new = find_component(base), find_component(nlp)
        require_old_labels(old, docs)
        new.describe(old.cfg["descriptions"] | new.cfg["descriptions"])
