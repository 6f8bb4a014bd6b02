"""The figures of a report: those in result files, and those quoted from the paper."""

import csv
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

import srsly

# Tables 1, 3 and 4 of Yang, Zhang and Zhou 2022 (arXiv 2210.05632). Its LC-BERT is listed as
# "tagger" and its SEE-Few as "paper", after the models of ours that correspond to them.
PUBLISHED = Path(__file__).with_name("published.csv")


class Cell(NamedTuple):
    model: str
    dataset: str
    shots: int


Runs = dict[int, dict[str, Any]]  # By split.
Results = dict[Cell, Runs]


class Summary(NamedTuple):
    """Micro-F1 in percent. One split has no standard deviation."""

    mean: float
    deviation: float | None
    splits: int


def read_results(folder: Path) -> Results:
    results: Results = defaultdict(dict)
    for run in map(srsly.read_json, sorted(folder.glob("*.json"))):
        results[Cell(run["model"], run["dataset"], run["shots"])][run["split"]] = run
    return dict(results)


def read_published() -> dict[Cell, dict[str, float]]:
    published = {}
    for row in csv.DictReader(PUBLISHED.read_text().splitlines()):
        cell = Cell(row.pop("model"), row.pop("dataset"), int(row.pop("shots")))
        published[cell] = {name: float(value) for name, value in row.items() if value}
    return published


def summarize(runs: Runs) -> Summary:
    scores = [100 * run["scores"]["micro_f1"] for run in runs.values()]
    return Summary(fmean(scores), stdev(scores) if len(scores) > 1 else None, len(scores))
