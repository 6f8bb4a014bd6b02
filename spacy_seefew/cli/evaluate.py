import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ..outputs import check_not_input, check_writable, write_text
from .options import Data, Encoding, Format, GpuId, KeepEmpty, Labels, Model, read_data


def evaluate(
    model: Model,
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    html: Annotated[
        Path | None, typer.Option(help="Also write a page with the confusions and the mistakes.")
    ] = None,
    labels: Labels = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
    keep_empty: KeepEmpty = False,
    gpu_id: GpuId = None,
) -> None:
    """Score a pipeline's entities against labelled examples."""
    if html:
        check_not_input(html, [data, labels, Path(model)])
        check_writable(html)

    from ..loading import load_pipeline
    from ..report import scores
    from ..report.evaluation import evaluation_page

    nlp = load_pipeline(model, gpu_id)
    dataset = read_data(
        data, nlp, format=format, encoding=encoding, labels=labels, keep_empty=keep_empty
    )
    outcomes: Any = scores.run_on(nlp, dataset.docs, progress=True)
    if html:
        outcomes = list(outcomes)
        write_text(html, evaluation_page(nlp, outcomes))
    result = scores.score(outcomes)
    typer.echo(json.dumps(result, indent=2) if as_json else scores.format_scores(result))
