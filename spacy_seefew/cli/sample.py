from pathlib import Path
from typing import Annotated

import typer

from ..data import Dataset, sample_shots, write_examples
from ..data.writers import EXAMPLE_FORMATS, output_format
from ..errors import SeeFewError
from ..languages import blank_pipeline
from ..outputs import check_not_input
from .options import (
    Data,
    Encoding,
    ExamplesOutput,
    Format,
    KeepEmpty,
    Labels,
    Lang,
    read_data,
)


def sample(
    data: Data,
    output: ExamplesOutput,
    shots: Annotated[int, typer.Option(min=1, help="Mentions to draw for each label.")],
    dev: Annotated[
        Path | None, typer.Option(help="Also write a development set here, with other texts.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed draws the same sets.")] = 0,
    labels: Labels = None,
    lang: Lang = "en",
    format: Format = None,
    encoding: Encoding = "utf-8",
    keep_empty: KeepEmpty = False,
) -> None:
    """Draw a K-shot training set from labelled examples."""
    paths = [output, dev] if dev else [output]
    for path in paths:
        output_format(path, EXAMPLE_FORMATS)
        check_not_input(path, [data, labels])
    if dev and dev.resolve() == output.resolve():
        raise SeeFewError(f"{dev} cannot hold both sets. Give --dev another file.")
    nlp = blank_pipeline(lang)
    dataset = read_data(
        data, nlp, format=format, encoding=encoding, labels=labels, keep_empty=keep_empty
    )
    sets = dict(zip(paths, sample_shots(dataset.docs, shots, seed=seed), strict=False))
    for path, docs in sets.items():
        if not docs:
            raise SeeFewError(f"{data} has no mentions left for {path}. Lower --shots or add data.")
    for path, docs in sets.items():
        write_examples(docs, path)
        drawn = Dataset(docs)
        typer.echo(f"Wrote {path}: {drawn.summary()[0]}", err=True)
        counts = drawn.label_counts()
        for label in dataset.label_counts():
            if counts[label] < shots:
                typer.echo(
                    f"  {label} has only {counts[label]} of {shots} mentions: no more are left.",
                    err=True,
                )
