"""The paper's four data sets, and where the files of a K-shot split lie."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from spacy_seefew.data import read_examples

ROOT = Path(__file__).parent.parent
DESCRIPTIONS = ROOT / "assets" / "descriptions"
DOWNLOADED = Path("assets/corpora/see-few")


class Dataset(NamedTuple):
    title: str
    lang: str
    alpha: float  # The paper's seed threshold.


DATASETS = {
    "conll03": Dataset("CoNLL03", "en", 0.5),
    "restaurant": Dataset("MIT-Restaurant", "en", 0.6),
    "wiki": Dataset("WikiGold", "en", 0.7),
    "weibo": Dataset("Weibo", "zh", 0.7),
}
SHOTS = (5, 10, 20)
SPLITS = (0, 1, 2, 3, 4)


class Recipe(NamedTuple):
    """What a config is given beside the training file."""

    labels: Path
    dev: Path | None
    overrides: dict[str, float]


@dataclass(frozen=True)
class Split:
    """One K-shot split, in a folder laid out like `datasets/` in the authors' repository."""

    data: Path
    dataset: str
    shots: int
    number: int

    @property
    def name(self) -> str:
        return f"{self.dataset}-{self.shots}-{self.number}"

    @property
    def lang(self) -> str:
        return DATASETS[self.dataset].lang

    def path(self, part: str) -> Path:
        """The file of "train", "dev", "test" or "types"."""
        folder = self.data / self.dataset
        if part in ("test", "types"):
            return folder / f"{part}.json"
        return folder / "few-shot" / f"{self.shots}_shot_{part}_{self.number}.json"

    def docs(self, part: str, nlp: Language | None = None) -> list[Doc]:
        return read_examples(self.path(part), nlp or spacy.blank(self.lang)).docs

    def recipe(self, config: str) -> Recipe:
        if config == "paper":
            alpha = DATASETS[self.dataset].alpha
            return Recipe(self.path("types"), self.path("dev"), {"vars.alpha": alpha})
        return Recipe(DESCRIPTIONS / f"{self.dataset}.json", None, {})


def require_data(data: Path, dataset: str) -> None:
    if not (data / dataset / "test.json").is_file():
        raise SystemExit(
            f"There is no {dataset}/test.json in {data}. Give the `datasets` folder of the "
            f"SEE-Few repository, or download it to {DOWNLOADED} with `spacy project run fetch`."
        )
