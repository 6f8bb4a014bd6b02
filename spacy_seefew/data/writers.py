"""Writing examples and predictions, in forms that read back as examples."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from ..errors import SeeFewError
from ..outputs import open_output
from .docs import doc_mentions, list_scores
from .files import FORMULA
from .inline import format_inline

if TYPE_CHECKING:
    from spacy.tokens import Doc

# Docs, each with the other fields of its record.
Items = Iterable[tuple["Doc", dict[Any, Any]]]

EXAMPLE_FORMATS = ("spacy", "jsonl", "txt")
PREDICTION_FORMATS = ("jsonl", "csv", "spacy", "txt")


def output_format(path: Path | None, allowed: Sequence[str], named: str | None = None) -> str:
    format = named or (path.suffix.lower()[1:] if path else allowed[0])
    if format not in allowed:
        endings = ", ".join(f".{name}" for name in allowed)
        raise SeeFewError(f"Cannot write {named or path}. Use a file name that ends in {endings}.")
    return format


def write_examples(docs: Iterable["Doc"], path: str | Path) -> None:
    """Write gold docs as .spacy, .jsonl or inline .txt, by the path's ending."""
    format = output_format(Path(path), EXAMPLE_FORMATS)
    items = ((doc, {} if format == "spacy" else {"text": doc.text}) for doc in docs)
    write_docs(items, Path(path), format)


def write_docs(items: Items, path: Path | None, format: str) -> None:
    """Write to a file, which appears only when it is complete, or to standard output."""
    with open_output(path) as file:
        _WRITERS[format](items, file)


def _write_spacy(items: Items, file: IO[bytes]) -> None:
    from spacy.tokens import DocBin

    docs = DocBin(store_user_data=True)
    for doc, fields in items:
        # What components leave in user_data may be large, or not serializable.
        kept, doc.user_data = doc.user_data, fields | list_scores(doc)
        docs.add(doc)
        doc.user_data = kept
    file.write(docs.to_bytes())


def _write_jsonl(items: Items, file: IO[bytes]) -> None:
    file.writelines(_encode(_to_json(_row(doc, fields))) for doc, fields in items)


def _write_inline(items: Items, file: IO[bytes]) -> None:
    file.writelines(_encode(format_inline(doc.text, doc_mentions(doc))) for doc, _ in items)


def _write_csv(items: Items, file: IO[bytes]) -> None:
    # Any record may bring a new field, so the rows wait on disk until the header is known.
    names: dict[str, None] = {}
    with tempfile.TemporaryFile() as spool:
        for doc, fields in items:
            row = _row(doc, fields)
            names |= dict.fromkeys(row)
            spool.write(_encode(_to_json(row)))
        spool.seek(0)
        columns = list(names or ("text", "ents"))
        file.write(_csv_line(columns))
        file.writelines(_csv_line(map(json.loads(line).get, columns)) for line in spool)


def _csv_line(values: Iterable[Any]) -> bytes:
    cells = (x if isinstance(x, str) else "" if x is None else _to_json(x) for x in values)
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="")
    writer.writerow("'" + cell if FORMULA.match(cell) else cell for cell in cells)
    return _encode(line.getvalue())


def _row(doc: "Doc", fields: dict[Any, Any]) -> dict[str, Any]:
    mentions = doc_mentions(doc)
    text = doc.text if mentions else ""
    # Four places hide the last digits, which vary with the processor and the batch.
    scores = {key[2:]: {"score": round(x, 4)} for key, x in list_scores(doc).items()}
    ents = [
        {"start": m.start, "end": m.end, "label": m.label, "text": text[m.start : m.end]}
        | scores.get((m.start, m.end), {})
        for m in mentions
    ]
    return {_field_name(key): value for key, value in fields.items()} | {"ents": ents}


def _field_name(key: Any) -> str:
    # spaCy stores an extension's value under ("._.", name, start, end).
    parts = key[1:] if isinstance(key, tuple) else [key]
    return ":".join(str(part) for part in parts if part is not None)


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _encode(line: str) -> bytes:
    # Half an emoji in a passing field goes out as the JSON escape that it came in as.
    return (line + "\n").encode("utf-8", "backslashreplace")


_WRITERS: dict[str, Callable[[Items, IO[bytes]], None]] = {
    "spacy": _write_spacy,
    "jsonl": _write_jsonl,
    "txt": _write_inline,
    "csv": _write_csv,
}
