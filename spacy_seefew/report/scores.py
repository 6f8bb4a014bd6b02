"""Exact-match scores for any pipeline that writes `Doc.ents`."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span
from tqdm import tqdm
from wasabi import table

from ..examples import mark, strip_annotation
from ..network.decode import Candidates
from ..pipelines import annotate, list_components


class Outcome(NamedTuple):
    """A gold doc, its copy as a pipeline annotated it, and see_few's candidates if it has any.

    unasked: Labels that a stock `ner` writes beside see_few, and that the gold data does not mark.
    """

    gold: Doc
    doc: Doc
    candidates: Candidates | None
    unasked: frozenset[str] = frozenset()

    @property
    def predicted(self) -> list[Span]:
        """Without those that touch missing annotation, which are neither right nor wrong."""
        asked = (e for e in self.doc.ents if e.label_ not in self.unasked)
        return [e for e in asked if all(t.ent_iob for t in self.gold[e.start : e.end])]


def run_on(
    nlp: Language, docs: Sequence[Doc], *, progress: bool = False, disable: Iterable[str] = ()
) -> Iterator[Outcome]:
    """Run `nlp` on the tokens of gold docs."""
    ours = list_components(nlp)
    unasked = frozenset(label for pipe in ours for label in pipe.cfg["outranks"])
    unasked -= {label for pipe in ours for label in pipe.labels}
    unasked -= {entity.label_ for doc in docs for entity in doc.ents}
    bar = tqdm(docs, desc="Evaluating", unit=" texts", leave=False, disable=not progress or None)
    outputs = annotate(nlp, map(strip_annotation, docs), disable)
    for gold, output in zip(bar, outputs, strict=True):
        yield Outcome(gold, *output, unasked)


def evaluate(nlp: Language, docs: Sequence[Doc], *, progress: bool = False) -> dict[str, Any]:
    """Run `nlp` on the tokens of gold docs and score its entities.

    RETURNS: Fractions, overall and under "labels". With a see_few component, also how many
        candidates it weighed and the share of gold entities that were among them.
    """
    return score(run_on(nlp, docs, progress=progress))


def score(outcomes: Iterable[Outcome]) -> dict[str, Any]:
    scores: dict[str, PRFScore] = {}
    sentences = candidates = reached = 0
    proposes = False
    for outcome in outcomes:
        gold, proposal = outcome.gold, outcome.candidates
        right, found = set(map(mark, gold.ents)), set(map(mark, outcome.predicted))
        for label in {span[2] for span in right | found}:
            scores.setdefault(label, PRFScore()).score_set(
                {s for s in found if s[2] == label}, {s for s in right if s[2] == label}
            )
        if proposal is not None:
            proposes = True
            spans = set(map(tuple, proposal.spans.tolist()))
            sentences += proposal.n_windows
            candidates += len(spans)
            reached += sum(span[:2] in spans for span in right)
    total = sum(scores.values(), PRFScore())
    labels = {
        label: {"precision": s.precision, "recall": s.recall, "f1": s.fscore, "gold": s.tp + s.fn}
        for label, s in sorted(scores.items())
    }
    result = {
        "precision": total.precision,
        "recall": total.recall,
        "micro_f1": total.fscore,
        "macro_f1": fmean([s["f1"] for s in labels.values()] or [0.0]),
        "labels": labels,
    }
    if proposes:
        result |= {
            "sentences": sentences,
            "candidates": candidates,
            "candidates_per_sentence": candidates / max(sentences, 1),
            "candidate_recall": reached / max(total.tp + total.fn, 1),
        }
    return result


def tabulate(result: dict[str, Any]) -> list[tuple[str, ...]]:
    """The result of `evaluate` as a header and rows, in percent."""
    rows = [
        (label, s["precision"], s["recall"], s["f1"], s["gold"])
        for label, s in result["labels"].items()
    ]
    gold = sum(row[-1] for row in rows)
    rows.append(("micro", result["precision"], result["recall"], result["micro_f1"], gold))
    cells = [(label, *(f"{100 * x:.1f}" for x in scores), str(n)) for label, *scores, n in rows]
    cells.append(("macro", "", "", f"{100 * result['macro_f1']:.1f}", ""))
    return [("Label", "Precision", "Recall", "F1", "Gold"), *cells]


def format_scores(result: dict[str, Any]) -> str:
    header, *cells = tabulate(result)
    text = table(cells, header=header, divider=True, aligns=[*"lrrrr"]).strip("\n")
    if "candidates" in result:
        text += (
            f"\n\nCandidates per sentence: {result['candidates_per_sentence']:.2f}"
            f"\nGold entities that reach entailment: {result['candidate_recall']:.1%}"
        )
    return text
