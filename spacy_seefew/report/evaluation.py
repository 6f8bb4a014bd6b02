"""A page of scores, confusions and mistakes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from spacy.language import Language

from .explanation import Explainer, spread_seeds
from .markup import Cell, element, page, table
from .mistakes import Kind, Mistake, count_confusions, find_mistakes
from .scores import Outcome, score, tabulate

# Words to show on either side of a mistake.
_CONTEXT = 12
_NONE = "No entity"


def evaluation_page(nlp: Language, outcomes: Sequence[Outcome]) -> Iterator[str]:
    return page("Evaluation", _parts(Explainer(nlp), outcomes))


def _parts(explainer: Explainer, outcomes: Sequence[Outcome]) -> Iterator[str]:
    header, *rows = tabulate(score(outcomes))
    yield table(header, ([Cell(text) for text in row] for row in rows), "scores")
    yield element("h2", "Confusion matrix")
    yield element("p", "Spans by gold label (rows) and predicted label (columns).", "note")
    yield _confusion_table(outcomes)
    groups: defaultdict[Kind, list[tuple]] = defaultdict(list)
    for number, outcome in enumerate(outcomes, 1):
        heat = spread_seeds(outcome.doc, outcome.candidates)
        for mistake in find_mistakes(outcome.gold.ents, outcome.predicted):
            groups[mistake.kind].append((outcome, number, heat, mistake))
    for kind in Kind:
        yield element("h2", f"{kind.value} ({len(groups[kind]):,})")
        yield from (_show(explainer, *case) for case in groups[kind])


def _confusion_table(outcomes: Sequence[Outcome]) -> str:
    counts = count_confusions(outcomes)
    labels = [*sorted({label for pair in counts for label in pair if label}), None]
    rows = []
    for gold in labels:
        total = max(1, sum(counts[gold, found] for found in labels))
        cells = [Cell(f"{counts[gold, x]:,}", counts[gold, x] / total) for x in labels]
        rows.append([Cell(gold or _NONE), *cells])
    rows[-1][-1] = Cell("")
    return table(["Gold", *(label or _NONE for label in labels)], rows, "confusion")


def _show(
    explainer: Explainer, outcome: Outcome, number: int, heat: np.ndarray, mistake: Mistake
) -> str:
    gold, doc, candidates, _ = outcome
    entities = [*mistake.gold, *mistake.predicted]
    start = max(min(entity.start for entity in entities) - _CONTEXT, 0)
    end = min(max(entity.end for entity in entities) + _CONTEXT, len(doc))
    sides = (
        element("div", name, "note") + explainer.highlight(text[start:end], marked)
        for name, text, marked in (
            ("Gold", gold, mistake.gold),
            ("Predicted", doc, mistake.predicted),
        )
    )
    why = "" if candidates is None else explainer.reasons(doc, candidates, heat, range(start, end))
    return (
        f'<section><div class="error">{"".join(sides)}</div>'
        f"<details><summary>Example {number:,}</summary>{why}</details></section>\n"
    )
