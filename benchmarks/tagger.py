"""Baseline: a linear BIO tagger on the default model's encoder (the paper's LC-BERT).

It has the default model's steps, rates and precision, but no descriptions or mention swapping.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple, cast

import spacy
import torch
from spacy.language import Language
from spacy.tokens import Doc, Token
from spacy.training import biluo_tags_to_spans, iob_to_biluo
from spacy.util import fix_random_seed, minibatch
from thinc.api import get_torch_default_device
from torch.nn.functional import cross_entropy, dropout
from tqdm import tqdm
from transformers import AutoModelForTokenClassification, AutoTokenizer

from spacy_seefew.network.checkpoints import choose_dtype
from spacy_seefew.network.encoder import Encoder
from spacy_seefew.network.pieces import PieceTokenizer
from spacy_seefew.training.optimizer import AdamW, take_step

from .datasets import Split
from .schedule import BATCH_SIZE, ENCODERS, WARMUP, batches, default_steps


def bio_tag(token: Token) -> str:
    return f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else "O"


class Schedule(NamedTuple):
    """By default, the rates of the default model, with its warm-up and decay."""

    steps: int
    batch_size: int = BATCH_SIZE
    rate: float = 5e-5
    head_rate: float = 1e-3
    decay: bool = True


@Language.factory("token_tagger")
class TokenTagger:
    """Tags each word by its first piece. Words past the encoder's limit read its last place."""

    def __init__(self, nlp: Language, name: str) -> None:
        self.device = get_torch_default_device()

    def load(self, source: str | Path, **config: Any) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(source)
        self.network = AutoModelForTokenClassification.from_pretrained(
            source, dtype=torch.float32, **config
        )
        self.network.to(self.device)
        encoder = Encoder(self.network.base_model, PieceTokenizer.from_hf(self.tokenizer), "")
        dtype = choose_dtype("auto", self.device)
        self.encoder = encoder.prepare(self.device, dtype, freeze_embeddings=True)

    def logits(self, docs: Sequence[Doc], train: bool = False) -> torch.Tensor:
        """RETURNS: The tag logits of all the words in order, shape (n_words, n_tags)."""
        tokenizer, room = self.encoder.tokenizer, self.encoder.max_length - 2
        rows, firsts = [], []
        for doc in docs:
            words = [tokenizer.word(token.text) for token in doc]
            rows.append(tokenizer.row([*chain(*words)][:room]))
            firsts.append([min(at, room + 1) for at in accumulate(map(len, words[:-1]), initial=1)])
        states = self.encoder(rows, train=train, picks=firsts)
        return self.network.classifier(dropout(states, 0.1, train))

    def fit(
        self,
        encoder: str,
        docs: Sequence[Doc],
        schedule: Schedule,
        choice: tuple[int, Callable[[], float]] | None = None,
    ) -> None:
        """choice: Every so many steps, call this for a score, and end on the best weights."""
        labels = sorted({ent.label_ for doc in docs for ent in doc.ents})
        tags = ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]
        self.load(encoder, id2label=dict(enumerate(tags)))
        steps, size, rate, head_rate, decay = schedule
        optimizer = AdamW(
            learn_rate=rate,
            head_rate=head_rate,
            warmup=WARMUP,
            total_steps=steps if decay else None,
            L2=0.01,
            eps=1e-8,
            grad_clip=1.0,
            bias_correction=True,
        )
        best_score, best = -1.0, None
        for step, batch in enumerate(
            tqdm(batches(docs, steps, size), total=steps, disable=None), 1
        ):
            gold = [tags.index(bio_tag(token)) for doc in batch for token in doc]
            logits = self.logits(batch, train=True)
            cross_entropy(logits, torch.tensor(gold, device=self.device)).backward()
            take_step(optimizer, self.encoder.module, [self.network.classifier])
            if choice and step % choice[0] == 0 and (score := choice[1]()) > best_score:
                best_score, best = score, deepcopy(self.network.state_dict())
        if best is not None:
            self.network.load_state_dict(best)

    def pipe(self, stream: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            if batch := list(filter(len, docs)):
                with torch.no_grad():
                    best = self.logits(batch).argmax(1).split([len(doc) for doc in batch])
                for doc, ids in zip(batch, best, strict=True):
                    tags = [self.network.config.id2label[i] for i in ids.tolist()]
                    doc.ents = biluo_tags_to_spans(doc, iob_to_biluo(tags))
            yield from docs

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def to_disk(self, path: Path, exclude: Iterable[str] = ()) -> None:
        self.tokenizer.save_pretrained(path)
        self.network.save_pretrained(path)

    def from_disk(self, path: Path, exclude: Iterable[str] = ()) -> "TokenTagger":
        self.load(path)
        return self


def add_tagger(nlp: Language) -> TokenTagger:
    return cast(TokenTagger, nlp.add_pipe("token_tagger"))


def train_tagger(split: Split, output: Path, gpu_id: int) -> None:
    fix_random_seed(0)
    nlp = spacy.blank(split.lang)
    docs = split.docs("train")
    add_tagger(nlp).fit(ENCODERS[split.lang], docs, Schedule(default_steps(docs)))
    nlp.to_disk(output)
