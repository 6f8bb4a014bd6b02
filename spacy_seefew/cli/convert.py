import typer

from ..data import write_examples
from ..data.writers import EXAMPLE_FORMATS, output_format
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


def convert(
    data: Data,
    output: ExamplesOutput,
    labels: Labels = None,
    lang: Lang = "en",
    format: Format = None,
    encoding: Encoding = "utf-8",
    keep_empty: KeepEmpty = False,
) -> None:
    """Convert labelled examples to .spacy, .jsonl or the inline format."""
    output_format(output, EXAMPLE_FORMATS)
    check_not_input(output, [data, labels])
    nlp = blank_pipeline(lang)
    dataset = read_data(
        data, nlp, format=format, encoding=encoding, labels=labels, keep_empty=keep_empty
    )
    write_examples(dataset.docs, output)
    typer.echo(f"Wrote {output}", err=True)
