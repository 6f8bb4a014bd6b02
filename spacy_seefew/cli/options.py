"""Options that several commands share."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..data import Dataset, read_examples, read_tag_names
from ..data.sources import FORMATS
from ..errors import SeeFewError

if TYPE_CHECKING:
    from spacy.language import Language

Model = Annotated[str, typer.Argument(help="A pipeline's folder or package name.")]
Texts = Annotated[
    Path,
    typer.Argument(
        help="A .txt, JSONL, CSV, Parquet or .spacy file, a folder, or - for standard input."
    ),
]
TextField = Annotated[
    str | None, typer.Option("--text-field", help="The field or column that holds the text.")
]
PipelineOutput = Annotated[Path, typer.Option("--output", "-o", help="Folder for the pipeline.")]
Layers = Annotated[
    int | None, typer.Option("--layers", min=1, help="The student's layers. Default: all.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a config value. Repeatable."),
]
Seed = Annotated[int, typer.Option("--seed", help="The same seed gives the same result.")]
Data = Annotated[Path, typer.Argument(help="Labelled examples: a file or a folder.")]
DataList = Annotated[list[Path], typer.Argument(help="Labelled examples: files or folders.")]
Format = Annotated[
    str | None,
    typer.Option("--format", help=f"Override the detected format: {', '.join(FORMATS)}."),
]
Encoding = Annotated[str, typer.Option("--encoding", help="Encoding of the input files.")]
Labels = Annotated[
    Path | None,
    typer.Option(
        "--labels", help="JSON or YAML file of label descriptions, or of names for integer tags."
    ),
]
KeepEmpty = Annotated[
    bool,
    typer.Option("--keep-empty", help="Take rows without spans as examples with no entities."),
]
ExamplesOutput = Annotated[
    Path, typer.Argument(help="File to write: .spacy, .jsonl or .txt (inline).")
]
Lang = Annotated[str, typer.Option("--lang", help="spaCy language code.")]
GpuId = Annotated[
    int | None,
    typer.Option("--gpu-id", help="GPU to use, or -1 for the CPU. Default: a GPU if there is one."),
]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals or "." not in key:
            raise SeeFewError(
                f"--set takes SECTION.KEY=VALUE, as in vars.alpha=0.6, not '{setting}'."
            )
        parsed[key] = parse_value(value)
    return parsed


def parse_value(value: str) -> Any:
    with suppress(ValueError):
        return json.loads(value.lower() if value in ("True", "False") else value)
    return value


def read_data(
    paths: Path | Sequence[Path],
    nlp: "Language",
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    labels: Path | None = None,
    keep_empty: bool = False,
    quiet: bool = False,
) -> Dataset:
    """Read a command's examples and print their summary to standard error."""
    names = read_tag_names(labels) if labels else None
    dataset = read_examples(
        paths, nlp, format=format, encoding=encoding, labels=names, keep_empty=keep_empty
    )
    if not dataset.docs:
        shown = paths if isinstance(paths, Path) else ", ".join(map(str, paths))
        reasons = {note.kind: f"  {note}" for note in reversed(dataset.notes)}
        raise SeeFewError("\n".join([f"{shown} holds no labelled examples.", *reasons.values()]))
    if not quiet:
        typer.echo("\n  ".join(dataset.summary()), err=True)
    return dataset
