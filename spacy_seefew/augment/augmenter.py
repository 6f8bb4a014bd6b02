"""Augmentation inside any spaCy config's corpus reader."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..data import read_labels
from ..data.docs import doc_mentions
from ..errors import SeeFewError
from ..examples import as_example
from ..loading import open_pipeline, require_pipeline
from ..training.corpus import Corpus
from .rewrites import Rewrites
from .settings import Settings

# `spacy train` builds its readers more than once, and fine-tuning takes minutes.
_latest: dict[str, Rewrites] = {}


def augmenter_config(
    method: str = "ept",
    encoder: str | None = None,
    checker: str | Path | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """The block for one of this package's own configs."""
    Settings.parse({"method": method, **settings})
    if not isinstance(checker, str | Path | None):
        raise SeeFewError("Save the checker with nlp.to_disk(folder), and pass that folder.")
    return {
        "@augmenters": "spacy_seefew.Augmenter.v1",
        "path": "${paths.train}",
        "labels": "${paths.labels}",
        "method": method,
        "seed": "${training.seed}",
        "encoder": encoder,
        "checker": checker and str(checker),
        "settings": settings,
    }


@registry.augmenters("spacy_seefew.Augmenter.v1")
class Augmenter:
    def __init__(
        self,
        *,
        path: str | None,
        method: str = "ept",
        rounds: int | None = None,
        seed: int | None = None,
        encoder: str | None = None,
        labels: str | None = None,
        source: str | None = None,
        checker: str | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        """Yield each example, and then its rewrites.

        path: The training data. An augmenter is shown one example at a time, and must learn all.
        labels: A file of label descriptions.
        source: Examples from another domain, which the language model learns first.
        checker: A saved pipeline. A sentence is rewritten only if it then finds its entities.
        settings: The other fields of `Settings`.
        """
        named = {"method": method, "rounds": rounds, "seed": seed, "encoder": encoder}
        self.settings = Settings.parse(named | (settings or {}))
        self.labels = labels
        self.checker = checker
        self.corpus = Corpus(path=path, labels=labels)
        self.source = Corpus(path=source, labels=labels, training=False)
        self._rewrites: Rewrites | None = None

    def __call__(self, nlp: Language, example: Example) -> Iterator[Example]:
        if self._rewrites is None:
            self._rewrites = self._generate(nlp)
        yield example
        yield from map(as_example, self._rewrites.apply(example.reference))

    def _generate(self, nlp: Language) -> Rewrites:
        if self.checker is not None:
            # A wrong path shows now, and not after minutes of fine-tuning.
            require_pipeline(self.checker)
        docs, source = (c.read(nlp, report=lambda line: None) for c in (self.corpus, self.source))
        descriptions = read_labels(self.labels) if self.labels else {}
        for _, pipe in nlp.components:
            descriptions = getattr(pipe, "cfg", {}).get("descriptions", {}) | descriptions
        content = [
            [([t.text_with_ws for t in d], doc_mentions(d)) for d in x] for x in (docs, source)
        ]
        key = repr((nlp.lang, self.settings, sorted(descriptions.items()), content))
        if key not in _latest:
            _latest.clear()
            _latest[key] = Rewrites.generate(nlp, docs, self.settings, descriptions, source)
        if self.checker is None:
            return _latest[key]
        return _latest[key].confirmed(docs, open_pipeline(self.checker))
