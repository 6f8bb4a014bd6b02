"""Generating new labelled examples from a few."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..data import Source, read_examples, read_labels, read_tag_names
from ..data.labels import Labels
from ..network.checkpoints import load_tokenizer
from .rewrites import Rewrites
from .settings import Settings


class Novelty(NamedTuple):
    """Counts of generated mentions.

    new: Those that are not in the gold data.
    recombined: New ones of which every piece occurs in some gold mention (Yu et al., section 3.1).
    """

    mentions: int
    new: int
    recombined: int


def augment_examples(
    nlp: Language,
    examples: Source,
    *,
    labels: Labels | None = None,
    source: Source | None = None,
    checker: Language | None = None,
    **settings: Any,
) -> list[Doc]:
    """Rewrite the entities of labelled examples, and leave their context as it is.

    nlp: Gives the language and the tokenizer.
    labels: Descriptions by label, or a file of them.
    source: Examples from another domain, which the language model learns first.
    checker: A trained pipeline. A sentence is rewritten only if it then finds all of its entities.
    settings: `method`, `rounds`, `seed` and the other fields of `Settings`.
    RETURNS: The generated examples only, up to one for each example and round.
    """
    parsed, names = Settings.parse(settings), read_tag_names(labels) if labels else None
    docs = read_examples(examples, nlp, labels=names).docs
    first = [] if source is None else read_examples(source, nlp, labels=names).docs
    rewrites = Rewrites.generate(nlp, docs, parsed, read_labels(labels) if labels else {}, first)
    if checker is not None:
        rewrites = rewrites.confirmed(docs, checker)
    return [new for doc in docs for new in rewrites.apply(doc)]


def measure_novelty(gold: Sequence[Doc], generated: Sequence[Doc], encoder: str) -> Novelty:
    """encoder: The model whose pieces count."""
    old = {entity.text: entity for doc in gold for entity in doc.ents}
    mentions = [entity for doc in generated for entity in doc.ents]
    new = [entity for entity in mentions if entity.text not in old]
    if not new:
        return Novelty(len(mentions), 0, 0)
    tokenizer = load_tokenizer(encoder)

    def pieces(entity: Span) -> set[int]:
        return {piece for token in entity for piece in tokenizer.word(token.text)}

    known = set().union(*map(pieces, old.values()))
    return Novelty(len(mentions), len(new), sum(pieces(entity) <= known for entity in new))
