from pathlib import Path
from typing import Annotated

import typer

from ..data import read_texts
from ..outputs import check_not_input, check_pipeline_target, save_pipeline
from .options import Encoding, Model, PipelineOutput, TextField


def export(
    model: Model,
    output: PipelineOutput,
    texts: Annotated[
        Path | None, typer.Option(help="Texts of your own to compare the two pipelines on.")
    ] = None,
    text_field: TextField = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write an int8 copy of a pipeline, which ONNX Runtime runs on the CPU."""
    check_not_input(output, [Path(model)])
    check_pipeline_target(output)

    from .. import exporting
    from ..loading import open_pipeline

    nlp = open_pipeline(model)
    own = texts and read_texts(texts, encoding=encoding, text_field=text_field, lang=nlp.lang)
    result = exporting.export(nlp, own)
    save_pipeline(result.nlp, output)
    typer.echo(result.comparison.describe("original", "int8 copy"), err=True)
    typer.echo(f"The encoders' vectors have a cosine of {result.similarity:.3f}.", err=True)
    if texts is None:
        typer.echo("Those sentences are generic. To compare on yours, pass --texts.", err=True)
    typer.echo(f"Saved the pipeline to {output}", err=True)
