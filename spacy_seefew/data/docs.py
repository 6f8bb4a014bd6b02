"""spaCy's Docs and .spacy files."""

import zlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import SeeFewError
from .records import MISSING, Mention, Reading, Record

if TYPE_CHECKING:
    from spacy.tokens import Doc


def is_docbin(path: Path) -> bool:
    if path.suffix.lower() == ".spacy" or not path.is_file():
        return path.suffix.lower() == ".spacy"
    with path.open("rb") as file:
        return file.read(2) == b"\x78\x9c"  # zlib's header


def load_docs(path: Path) -> Iterator[tuple[str, "Doc"]]:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    try:
        docs = DocBin(store_user_data=True).from_disk(path).get_docs(Vocab())
        for number, doc in enumerate(docs, 1):
            yield f"{path} (doc {number})", doc
    except (ValueError, KeyError, TypeError, IndexError, zlib.error):
        raise SeeFewError(
            f"{path} is damaged or not a .spacy file. Write it again with DocBin.to_disk."
        ) from None


def read_doc(doc: "Doc", where: str, reading: Reading) -> Record:
    if not doc.has_annotation("ENT_IOB"):
        spans = doc.spans.get("sc")  # Where spaCy's span categorizer keeps its annotation.
        if spans is not None or reading.keep_empty:
            mentions = [Mention(x.start_char, x.end_char, x.label_) for x in spans or ()]
            return Record(where, doc, mentions)
    return Record(where, doc, doc_mentions(doc))


def list_scores(doc: "Doc") -> dict[Any, float]:
    """The entries of `user_data` that hold `Span._.score`. A key ends in the span's offsets."""
    return {
        key: value
        for key, value in doc.user_data.items()
        if isinstance(key, tuple) and key[:2] == ("._.", "score") and None not in key
        if isinstance(value, float)
    }


def doc_mentions(doc: "Doc") -> list[Mention]:
    """A Doc's entities and its stretches without annotation, in order."""
    mentions = [Mention(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]
    if doc.has_annotation("ENT_IOB", require_complete=True):
        return mentions
    for missing, run in groupby(doc, key=lambda token: token.ent_iob == 0):
        if missing:
            tokens = list(run)
            mentions.append(Mention(tokens[0].idx, tokens[-1].idx + len(tokens[-1]), MISSING))
    return sorted(mentions)
