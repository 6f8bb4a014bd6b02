"""F1 against K, a panel for each data set."""

from pathlib import Path

from matplotlib.figure import Figure

from .datasets import DATASETS, SHOTS
from .figures import Cell, Results, read_published, summarize
from .models import MAIN

QUOTED = {"paper": "SEE-Few, published", "tagger": "LC-BERT, published"}


def plot(results: Results, path: Path) -> None:
    figure, published = Figure(figsize=(13, 4.6), layout="constrained"), read_published()
    panels = figure.subplots(1, len(DATASETS), sharey=True)
    for panel, (dataset, (title, *_)) in zip(panels, DATASETS.items(), strict=True):
        for number, (model, (name, *_)) in enumerate(MAIN.items()):
            colour, cells = f"C{number}", [Cell(model, dataset, shots) for shots in SHOTS]
            if points := {c.shots: summarize(results[c]) for c in cells if c in results}:
                means = [point.mean for point in points.values()]
                bars = [point.deviation or 0 for point in points.values()]
                label = name.replace("`", "")
                panel.errorbar(list(points), means, bars, fmt="o-", color=colour, label=label)
                for shots, point in points.items():
                    style = {"textcoords": "offset points", "color": colour, "size": 8}
                    panel.annotate(str(point.splits), (shots, point.mean), (5, -9), **style)
            if model in QUOTED:
                means = [published[cell]["f1"] for cell in cells]
                panel.plot(SHOTS, means, "x--", color=colour, alpha=0.6, label=QUOTED[model])
        panel.set_xscale("log")
        panel.set(title=title, xlabel="K (examples per label)", xlim=(4.4, 23))
        panel.set_xticks(SHOTS, map(str, SHOTS))
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Test micro-F1")
    lines = {
        label: line
        for panel in panels
        for line, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    note = "Bars are one standard deviation. The digit by a point is its number of splits."
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, title=note)
    figure.savefig(path, dpi=110)
