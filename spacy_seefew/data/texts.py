"""Unlabelled texts, streamed from files."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import SeeFewError
from ..extras import require
from .align import token_joiner
from .docs import is_docbin, list_scores, load_docs
from .files import CSV_SUFFIXES, JSON_SUFFIXES, csv_rows, is_pair, json_rows, list_files, open_text
from .spans import TEXT_KEYS, lower_keys, plain_key, text_fields
from .tokens import find_tokens

TEXT_FORMATS = ("txt", "jsonl", "csv", "parquet", "spacy")
# What brat and Spark put beside the data.
_NOT_TEXTS = {".ann", ".conf", "_SUCCESS", "_metadata", "_common_metadata"}
_CHUNK_TEXTS = 1024
_CHUNK_CHARS = 250_000


class Text(NamedTuple):
    """A text, where it stands, and its whole record, which holds the text too."""

    text: str
    where: str
    fields: dict[Any, Any]


def read_texts(
    source: str | Path,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    text_field: str | None = None,
    lang: str | None = "en",
) -> Iterator[Text]:
    """Stream the texts of a file, a folder, or standard input ("-"), empty ones included.

    text_field: The field or column that holds the text, if it has none of the usual names.
    lang: Decides how rows that have only tokens are joined.
    """
    if format not in (None, *TEXT_FORMATS):
        raise SeeFewError(f"Unknown --format {format!r}. Use one of {', '.join(TEXT_FORMATS)}.")
    source = Path(source)
    files = [f for f in list_files(source) if f == source or not {f.suffix, f.name} & _NOT_TEXTS]
    if not files:
        raise SeeFewError(f"{source} holds no files. Put each text in a .txt file.")
    rows = (row for file in files for row in _read_rows(file, source, format, encoding))
    return (_find_text(row, where, text_field, lang) for where, row in rows)


def chunk_texts(texts: Iterable[Text]) -> Iterator[list[Text]]:
    chunk, chars = [], 0
    for item in texts:
        chunk.append(item)
        chars += len(item.text)
        if len(chunk) == _CHUNK_TEXTS or chars >= _CHUNK_CHARS:
            yield chunk
            chunk, chars = [], 0
    if chunk:
        yield chunk


def _read_rows(
    path: Path, source: Path, format: str | None, encoding: str
) -> Iterator[tuple[str, Any]]:
    if format == "spacy" or (not format and is_docbin(path)):
        for where, doc in load_docs(path):
            outdated = list_scores(doc)
            fields = {key: value for key, value in doc.user_data.items() if key not in outdated}
            yield where, fields | ({"cats": doc.cats} if doc.cats else {}) | {"text": doc.text}
        return
    if format == "parquet" or (not format and path.suffix.lower() == ".parquet"):
        yield from _parquet_rows(path)
        return
    with open_text(path, encoding) as file:
        head = [file.readline()]
        while head[-1].isspace():
            head.append(file.readline())
        lines = filter(None, chain(head, file))
        format = format or _detect(head[-1], path.suffix.lower())
        if format == "csv":
            yield from csv_rows(lines, path)
        elif format == "jsonl" and re.fullmatch(r'\s*(\{.*\}|".*")\s*', head[-1]):
            for number, line in enumerate(lines, 1):
                yield from json_rows(line, path, number)
        elif format == "jsonl":  # One JSON value over many lines.
            yield from json_rows("".join(lines), path)
        elif path != source:
            yield str(path), {"file": path.relative_to(source).as_posix(), "text": "".join(lines)}
        else:
            yield from ((f"{path}:{n}", line.rstrip("\r\n")) for n, line in enumerate(lines, 1))


def _parquet_rows(path: Path) -> Iterator[tuple[str, Any]]:
    parquet, arrow = require("pyarrow.parquet", "parquet"), require("pyarrow", "parquet")
    try:
        with parquet.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(_CHUNK_TEXTS) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                # Every output format can hold what JSON can, which has no dates and no NaN.
                plain = json.loads(json.dumps(row, default=_as_text), parse_constant=lambda _: None)
                yield f"{path} (row {number})", plain
    except (arrow.ArrowException, OSError) as error:
        raise SeeFewError(f"{path} is damaged or not Parquet ({error}). Write it again.") from None


def _as_text(value: Any) -> str:
    return value.decode("utf-8", "backslashreplace") if isinstance(value, bytes) else str(value)


def _detect(line: str, suffix: str) -> str:
    if suffix in JSON_SUFFIXES or (suffix != ".txt" and re.match(r'\s*\[?\s*\{\s*"', line)):
        return "jsonl"
    is_header = re.fullmatch(r'(?i)("?\w*"?[,;\t])*"?text"?([,;\t]"?\w+"?)*\s*', line)
    has_columns = suffix != ".txt" and is_header and re.search(r"[,;\t]", line)
    return "csv" if suffix in CSV_SUFFIXES or has_columns else "txt"


def _find_text(row: Any, where: str, text_field: str | None, lang: str | None) -> Text:
    if isinstance(row, str):
        return Text(row, where, {"text": row})
    if is_pair(row):
        row = (
            {"text": row[0], "entities": row[1]}
            if isinstance(row[1], list)
            else row[1] | {"text": row[0]}
        )
    fields = text_fields(lower_keys(row)) if isinstance(row, dict) else {}
    keys = [key for key in ([plain_key(text_field)] if text_field else TEXT_KEYS) if key in fields]
    for key in keys:
        if isinstance(fields[key], str | None):
            text = fields[key] or ""
            return Text(text, where, row if text in row.values() else row | {"text": text})
    if not text_field and (tokens := find_tokens(fields)) is not None:
        text = token_joiner(lang).join(tokens)
        return Text(text, where, row | {"text": text})
    raise SeeFewError(
        f"{where}: no string under {text_field or 'text'!r} among the fields {list(fields)}. "
        "Name the one that holds the text with --text-field. In a table, the first row must "
        "name the columns."
    )
