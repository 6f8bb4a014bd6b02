"""Prediction on Ray Data, which schedules the work and redoes that of a lost worker."""

import logging
import os
import pickle
import secrets
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache, partial
from typing import Any
from unittest.mock import patch

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from .data.docs import list_scores
from .data.texts import Text, chunk_texts
from .errors import SeeFewError
from .extras import require
from .loading import load_pipeline
from .pipelines import pipe_texts

_PRIVATE = {
    # Despite its name, this keeps every Ray process on the loopback interface, on any system.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Other users of the machine can reach that interface too.
    "RAY_AUTH_MODE": "token",
}


def pipe_on_ray(
    model: str,
    read: Callable[[], Iterable[Text]],
    address: str,
    workers: int | None,
    use_gpus: bool,
) -> Generator[tuple[Doc, Text], None, None]:
    """`pipe_texts` on a cluster, with the same batches and in the same order.

    read: Runs on the cluster, which must see the model and the texts under their paths here.
    workers: How many pipelines to load. By default, one for each GPU, or else for each CPU.
    """
    with _connect(address) as ray:
        resources = ray.cluster_resources()
        gpus = int(resources.get("GPU", 0)) * use_gpus
        # A pipeline with a base-sized encoder peaks at about this much.
        fitting = min(resources.get("CPU", 0), resources.get("memory", 0) / 2e9)
        size = workers or gpus or max(1, int(fitting))
        if size > (gpus or resources.get("CPU", 0)):
            raise SeeFewError(f"The cluster has no room for {size} workers. Lower --workers.")
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        # Each chunk is a block of its own, so that workers share even a small input.
        context.target_max_block_size = 1
        # The reader takes no CPU's place, or the last worker would wait for it forever.
        chunks = ray.data.from_items([0]).flat_map(lambda _: _read_chunks(read), num_cpus=0)
        results = chunks.map(
            _Worker,
            fn_constructor_args=(model, 0 if gpus else -1),
            compute=ray.data.ActorPoolStrategy(size=size),
            num_cpus=0 if gpus else 1,
            num_gpus=1 if gpus else 0,
        )
        for row in results.iter_rows():
            result = pickle.loads(row["result"])
            if isinstance(result, Exception):
                raise result
            docs, texts = result
            yield from zip(
                DocBin(store_user_data=True).from_bytes(docs).get_docs(Vocab()), texts, strict=True
            )


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == "local":
        settings |= _PRIVATE | {"RAY_AUTH_TOKEN": secrets.token_hex()}
    with ExitStack() as stack:
        # Ray prints its news, and the results may be going to standard output.
        stack.enter_context(redirect_stdout(sys.stderr))
        # Ray reads these when it is imported.
        stack.enter_context(patch.dict(os.environ, settings))
        require("ray.data", "ray")
        ray = require("ray", "ray")
        # Even with no dashboard and no statistics, this process asks cloud providers' metadata
        # addresses where it is running, and Ray has no setting to leave it out.
        stack.enter_context(patch("ray._private.node.Node.start_api_server"))
        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level="error", log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise SeeFewError(
                f"Cannot reach Ray at '{address}': {error}\nGive the address that `ray start` "
                "printed, or local to run on this machine."
            ) from None
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        yield ray


def _read_chunks(read: Callable[[], Iterable[Text]]) -> Iterator[dict[str, bytes]]:
    """A user's error travels as data, so that it arrives in its place and in its own words."""
    try:
        for chunk in chunk_texts(read()):
            yield {"chunk": pickle.dumps(chunk)}
    except (SeeFewError, OSError) as error:
        yield {"chunk": pickle.dumps(error)}


class _Worker:
    def __init__(self, model: str, gpu_id: int) -> None:
        self.load = cache(partial(load_pipeline, model, gpu_id))

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        chunk = pickle.loads(row["chunk"])
        if isinstance(chunk, Exception):
            return {"result": row["chunk"]}
        docs = DocBin(store_user_data=True)
        try:
            for doc, _ in pipe_texts(self.load(), chunk):
                doc.user_data = list_scores(doc)
                docs.add(doc)
        except (SeeFewError, OSError) as error:
            return {"result": pickle.dumps(error)}
        return {"result": pickle.dumps((docs.to_bytes(), chunk))}
