"""CoNLL columns, and spaCy's variant with one sentence of word|tag items a line."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ..errors import SeeFewError
from .files import split_lines
from .labels import name_tags
from .records import MISSING, Kind, Reading, Record
from .tags import OUTSIDE, decode_tags, is_tag

Sentence = list[tuple[str, list[str]]]


def looks_like_conll(content: str) -> bool:
    rows = [row for part in islice(_sentences(content, Path()), 200) for _, row in part]
    if not rows:
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    tagged = sum(any(map(is_tag, row)) or row[-1].isdecimal() for row in rows)
    return width > 1 and count > len(rows) / 2 and tagged >= len(rows) / 3


def read_conll(content: str, path: Path, reading: Reading) -> Iterator[Record]:
    sentences = list(_sentences(content, path))
    rows = [row for sentence in sentences for row in sentence]
    if not rows:
        return
    width = max(2, Counter(len(row) for _, row in rows).most_common(1)[0][0])
    for where, row in rows:
        if len(row) != width:
            raise SeeFewError(
                f"{where}: expected {width} columns, with a token and its tag, but found {row}. "
                "Mend the line; a token with a space in it needs tabs between the columns."
            )
    columns = [[row[i] for _, row in rows] for i in range(width)]
    tag = _tag_column(columns, path, reading)
    word, *others = (i for i in range(width) if i != tag)
    if others and all(value.isdecimal() for value in columns[word]):
        word = others[0]  # The first column numbers the tokens.
    numbered = all(value.isdecimal() for value in columns[tag])
    # Labels without prefixes are a scheme of their own, but a few among prefixed ones are slips.
    tags = [value for value in columns[tag] if value not in (*OUTSIDE, MISSING)]
    bare = [value for value in tags if not is_tag(value)]
    slips = set(bare) if len(bare) <= len(tags) / 2 else set()
    for sentence in sentences:
        places = [where for where, _ in sentence]
        words, tags = ([row[i] for _, row in sentence] for i in (word, tag))
        tags = name_tags(tags, places[0], reading) if numbered else tags
        yield Record(places[0], words, decode_tags(tags, places, slips))


def _sentences(content: str, path: Path) -> Iterator[Sentence]:
    sentence: Sentence = []
    for number, raw in enumerate([*split_lines(content), ""], 1):
        where, line = f"{path}:{number}", raw.strip(" \t")
        row = re.split(r" *\t[ \t]*" if "\t" in line else " +", line)
        if raw[:1].isspace() and len(row) == 1 and is_tag(line):
            row = [" ", line]  # Files with one character a line tag their spaces too.
        if not line.strip() or "-DOCSTART-" in row:
            if sentence:
                yield sentence
            sentence = []
        elif sentence:
            sentence.append((where, row))
        elif all("|" in item and is_tag(item.rpartition("|")[2]) for item in row):
            bars = min(item.count("|") for item in row)
            yield [(where, item.rsplit("|", bars)) for item in row]
        elif not _is_comment(line, row):
            sentence.append((where, row))


def _is_comment(line: str, row: list[str]) -> bool:
    # "# O" is a token with its tag.
    return bool(re.match(r"#\s", line)) and (" = " in line or not any(map(is_tag, row)))


def _tag_column(columns: list[list[str]], path: Path, reading: Reading) -> int:
    shares = {i: sum(map(is_tag, column)) / len(column) for i, column in enumerate(columns)}
    # CoNLL-2003 has phrase chunks, in the same scheme, before the entities.
    for i, column in enumerate(columns[1:-1], 1):
        if any(re.fullmatch("[BI]-(NP|VP|PP|ADJP|ADVP)", value) for value in column):
            del shares[i]
    full = [i for i in reversed(shares) if shares[i] > 0.9 and i > 0]
    if len(full) > 1:
        best = min(full, key=lambda i: columns[i].count("O"))
        reading.note(Kind.COLUMN, str(path), f"column {best + 1}")
        return best
    if all(value.isdecimal() for value in columns[-1]) and max(shares.values()) < 0.3:
        return len(columns) - 1
    return max(reversed(shares), key=shares.__getitem__)
