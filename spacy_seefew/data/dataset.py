"""Labelled examples from any source, with an account of what was done to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .align import make_docs
from .records import Note, Reading
from .sources import read_records

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

Source = str | Path | Iterable[Any]


@dataclass
class Dataset:
    """Gold docs, and a note for every repair and everything that was left out."""

    docs: list["Doc"]
    notes: list[Note] = field(default_factory=list)

    def label_counts(self) -> Counter[str]:
        return Counter(ent.label_ for doc in self.docs for ent in doc.ents)

    def summary(self) -> list[str]:
        """The totals, a line for each kind of note, and labels that differ only in case."""
        counts = self.label_counts()
        totals = {"example": len(self.docs), "mention": counts.total(), "label": len(counts)}
        lines = [", ".join(f"{n:,} {name}{'s' * (n != 1)}" for name, n in totals.items())]
        kinds = Counter(note.kind for note in self.notes)
        lines += [f"{n:,} x {kind.value}" for kind, n in kinds.items()]
        spellings = defaultdict(list)
        for label in sorted(counts):
            spellings[label.casefold()].append(label)
        if twins := [" / ".join(labels) for labels in spellings.values() if len(labels) > 1]:
            lines.append(f"Labels that differ only in case are kept apart: {', '.join(twins)}")
        return lines


def read_examples(
    source: Source,
    nlp: "Language",
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    labels: Sequence[str] | Mapping[int, str] | None = None,
    keep_empty: bool = False,
) -> Dataset:
    """Read, check and align labelled examples. The caller's Docs are copied, never changed.

    source: A file or folder, or an iterable of paths, Docs, Examples, inline strings,
        (text, {"entities": ...}) pairs or dicts.
    format: One of `FORMATS`, to override what the content suggests.
    labels: Names for integer tags, by position or by number; see `read_tag_names`.
    keep_empty: Take rows without spans as examples, even if they may not have been labelled.
    """
    reading = Reading(format, encoding, labels, keep_empty)
    return Dataset(make_docs(read_records(source, reading), nlp, reading), reading.notes)
