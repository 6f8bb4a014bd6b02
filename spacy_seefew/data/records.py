"""The one type that every format is read into, and what the readers report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from spacy.tokens import Doc

# spaCy's mark for "not annotated". As a label, it lets every format carry such stretches.
MISSING = "-"


class Mention(NamedTuple):
    """A labelled stretch with an exclusive end, as the source gives it.

    quote: The source's own copy of the text, which the offsets must agree with.
    continues: This is a further fragment of the mention before it.
    where: Its own line, if that is not the record's.
    """

    start: int
    end: int
    label: str
    quote: str | None = None
    continues: bool = False
    where: str | None = None


@dataclass
class Record:
    """One example, not yet checked.

    content: Offsets count the characters of a text or a Doc, and the items of a token list.
    task: A file's records with the same task and text are annotations of one example.
    utf16: Whether the offsets count as JavaScript does, or None if the source does not tell.
    """

    where: str
    content: "str | list[str] | Doc"
    mentions: list[Mention]
    task: str | None = None
    utf16: bool | None = False


class Kind(Enum):
    """What can happen to data on its way in."""

    REJECTED = "left out: rejected or skipped"
    UNLABELLED = "left out: not labelled"
    NO_SPANS = "left out: no spans, so perhaps not labelled (--keep-empty takes them in)"
    NO_TEXT = "left out: empty text"
    OTHER_FILE = "left out: file in no known format"
    ANNOTATORS = "merged: several annotations of one text"
    DUPLICATE = "merged: duplicate span"
    OVERLAP = "dropped: span overlaps a longer or earlier one"
    BLANK = "dropped: span holds only whitespace"
    TRIMMED = "trimmed: whitespace at a span's edge"
    SPLIT = "split: token cut by a span's edge"
    JOINED = "joined: fragments of a discontinuous span"
    RECOUNTED = "recounted: offsets that do not count characters"
    PARTIAL = "partly annotated: unknown tokens are not learned as 'outside'"
    NUMBERED = 'label is a number (name it with --labels and a map such as {"12": "CITY"})'
    COLUMN = "several tag columns: read the one with the most entities"


class Note(NamedTuple):
    kind: Kind
    where: str
    detail: str = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.where, self.kind.value, self.detail)))


@dataclass
class Reading:
    """The options of one read, and the notes that it gathers."""

    format: str | None = None
    encoding: str = "utf-8"
    labels: Sequence[str] | Mapping[int, str] | None = None
    keep_empty: bool = False
    notes: list[Note] = field(default_factory=list)

    def note(self, kind: Kind, where: str, detail: str = "") -> None:
        self.notes.append(Note(kind, where, detail))

    def admits(self, record: Record) -> bool:
        """Decide on a record from a source that cannot tell "no entities" from "not labelled"."""
        if record.mentions or self.keep_empty:
            return True
        self.note(Kind.NO_SPANS, record.where)
        return False
