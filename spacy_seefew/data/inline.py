"""The format for typing examples: `[Marta Okafor](PERSON) moved to [Lagos](CITY).`"""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path

from ..errors import SeeFewError
from .files import split_lines
from .records import Mention, Record

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|[\\\[\]()nrt])"
_PIECE = re.compile(
    rf"{_ESCAPE}|\]\((?P<label>(?:\\.|[^\\()\[\]])*)\)|\]\(|\[|\]|.[^\\\[\]]*", re.S
)
# A slip that would silently lose an entity. "[3] (WHO)" is plain text.
_SPACED_LABEL = re.compile(r"(?<!\d)\] \([A-Z][A-Z_]+\)")
# What would end the line, be stripped from its edges or make the file look like JSON.
_UNSAFE = r"[\\\[\]\x00-\x1f\x85\u2028\u2029\ufeff]|^[\s{]|\s\Z"


def has_markup(content: str) -> bool:
    return re.search(r"(?<!\\)(\\\\)*\]\(", content) is not None


def read_inline(content: str, path: Path) -> Iterator[Record]:
    for number, line in enumerate(split_lines(content), 1):
        if line.strip():
            yield parse_inline(line.strip(), f"{path}:{number}")


def parse_inline(line: str, where: str) -> Record:
    pieces: list[str] = []
    opened: list[int] = []
    marked: list[tuple[int, int, str]] = []
    for match in _PIECE.finditer(line):
        piece, label = match[0], match["label"]
        spaced = piece == "]" and _SPACED_LABEL.match(line, match.start())
        if piece.startswith("](") or spaced:
            if not (opened and label) or "://" in label or opened[-1] == len(pieces) - 1:
                raise SeeFewError(
                    f"{where}: broken markup at {line[max(0, match.start() - 20) :][:50]!r}. "
                    r"Write an entity as [text](LABEL), and a plain bracket as \[ or \]."
                )
            pieces[opened[-1]] = ""
            marked.append((opened.pop(), len(pieces), _unescape(label)))
            continue
        if piece == "[":
            opened.append(len(pieces))
        elif piece == "]" and opened:
            opened.pop()
        pieces.append(_unescape(piece))
    offsets = list(accumulate(map(len, pieces), initial=0))
    mentions = [Mention(offsets[start], offsets[end], label) for start, end, label in marked]
    return Record(where, "".join(pieces), mentions)


def format_inline(text: str, mentions: Iterable[Mention]) -> str:
    """One line that `parse_inline` reads back. The mentions are in order and do not overlap."""
    escaped = list(text)
    for match in re.finditer(_UNSAFE, text):
        escaped[match.start()] = _escape(match)
    for start, end, label, *_ in mentions:
        escaped[start] = "[" + escaped[start]
        escaped[end - 1] += f"]({re.sub(_UNSAFE + '|[()]|:(?=//)', _escape, label)})"
    return "".join(escaped)


def _escape(match: re.Match[str]) -> str:
    char = match[0]
    names = {value: name for name, value in _ESCAPES.items()}
    return "\\" + (char if char in "\\[]()" else names.get(char, f"u{ord(char):04x}"))


def _unescape(text: str) -> str:
    def plain(match: re.Match[str]) -> str:
        name = match[0][1:]
        return chr(int(name[1:], 16)) if name[0] == "u" else _ESCAPES.get(name, name)

    return re.sub(_ESCAPE, plain, text)
