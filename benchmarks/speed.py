"""Time saved pipelines, stock spaCy and the bare encoder on the same text, in one run."""

import argparse
import gc
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import spacy
import srsly
import torch
from spacy.util import minibatch
from thinc.api import get_torch_default_device
from transformers import AutoModel, AutoTokenizer

from spacy_seefew.data.texts import read_texts
from spacy_seefew.data.writers import write_docs
from spacy_seefew.loading import use_gpu
from spacy_seefew.network.checkpoints import choose_dtype
from spacy_seefew.pipelines import pipe_texts

from .datasets import DATASETS, DOWNLOADED, Split, require_data
from .markdown import table
from .prepare import trained_pipeline
from .provenance import provenance
from .schedule import ENCODERS, as_examples
from .stock import build_stock

BASELINES = ("stock-transformer", "stock-cnn", "encoder")
INPUTS = ("sentences", "documents", "command", "latency")
FLOAT32 = {"components.transformer.model.precision": "float32"}
STOCK = "spaCy `ner`, transformer, float32"
LATENCY_SAMPLE = 30


class BareEncoder:
    """One pass of the encoder over length-sorted batches, with nothing around it."""

    def __init__(self, name: str, dtype: torch.dtype) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.encoder = AutoModel.from_pretrained(name, dtype=dtype, add_pooling_layer=False)
        self.encoder.to(get_torch_default_device())

    def pipe(self, texts: Sequence[str]) -> Iterator[torch.Tensor]:
        rows = sorted(self.tokenizer(list(texts)).input_ids, key=len, reverse=True)
        budget = 768 if self.encoder.device.type == "cpu" else 16384
        while rows:
            size = max(1, budget // len(rows[0]))
            batch, rows = rows[:size], rows[size:]
            inputs = self.tokenizer.pad({"input_ids": batch}, return_tensors="pt")
            with torch.inference_mode():
                states = self.encoder(**inputs.to(self.encoder.device)).last_hidden_state
            yield states

    def __call__(self, text: str) -> torch.Tensor:
        return next(self.pipe([text]))


class Text(NamedTuple):
    warm_up: list[str]
    sentences: list[str]
    documents: list[str]
    words: int


def spread(items: Sequence[Any], limit: int | None) -> list[Any]:
    """At most `limit` items, at even steps: a corpus's first sentences are not typical of it."""
    count = min(limit or len(items), len(items))
    return [items[i * len(items) // count] for i in range(count)]


def sample_text(split: Split, limit: int | None, join: int) -> Text:
    docs = spread(split.docs("test"), limit)
    sentences = [doc.text.strip() for doc in docs]
    documents = list(map(" ".join, minibatch(sentences, join)))
    warm_up = [doc.text.strip() for doc in split.docs("train")]
    return Text(warm_up, sentences, documents, sum(map(len, docs)))


def timed(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    result = function(*args)
    if get_torch_default_device().type == "cuda":
        torch.cuda.synchronize()
    return result, time.perf_counter() - started


def pipe_all(nlp: Any, texts: Sequence[str]) -> None:
    for _ in nlp.pipe(texts):
        pass


def time_command(nlp: Any, texts: Sequence[str]) -> float:
    """What `seefew predict` does once it has loaded the pipeline, from JSONL to JSONL."""
    with TemporaryDirectory() as folder:
        source, output = Path(folder) / "texts.jsonl", Path(folder) / "entities.jsonl"
        srsly.write_jsonl(source, ({"id": i, "text": text} for i, text in enumerate(texts)))
        items = ((doc, item.fields) for doc, item in pipe_texts(nlp, read_texts(source)))
        return timed(write_docs, items, output, "jsonl")[1]


def measure(load: Callable[[], Any], text: Text, inputs: Sequence[str]) -> dict[str, float]:
    """RETURNS: Words per second, the median latency in milliseconds and the seconds to load."""
    figures = {}
    for name in inputs:
        # The bare encoder has nothing to cut a document into windows with, and finds no entities.
        if getattr(load, "func", None) is BareEncoder and name in ("documents", "command"):
            continue
        # Loaded afresh each time, so that no cache has seen the timed text.
        nlp, figures["load"] = timed(load)
        pipe_all(nlp, text.warm_up)
        if name == "latency":
            sentences = spread(text.sentences, LATENCY_SAMPLE)
            figures[name] = 1000 * median(timed(nlp, sentence)[1] for sentence in sentences)
        elif name == "command":
            figures[name] = text.words / time_command(nlp, text.sentences)
        else:
            figures[name] = text.words / timed(pipe_all, nlp, getattr(text, name))[1]
        del nlp
        gc.collect()
    return figures


def loaders(args: argparse.Namespace, split: Split, folder: Path) -> Iterator[tuple[str, Callable]]:
    for name, title in (("stock-transformer", STOCK), ("stock-cnn", "spaCy `ner`, CNN")):
        if name in args.baselines:
            # Untrained weights take as long as trained ones. Saving lets the load be timed.
            nlp = build_stock(split.lang, transformer=name == "stock-transformer")
            nlp.initialize(partial(as_examples, split.docs("train", nlp)))
            nlp.to_disk(folder / name)
            yield title, partial(spacy.load, folder / name)
    for path, precision in product(args.pipelines, args.precisions):
        title, config = ("as saved", {}) if precision == "saved" else ("float32", FLOAT32)
        yield f"{path.name}, {title}", partial(spacy.load, trained_pipeline(path), config=config)
    if "encoder" in args.baselines:
        for precision in args.precisions:
            dtype = choose_dtype(precision.replace("saved", "auto"), get_torch_default_device())
            title = f"Bare encoder, {str(dtype).removeprefix('torch.')}"
            yield title, partial(BareEncoder, ENCODERS[split.lang], dtype)


def speed_table(figures: dict[str, dict[str, float]]) -> str:
    stock = figures.get(STOCK, {})
    rows = []
    for title, own in figures.items():
        row = [title]
        for name in ("sentences", "documents"):
            row.append(f"{own[name]:,.0f}" if name in own else "-")
            row.append(f"{own[name] / stock[name]:.2f}" if name in own and name in stock else "-")
        row.append(f"{own['command']:,.0f}" if "command" in own else "-")
        rows.append(row + [f"{own[key]:.1f}" if key in own else "-" for key in ("latency", "load")])
    header = ["Pipeline", "Sentences, words/s", "× stock", "Documents, words/s", "× stock"]
    return table([*header, "`seefew predict`, words/s", "One sentence, ms", "Load, s"], rows)


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pipelines", nargs="*", type=Path, help="saved pipelines, or outputs of `spacy train`")
    add("--data", type=Path, default=DOWNLOADED, help="folder of the four data sets")
    add("--dataset", choices=DATASETS, default="conll03", help="whose test set to time")
    add("--limit", type=int, help="time this many sentences, spread evenly over the test set")
    add("--join", type=int, default=100, help="sentences to a document")
    add("--baselines", nargs="*", choices=BASELINES, default=BASELINES)
    add("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    add("--precisions", nargs="+", choices=("saved", "float32"), default=("saved", "float32"))
    add("--output", type=Path, help="file to write the table to as well")
    add("--gpu-id", type=int, default=-1, help="CUDA device, or -1 for the CPU")
    args = parser.parse_args()
    for path in args.pipelines:
        if not (trained_pipeline(path) / "config.cfg").is_file():
            parser.error(f"there is no pipeline at {path}")
    if len({path.name for path in args.pipelines}) < len(args.pipelines):
        parser.error("rows are named after the pipelines' folders, so their names must differ")
    return args


def main() -> None:
    args = parse_args()
    require_data(args.data, args.dataset)
    use_gpu(args.gpu_id)
    split = Split(args.data, args.dataset, shots=5, number=0)
    text, figures = sample_text(split, args.limit, args.join), {}
    with TemporaryDirectory() as folder:
        for title, load in loaders(args, split, Path(folder)):
            print(f"Timing {title}", file=sys.stderr)
            figures[title] = measure(load, text, args.inputs)
    setting = ", ".join(f"{key}: {value}" for key, value in provenance(args.gpu_id).items())
    command = [sys.executable, "-m", "spacy_seefew", "--help"]
    help_seconds = timed(subprocess.check_output, command)[1]
    report = (
        f"{speed_table(figures)}\n\n{len(text.sentences):,} {DATASETS[args.dataset].title} test "
        f"sentences, {text.words:,} words, {args.join} sentences to a document ({setting}). "
        f"`seefew --help` takes {help_seconds:.2f} s.\n"
    )
    print(report)
    if args.output:
        args.output.write_text(report, encoding="utf-8")


if __name__ == "__main__":
    main()
