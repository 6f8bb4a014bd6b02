"""The --labels file: descriptions of labels, and names for integer tags."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import SeeFewError
from .files import list_files, read_text, split_lines
from .records import Reading
from .tags import split_tag

# A file, or what it would hold.
Labels = str | Path | Mapping[str, str] | Sequence[str]


def read_labels(source: Labels) -> dict[str, str]:
    """Each label with its description ("" for none), in the file's order.

    A list of tags gives its labels: O is left out, and B-CITY and I-CITY are both CITY.
    """
    entries = _read_entries(source)
    if _is_numbered(entries):
        entries = dict.fromkeys(entries.values(), "")
    has_tags = "O" in entries
    labels: dict[str, str] = {}
    for name, description in entries.items():
        if name != "O":
            label = split_tag(name)[1] if has_tags else name
            labels[label] = labels.get(label) or description
    return labels


def read_tag_names(source: Labels) -> list[str] | dict[int, str]:
    """The same source as `labels` for `read_examples`: names by position, or by their numbers."""
    entries = _read_entries(source)
    return {int(n): name for n, name in entries.items()} if _is_numbered(entries) else list(entries)


def name_tags(numbers: Sequence[int | str], where: str, reading: Reading) -> list[str]:
    names = reading.labels or []
    names = names if isinstance(names, Mapping) else dict(enumerate(names))
    # A list of labels alone does not say whether 2 is I-PER or the second label.
    if "O" not in names.values():
        raise SeeFewError(
            f"{where}: the tags are integers. Name them with --labels FILE, where the file lists "
            'every tag in the order of its number, as in ["O", "B-PER", "I-PER"].'
        )
    try:
        return [names[int(number)] for number in numbers]
    except KeyError as error:
        raise SeeFewError(
            f"{where}: tag {error} has no name among the {len(names)} in --labels. "
            "List every tag, in the order of its number, starting at 0."
        ) from None


def _is_numbered(entries: dict[str, str]) -> bool:
    return all(key.isdecimal() and value for key, value in entries.items())


def _read_entries(source: Labels) -> dict[str, str]:
    if isinstance(source, str | Path):
        where, data = source, _parse(Path(source))
    else:
        where, data = "labels", dict(source) if isinstance(source, Mapping) else list(source)
    if isinstance(data, dict) and isinstance(data.get("entities"), dict):
        types = data["entities"].items()
        data = {
            name: entry.get("template") if isinstance(entry, dict) else entry
            for name, entry in types
            if name != "None"
        }
    elif isinstance(data, list) and all(isinstance(x, dict) and "text" in x for x in data):
        # doccano's own export of a project's labels.
        data = dict((x["id"], x["text"]) if "id" in x else (x["text"], "") for x in data)
    elif isinstance(data, list) and all(isinstance(x, str) for x in data):
        if len(set(data)) < len(data):
            raise SeeFewError(f"{where}: a name is listed twice. List each once.")
        data = dict.fromkeys(data, "")
    if not (data and isinstance(data, dict)) or any(
        not isinstance(value, str | None) for value in data.values()
    ):
        raise SeeFewError(
            f'{where}: expected a map from label to description, as in {{"CITY": "city town"}}, '
            "or a list of names."
        )
    return {str(name).strip(): (value or "").strip() for name, value in data.items()}


def _parse(path: Path) -> Any:
    if list_files(path) != [path]:
        raise SeeFewError(f"{path} is a folder. --labels takes a JSON or YAML file.")
    content = read_text(path, "utf-8")
    try:
        if path.suffix.lower() == ".json":
            return json.loads(content)
        import srsly

        data = srsly.yaml_loads(content)
    except ValueError as error:
        raise SeeFewError(f"{path}: not valid JSON or YAML. {error}") from None
    if isinstance(data, str):  # One name a line.
        return [line.strip() for line in split_lines(content) if line.strip()]
    return data
