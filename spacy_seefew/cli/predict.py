import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ..data.files import STDIN, list_files
from ..data.texts import TEXT_FORMATS, read_texts
from ..data.writers import PREDICTION_FORMATS, output_format, write_docs
from ..errors import SeeFewError
from ..outputs import check_not_input, write_text
from .options import Encoding, GpuId, Model, TextField, Texts


def predict(
    model: Model,
    texts: Texts,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl, .csv, .spacy, .txt or .html file. Default: standard output.",
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            "--output-format",
            help="jsonl, csv, spacy, txt (inline) or html. Default: by --output, or jsonl.",
        ),
    ] = None,
    text_field: TextField = None,
    format: Annotated[
        str | None, typer.Option(help=f"Override the detected format: {', '.join(TEXT_FORMATS)}.")
    ] = None,
    encoding: Encoding = "utf-8",
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Ray cluster, or start one with local."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Ray workers. Default: one for each GPU or CPU.")
    ] = None,
    gpu_id: GpuId = None,
) -> None:
    """Find the entities in texts, and write each record with them under "ents"."""
    to = output_format(output, (*PREDICTION_FORMATS, "html"), to)
    if output:
        check_not_input(output, [texts, Path(model)])
    list_files(texts)  # A wrong path is reported before the model takes its time to load.
    if ray is None and workers:
        raise SeeFewError("--workers counts Ray's workers. Add --ray local.")
    if ray is not None and (to == "html" or texts == STDIN):
        raise SeeFewError("Ray reads files and writes no page. Give a file, or leave --ray out.")

    from tqdm import tqdm

    from ..loading import load_pipeline, read_language
    from ..pipelines import annotate, pipe_texts

    lang = read_language(model)
    read = partial(read_texts, format=format, encoding=encoding, text_field=text_field, lang=lang)
    results: Any
    if ray is not None:
        from ..distributed import pipe_on_ray

        model = str(Path(model).resolve()) if Path(model).exists() else model
        results = pipe_on_ray(model, partial(read, texts.absolute()), ray, workers, gpu_id != -1)
    elif to == "html":
        nlp = load_pipeline(model, gpu_id)
        results = pipe_texts(nlp, read(texts), partial(annotate, nlp))
    else:
        results = pipe_texts(load_pipeline(model, gpu_id), read(texts))
    # A bar would run through results that go to the same terminal.
    hidden = not output and sys.stdout.isatty()
    with (
        closing(results),
        tqdm(results, unit=" texts", mininterval=1, disable=hidden or None) as bar,
    ):
        if to == "html":
            from ..report.explanation import explanation_page

            # A page gets passed on, so it names no folder.
            sections = ((doc, found, Path(item.where).name) for (doc, found), item in bar)
            write_text(output, explanation_page(nlp, sections))
        else:
            write_docs(((doc, item.fields) for doc, item in bar), output, to)
