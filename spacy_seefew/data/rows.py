"""Rows of JSON and CSV exports: which tool wrote each, and what it holds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import SeeFewError
from .files import UnknownFormat, is_pair
from .offsets import misfit
from .records import Reading, Record
from .spans import (
    TEXT_KEYS,
    Row,
    find_text_key,
    is_task,
    lower_keys,
    read_label_studio,
    read_offsets,
)
from .tokens import find_tokens, has_tokens_only, read_spacy_json, read_tokens

_TOKEN_TOOLS = ("hf", "gliner", "see-few")
TOOLS = ("prodigy", "doccano", "label-studio", "spacy-json", *_TOKEN_TOOLS)
_WRAPPERS = ("data", "examples", "annotations", "rows")


def read_rows(values: Iterable[tuple[str, Any]], reading: Reading) -> Iterator[Record]:
    """Read the rows of one file, which share their field names."""
    values = list(values)
    if values and not any(isinstance(value, dict | list | tuple) for _, value in values):
        raise UnknownFormat(f"{values[0][0]}: a list of plain values holds no labelled examples.")
    rows = [row for where, value in values for row in _unwrap(where, value)]
    where = rows[0][0] if rows else ""
    try:
        text_key = find_text_key([row for _, row in rows])
        if rows and not (text_key or any(_is_row(row) for _, row in rows)):
            raise UnknownFormat(
                f"{where}: found neither a text nor tokens among the fields {list(rows[0][1])}. "
                'Write a row as {"text": "In Lagos", "entities": [[3, 8, "CITY"]]}. '
                "In a table, the first row must name the columns."
            )
        lines = Counter(line for line, _ in rows)
        for number, (line, row) in enumerate(rows, 1):
            where = line if lines[line] == 1 else f"{line} (item {number})"
            for record in _read_row(row, where, text_key, reading):
                record.task = record.task and f"{rows[0][0]} {record.task}"
                yield record
    except (KeyError, TypeError, AttributeError) as error:
        raise SeeFewError(
            f"{where}: a field is missing or has the wrong type ({error}). "
            "Mend the row or export it again."
        ) from None


def _read_row(row: Row, where: str, text_key: str | None, reading: Reading) -> Iterator[Record]:
    named = reading.format in TOOLS
    if "ents" in row:
        yield from read_offsets(row, where, text_key, reading)
    elif "paragraphs" in row:
        yield from read_spacy_json(row, where, reading)
    elif is_task(row):
        yield from read_label_studio(row, where, text_key, reading)
    elif reading.format in _TOKEN_TOOLS if named else has_tokens_only(row):
        yield from read_tokens(row, where, reading)
    else:
        tokens = None if named else find_tokens(row)
        for record in read_offsets(row, where, text_key, reading):
            fits_tokens = tokens and all(m.end <= len(tokens) for m in record.mentions)
            if fits_tokens and any(misfit(str(record.content), record.mentions)):
                raise SeeFewError(
                    f"{where}: the row has a text and tokens, and its spans may count either. "
                    "Pass --format see-few for tokens, or --format prodigy for characters."
                )
            yield record


def _unwrap(where: str, value: Any) -> Iterator[tuple[str, Row]]:
    """The rows in a value, with lower-case field names."""
    if is_pair(value):
        text, fields = value
        value = lower_keys(fields if isinstance(fields, dict) else {"entities": fields})
        value |= {"text": text, "answer": "accept" if "entities" in value else None}
    if not isinstance(value, dict):
        raise SeeFewError(
            f'{where}: expected an example such as {{"text": ..., "entities": ...}}, '
            f"but found {value!r:.60}."
        )
    row = lower_keys(value)
    inner = next((row[key] for key in _WRAPPERS if isinstance(row.get(key), list)), None)
    if "result" in row and isinstance(row.get("task"), dict):  # Label Studio's cloud storage.
        yield where, row["task"] | {"annotations": [row]}
    elif inner and not (_is_row(row) or any(isinstance(row.get(key), str) for key in TEXT_KEYS)):
        for item in filter(None, inner):
            yield from _unwrap(where, item.get("row", item) if isinstance(item, dict) else item)
    else:
        yield where, row


def _is_row(row: Row) -> bool:
    return "paragraphs" in row or is_task(row) or find_tokens(row) is not None
