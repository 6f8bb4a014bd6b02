"""Pre-labelled sentences, in the forms that labelling tools import."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import SeeFewError
from ..outputs import write_text
from .writers import write_docs

if TYPE_CHECKING:
    from spacy.tokens import Doc

TASK_FORMATS = ("inline", "prodigy", "label-studio", "doccano")
_BY_SUFFIX = {".txt": "inline", ".jsonl": "prodigy", ".json": "label-studio"}


def task_format(path: Path, named: str | None) -> str:
    format = {"txt": "inline"}.get(named or "", named) or _BY_SUFFIX.get(path.suffix.lower())
    if format not in TASK_FORMATS:
        raise SeeFewError(
            f"Cannot write {named or path}. Use a name that ends in {', '.join(_BY_SUFFIX)}, or "
            f"--output-format with one of {', '.join(TASK_FORMATS)}."
        )
    return format


def write_tasks(docs: Sequence["Doc"], path: Path, format: str) -> None:
    if format == "inline":
        write_docs(((doc, {}) for doc in docs), path, "txt")
        return
    tasks = list(map(_TASKS[format], docs))
    values: list[Any] = [tasks] if format == "label-studio" else tasks
    write_text(path, (json.dumps(value, ensure_ascii=False) + "\n" for value in values))


def _prodigy(doc: "Doc") -> dict[str, Any]:
    # With its tokens, so that Prodigy does not cut through a span with a tokenizer of its own.
    tokens = [
        {
            "text": t.text,
            "start": t.idx,
            "end": t.idx + len(t),
            "id": t.i,
            "ws": bool(t.whitespace_),
        }
        for t in doc
    ]
    spans = [
        {"start": e.start_char, "end": e.end_char, "label": e.label_}
        | {"token_start": e.start, "token_end": e.end - 1}
        for e in doc.ents
    ]
    return {"text": doc.text, "tokens": tokens, "spans": spans}


def _label_studio(doc: "Doc") -> dict[str, Any]:
    """As predictions: a task with annotations would count as done, and never be shown."""
    values = (
        {"start": e.start_char, "end": e.end_char, "text": e.text, "labels": [e.label_]}
        for e in doc.ents
    )
    names = {"from_name": "label", "to_name": "text", "type": "labels"}
    result = [{"id": f"span{i}", **names, "value": value} for i, value in enumerate(values)]
    prediction = {"model_version": "see_few", "result": result}
    return {"data": {"text": doc.text}, "predictions": [prediction]}


def _doccano(doc: "Doc") -> dict[str, Any]:
    text = doc.text

    def units(offset: int) -> int:
        """doccano counts as JavaScript does."""
        return len(text[:offset].encode("utf-16-le")) // 2

    spans = [[units(e.start_char), units(e.end_char), e.label_] for e in doc.ents]
    return {"text": text, "label": spans}


_TASKS: dict[str, Callable[["Doc"], dict[str, Any]]] = {
    "prodigy": _prodigy,
    "label-studio": _label_studio,
    "doccano": _doccano,
}
