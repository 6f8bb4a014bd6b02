"""Files as text, JSON values and CSV rows, each with the line that it came from."""

import ast
import codecs
import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from ..errors import SeeFewError

STDIN = Path("-")
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
CSV_SUFFIXES = {".csv", ".tsv"}
PACKED_SUFFIXES = {".zip", ".gz", ".parquet", ".arrow", ".pkl", ".pickle", ".xlsx", ".docx", ".pdf"}
# Spreadsheets run a cell that starts like this, unless it is a number. Apostrophes in front
# count too, so that the one we add can be taken off again without doubt.
FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r\n])")

# An empty row, or the line that tells Excel the separator.
_BEFORE_HEADER = re.compile(r"(sep=)?[,;\s]*")
_GAP = re.compile(r"[\s,]*")


class UnknownFormat(SeeFewError):
    """The content is not data of any kind that can be read."""


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Open a file, or standard input for "-". Line ends are kept, as offsets may count them."""
    if path.suffix.lower() in PACKED_SUFFIXES:
        raise SeeFewError(f"{path} is not a text file. Unpack it, or save it as JSONL or CSV.")
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError:
        raise SeeFewError(f"Unknown --encoding {encoding!r}. Try cp1252 or utf-16.") from None
    try:
        if path == STDIN:
            yield io.TextIOWrapper(sys.stdin.buffer, codec, newline="")
        else:
            with path.open(encoding=codec, newline="") as file:
                yield file
    except UnicodeError as error:
        raise SeeFewError(
            f"{path} is not {encoding} text ({error}). Name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from None


def read_text(path: Path, encoding: str) -> str:
    with open_text(path, encoding) as file:
        return file.read()


def split_lines(content: str) -> list[str]:
    # str.splitlines would also cut at form feeds and other characters that belong to a text.
    return re.split(r"\r\n|\r|\n", content)


def list_files(path: Path) -> list[Path]:
    """The file itself, or a folder's visible files at any depth, in a fixed order."""
    if path != STDIN and not path.exists():
        raise SeeFewError(f"{path} does not exist. Give the path of a file or a folder.")
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
    )


def json_rows(content: str, path: Path, first_line: int = 1) -> Iterator[tuple[str, Any]]:
    """The items of a JSON array, or the values of JSON lines."""
    decode = json.JSONDecoder().raw_decode
    line, counted = first_line, 0

    def scan(start: int, stop: int, top: bool) -> Iterator[tuple[str, Any]]:
        nonlocal line, counted
        while (start := _skip_gap(content, start)) < stop:
            value, end = decode(content, start)
            if top and isinstance(value, list) and not is_pair(value):
                yield from scan(start + 1, end - 1, top=False)
            elif value is not None:
                line, counted = line + content.count("\n", counted, start), start
                yield f"{path}:{line}", value
            start = end

    try:
        yield from scan(0, len(content), top=True)
    except json.JSONDecodeError as error:
        # A line that is cut short fails only where the next one starts.
        at = len(content[: error.pos].rstrip()) if error.colno == 1 else error.pos
        line = first_line + content.count("\n", 0, at)
        raise SeeFewError(f"{path}:{line}: not valid JSON ({error.msg}). Mend that line.") from None


def _skip_gap(content: str, start: int) -> int:
    gap = _GAP.match(content, start)
    return gap.end() if gap else start


def is_pair(value: Any) -> bool:
    """Is this spaCy's (text, annotations)?"""
    return (
        isinstance(value, list | tuple)
        and len(value) == 2
        and isinstance(value[0], str)
        and isinstance(value[1], dict | list)
    )


def csv_rows(lines: Iterable[str], path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The rows of a table with a header, separated by commas, semicolons or tabs."""
    csv.field_size_limit(2**31 - 1)
    lines = iter(lines)
    filled = ((n, x) for n, x in enumerate(lines, 1) if not _BEFORE_HEADER.fullmatch(x))
    line, header = next(filled, (0, ""))
    delimiter = max("\t,;" if path.suffix.lower() == ".tsv" else ",;\t", key=header.count)
    # Only where the header is spaced too: a text's own leading space counts in its offsets.
    spaced = header.count(f"{delimiter} ") == header.count(delimiter) > 0
    reader = csv.reader(
        chain([header], lines), delimiter=delimiter, strict=True, skipinitialspace=spaced
    )
    where = f"{path}:{line}"
    try:
        names = next(reader)
        # Only our own tables guard against formulas.
        restore = _unguard if "ents" in names else str
        names = [restore(name).strip() for name in names]
        if len(set(filter(None, names))) < len(list(filter(None, names))):
            raise csv.Error("two columns have the same name")
        where = f"{path}:{line + reader.line_num}"
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise csv.Error(f"{len(cells)} cells under {len(names)} column names")
            if any(cell.strip() for cell in cells):
                cells += [""] * len(names)
                yield where, dict(zip(names, map(restore, cells), strict=False))
            where = f"{path}:{line + reader.line_num}"
    except csv.Error as error:
        raise SeeFewError(
            f"{where}: not valid CSV ({error}). The first row must name the columns, "
            f"and a cell that holds {delimiter!r} or a quote must be quoted."
        ) from None


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def decode_cell(cell: str) -> Any:
    """The list in a CSV cell, as JSON or as pandas writes spans. Other cells stay as they are."""
    if not cell.lstrip().startswith("["):
        return cell
    try:
        return json.loads(cell)
    except ValueError:
        try:
            return ast.literal_eval(cell) if re.match(r"\[[\[({]", cell) else cell
        except (ValueError, SyntaxError, TypeError):
            return cell
