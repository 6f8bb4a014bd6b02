"""The default entailer: ask the language model what each candidate is.

It averages the direct reading with a cloze reading: the mask's state in a second pass over
"<sentence> <mention> is a [MASK]. <mention> is a [MASK]. ...".
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from .arrays import Ints, beside, group_by_size, take
from .batch import Batch
from .direct import DirectEntailer
from .encoder import Encoder
from .stages import Proposal, Spec, Verdicts

_MAX_MENTION_PIECES = 24


@dataclass
class _Row:
    pieces: list[int]
    premise: int
    masks: list[int] = field(default_factory=list)


class ClozeEntailer(DirectEntailer):
    n_readings = 2

    def __init__(
        self, *, dropout: float, cascade: float | None, label_cascade: float | None
    ) -> None:
        super().__init__(dropout=dropout)
        self.cascade = cascade
        self.label_cascade = label_cascade

    def build(self, spec: Spec) -> None:
        super().build(spec)
        self.none_cloze = nn.Linear(spec.width, 1)
        nn.init.zeros_(self.none_cloze.weight)

    def forward(self, encoder: Encoder, batch: Batch, proposal: Proposal) -> Verdicts:
        spans = proposal.spans
        logits, doubt = self._direct(batch, spans), self._doubt(proposal)
        doubtful = np.arange(len(spans))
        if self.cascade is not None:
            first = (logits + doubt).softmax(1).cpu().numpy()
            sure = first.max(1) >= self.cascade
            if self.label_cascade is not None:
                sure |= first[:, 1:].max(1) >= self.label_cascade
            doubtful = doubtful[~sure]
        if len(doubtful):
            cloze = self._cloze(encoder, self._write_rows(encoder, batch, spans[doubtful]))
            logits[beside(doubtful, logits)] = (take(logits, doubtful) + cloze) / 2
        return Verdicts.from_logits(logits + doubt)

    def learn(self, encoder: Encoder, batch: Batch, spans: Ints, classes: Ints) -> Iterator[Tensor]:
        yield from super().learn(encoder, batch, spans, classes)
        targets = beside(classes, batch.vectors)
        rows = self._write_rows(encoder, batch, spans)
        for group in group_by_size([len(row.pieces) for row in rows], encoder.chunk_size):
            logits = self._cloze(encoder, rows[group])
            yield F.cross_entropy(logits, targets[: len(logits)], reduction="sum") / len(spans)
            targets = targets[len(logits) :]

    def _readings(self, encoder: Encoder, batch: Batch, spans: Ints) -> list[Tensor]:
        masks = self._read(encoder, self._write_rows(encoder, batch, spans))
        return [*super()._readings(encoder, batch, spans), masks]

    def _cloze(self, encoder: Encoder, rows: list[_Row]) -> Tensor:
        masks = self._read(encoder, rows)
        return self._compare(masks, self.centres[1], self.none_cloze(masks))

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
