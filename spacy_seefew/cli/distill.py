from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..data import read_texts
from ..data.files import list_files
from ..outputs import check_not_input, check_pipeline_target, save_pipeline
from .options import (
    Encoding,
    Format,
    GpuId,
    KeepEmpty,
    Labels,
    Layers,
    Model,
    PipelineOutput,
    Seed,
    Settings,
    TextField,
    Texts,
    parse_settings,
    read_data,
)


def distill(
    model: Model,
    texts: Texts,
    data: Annotated[
        list[Path], typer.Option("--train", help="The examples that MODEL learned. Repeatable.")
    ],
    output: PipelineOutput,
    layers: Layers = None,
    dev: Annotated[
        Path | None, typer.Option(help="Examples to check the student against the teacher on.")
    ] = None,
    sentences: Annotated[
        int, typer.Option(min=1, help="The most unlabelled sentences to learn from.")
    ] = 2000,
    encoder: Annotated[
        str | None, typer.Option(help="The model to start from. Default: that of MODEL.")
    ] = None,
    settings: Settings = None,
    seed: Seed = 0,
    text_field: TextField = None,
    labels: Labels = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
    keep_empty: KeepEmpty = False,
    gpu_id: GpuId = None,
) -> None:
    """Train a faster student on what a pipeline finds in unlabelled text."""
    overrides = parse_settings(settings)
    check_not_input(output, [Path(model)])
    check_pipeline_target(output)
    list_files(texts)

    from ..loading import load_pipeline
    from ..private import private_reader
    from ..training import student

    teacher = load_pipeline(model, gpu_id)
    read = partial(
        read_data,
        nlp=private_reader(teacher),
        format=format,
        encoding=encoding,
        labels=labels,
        keep_empty=keep_empty,
    )
    result = student.distill(
        teacher,
        read_texts(texts, encoding=encoding, text_field=text_field, lang=teacher.lang),
        read(data).docs,
        layers=layers,
        dev=None if dev is None else read(dev).docs,
        encoder=encoder,
        sentences=sentences,
        seed=seed,
        settings=overrides,
    )
    save_pipeline(result.nlp, output)
    typer.echo(result.comparison.describe("teacher", "student"), err=True)
    if result.shortfall:
        typer.echo(f"Prefer the teacher. The student falls short: {result.shortfall}.", err=True)
    typer.echo(f"Saved the student to {output}", err=True)
