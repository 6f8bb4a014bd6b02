"""The paper's tables, with measured figures beside the published ones."""

from statistics import fmean

from .datasets import DATASETS, SHOTS
from .figures import Cell, Results, Runs, read_published, summarize
from .markdown import table
from .models import ABLATIONS, MAIN, MODELS, VARIANTS

PUBLISHED = read_published()
MISSING = "-"
LEGEND = (
    "Test micro-F1 in percent: mean ± sample standard deviation (number of splits). Published "
    "figures are quoted from Yang, Zhang and Zhou 2022 (arXiv 2210.05632) and are means of five "
    "splits. In English, the paper and the paper config use `bert-base-uncased`, while the default "
    "model and the transformer baselines use `roberta-base`: part of their lead is the encoder's, "
    "and part of the default's comes from its richer label descriptions. The figure published for "
    "the token tagger is LC-BERT's."
)


def plus_minus(mean: float, deviation: float | None, digits: int) -> str:
    return f"{mean:.{digits}f}" + ("" if deviation is None else f" ± {deviation:.{digits}f}")


def measured(runs: Runs | None) -> str:
    if not runs:
        return MISSING
    mean, deviation, splits = summarize(runs)
    return f"{plus_minus(mean, deviation, 1)} ({splits})"


def published(cell: Cell) -> str:
    figures = PUBLISHED.get(cell)
    return plus_minus(figures["f1"], figures.get("deviation"), 2) if figures else MISSING


def main_table(results: Results, dataset: str) -> str:
    quoted = dict.fromkeys(cell.model for cell in PUBLISHED if cell.model not in MODELS)
    rows = []
    for model in (*MAIN, *quoted):
        row = [MODELS[model].title if model in MODELS else model]
        for cell in (Cell(model, dataset, shots) for shots in SHOTS):
            row += [measured(results.get(cell)), published(cell)]
        if set(row[1:]) != {MISSING}:
            rows.append(row)
    return table(["Model", *(h for k in SHOTS for h in (f"K = {k}", "Published"))], rows)


def ablation_table(results: Results, dataset: str) -> str:
    rows = []
    for cell in (Cell(model, dataset, 5) for model in ("paper", *ABLATIONS)):
        runs = results.get(cell, {})
        row = [MODELS[cell.model].title, measured(runs), published(cell)]
        for key, form in (("candidates", ",.0f"), ("candidates_per_sentence", ".2f")):
            values = [run["scores"][key] for run in runs.values()]
            row.append(format(fmean(values), form) if values else MISSING)
            row.append(format(PUBLISHED[cell][key], form))
        rows.append(row)
    columns = ("F1", "Candidates", "Per sentence")
    return table(["Model", *(h for name in columns for h in (name, "Published"))], rows)


def variant_table(results: Results) -> str:
    """Splits differ by more than these variants do, so each is compared on its own splits."""
    rows = []
    for cell in (Cell(m, d, k) for m in VARIANTS for d in DATASETS for k in SHOTS):
        if runs := results.get(cell):
            default = results.get(cell._replace(model="default"), {})
            same = {n: default[n] for n in runs} if runs.keys() <= default.keys() else None
            title, dataset = MODELS[cell.model].title, DATASETS[cell.dataset].title
            rows.append([title, dataset, str(cell.shots), measured(runs), measured(same)])
    return table(["Variant", "Data set", "K", "F1", "Default on the same splits"], rows)


def time_table(results: Results) -> str:
    seconds: dict[tuple[str, ...], list[float]] = {}
    for cell in (Cell(m, d, k) for m in MAIN for d in DATASETS for k in SHOTS):
        for run in results.get(cell, {}).values():
            names = MODELS[cell.model].title, DATASETS[cell.dataset].title, str(cell.shots)
            key = (*names, run["device"], str(run["threads"]))
            seconds.setdefault(key, []).append(run["train_seconds"])
    rows = [[*key, f"{fmean(times):.0f} ({len(times)})"] for key, times in seconds.items()]
    return table(["Model", "Data set", "K", "Device", "Threads", "Seconds (splits)"], rows)


def all_tables(results: Results) -> str:
    """Every table that has a measurement in it."""
    parts = ["# Benchmark", LEGEND]
    for dataset, (title, *_) in DATASETS.items():
        models = {cell.model for cell in results if cell.dataset == dataset}
        if models & MAIN.keys():
            parts += [f"## {title}", main_table(results, dataset)]
        if models & ABLATIONS.keys():
            parts += [f"## {title}: ablations at K = 5", ablation_table(results, dataset)]
    if any(cell.model in VARIANTS for cell in results):
        parts += ["## Variants of the default model", variant_table(results)]
    if any(cell.model in MAIN for cell in results):
        parts += ["## Training time", "Loading and saving included.", time_table(results)]
    return "\n\n".join(parts) + "\n"
