"""From the first pass's output for each doc to the network's batches, and back."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.training import Example
from spacy_transformers.data_classes import TransformerData
from thinc.api import NumpyOps, xp2torch
from torch import Tensor

from .encoding import EncodedDoc
from .errors import SeeFewError
from .network.arrays import Ints, group_by_size, ints, pool, ranges, starts_of, take
from .network.batch import UNKNOWN, Batch, Gold
from .network.decode import Candidates
from .network.encoder import Encoder
from .network.model import Network
from .windows import Layout, Window

# Bounds the memory that prediction needs beyond the first pass's output.
BATCH_WORDS = 4096


def has_words(doc: Doc) -> bool:
    return not all(token.text.isspace() for token in doc)


class EncodedDocs:
    """Several docs' words and piece vectors, numbered through from the first doc to the last."""

    def __init__(
        self, docs: Sequence[Doc], outputs: Sequence[TransformerData], encoder: Encoder
    ) -> None:
        """Every doc must have at least one word."""
        self.layouts = layouts = [
            output.layout if isinstance(output, EncodedDoc) else Layout.from_doc(doc, encoder)
            for doc, output in zip(docs, outputs, strict=True)
        ]
        self.words = [word for layout in layouts for word in layout.words]
        self.tokens = ints([i for layout in layouts for i in layout.tokens])
        self.doc_starts = starts_of(ints([len(layout.words) for layout in layouts]))

        arrays = [output.model_output["last_hidden_state"] for output in outputs]
        tensors = [xp2torch(array.reshape(-1, array.shape[-1])) for array in arrays]
        self.states: Tensor = torch.cat(tensors) if len(tensors) > 1 else tensors[0]
        self.sizes = ints([len(tensor) for tensor in tensors])

        places, counts, rows = [], [], []
        for layout, output, base in zip(layouts, outputs, starts_of(self.sizes), strict=True):
            aligned = _align(layout, output, encoder)
            places.append(aligned[0] + base)
            counts.append(aligned[1])
            rows.append(aligned[2] + base)
        self._places, self._counts, self._rows = map(np.concatenate, (places, counts, rows))
        self._firsts = starts_of(self._counts)

    def number(self, windows: Sequence[Iterator[Window]]) -> Ints:
        """Each doc's windows in the through numbering, shape (n_windows, 4)."""
        lists = [list(found) for found in windows]
        shifts = np.repeat(self.doc_starts, [len(found) for found in lists])
        return ints([window for found in lists for window in found]) + shifts[:, None]

    def batch(self, windows: Ints) -> tuple[Batch, Ints]:
        """RETURNS: The batch, and the through number of each of its words."""
        start, own_start, own_end, end = windows.T
        words = ranges(start, end - start)
        own = (np.repeat(own_start, end - start) <= words) & (words < own_end.repeat(end - start))
        first_pieces = self._places[self._firsts[own_start]]
        rows = self._rows[np.searchsorted(self._rows, first_pieces, "right") - 1]
        bounds = np.append(starts_of(end - start), len(words))
        pieces = [self.words[i] for i in words.tolist()]
        return Batch(self.vectors(words), take(self.states, rows), pieces, bounds, own), words

    def vectors(self, words: Ints) -> Tensor:
        """The mean of each word's pieces."""
        counts = self._counts[words]
        return pool(self.states, self._places[ranges(self._firsts[words], counts)], counts)

    def span_vectors(self, spans: Ints) -> Tensor:
        """The mean of each span's words. The spans are token indices in the one doc."""
        starts, ends = np.searchsorted(self.tokens, spans.T)
        words = ranges(starts, ends - starts)
        return pool(self.vectors(words), np.arange(len(words)), ends - starts)


def _align(layout: Layout, output: TransformerData, encoder: Encoder) -> tuple[Ints, Ints, Ints]:
    """RETURNS: The words' places among the piece vectors, how many each has, and the row starts."""
    align: Any = output.align
    places, lengths = map(NumpyOps().asarray, (align.data[:, 0], align.lengths))
    counts = lengths[layout.tokens]
    if isinstance(output, EncodedDoc):
        return places, counts, output.row_starts
    n_rows, row_length = output.model_output["last_hidden_state"].shape[:2]
    if row_length >= encoder.max_length - 2 and not counts.all():
        raise SeeFewError(
            "The transformer cut off part of a text that was too long for it. Use the "
            "spacy_seefew.Encoder.v1 architecture, or a smaller window in get_spans."
        )
    places = places[ranges(starts_of(lengths)[layout.tokens], counts)]
    # The stock tokenizer gives no piece to some invisible characters. They read the row's [CLS].
    places = np.insert(places, starts_of(counts)[counts == 0], 0)
    return places, counts.clip(1), np.arange(n_rows) * row_length


def predict(network: Network, encoder: Encoder, docs: EncodedDocs) -> list[Candidates]:
    """Each doc's candidates."""
    reach = network.proposer.spec.max_words
    windows = docs.number([layout.windows(reach) for layout in docs.layouts])
    found = []
    seeds = np.zeros(len(docs.words), np.float32)
    for group in group_by_size(windows[:, 3] - windows[:, 0], BATCH_WORDS):
        batch, words = docs.batch(windows[group])
        proposal, verdicts = network(encoder, batch)
        found.append((words[proposal.spans - np.array([0, 1])], verdicts))
        seeds[words[batch.own]] = proposal.seeds[batch.own]
    edges, verdicts = map(np.concatenate, zip(*found, strict=True))
    spans = docs.tokens[edges] + np.array([0, 1])
    bounds = [*np.searchsorted(edges[:, 0], docs.doc_starts).tolist(), len(spans)]
    n_windows = np.diff(np.searchsorted(windows[:, 1], docs.doc_starts), append=len(windows))
    starts = [*docs.doc_starts.tolist(), len(seeds)]
    belief, rank, classes = verdicts[:, 0], verdicts[:, 1], verdicts[:, 2:]
    return [
        Candidates(spans[a:b], classes[a:b], belief[a:b], rank[a:b], seeds[first:last], n)
        for (a, b), (first, last), n in zip(
            pairwise(bounds), pairwise(starts), n_windows.tolist(), strict=True
        )
    ]


@dataclass
class Annotation:
    """An example's gold standard, on the tokens of its predicted doc.

    entities: Start, exclusive end and class of each entity.
    unknown: Tokens whose annotation is missing.
    """

    entities: list[tuple[int, int, int]]
    unknown: set[int]

    @classmethod
    def from_example(cls, example: Example, labels: Sequence[str]) -> "Annotation":
        """Where the two tokenizations differ, an entity widens to the tokens that it touches."""
        gold = example.reference
        same = [token.orth for token in example.predicted] == [token.orth for token in gold]
        y2x: Sequence = [[i] for i in range(len(gold))] if same else example.alignment.y2x
        unknown = {int(i) for token in gold if not token.ent_iob for i in y2x[token.i]}
        entities, end = [], 0
        for entity in gold.ents:
            tokens = [int(i) for token in entity if not token.is_space for i in y2x[token.i]]
            if tokens and max(tokens) >= end:
                start, end = max(min(tokens), end), max(tokens) + 1
                entities.append((start, end, labels.index(entity.label_) + 1))
        return cls(entities, unknown)


def training_batch(docs: EncodedDocs, annotations: Sequence[Annotation]) -> tuple[Batch, Gold]:
    tags = np.zeros(len(docs.words), np.int64)
    spans, windows = [], []
    for layout, annotation, base in zip(docs.layouts, annotations, docs.doc_starts, strict=True):
        tags[base + np.flatnonzero(np.isin(layout.tokens, list(annotation.unknown)))] = UNKNOWN
        own = []
        for first, last, label in annotation.entities:
            start, end = bisect_left(layout.tokens, first), bisect_left(layout.tokens, last)
            if start < end:
                tags[base + start : base + end] = label
                own.append((start, end))
        windows.append(layout.training_windows(own))
        spans.append(ints(own).reshape(-1, 2) + base)
    return docs.batch(docs.number(windows))[0], Gold(np.concatenate(spans), tags)
