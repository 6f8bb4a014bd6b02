import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ..data.files import list_files
from ..data.texts import TEXT_FORMATS, pipe_texts, read_texts
from ..data.writers import PREDICTION_FORMATS, output_format, write_docs
from ..outputs import check_not_input
from .options import Encoding, GpuId


def predict(
    model: Annotated[str, typer.Argument(help="A pipeline's folder or package name.")],
    texts: Annotated[
        Path,
        typer.Argument(
            help="A .txt, JSONL, CSV or .spacy file, a folder, or - for standard input."
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A .jsonl, .csv, .spacy or .txt file. Default: standard output."
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            "--output-format",
            help="jsonl, csv, spacy or txt (inline). Default: by --output, or jsonl.",
        ),
    ] = None,
    text_field: Annotated[
        str | None, typer.Option(help="The field or column that holds the text.")
    ] = None,
    format: Annotated[
        str | None, typer.Option(help=f"Override the detected format: {', '.join(TEXT_FORMATS)}.")
    ] = None,
    encoding: Encoding = "utf-8",
    gpu_id: GpuId = None,
) -> None:
    """Find the entities in texts, and write each record with them under "ents"."""
    from tqdm import tqdm

    from ..loading import load_pipeline

    to = output_format(output, PREDICTION_FORMATS, to)
    if output:
        check_not_input(output, [texts, Path(model)])
    list_files(texts)  # A wrong path is reported before the model takes its time to load.
    nlp = load_pipeline(model, gpu_id)
    stream = read_texts(
        texts, format=format, encoding=encoding, text_field=text_field, lang=nlp.lang
    )
    # A bar would run through results that go to the same terminal.
    hidden = not output and sys.stdout.isatty()
    with (
        closing(pipe_texts(nlp, stream)) as results,
        tqdm(results, unit=" texts", mininterval=1, disable=hidden or None) as bar,
    ):
        write_docs(((doc, item.fields) for doc, item in bar), output, to)
