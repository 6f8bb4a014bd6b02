"""From label names and descriptions to the words that the entailers read."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from .errors import SeeFewError
from .languages import Wording
from .network.pieces import PieceTokenizer

# Longer than this, a description is a sentence and not a list of keywords.
_MAX_KEYWORDS = 3


@dataclass
class Describer:
    wording: Wording
    stop_words: Collection[str]

    def __post_init__(self) -> None:
        parts = re.fullmatch(r"\{mention\}(.*)\{label\}(.*)", self.wording.hypothesis)
        if parts is None:
            raise SeeFewError(
                f"The hypothesis '{self.wording.hypothesis}' must start with {{mention}} and hold "
                "{label}, as in '{mention} is a {label}.'"
            )
        self._before, self._after = parts.groups()
        self._copula = "".join(self._before.split()[:1])

    def plain_words(self, label: str) -> str:
        """ "Restaurant_Name" becomes "restaurant name", and "GPE" becomes "country city"."""
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())
        return " ".join(self.wording.short_forms.get(word, word) for word in words) or label

    def describe(self, label: str, descriptions: Mapping[str, str]) -> str:
        return descriptions.get(label, "").strip() or self.plain_words(label)

    def keywords(self, description: str) -> str:
        """The words that carry the meaning. Their embeddings are averaged, so others dilute it."""
        if self._is_template(description):
            claim = description.removeprefix(self._copula)
            description = re.sub(r"^\s*(an?|the)\s", "", claim)
        words = re.findall(r"[^\s.,;:!?()\"/。，、；：]+", description)
        if len(words) > _MAX_KEYWORDS:
            words = [word for word in words if word.lower() not in self.stop_words] or words
        return " ".join(words) or description

    def template(self, description: str) -> str:
        """What follows a mention to claim the label: "drug" becomes "is a drug."."""
        if self._is_template(description):
            return description
        claim, before = description.rstrip(".。"), self._before
        if before == " is a ":
            if re.match(r"(?i)(an?|the|any)\s", claim):
                claim, before = claim[0].lower() + claim[1:], " is "
            elif re.match(r"(?i)[aeio]", claim):
                before = " is an "
        return (before + claim + self._after).strip()

    def encode(
        self, labels: Sequence[str], descriptions: Mapping[str, str], tokenizer: PieceTokenizer
    ) -> dict[str, list[list[int]]]:
        """The keywords, templates and frame of a `Spec`."""
        texts = [self.describe(label, descriptions) for label in labels]
        keywords = [self.wording.nothing, *map(self.keywords, texts)]
        templates = [self.wording.denial, *map(self.template, texts)]
        return {
            "keywords": list(map(tokenizer.phrase, keywords)),
            "templates": [tokenizer.text(" " + template) for template in templates],
            "frame": [tokenizer.text(self._before.rstrip()), tokenizer.text(self._after)],
        }

    def _is_template(self, description: str) -> bool:
        """Whether it already continues a mention, as the paper's "is a person." does."""
        start = self._copula + " " * self._before.startswith(" ")
        return bool(self._copula) and description.startswith(start)
