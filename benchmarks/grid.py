"""Train and score every data set x K x split x model that has no result file yet."""

import argparse
import gc
import shutil
import time
import traceback
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import srsly
from spacy.language import Language

from spacy_seefew.loading import load_pipeline, use_gpu
from spacy_seefew.outputs import atomic_file
from spacy_seefew.report.scores import evaluate, run_on, score

from .calibration import measure_calibration
from .datasets import DATASETS, DOWNLOADED, SHOTS, SPLITS, Split, require_data
from .models import MAIN, MODELS
from .provenance import commit, provenance


def unscored(pipeline: Path) -> Path:
    """The file that holds the figures of a pipeline's training until it has a result."""
    return pipeline.with_suffix(".unscored.json")


def train(split: Split, model: str, folder: Path, gpu_id: int) -> None:
    """Train a model into `folder`, after its parent unless that is there already."""
    _, trainer, _, parent = MODELS[model]
    given = {}
    if parent:
        given["parent"] = folder / f"{split.name}-{parent}"
        if not given["parent"].exists():
            train(split, parent, folder, gpu_id)
    output, figures = folder / f"{split.name}-{model}", provenance(gpu_id)
    with TemporaryDirectory(dir=folder) as staging:
        started, used = time.perf_counter(), time.process_time()
        figures |= trainer(split, Path(staging) / "pipeline", gpu_id, **given) or {}
        figures["train_seconds"] = round(time.perf_counter() - started, 1)
        figures["train_cpu_seconds"] = round(time.process_time() - used, 1)
        shutil.rmtree(output, ignore_errors=True)
        (Path(staging) / "pipeline").rename(output)
    with atomic_file(unscored(output)) as temporary:
        srsly.write_json(temporary, figures)
    gc.collect()


def measure(split: Split, model: str, keep: Path | None, gpu_id: int) -> dict[str, Any]:
    """Train, save, load and score one model. `keep` is a folder to leave the pipelines in.

    A pipeline there that was never scored is not trained again.
    """
    with TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        output = folder / f"{split.name}-{model}"
        if not (output.exists() and unscored(output).exists()):
            train(split, model, folder, gpu_id)
        figures: Any = srsly.read_json(unscored(output))
        if figures["commit"] != commit():
            figures["scored_at_commit"] = commit()
        scores = assess(load_pipeline(output, gpu_id), split)
        unscored(output).unlink()
    return {
        "dataset": split.dataset,
        "shots": split.shots,
        "split": split.number,
        "model": model,
        **scores,
        **figures,
        "command": f"python -m benchmarks.grid --data DATA --datasets {split.dataset} "
        f"--shots {split.shots} --splits {split.number} --models {model} --gpu-id {gpu_id}",
    }


def assess(nlp: Language, split: Split) -> dict[str, Any]:
    outcomes = list(run_on(nlp, split.docs("test", nlp)))
    return {
        "scores": score(outcomes),
        "calibration": measure_calibration(outcomes),
        # Shows whether a baseline had steps enough to learn its own examples.
        "train_f1": evaluate(nlp, split.docs("train", nlp))["micro_f1"],
    }


def parse_args(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=DOWNLOADED, help="folder of the four data sets")
    add("--datasets", nargs="+", choices=DATASETS, default=list(DATASETS))
    add("--shots", nargs="+", type=int, choices=SHOTS, default=SHOTS)
    add("--splits", nargs="+", type=int, choices=SPLITS, default=SPLITS)
    add("--models", nargs="+", choices=MODELS, default=list(MAIN))
    add("--results", type=Path, default=Path("metrics/benchmark"), help="folder of result files")
    add("--keep", type=Path, help="folder to keep the pipelines in, for students and exports too")
    add("--gpu-id", type=int, default=-1, help="CUDA device, or -1 for the CPU")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> None:
    args = parse_args(argv)
    for dataset in args.datasets:
        require_data(args.data, dataset)
    use_gpu(args.gpu_id)
    failed = []
    args.results.mkdir(parents=True, exist_ok=True)
    for *cell, model in product(args.datasets, args.shots, args.splits, args.models):
        split = Split(args.data, *cell)
        name = f"{split.name}-{model}"
        path = args.results / f"{name}.json"
        if path.exists() or split.dataset not in MODELS[model].datasets:
            print(f"{name}: {'already done' if path.exists() else 'does not apply'}", flush=True)
            continue
        print(f"{name}: running", flush=True)
        try:
            result = measure(split, model, args.keep, args.gpu_id)
        except Exception:
            # One broken model should not cost the rest of a night's runs.
            traceback.print_exc()
            failed.append(name)
        else:
            with atomic_file(path) as temporary:
                srsly.write_json(temporary, result)
            f1, seconds = 100 * result["scores"]["micro_f1"], result["train_seconds"]
            print(f"{name}: F1 {f1:.1f}, trained in {seconds:.0f} s", flush=True)
        gc.collect()
    if failed:
        raise SystemExit(f"These runs failed, and will be tried again next time: {failed}")


if __name__ == "__main__":
    main()
