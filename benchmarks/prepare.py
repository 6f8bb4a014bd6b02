"""Write a split as `.spacy` files, with a config that `spacy train` needs nothing added to."""

import argparse
from pathlib import Path

from spacy.tokens import DocBin

from spacy_seefew.configs import load_config

from .datasets import DATASETS, SHOTS, SPLITS, Split, require_data


def prepare(split: Split, config: str, folder: Path) -> Path:
    """RETURNS: The config, which has the split's language, files and threshold filled in."""
    folder.mkdir(parents=True, exist_ok=True)
    for part in ("train", "dev", "test"):
        DocBin(docs=split.docs(part)).to_disk(folder / f"{part}.spacy")
    recipe = split.recipe(config)
    overrides = {
        "nlp.lang": split.lang,
        "paths.train": str(folder / "train.spacy"),
        "paths.dev": str(folder / "dev.spacy") if recipe.dev else None,
        "paths.labels": str(recipe.labels),
        **recipe.overrides,
    }
    load_config(config, overrides).to_disk(folder / "config.cfg", interpolate=False)
    return folder / "config.cfg"


def trained_pipeline(output: Path) -> Path:
    """The one to use of the two pipelines that `spacy train` leaves, or a pipeline itself."""
    if not (output / "model-last").is_dir():
        return output
    has_dev = load_config(output / "model-last" / "config.cfg")["paths"]["dev"]
    return output / ("model-best" if has_dev else "model-last")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("dataset", choices=DATASETS)
    parser.add_argument("shots", type=int, choices=SHOTS)
    parser.add_argument("split", type=int, choices=SPLITS)
    parser.add_argument("config", choices=("default", "paper"))
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    require_data(args.data, args.dataset)
    prepare(Split(args.data, args.dataset, args.shots, args.split), args.config, args.output)


if __name__ == "__main__":
    main()
