from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ..augment.settings import Settings
from ..data import write_examples
from ..data.docs import doc_mentions
from ..data.inline import format_inline
from ..data.writers import EXAMPLE_FORMATS, output_format
from ..errors import SeeFewError
from ..languages import blank_pipeline
from ..outputs import check_not_input, check_writable
from .options import (
    DataList,
    Encoding,
    ExamplesOutput,
    Format,
    GpuId,
    KeepEmpty,
    Labels,
    Lang,
    Seed,
    parse_value,
    read_data,
)

_SHOWN = 5


def augment(
    data: DataList,
    output: ExamplesOutput,
    method: Annotated[str, typer.Option(help="ept, melm or swap.")] = "ept",
    rounds: Annotated[int, typer.Option(min=1, help="Rewrites of each example.")] = 3,
    labels: Labels = None,
    source: Annotated[
        list[Path] | None,
        typer.Option(help="Examples from another domain, to fine-tune on first. Repeatable."),
    ] = None,
    checker: Annotated[
        str | None, typer.Option(help="Keep only rewrites whose entities this pipeline finds.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="A masked language model. Default: xlm-roberta-base.")
    ] = None,
    more: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="As in position_embedding=none. Repeatable."
        ),
    ] = None,
    seed: Seed = 0,
    lang: Lang = "en",
    format: Format = None,
    encoding: Encoding = "utf-8",
    keep_empty: KeepEmpty = False,
    gpu_id: GpuId = None,
) -> None:
    """Write new examples, in which a language model has rewritten the entities."""
    given: dict[str, Any] = {"method": method, "rounds": rounds, "seed": seed, "encoder": encoder}
    given |= {key: parse_value(value) for key, _, value in (x.partition("=") for x in more or ())}
    settings = Settings.parse(given)
    output_format(output, EXAMPLE_FORMATS)
    check_not_input(output, [*data, *(source or ()), labels])
    check_writable(output)

    from ..augment.examples import augment_examples, measure_novelty
    from ..loading import open_pipeline, use_gpu

    use_gpu(gpu_id)
    nlp = blank_pipeline(lang)
    read = partial(
        read_data, nlp=nlp, format=format, encoding=encoding, labels=labels, keep_empty=keep_empty
    )
    docs = read(data).docs
    first = read(source).docs if source else None
    judge = None if checker is None else open_pipeline(checker)
    generated = augment_examples(nlp, docs, labels=labels, source=first, checker=judge, **given)
    if not generated:
        raise SeeFewError(
            "No rewrite was made or kept. Give more examples of each label, or leave --checker out."
        )
    write_examples(generated, output)
    for doc in generated[:: -(-len(generated) // _SHOWN)]:
        typer.echo(format_inline(doc.text, doc_mentions(doc)))
    mentions, new, recombined = measure_novelty(docs, generated, settings.encoder)
    typer.echo(
        f"Wrote {len(generated):,} examples to {output}. Of their {mentions:,} mentions, "
        f"{new / mentions:.0%} are new, and {recombined:,} recombine pieces of gold mentions.",
        err=True,
    )
