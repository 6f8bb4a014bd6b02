"""Rows with a text and character offsets: Prodigy, doccano, Label Studio, spaCy's and ours."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import SeeFewError
from .records import MISSING, Kind, Mention, Reading, Record

Row = dict[str, Any]

TEXT_KEYS = ("text", "data", "sentence", "content", "document", "body")
SPAN_KEYS = ("ents", "spans", "entities", "label", "labels", "annotations", "ner")
_START_KEYS = ("start", "start_offset", "startoffset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "endoffset", "end_char")
_LABEL_KEYS = ("label", "labels", "type", "entity", "tag", "entity_group", "hypertextlabels")


def read_offsets(row: Row, where: str, text_key: str, reading: Reading) -> Iterator[Record]:
    answer = str(row.get("answer")).lower()
    own = "ents" in row  # From `seefew` or Doc.to_json: other fields are only passing through.
    if not own and (answer in ("reject", "ignore") or row.get("was_cancelled") is True):
        return reading.note(Kind.REJECTED, where)
    spans = span_lists(row)
    mentions = [mention for span in spans for mention in read_span(span, where, reading)]
    record = Record(where, _text(row, text_key, where), mentions)
    if own:
        yield record
    elif "annotation_id" in row:  # Label Studio's JSON-MIN and CSV: a row for each annotation.
        if not (row["annotation_id"] or mentions):
            return reading.note(Kind.UNLABELLED, where)
        record.task = f"label-studio {row.get('id', where)}"
        yield record
    elif answer == "accept":
        if "_input_hash" in row:
            record.task = "prodigy"
        if row.get("_view_id") == "ner":  # A yes or no to one span says nothing of the rest.
            mentions.append(Mention(0, len(record.content), MISSING))
        yield record
    else:
        record.from_browser = True
        record.task = f"doccano {row['id']}" if "id" in row else None
        if reading.admits(record):
            yield record


def read_label_studio(
    row: Row, where: str, text_key: str | None, reading: Reading
) -> Iterator[Record]:
    annotations = row.get("annotations") or row.get("completions") or []
    done = [x for x in annotations if not (x.get("was_cancelled") or x.get("skipped"))]
    if not done:
        skipped = annotations or row.get("cancelled_annotations")
        return reading.note(Kind.REJECTED if skipped else Kind.UNLABELLED, where)
    text = _text(_fields(row), text_key, where)
    for annotation in [x for x in done if x.get("ground_truth")] or done:
        mentions = [m for span in _regions(annotation) for m in read_span(span, where, reading)]
        yield Record(where, text, mentions, task=f"label-studio {where}")


def read_span(span: Any, where: str, reading: Reading) -> Iterator[Mention]:
    """A span's mentions: one for each of its labels."""
    quote = None
    if isinstance(span, dict):
        span = _lower(span)
        if span.get("answer") in ("reject", "ignore"):
            return reading.note(Kind.REJECTED, where, "one span")
        start, end, labels = (_first(span, keys) for keys in (_START_KEYS, _END_KEYS, _LABEL_KEYS))
        quote = span["text"] if isinstance(span.get("text"), str) else None
    elif isinstance(span, list | tuple) and len(span) >= 3:
        start, end, labels = span[:3]
    else:
        start = end = labels = None
    labels = labels if isinstance(labels, list) else [labels]
    offsets = [int(float(x)) for x in (start, end) if re.fullmatch(r"-?\d+(\.0)?", str(x))]
    if len(offsets) < 2 or not labels or any(type(label) not in (str, int) for label in labels):
        raise SeeFewError(
            f"{where}: cannot read the span {span!r:.120}. It needs a start, an end and a label, "
            'as in [3, 8, "CITY"].'
        )
    names = reading.labels if isinstance(reading.labels, Mapping) else {}
    for label in labels:
        if isinstance(label, int) and label not in names:
            reading.note(Kind.NUMBERED, where, str(label))
        yield Mention(offsets[0], offsets[1], str(names.get(label, label)), quote)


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
    texts = [{k: v for k, v in _fields(row).items() if isinstance(v, str)} for row in rows]
    usual = [key for key in TEXT_KEYS if any(key in fields for fields in texts)]
    for row, fields in zip(rows, texts, strict=True):
        if isinstance(row.get("data"), dict):
            done = row.get("annotations") or row.get("completions") or []
            spans = [span for annotation in done for span in _regions(annotation)]
        else:
            spans = span_lists(row)
        quotes = [str(x["text"]) for x in spans if isinstance(x, dict) and "text" in x]
        holders = [k for k, text in fields.items() if quotes and all(q in text for q in quotes)]
        if holders and "ents" not in row:
            return next((k for k in usual if k in holders), None) or max(
                holders, key=lambda key: len(fields[key])
            )
        if spans and (usual or len(fields) == 1):
            return next(iter(usual or fields))
    return next(iter(usual), None)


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
        return all(_first(_lower(value[0]), k) is not None for k in (_START_KEYS, _LABEL_KEYS))
    return isinstance(value[0], list | tuple) and list(map(type, value[0])) == [int, int, str]


def _regions(annotation: Any) -> list[Row]:
    """The labelled regions of a Label Studio annotation, without its choices and relations."""
    results = annotation.get("result") or [] if isinstance(annotation, dict) else []
    values = (result.get("value") or {} for result in results)
    return [v for v in values if "start" in v and any(key.endswith("labels") for key in v)]


def _fields(row: Row) -> Row:
    return _lower(row["data"]) | row if isinstance(row.get("data"), dict) else row


def _text(row: Row, key: str | None, where: str) -> str:
    text = row.get(key or "text")
    if not isinstance(text, str):
        raise SeeFewError(f"{where}: the row needs its text as a string under {key or 'text'!r}.")
    return text


def _lower(fields: Row) -> Row:
    return {str(key).lower(): value for key, value in fields.items()}


def _first(fields: Row, keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
