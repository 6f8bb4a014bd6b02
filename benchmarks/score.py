"""Score the output folder of `spacy train` on a test set, and save the scores."""

import argparse
from pathlib import Path

import srsly

from spacy_seefew.data import read_examples
from spacy_seefew.loading import load_pipeline
from spacy_seefew.report import evaluate

from .prepare import trained_pipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("training", "test", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--gpu-id", type=int, default=-1)
    args = parser.parse_args()
    pipeline = trained_pipeline(args.training)
    nlp = load_pipeline(pipeline, args.gpu_id)
    scores = evaluate(nlp, read_examples(args.test, nlp).docs, progress=True)
    srsly.write_json(args.output, scores)
    shown = [f"{key} {100 * scores[key]:.1f}" for key in ("precision", "recall", "micro_f1")]
    print(f"{pipeline}: {', '.join(shown)}. All the scores are in {args.output}.")


if __name__ == "__main__":
    main()
