"""Rows with a text and character offsets: Prodigy, doccano, Label Studio, spaCy's and ours."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import SeeFewError
from .records import MISSING, Kind, Mention, Reading, Record

Row = dict[str, Any]

TEXT_KEYS = ("text", "data", "sentence", "content", "document", "body")
SPAN_KEYS = ("ents", "spans", "entities", "label", "labels", "annotations", "ner")
_DOCCANO_KEYS = {"comments", "relations", "annotation_approver"}
_START_KEYS = ("start", "start_offset", "startoffset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "endoffset", "end_char")
_LABEL_KEYS = ("label", "labels", "type", "entity", "tag", "entity_group")


def read_offsets(row: Row, where: str, text_key: str | None, reading: Reading) -> Iterator[Record]:
    answer = str(row.get("answer")).lower()
    own = "ents" in row  # From `seefew` or Doc.to_json: other fields are only passing through.
    if not own and (answer in ("reject", "ignore") or row.get("was_cancelled") is True):
        return reading.note(Kind.REJECTED, where)
    text = _text(row, text_key, where)
    mentions = read_spans(span_lists(row), where, reading)
    if own:
        yield Record(where, text, mentions)
    elif "annotation_id" in row:  # Label Studio's JSON-MIN and CSV: a row for each annotation.
        if not (row["annotation_id"] or mentions):
            return reading.note(Kind.UNLABELLED, where)
        yield Record(where, text, mentions, task=str(row.get("id", where)), utf16=None)
    elif answer == "accept":
        if text and (row.get("_view_id") == "ner" or row.get("_is_binary") is True):
            # Prodigy's yes or no to one span says nothing about the rest.
            mentions.append(Mention(0, len(text), MISSING))
        yield Record(where, text, mentions, task="prodigy" if "_input_hash" in row else None)
    else:
        doccano = reading.format == "doccano" or ("id" in row and bool(_DOCCANO_KEYS & row.keys()))
        record = Record(where, text, mentions, utf16=doccano or None)
        if reading.admits(record):
            yield record


def read_label_studio(
    row: Row, where: str, text_key: str | None, reading: Reading
) -> Iterator[Record]:
    annotations = _annotations(row)
    done = [x for x in annotations if not (x.get("was_cancelled") or x.get("skipped"))]
    if not done:
        skipped = annotations or row.get("cancelled_annotations")
        return reading.note(Kind.REJECTED if skipped else Kind.UNLABELLED, where)
    text = _text(text_fields(row), text_key, where)
    for annotation in [x for x in done if x.get("ground_truth")] or done:
        mentions = read_spans(_regions(annotation), where, reading)
        yield Record(where, text, mentions, task=where, utf16=None)


def read_spans(spans: list[Any], where: str, reading: Reading) -> list[Mention]:
    return [mention for span in spans for mention in _read_span(span, where, reading)]


def _read_span(span: Any, where: str, reading: Reading) -> Iterator[Mention]:
    """A span's mentions: one for each of its labels."""
    quote = None
    if isinstance(span, dict):
        span = lower_keys(span)
        if span.get("answer") in ("reject", "ignore"):
            return reading.note(Kind.REJECTED, where, "one span")
        start, end, labels = (_first(span, keys) for keys in (_START_KEYS, _END_KEYS, _LABEL_KEYS))
        quote = span["text"] if isinstance(span.get("text"), str) else None
    elif isinstance(span, list | tuple) and len(span) >= 3:
        start, end, labels = span[:3]
    else:
        start = end = labels = None
    labels = labels if isinstance(labels, list) else [labels]
    start, end = _whole(start), _whole(end)
    if start is None or end is None or not labels or {*map(type, labels)} - {str, int}:
        raise SeeFewError(
            f"{where}: cannot read the span {span!r:.120}. It needs a start, an end and a label, "
            'as in [3, 8, "CITY"].'
        )
    names = reading.labels if isinstance(reading.labels, Mapping) else {}
    for label in labels:
        if isinstance(label, int) and label not in names:
            reading.note(Kind.NUMBERED, where, str(label))
        yield Mention(start, end, str(names.get(label, label)), quote)


def span_lists(row: Row) -> list[Any]:
    """The spans of a row, under the usual field names or else under any."""
    keys = ["ents"] if "ents" in row else [key for key in SPAN_KEYS if row.get(key)]
    spans = [span for key in keys for span in _as_list(row[key])]
    if "ents" not in row and (not spans or "annotation_id" in row):
        for key, value in row.items():
            if key not in (*keys, "tokens") and "predict" not in key and _holds_spans(value):
                spans += _as_list(value)
    return spans


def find_text_key(rows: list[Row]) -> str | None:
    """The field that holds the text. In Label Studio each project names its own."""
    texts = [{k: v for k, v in text_fields(row).items() if isinstance(v, str)} for row in rows]
    usual = [key for key in TEXT_KEYS if any(key in fields for fields in texts)]
    for row, fields in zip(rows, texts, strict=True):
        spans = span_lists(row)
        if is_task(row):
            spans = [span for annotation in _annotations(row) for span in _regions(annotation)]
        quoted = [x for x in spans if isinstance(x, dict) and isinstance(x.get("text"), str)]
        # A quote at its offset is the best sign; an emoji before it leaves only the weaker one.
        evidence = {
            key: (
                sum(text[_whole(x.get("start")) :].startswith(x["text"]) for x in quoted),
                sum(x["text"] in text for x in quoted),
                key in usual,
            )
            for key, text in fields.items()
        }
        if any(found for _, found, _ in evidence.values()):
            return max(evidence, key=evidence.__getitem__)
        if spans and (usual or len(fields) == 1):
            return next(iter(usual or fields))
    return next(iter(usual), None)


def is_task(row: Row) -> bool:
    """Is this a task of Label Studio's full export?"""
    return isinstance(row.get("data"), dict) and not isinstance(row.get("text"), str)


def text_fields(row: Row) -> Row:
    return lower_keys(row["data"]) if is_task(row) else row


def lower_keys(fields: Row) -> Row:
    return {plain_key(key): value for key, value in fields.items()}


def plain_key(key: Any) -> str:
    """A spreadsheet's "Annotation ID" is the export's "annotation_id"."""
    return "_".join(str(key).lower().split())


def _whole(value: Any) -> int | None:
    """An offset, which spreadsheets may have turned into a string or a float."""
    return int(float(value)) if re.fullmatch(r"-?\d{1,12}(\.0)?", str(value)) else None


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, dict):
        lists = list(value.values())
        if _first(value, _START_KEYS) is None:  # {"entities": [...]}, or spaCy's span groups.
            return [span for spans in lists for span in _as_list(spans)]
        if all(isinstance(column, list) for column in lists):  # Hugging Face stores by column.
            return [dict(zip(value, cells, strict=True)) for cells in zip(*lists, strict=False)]
        return [value]
    if isinstance(value, str):  # A class of the whole text, unless it is a broken list of spans.
        return [value] if value.lstrip().startswith("[") else []
    return list(value) if isinstance(value, list | tuple) else []


def _holds_spans(value: Any) -> bool:
    if isinstance(value, str):
        return re.match(r'\[\{\s*"(start|end)"', value) is not None
    if not (value and isinstance(value, list)):
        return False
    if isinstance(value[0], dict):
        return all(_first(lower_keys(value[0]), k) is not None for k in (_START_KEYS, _LABEL_KEYS))
    return isinstance(value[0], list | tuple) and list(map(type, value[0])) == [int, int, str]


def _annotations(task: Row) -> list[Row]:
    return [lower_keys(x) for x in task.get("annotations") or task.get("completions") or []]


def _regions(annotation: Row) -> list[Row]:
    """The regions of a Label Studio annotation, without choices and comments on labelled ones."""
    values = [lower_keys(x).get("value") or {} for x in annotation.get("result") or []]
    values = [value for value in map(lower_keys, values) if "start" in value]
    labelled = {(v["start"], v["end"]) for v in values if "labels" in v}
    return [v for v in values if "labels" in v or (v["start"], v["end"]) not in labelled]


def _text(row: Row, key: str | None, where: str) -> str:
    text = _first(row, (key or "text", *TEXT_KEYS))
    if not isinstance(text, str):
        raise SeeFewError(f"{where}: the row needs its text as a string under {key or 'text'!r}.")
    return text


def _first(fields: Row, keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
