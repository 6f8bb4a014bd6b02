"""Exact-match scores for any pipeline that writes `Doc.ents`."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.util import minibatch
from tqdm import tqdm
from wasabi import table

from ..component import SeeFew
from ..examples import strip_annotation
from ..network.decode import Candidates


def evaluate(nlp: Language, docs: Sequence[Doc], *, progress: bool = False) -> dict[str, Any]:
    """Run `nlp` on the tokens of gold docs and score its entities.

    Predictions that touch a token with missing annotation are neither right nor wrong.
    RETURNS: Fractions, overall and under "labels". With a see_few component, also how many
        candidates it weighed and the share of gold entities that were among them.
    """
    scores: dict[str, PRFScore] = {}
    sentences = candidates = reached = 0
    proposes = False
    outputs = _annotate(nlp, map(strip_annotation, docs))
    bar = tqdm(docs, desc="Evaluating", unit=" texts", leave=False, disable=not progress or None)
    for gold, (doc, proposal) in zip(bar, outputs, strict=True):
        right = {(e.start, e.end, e.label_) for e in gold.ents}
        found = {
            (e.start, e.end, e.label_)
            for e in doc.ents
            if all(t.ent_iob for t in gold[e.start : e.end])
        }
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


def format_scores(result: dict[str, Any]) -> str:
    """The result of `evaluate` as a table, in percent."""
    rows = [
        (label, s["precision"], s["recall"], s["f1"], s["gold"])
        for label, s in result["labels"].items()
    ]
    gold = sum(row[-1] for row in rows)
    rows.append(("micro", result["precision"], result["recall"], result["micro_f1"], gold))
    cells = [(label, *(f"{100 * x:.1f}" for x in scores), str(n)) for label, *scores, n in rows]
    cells.append(("macro", "", "", f"{100 * result['macro_f1']:.1f}", ""))
    header = ("Label", "Precision", "Recall", "F1", "Gold")
    text = table(cells, header=header, divider=True, aligns=[*"lrrrr"]).strip("\n")
    if "candidates" in result:
        text += (
            f"\n\nCandidates per sentence: {result['candidates_per_sentence']:.2f}"
            f"\nGold entities that reach entailment: {result['candidate_recall']:.1%}"
        )
    return text


def _annotate(nlp: Language, docs: Iterable[Doc]) -> Iterator[tuple[Doc, Candidates | None]]:
    """Yield each annotated doc with see_few's candidates for it, or None."""
    names = nlp.pipe_names
    at = next((i for i, (_, pipe) in enumerate(nlp.pipeline) if isinstance(pipe, SeeFew)), None)
    if at is None:
        yield from ((doc, None) for doc in nlp.pipe(docs))
        return
    component: Any = nlp.get_pipe(names[at])
    for batch in minibatch(nlp.pipe(docs, disable=names[at:]), nlp.batch_size):
        candidates = component.predict(batch)
        component.set_annotations(batch, candidates)
        yield from zip(nlp.pipe(batch, disable=names[: at + 1]), candidates, strict=True)
