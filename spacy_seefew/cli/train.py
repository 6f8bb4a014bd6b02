from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ..data import read_texts
from ..errors import SeeFewError
from ..outputs import check_pipeline_target, save_pipeline
from .options import (
    DataList,
    Encoding,
    Format,
    GpuId,
    KeepEmpty,
    Labels,
    Layers,
    PipelineOutput,
    Settings,
    TextField,
    parse_settings,
    read_data,
)


def _take_section(overrides: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Remove and return settings that are not the config's own."""
    keys = [key for key in overrides if key.startswith(prefix)]
    return {key.removeprefix(prefix): overrides.pop(key) for key in keys}


def train(
    data: DataList,
    output: PipelineOutput,
    labels: Labels = None,
    dev: Annotated[
        Path | None, typer.Option(help="Examples to choose the best step on. Optional.")
    ] = None,
    raw: Annotated[
        Path | None, typer.Option(help="Unlabelled texts, from which a one-pass student learns.")
    ] = None,
    layers: Layers = None,
    text_field: TextField = None,
    augment: Annotated[
        str | None, typer.Option(help="Also train on rewritten examples: ept, melm or swap.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="A pipeline to add the entities to, such as en_core_web_sm.")
    ] = None,
    config: Annotated[str, typer.Option(help="default, paper or a .cfg file.")] = "default",
    settings: Settings = None,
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
    overrides = parse_settings(settings)
    student_settings = _take_section(overrides, "student.")
    augment_settings = _take_section(overrides, "augment.")
    if augment is None and augment_settings:
        raise SeeFewError("The augment settings need a method. Add --augment ept, melm or swap.")
    if raw is None and (layers is not None or student_settings):
        raise SeeFewError("Only a student has --layers and student settings. Add --raw TEXTS.")
    given = {"vars.encoder": encoder, "nlp.lang": lang, "system.seed": seed}
    given["paths.labels"] = str(labels) if labels else None
    overrides |= {key: value for key, value in given.items() if value is not None}
    check_pipeline_target(output)

    from ..augment.augmenter import augmenter_config
    from ..loading import build_pipeline, open_pipeline, use_gpu
    from ..pipelines import graft
    from ..private import training_reader
    from ..training import student
    from ..training.base import build_for_base, inherit_labels
    from ..training.fit import train_all

    if augment is not None:
        named: dict[str, Any] = {"method": augment, "encoder": overrides.get("vars.encoder")}
        block = augmenter_config(**named | augment_settings)
        overrides = {"corpora.train.augmenter": block, **overrides}
    use_gpu(gpu_id)
    host = None if base is None else open_pipeline(base)
    build = build_pipeline if host is None else partial(build_for_base, host)
    nlp = build(config, overrides)
    read = partial(
        read_data,
        nlp=training_reader(nlp),
        format=format,
        encoding=encoding,
        labels=labels,
        keep_empty=keep_empty,
    )
    docs = read(data).docs
    dev_docs = None if dev is None else read(dev).docs
    if host is not None:
        inherit_labels(host, nlp, docs)
    seed = nlp.config["system"]["seed"]
    if raw is not None:
        # Whatever is wrong with the student shows now, and not after the teacher's training.
        texts = read_texts(raw, encoding=encoding, text_field=text_field, lang=nlp.lang)
        sentences = student.read_raw(texts, nlp, [*docs, *(dev_docs or ())], seed=seed)
        student.build_student(nlp, None, layers, student_settings)

    train_all(nlp, docs, dev_docs)
    # The descriptions are saved in the component, and the file may not travel with it.
    nlp.config["paths"]["labels"] = None
    if raw is not None:
        result = student.distill(
            nlp, sentences, docs, layers=layers, dev=dev_docs, seed=seed, settings=student_settings
        )
        typer.echo(result.comparison.describe("teacher", "student"), err=True)
        if result.shortfall:
            typer.echo(
                f"Keeping the teacher. The student falls short: {result.shortfall}.", err=True
            )
        else:
            nlp = result.nlp
    save_pipeline(nlp if host is None else graft(nlp, host), output)
    typer.echo(f"Saved the pipeline to {output}", err=True)
