"""From paths and Python objects to records: finds each source's format and calls its reader."""

import io
import re
from collections.abc import Iterable, Iterator
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import Any

from ..errors import SeeFewError
from .brat import read_brat
from .conll import looks_like_conll, read_conll
from .docs import is_docbin, load_docs, read_doc
from .files import (
    CSV_SUFFIXES,
    JSON_SUFFIXES,
    PACKED_SUFFIXES,
    UnknownFormat,
    csv_rows,
    decode_cell,
    is_pair,
    json_rows,
    list_files,
    read_text,
)
from .inline import has_markup, parse_inline, read_inline
from .records import Kind, Reading, Record
from .rows import TOOLS, read_rows
from .spans import SPAN_KEYS, TEXT_KEYS, plain_key

FORMATS = ("conll", "spacy", "brat", "inline", "json", "csv", *TOOLS)

_JSON_START = re.compile(r'\s*(\[\s*)*\{\s*"|\s*(\[\s*)+"(?:[^"\\]|\\.)*"\s*,\s*[{\[]')
_CONLL_SUFFIXES = {".conll", ".iob", ".iob2", ".bio", ".bmes"}
# What lies beside the data in exported folders.
_NOT_DATA = {".conf", ".cfg", ".md", ".png", ".jpg", ".py", ".yaml", ".yml", *PACKED_SUFFIXES}


def read_records(source: Any, reading: Reading) -> Iterator[Record]:
    if reading.format not in (None, *FORMATS):
        raise SeeFewError(f"Unknown --format {reading.format!r}. Use one of {', '.join(FORMATS)}.")
    single = isinstance(source, str | PathLike | dict) or hasattr(source, "vocab")
    items = [source] if single or not isinstance(source, Iterable) else list(source)
    if isinstance(source, str) or all(isinstance(x, str) and exists(x) for x in items):  # noqa: PTH110
        items = [Path(item) for item in items]
    rows = []
    for number, item in enumerate(items, 1):
        where = f"example {number}"
        if isinstance(item, dict) or is_pair(item):
            rows.append((where, item))
            continue
        yield from read_rows(rows, reading)
        rows = []
        if isinstance(item, PathLike):
            yield from _read_path(Path(item), reading)
        elif isinstance(item, str):
            yield _read_string(item, where)
        else:
            yield _read_object(item, where, reading)
    yield from read_rows(rows, reading)


def detect_format(content: str, suffix: str) -> str:
    if _JSON_START.match(content):
        return "json"
    header = re.split(r"[\r\n]", content.lstrip()[:5000])[0]
    names = {plain_key(name.strip('" ')) for name in re.split(r"[,;\t]", header)}
    if "annotation_id" in names or (names & set(TEXT_KEYS) and names & set(SPAN_KEYS)):
        return "csv"
    # A token in a CoNLL file can hold "](" too, but that is rare.
    marked = content.count("](") >= (content.count("\n") + 1) / 20
    if not marked and (suffix in _CONLL_SUFFIXES or looks_like_conll(content)):
        return "conll"
    if suffix in JSON_SUFFIXES:
        return "json"
    return "csv" if suffix in CSV_SUFFIXES and not has_markup(content) else "inline"


def _read_string(item: str, where: str) -> Record:
    if re.fullmatch(r"\S+\.(txt|jsonl?|csv|spacy|conll|iob|bio|ann)", item) and "](" not in item:
        raise SeeFewError(
            f"{where}: {item!r} looks like a file name, but not every item is a file that exists. "
            "Check the paths; to mix files with inline examples, pass the files as Path objects."
        )
    return parse_inline(item, where)


def _read_object(item: Any, where: str, reading: Reading) -> Record:
    from spacy.tokens import Doc
    from spacy.training import Example

    if not isinstance(item, Doc | Example):
        raise SeeFewError(
            f"{where}: expected a path, a Doc, an Example, an inline string, a dict or a "
            f"(text, annotations) pair, but found {item!r:.60}."
        )
    return read_doc(item if isinstance(item, Doc) else item.reference, where, reading)


def _read_path(path: Path, reading: Reading) -> Iterator[Record]:
    for file in list_files(path):
        suffix = file.suffix.lower()
        if file == path:
            yield from _read_file(file, reading, alone=True)
        elif suffix in _NOT_DATA:
            reading.note(Kind.OTHER_FILE, str(file))
        elif not (suffix == ".txt" and file.with_suffix(".ann").is_file()):
            try:
                yield from list(_read_file(file, reading, alone=False))
            except UnknownFormat:
                reading.note(Kind.OTHER_FILE, str(file))


def _read_file(path: Path, reading: Reading, *, alone: bool) -> Iterator[Record]:
    format, suffix = reading.format, path.suffix.lower()
    has_ann = suffix == ".ann" or (suffix == ".txt" and path.with_suffix(".ann").is_file())
    if format == "brat" or (not format and has_ann):
        yield from read_brat(path, reading)
        return
    if format == "spacy" or (not format and is_docbin(path)):
        yield from (read_doc(doc, where, reading) for where, doc in load_docs(path))
        return
    content = read_text(path, reading.encoding)
    if format in TOOLS:
        format = "csv" if detect_format(content, suffix) == "csv" else "json"
    format = format or detect_format(content, suffix)
    if format == "json":
        yield from read_rows(json_rows(content, path), reading)
    elif format == "csv":
        rows = csv_rows(io.StringIO(content, newline=""), path)
        yield from read_rows(((where, _decode_cells(row)) for where, row in rows), reading)
    elif format == "conll":
        yield from read_conll(content, path, reading)
    elif reading.format or has_markup(content):
        yield from read_inline(content, path)
    elif suffix != ".txt" or "\0" in content:
        raise UnknownFormat(
            f"{path}: cannot tell what format this is. Name it with --format "
            f"({', '.join(FORMATS)}), or check --encoding."
        )
    elif alone or reading.keep_empty:
        yield from read_inline(content, path)
    else:  # Raw text beside the examples would teach that its entities are none.
        reading.note(Kind.NO_SPANS, str(path), "the whole file")


def _decode_cells(row: dict[str, str]) -> dict[str, Any]:
    return {k: cell if k.lower() in TEXT_KEYS else decode_cell(cell) for k, cell in row.items()}
