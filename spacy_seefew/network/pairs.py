"""SEE-Few's entailing, as published, and the classifier that its ablation puts in its place."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from .arrays import Ints, beside, group_by_size
from .batch import Batch
from .encoder import Encoder
from .ngrams import build_mlp
from .stages import Entailer, Proposal, Spec, Verdicts


def focal_loss(logits: Tensor, entailed: Tensor, gamma: float) -> Tensor:
    """The sum of -(1 - p)^gamma * log(p), where p is the probability of the right answer."""
    log_p = -F.cross_entropy(logits, entailed.long(), reduction="none")
    return -((1 - log_p.exp()) ** gamma * log_p).sum()


class PairEntailer(Entailer):
    """Reads "[CLS] sentence [SEP] mention template" for every candidate and class."""

    def __init__(self, *, gamma: float, weight: float, dropout: float) -> None:
        super().__init__()
        self.gamma = gamma
        self.weight = weight
        self.dropout = dropout

    def build(self, spec: Spec) -> None:
        super().build(spec)
        self.entail = build_mlp(spec.width, spec.width, 2, self.dropout)

    def forward(self, encoder: Encoder, batch: Batch, proposal: Proposal) -> Verdicts:
        spans = proposal.spans
        logits = torch.cat([part for _, part in self._read(encoder, batch, spans)])
        return Verdicts.from_best_class(logits.softmax(1)[:, 1].view(len(spans), -1))

    def learn(self, encoder: Encoder, batch: Batch, spans: Ints, classes: Ints) -> Iterator[Tensor]:
        entailed = F.one_hot(beside(classes, batch.vectors), self.spec.n_classes)
        for group, logits in self._read(encoder, batch, spans):
            yield self.weight * focal_loss(logits, entailed[group].flatten(), self.gamma)

    def write_pairs(
        self, encoder: Encoder, batch: Batch, start: int, end: int
    ) -> list[tuple[list[int], list[int]]]:
        """One candidate's premise and hypothesis for each class."""
        sentence = batch.pieces(*batch.bounds[batch.window[start] :][:2])
        mention = batch.pieces(start, end)[: encoder.max_length // 4]
        hypotheses = [mention + t[: encoder.max_length // 4] for t in self.spec.templates]
        room = encoder.max_length - 2 - max(map(len, hypotheses))
        premise = encoder.tokenizer.row(sentence[:room])
        return [(premise, hypothesis) for hypothesis in hypotheses]

    def _read(self, encoder: Encoder, batch: Batch, spans: Ints) -> Iterator[tuple[slice, Tensor]]:
        """Yield groups of candidates with their logits, shape (n_spans * n_classes, 2)."""
        pairs = [self.write_pairs(encoder, batch, *span) for span in spans.tolist()]
        sizes = [sum(len(p) + len(h) for p, h in candidate) for candidate in pairs]
        for group in group_by_size(sizes, encoder.chunk_size):
            chunk = [pair for candidate in pairs[group] for pair in candidate]
            summaries = encoder(
                [premise + hypothesis for premise, hypothesis in chunk],
                train=self.training,
                premises=[len(premise) for premise, _ in chunk],
                picks=[[0]] * len(chunk),
            )
            yield group, self.entail(summaries)


class SpanClassifier(Entailer):
    """Classifies each candidate's mean vector, with no second pass and no descriptions."""

    def __init__(self, *, weight: float, dropout: float) -> None:
        super().__init__()
        self.weight = weight
        self.dropout = dropout

    def build(self, spec: Spec) -> None:
        super().build(spec)
        self.classify = build_mlp(spec.width, spec.width, spec.n_classes, self.dropout)

    def forward(self, encoder: Encoder, batch: Batch, proposal: Proposal) -> Verdicts:
        return Verdicts.from_best_class(self.classify(batch.pool(proposal.spans)).softmax(1))

    def learn(self, encoder: Encoder, batch: Batch, spans: Ints, classes: Ints) -> Iterator[Tensor]:
        logits = self.classify(batch.pool(spans))
        yield self.weight * F.cross_entropy(logits, beside(classes, logits), reduction="sum")
