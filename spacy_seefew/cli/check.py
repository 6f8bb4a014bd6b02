import typer

from ..languages import blank_pipeline
from .options import DataList, Encoding, Format, KeepEmpty, Labels, Lang, read_data


def check(
    data: DataList,
    labels: Labels = None,
    lang: Lang = "en",
    format: Format = None,
    encoding: Encoding = "utf-8",
    keep_empty: KeepEmpty = False,
) -> None:
    """Show the mentions per label, every repair and everything that is left out."""
    dataset = read_data(
        data,
        blank_pipeline(lang),
        format=format,
        encoding=encoding,
        labels=labels,
        keep_empty=keep_empty,
        quiet=True,
    )
    counts = dataset.label_counts()
    width = max(map(len, counts), default=0)
    table = [f"{label:<{width}}  {count:>6,}" for label, count in counts.most_common()]
    sections = (map(str, dataset.notes), table, dataset.summary())
    typer.echo("\n\n".join(filter(None, map("\n".join, sections))))
