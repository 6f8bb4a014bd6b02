"""The default entailer: ask the language model what each candidate is.

Two readings are compared with label vectors that start from the descriptions. The direct one is
the candidate's mean vector from the first pass. The cloze one is the mask's state in a second
pass over "<sentence> <mention> is a [MASK]. <mention> is a [MASK]. ...".
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .arrays import Ints, beside, group_by_size, take
from .batch import Batch, Gold
from .checkpoints import load_transform
from .encoder import Encoder
from .stages import Entailer, Proposal, Spec, Verdicts

_MAX_MENTION_PIECES = 24


@dataclass
class _Row:
    pieces: list[int]
    premise: int
    masks: list[int] = field(default_factory=list)


class ClozeEntailer(Entailer):
    centres: Tensor

    def __init__(self, *, dropout: float, cascade: float | None) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.cascade = cascade

    def build(self, spec: Spec) -> None:
        super().build(spec)
        self.dense = nn.Linear(spec.width, spec.piece_width)
        self.norm = nn.LayerNorm(spec.piece_width)
        self.labels = nn.Parameter(torch.zeros(spec.n_classes, spec.piece_width))
        self.bias = nn.Parameter(torch.zeros(spec.n_classes))
        self.none_direct = nn.Linear(4 * spec.width, 1)
        self.none_cloze = nn.Linear(spec.width, 1)
        nn.init.eye_(self.dense.weight)
        for weight in (self.dense.bias, self.none_direct.weight, self.none_cloze.weight):
            nn.init.zeros_(weight)
        self.register_buffer("centres", torch.zeros(2, spec.piece_width))

    def describe(self, encoder: Encoder) -> None:
        table = encoder.module.get_input_embeddings().weight
        self.labels.copy_(torch.stack([table[ids].float().mean(0) for ids in self.spec.keywords]))

    def start(self, encoder: Encoder, batch: Batch, gold: Gold) -> None:
        if transform := load_transform(encoder.name):
            # Not strict: some language models have no biases here.
            self.dense.load_state_dict(transform[0].state_dict(), strict=False)
            self.norm.load_state_dict(transform[1].state_dict(), strict=False)
        # Remove what all labels share, so that no description starts as the favourite.
        classes = beside(gold.tags[gold.spans[:, 0]], batch.vectors)
        masks = self._read(encoder, self._write_rows(encoder, batch, gold.spans))
        for centre, x in zip(self.centres, (batch.pool(gold.spans), masks), strict=True):
            z = self._transform(x)
            centre.copy_(torch.stack([z[classes == c].mean(0) for c in classes.unique()]).mean(0))

    def pretrained(self) -> list[nn.Parameter]:
        return [*self.dense.parameters(), *self.norm.parameters(), self.labels]

    def forward(self, encoder: Encoder, batch: Batch, proposal: Proposal) -> Verdicts:
        spans = proposal.spans
        logits = self._direct(batch, spans)
        # The proposer's doubt about a span counts towards "not an entity".
        doubt = F.pad(-beside(proposal.prior, logits)[:, None], (0, len(self.labels) - 1))
        doubtful = np.arange(len(spans))
        if self.cascade is not None:
            doubtful = doubtful[((logits + doubt).softmax(1).amax(1) < self.cascade).cpu().numpy()]
        if len(doubtful):
            cloze = self._cloze(encoder, self._write_rows(encoder, batch, spans[doubtful]))
            logits[beside(doubtful, logits)] = (take(logits, doubtful) + cloze) / 2
        return Verdicts.from_logits(logits + doubt)

    def learn(self, encoder: Encoder, batch: Batch, spans: Ints, classes: Ints) -> Iterator[Tensor]:
        targets = beside(classes, batch.vectors)
        yield F.cross_entropy(self._direct(batch, spans), targets)
        rows = self._write_rows(encoder, batch, spans)
        for group in group_by_size([len(row.pieces) for row in rows], encoder.chunk_size):
            logits = self._cloze(encoder, rows[group])
            yield F.cross_entropy(logits, targets[: len(logits)], reduction="sum") / len(spans)
            targets = targets[len(logits) :]

    def _direct(self, batch: Batch, spans: Ints) -> Tensor:
        starts, ends = spans.T
        first, last = batch.limits(starts)
        # The span's own first and last words, then its neighbours, which are zero past a window.
        edges = np.stack([starts, ends - 1, starts - 1, ends], axis=1)
        present = (first[:, None] <= edges) & (edges < last[:, None])
        by_word = batch.vectors @ self.none_direct.weight.view(4, -1).T
        terms = take(by_word.flatten(), (edges * present * 4 + np.arange(4)).ravel()).view(-1, 4)
        none = (terms * beside(present, terms)).sum(1, keepdim=True) + self.none_direct.bias
        return self._compare(self.dropout(batch.pool(spans)), self.centres[0], none)

    def _cloze(self, encoder: Encoder, rows: list[_Row]) -> Tensor:
        masks = self._read(encoder, rows)
        return self._compare(masks, self.centres[1], self.none_cloze(masks))

    def _transform(self, x: Tensor) -> Tensor:
        return self.norm(F.gelu(self.dense(x)))

    def _compare(self, x: Tensor, centre: Tensor, none: Tensor) -> Tensor:
        logits = F.linear(self._transform(x) - centre, self.labels, self.bias)
        return logits + F.pad(none, (0, len(self.labels) - 1))

    def _read(self, encoder: Encoder, rows: list[_Row]) -> Tensor:
        return encoder(
            [row.pieces for row in rows],
            train=self.training,
            premises=[row.premise for row in rows],
            picks=[row.masks for row in rows],
        )

    def _write_rows(self, encoder: Encoder, batch: Batch, spans: Ints) -> list[_Row]:
        """One row for each window with candidates, and more where they do not fit."""
        before, after = self.spec.frame
        tail = [*before, encoder.tokenizer.special["mask"], *after]
        rows: list[_Row] = []
        current = None
        for (start, end), window in zip(
            spans.tolist(), batch.window[spans[:, 0]].tolist(), strict=True
        ):
            mention = batch.pieces(start, end)[: min(_MAX_MENTION_PIECES, encoder.max_length // 4)]
            room = encoder.max_length - len(mention) - len(tail)
            if window != current or len(rows[-1].pieces) > room:
                sentence = batch.pieces(*batch.bounds[window : window + 2])
                premise = encoder.tokenizer.row(sentence[: room - 2])
                rows.append(_Row(premise, len(premise)))
                current = window
            row = rows[-1]
            row.masks.append(len(row.pieces) + len(mention) + len(before))
            row.pieces += mention + tail
        return rows
