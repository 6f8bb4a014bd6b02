"""Baseline: a linear BIO tagger on the default model's encoder (the paper's LC-BERT).

It has the default model's steps, rates and precision, but no descriptions or mention swapping.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from pathlib import Path

import spacy
import torch
from spacy.language import Language
from spacy.tokens import Doc, Token
from spacy.training import biluo_tags_to_spans, iob_to_biluo
from spacy.util import fix_random_seed, minibatch
from thinc.api import get_torch_default_device
from torch.nn.functional import cross_entropy
from tqdm import tqdm
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from .datasets import Split
from .schedule import ENCODERS, WARMUP, batches, default_steps


def bio_tag(token: Token) -> str:
    return f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else "O"


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return torch.cpu._is_avx512_bf16_supported()


@Language.factory("token_tagger")
class TokenTagger:
    """Tags each word by its first piece. A Doc must fit the encoder in one row."""

    def __init__(self, nlp: Language, name: str) -> None:
        self.device = get_torch_default_device()

    def load(self, source: str | Path, **config: object) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(source)
        self.network = AutoModelForTokenClassification.from_pretrained(source, **config)
        self.network.to(self.device)

    def logits(self, docs: Sequence[Doc]) -> torch.Tensor:
        """RETURNS: The tag logits of all the words in order, shape (n_words, n_tags)."""
        tokenizer, rows, firsts = self.tokenizer, [], []
        for row, doc in enumerate(docs):
            words = tokenizer([f" {t.text}" for t in doc], add_special_tokens=False).input_ids
            words = [pieces or [tokenizer.unk_token_id] for pieces in words]
            rows.append([tokenizer.cls_token_id, *chain(*words), tokenizer.sep_token_id])
            firsts += [(row, at) for at in accumulate(map(len, words[:-1]), initial=1)]
        inputs = tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, has_bfloat16(self.device)):
            return self.network(**inputs).logits[torch.tensor(firsts).unbind(1)].float()

    def fit(self, encoder: str, docs: Sequence[Doc]) -> None:
        labels = sorted({ent.label_ for doc in docs for ent in doc.ents})
        tags = ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]
        self.load(encoder, id2label=dict(enumerate(tags)))
        body, head, steps = self.network.base_model, self.network.classifier, default_steps(docs)
        body.embeddings.requires_grad_(False)
        groups = [{"params": body.encoder.parameters()}, {"params": head.parameters(), "lr": 1e-3}]
        optimizer = torch.optim.AdamW(groups, lr=5e-5, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, round(WARMUP * steps), steps)
        self.network.train()
        for batch in tqdm(batches(docs, steps), total=steps, disable=None):
            gold = [tags.index(bio_tag(token)) for doc in batch for token in doc]
            cross_entropy(self.logits(batch), torch.tensor(gold, device=self.device)).backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        self.network.eval()

    def pipe(self, stream: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            for batch in minibatch(sorted(filter(len, docs), key=len), 32):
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


def train_tagger(split: Split, output: Path, gpu_id: int) -> None:
    fix_random_seed(0)
    nlp = spacy.blank(split.lang)
    nlp.add_pipe("token_tagger").fit(ENCODERS[split.lang], split.docs("train"))
    nlp.to_disk(output)
