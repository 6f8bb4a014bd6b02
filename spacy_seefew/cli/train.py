from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import SeeFewError
from .options import DataList, Encoding, Format, GpuId, KeepEmpty, Labels, read_data


def train(
    data: DataList,
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for the pipeline.")],
    labels: Labels = None,
    dev: Annotated[
        Path | None, typer.Option(help="Examples to choose the best step on. Optional.")
    ] = None,
    config: Annotated[str, typer.Option(help="default, paper or a .cfg file.")] = "default",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a config value. Repeatable."),
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="Hugging Face model or folder. Default: by language.")
    ] = None,
    lang: Annotated[str | None, typer.Option(help="spaCy language code. Default: en.")] = None,
    seed: Annotated[int | None, typer.Option(help="Random seed. Default: 0.")] = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
    keep_empty: KeepEmpty = False,
    gpu_id: GpuId = None,
) -> None:
    """Train a pipeline from a few examples of each label."""
    from ..outputs import check_pipeline_target, save_pipeline

    overrides = dict(map(_parse_setting, settings or ()))
    given = {"vars.encoder": encoder, "nlp.lang": lang, "system.seed": seed}
    overrides |= {key: value for key, value in given.items() if value is not None}
    if labels is not None:
        overrides["paths.labels"] = str(labels)
    check_pipeline_target(output)

    from ..loading import build_pipeline, use_gpu
    from ..training.fit import train_all

    use_gpu(gpu_id)
    nlp = build_pipeline(config, overrides)
    options: Any = {"format": format, "encoding": encoding, "labels": labels}
    docs = read_data(data, nlp, keep_empty=keep_empty, **options).docs
    dev_docs = None if dev is None else read_data(dev, nlp, keep_empty=keep_empty, **options).docs
    train_all(nlp, docs, dev_docs)
    # The descriptions are saved in the component, and the file may not travel with it.
    nlp.config["paths"]["labels"] = None
    save_pipeline(nlp, output)
    typer.echo(f"Saved the pipeline to {output}", err=True)


def _parse_setting(setting: str) -> tuple[str, Any]:
    import srsly

    key, equals, value = setting.partition("=")
    if not equals or "." not in key:
        raise SeeFewError(f"--set takes SECTION.KEY=VALUE, as in vars.alpha=0.6, not '{setting}'.")
    with suppress(ValueError):
        return key, srsly.json_loads(value.lower() if value in ("True", "False") else value)
    return key, value
