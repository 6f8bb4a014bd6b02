import json
from pathlib import Path
from typing import Annotated

import typer

from .options import Data, Encoding, Format, GpuId, KeepEmpty, Labels, read_data


def evaluate(
    model: Annotated[Path, typer.Argument(help="A trained pipeline.")],
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    labels: Labels = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
    keep_empty: KeepEmpty = False,
    gpu_id: GpuId = None,
) -> None:
    """Score a pipeline's entities against labelled examples."""
    from ..loading import load_pipeline
    from ..report import scores

    nlp = load_pipeline(model, gpu_id)
    dataset = read_data(
        data, nlp, format=format, encoding=encoding, labels=labels, keep_empty=keep_empty
    )
    result = scores.evaluate(nlp, dataset.docs, progress=True)
    typer.echo(json.dumps(result, indent=2) if as_json else scores.format_scores(result))
