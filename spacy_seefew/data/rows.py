"""Rows of JSON and CSV exports: which tool wrote each, and what it holds."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import SeeFewError
from .files import UnknownFormat, is_pair
from .records import Reading, Record
from .spans import Row, find_text_key, read_label_studio, read_offsets
from .tokens import find_tokens, read_spacy_json, read_tokens

TOOLS = ("prodigy", "doccano", "label-studio", "spacy-json", "hf", "gliner", "see-few")
_WRAPPERS = ("data", "examples", "annotations", "rows")


def read_rows(values: Iterable[tuple[str, Any]], reading: Reading) -> Iterator[Record]:
    rows = [row for where, value in values for row in unwrap(where, value)]
    text_key = find_text_key([row for _, row in rows])
    for i, (where, row) in enumerate(rows):
        if i and where == rows[i - 1][0]:
            where = f"{where} (item {i + 1})"
        try:
            if "paragraphs" in row:
                yield from read_spacy_json(row, where, reading)
            elif is_task(row):
                yield from read_label_studio(row, where, text_key, reading)
            elif _has_token_offsets(row, reading):
                yield from read_tokens(row, where, reading)
            elif text_key:
                yield from read_offsets(row, where, text_key, reading)
            else:
                raise (SeeFewError if i else UnknownFormat)(
                    f"{where}: found neither a text nor tokens among the fields {list(row)}. "
                    'Write a row as {"text": "In Lagos", "entities": [[3, 8, "CITY"]]}.'
                )
        except (KeyError, TypeError, AttributeError) as error:
            raise SeeFewError(
                f"{where}: a field is missing or has the wrong type ({error}). "
                "Mend the row or export it again."
            ) from None


def unwrap(where: str, value: Any) -> Iterator[tuple[str, Row]]:
    """The rows in a value, with lower-case field names."""
    if is_pair(value):
        text, fields = value
        fields = fields if isinstance(fields, dict) else {"entities": fields}
        value = {**fields, "text": text}
        if "entities" in value:
            value["answer"] = "accept"
    if not isinstance(value, dict):
        raise UnknownFormat(
            f'{where}: expected an example such as {{"text": ..., "entities": ...}}, '
            f"but found {value!r:.60}."
        )
    row = {str(key).strip().lower(): item for key, item in value.items()}
    inner = next((row[key] for key in _WRAPPERS if isinstance(row.get(key), list)), None)
    if inner and not (find_text_key([row]) or find_tokens(row) or is_task(row)):
        for item in filter(None, inner):
            yield from unwrap(where, item.get("row", item) if isinstance(item, dict) else item)
    else:
        yield where, row


def is_task(row: Row) -> bool:
    """Is this a task of Label Studio's full export?"""
    return isinstance(row.get("data"), dict) and not isinstance(row.get("text"), str)


def _has_token_offsets(row: Row, reading: Reading) -> bool:
    if reading.format in TOOLS:
        return reading.format in ("hf", "gliner", "see-few")
    return "ents" not in row and find_tokens(row) is not None
