"""Why a text got its entities: seed scores, candidates, and each candidate's probabilities."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..network.decode import Candidates
from ..pipelines import annotate, list_components
from .markup import STYLE, Cell, Highlighter, element, page, shaded, table

_TITLE = "Entities"
_MAX_COLUMNS = 12
# Of a longer run, only the first explanations start open.
_OPEN = 3


@dataclass
class Explanation:
    """Shows in a notebook. `html` is a whole page."""

    doc: Doc
    fragment: str

    @property
    def html(self) -> str:
        return "".join(page(_TITLE, [self.fragment]))

    def __str__(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return f"Explanation({self.doc.ents})"

    def _repr_html_(self) -> str:
        # Jupyter would otherwise set text between two dollar signs as a formula.
        return f'{STYLE}<div class="seefew tex2jax_ignore mathjax_ignore">{self.fragment}</div>'


def explain(nlp: Language, text: str | Doc) -> Explanation:
    """Run a pipeline on a text, and show how see_few came to its entities."""
    ((doc, candidates),) = annotate(nlp, [text])
    return Explanation(doc, Explainer(nlp).section(doc, candidates, is_open=True))


def explanation_page(
    nlp: Language, results: Iterable[tuple[Doc, Candidates | None, str]]
) -> Iterator[str]:
    """results: Each annotated doc, with its candidates and a heading."""
    explainer = Explainer(nlp)
    sections = (
        explainer.section(doc, candidates, heading, is_open=i < _OPEN)
        for i, (doc, candidates, heading) in enumerate(results)
    )
    return page(_TITLE, sections)


def spread_seeds(doc: Doc, candidates: Candidates | None) -> np.ndarray:
    """Each token's seed score. Whitespace has none."""
    heat = np.zeros(len(doc))
    if candidates is not None and len(candidates.seeds):
        heat[~doc.to_array("IS_SPACE").astype(bool)] = candidates.seeds
    return heat


class Explainer:
    def __init__(self, nlp: Language) -> None:
        self.component = next(iter(list_components(nlp)), None)
        self.highlight = Highlighter(self.component.labels if self.component else ())

    def section(
        self, doc: Doc, candidates: Candidates | None, heading: str = "", *, is_open: bool
    ) -> str:
        parts = [element("div", heading, "note") * bool(heading), self.highlight(doc[:], doc.ents)]
        if candidates is not None and len(candidates.seeds):
            why = self.reasons(doc, candidates, spread_seeds(doc, candidates), range(len(doc)))
            parts.append(f"<details{' open' * is_open}><summary>Why</summary>{why}</details>")
        return f"<section>{''.join(parts)}</section>\n"

    def reasons(self, doc: Doc, candidates: Candidates, heat: np.ndarray, tokens: range) -> str:
        """The heat map and the candidates, within these tokens."""
        words = (
            shaded("span", doc[i].text, heat[i], f"{heat[i]:.2f}") + doc[i].whitespace_
            for i in tokens
        )
        parts = [
            element("h3", "Seeds: how likely each word is to lie in an entity"),
            f'<div class="seeds">{"".join(words)}</div>',
        ]
        starts = candidates.spans[:, 0]
        shown = np.flatnonzero((tokens.start <= starts) & (starts < tokens.stop))
        if not len(shown):
            return "".join([*parts, element("h3", "No seed expanded to a candidate.")])
        heading = element("h3", "The candidates that they expand to, and each label's probability")
        return "".join([*parts, heading, self._tabulate(doc, candidates, shown)])

    def _tabulate(self, doc: Doc, candidates: Candidates, shown: np.ndarray) -> str:
        assert self.component is not None
        names, threshold = ("Not an entity", *self.component.labels), self.component.cutoff
        classes = candidates.classes[shown]
        columns = [*np.sort(np.argsort(-classes[:, 1:].max(0))[:_MAX_COLUMNS]) + 1, 0]
        rows = []
        for i, shares in zip(shown, classes, strict=True):
            span = doc[slice(*candidates.spans[i].tolist())]
            label = names[1 + shares[1:].argmax()]
            marks = [token.ent_iob_ for token in doc[span.start : span.end + 1]]
            is_entity = marks[: len(span)] == ["B", *"I" * (len(span) - 1)]
            if is_entity and marks[len(span) :] != ["I"] and span[0].ent_type_ == label:
                outcome = f"Kept as {label}"
            elif candidates.belief[i] > threshold:
                outcome = "Overlaps another entity"
            else:
                outcome = f"Under the threshold of {threshold:.3g}"
            cells = [Cell(f"{shares[c]:.3f}", shares[c] * bool(c)) for c in columns]
            rows.append([Cell(span.text), *cells, Cell(outcome)])
        return table(["Candidate", *(names[c] for c in columns), "Outcome"], rows, "candidates")
