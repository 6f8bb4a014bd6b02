from pathlib import Path
from typing import Annotated

import typer

from ..data import read_texts
from ..data.files import list_files
from ..data.tasks import TASK_FORMATS, task_format, write_tasks
from ..errors import SeeFewError
from ..outputs import check_not_input, check_writable
from .options import Encoding, GpuId, Labels, Model, Seed, TextField, Texts, read_data


def suggest(
    model: Model,
    texts: Texts,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A .txt (inline), .jsonl (Prodigy) or .json (Label Studio) file."
        ),
    ],
    n: Annotated[int, typer.Option("--n", "-n", min=1, help="Sentences to pick.")] = 20,
    to: Annotated[
        str | None,
        typer.Option("--output-format", help=f"{', '.join(TASK_FORMATS)}. Default: by --output."),
    ] = None,
    exclude: Annotated[
        list[Path] | None,
        typer.Option(help="Labelled examples, whose sentences are not picked. Repeatable."),
    ] = None,
    pool: Annotated[int, typer.Option(min=1, help="Sentences to draw and look at.")] = 1000,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace --output if it exists.")
    ] = False,
    seed: Seed = 0,
    text_field: TextField = None,
    labels: Labels = None,
    encoding: Encoding = "utf-8",
    gpu_id: GpuId = None,
) -> None:
    """Pick the sentences to label next, and write them with the model's entities."""
    to = task_format(output, to)
    check_not_input(output, [texts, Path(model), *(exclude or ())])
    check_writable(output)
    if output.is_file() and output.stat().st_size and not overwrite:
        raise SeeFewError(
            f"{output} exists, and may hold your corrections. Name a new file, or pass --overwrite."
        )
    list_files(texts)

    from ..loading import load_pipeline
    from ..training import suggestions

    nlp = load_pipeline(model, gpu_id)
    known = read_data(exclude, nlp, encoding=encoding, labels=labels).docs if exclude else ()
    stream = read_texts(texts, encoding=encoding, text_field=text_field, lang=nlp.lang)
    docs = suggestions.suggest(nlp, stream, n, exclude=known, pool=pool, seed=seed)
    write_tasks(docs, output, to)
    typer.echo(
        f"Wrote {len(docs):,} model-labelled sentences to {output}. Correct them, and pass the "
        "result to seefew train along with your other examples.",
        err=True,
    )
