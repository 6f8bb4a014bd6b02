"""Make a wheel of a trained pipeline, with its test scores in the metadata."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import srsly
from spacy.cli.package import package

from .prepare import trained_pipeline


def as_performance(scores: dict) -> dict:
    """The scores of `seefew evaluate --json`, under spaCy's names."""
    by_label = {
        label: {"p": own["precision"], "r": own["recall"], "f": own["f1"]}
        for label, own in scores["labels"].items()
    }
    overall = {"ents_p": "precision", "ents_r": "recall", "ents_f": "micro_f1"}
    return {key: scores[name] for key, name in overall.items()} | {"ents_per_type": by_label}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("training", "scores", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--version", default="0.1.0")
    args = parser.parse_args(argv)
    pipeline = trained_pipeline(args.training)
    meta = srsly.read_json(pipeline / "meta.json")
    meta["performance"] = as_performance(srsly.read_json(args.scores))
    args.output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        srsly.write_json(path := Path(folder) / "meta.json", meta)
        package(
            pipeline,
            args.output,
            meta_path=path,
            name=re.sub(r"\W", "_", args.training.name),
            version=args.version,
            create_sdist=False,
            create_wheel=True,
            force=True,
            silent=False,
        )


if __name__ == "__main__":
    main()
