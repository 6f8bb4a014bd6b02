"""Fine-tuning a masked language model on entities, and having it rewrite them (EPT and MELM)."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import ceil
from typing import NamedTuple

from spacy.tokens import Doc, Span
from spacy.util import minibatch
from thinc.api import get_torch_default_device
from tqdm import tqdm

from ..examples import shuffled_epochs
from ..network.arrays import backward
from ..network.checkpoints import choose_dtype, load_language_model
from ..network.infill import Infiller, Masked
from ..network.prompts import EmbeddedPrompt, Prompt, Row, TokenPrompt, Word
from ..training.optimizer import AdamW, take_step
from .settings import Settings
from .spelling import Slot, Speller

# The paper's 16 sentences a batch, accumulated over two.
_BATCH_SIZE = 32
_MASK_RATE = 0.7
# How far down to look for pieces that fit.
_RANKS = 64


class _Passage(NamedTuple):
    """Some words of a sentence, with whole entities.

    starts: Where in the row each word starts, by its index in the doc.
    """

    row: Row
    starts: dict[int, int]
    entities: list[Span]


class Rewriter:
    def __init__(self, settings: Settings, descriptions: dict[str, str]) -> None:
        """descriptions: The words that stand for each label."""
        self.settings = settings
        self.labels = list(descriptions)
        self.random = random.Random(settings.seed)
        encoder, head = load_language_model(settings.encoder)
        device = get_torch_default_device()
        dtype = choose_dtype("auto", device)
        self.encoder = encoder = encoder.prepare(device, dtype, freeze_embeddings=True)
        keywords = list(map(encoder.tokenizer.phrase, descriptions.values()))
        self.model = Infiller(encoder, head.to(device, dtype), self._build_prompt(keywords))
        self.speller = Speller(encoder.tokenizer)

    def fine_tune(self, sentences: Iterable[Doc]) -> None:
        """Learn to fill in these sentences' entities. Each epoch draws fresh masks."""
        passages = [passage for doc in sentences for passage in self._cut(doc)]
        if not (passages and self.settings.epochs):
            return
        size = min(_BATCH_SIZE, len(passages))
        steps = max(ceil(self.settings.epochs * len(passages) / size), self.settings.min_steps)
        rate = self.settings.learn_rate
        optimizer = AdamW(
            learn_rate=rate,
            head_rate=rate,
            warmup=0.0,
            total_steps=None,
            L2=0.0,
            eps=1e-8,
            grad_clip=1.0,
            bias_correction=True,
        )
        stream = shuffled_epochs(passages, self.random)
        for _ in tqdm(range(steps), "Fine-tuning", unit=" steps", disable=None):
            backward([self.model.loss(list(map(self._mask_to_learn, islice(stream, size))))])
            take_step(optimizer, self.model, [])

    def rewrite(self, sentences: Sequence[Doc]) -> Iterator[tuple[Span, list[str]]]:
        """Yield each entity that can be rewritten, with new text for each of its tokens."""
        for passages in minibatch((p for doc in sentences for p in self._cut(doc)), 256):
            chosen = [(p, self._choose_slots(p)) for p in passages]
            batch = [Masked(p.row, list(slots)) for p, slots in chosen if slots]
            ranked = iter(self.model.rank(batch, _RANKS) if batch else ())
            for passage, slots in chosen:
                changes: defaultdict[int, dict[Slot, int]] = defaultdict(dict)
                for place, (token, slot) in slots.items():
                    piece = self._draw(passage.row.pieces[place], next(ranked))
                    if piece is not None:
                        changes[token][slot] = piece
                for entity in passage.entities:
                    yield entity, [self.speller.respell(t.text, changes[t.i]) for t in entity]

    def _build_prompt(self, keywords: list[list[int]]) -> Prompt:
        settings = self.settings
        if settings.method == "melm":
            return TokenPrompt(self.encoder, keywords)
        return EmbeddedPrompt(
            self.encoder,
            keywords,
            labels=settings.label_embedding,
            positions=settings.position_embedding,
            alpha=settings.alpha,
            beta=settings.beta,
        )

    def _cut(self, doc: Doc) -> Iterator[_Passage]:
        """The sentence if it has entities. If it is too long, each entity with its surroundings."""
        if not doc.ents:
            return
        whole = self._write(doc[:], list(doc.ents))
        if len(whole.row.pieces) <= self.encoder.max_length:
            yield whole
            return
        for entity in doc.ents:
            part = self._write(doc[max(entity.start - 4, 0) : entity.end + 4], [entity])
            if len(part.row.pieces) <= self.encoder.max_length:
                yield part

    def _write(self, span: Span, entities: list[Span]) -> _Passage:
        tags: dict[int, int] = {}
        for entity in entities:
            first = 2 * self.labels.index(entity.label_) + 1
            tags |= {token.i: first + (token.i > entity.start) for token in entity}
        tokens = [token for token in span if not token.is_space]
        words = [Word(self.encoder.tokenizer.word(t.text), tags.get(t.i, 0)) for t in tokens]
        row = self.model.prompt.write(words)
        return _Passage(row, dict(zip((t.i for t in tokens), row.starts, strict=True)), entities)

    def _mask_to_learn(self, passage: _Passage) -> Masked:
        places = [
            passage.starts[token.i] + i
            for entity in passage.entities
            for token in entity
            if not token.is_space
            for i in range(len(self.encoder.tokenizer.word(token.text)))
        ]
        masked = [place for place in places if self.random.random() < _MASK_RATE]
        return Masked(passage.row, masked or [self.random.choice(places)])

    def _choose_slots(self, passage: _Passage) -> dict[int, tuple[int, Slot]]:
        """About half of each entity word's pieces, and at least one of each entity's.

        RETURNS: The token and the slot for each chosen place in the row.
        """
        chosen: list[tuple[int, Slot]] = []
        for entity in passage.entities:
            words = [[(t.i, slot) for slot in self.speller.slots(t.text)] for t in entity]
            own = []
            for slots in filter(None, words):
                n = round(self.random.gauss(len(slots) / 2, 1))
                own += self.random.sample(slots, min(max(n, 0), len(slots)))
            every = [slot for slots in words for slot in slots]
            chosen += own or self.random.sample(every, min(1, len(every)))
        return {passage.starts[token] + slot.number: (token, slot) for token, slot in chosen}

    def _draw(self, old: int, ranked: list[int]) -> int | None:
        """Uniformly from ranks 2 to k, as MELM does: the first is most often the old piece."""
        fitting = (piece for piece in ranked[1:] if self.speller.fits(old, piece))
        best = list(islice(fitting, self.settings.top_k - 1))
        return self.random.choice(best) if best else None
