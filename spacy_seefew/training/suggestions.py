"""Which sentences to label next: those that stand for the most of what the model doubts."""

import heapq
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from torch import Tensor
from tqdm import tqdm

from ..batching import EncodedDocs
from ..component import SeeFew
from ..data import Source, read_examples
from ..errors import SeeFewError
from ..network.decode import decode
from ..pipelines import find_component, list_others
from ..private import private_reader
from ..raw import RawSource, sample_raw

POOL = 1000
# A few-shot model is often sure and wrong, so every candidate is doubted this much more.
_LEAST_DOUBT = 0.1
# The power of a cosine. It lets only near neighbours stand for each other.
_SHARPNESS = 3
# The power of a sentence's length that is its cost. Short sentences show little context.
_LENGTH_COST = 0.25
# The most candidates to cover. This keeps time and memory linear in the pool.
_TARGETS = 4096


class Doubts(NamedTuple):
    """For each place in a sentence where there may be an entity, its vector and its doubt."""

    vectors: Tensor
    amounts: Tensor


def suggest(
    nlp: Language,
    texts: RawSource,
    n: int = 20,
    *,
    exclude: Source = (),
    pool: int = POOL,
    seed: int = 0,
) -> list[Doc]:
    """Pick sentences that are worth labelling, the most useful first.

    texts: A file or folder of unlabelled text, or strings.
    exclude: Labelled examples, whose sentences are not suggested.
    pool: How many sentences of the text to draw at random and look at.
    RETURNS: Up to `n` sentences, with the model's entities for you to correct.
    """
    if n < 1:
        raise SeeFewError(f"Ask for 1 sentence or more, not {n}.")
    component = find_component(nlp)
    known = read_examples(exclude, private_reader(nlp)).docs
    sentences = sample_raw(texts, nlp, max(pool, n), seed=seed, exclude=known)
    if not sentences:
        raise SeeFewError("The texts hold no sentence that is not labelled already. Give more.")
    stream = read_doubts(nlp, component, sentences)
    doubts = list(tqdm(stream, "Reading", len(sentences), unit=" sentences", disable=None))
    return [sentences[i] for i in choose(doubts, list(map(len, sentences)), n)]


def read_doubts(nlp: Language, component: SeeFew, sentences: Sequence[Doc]) -> Iterator[Doubts]:
    """Write the sentences' entities, and yield their doubts."""
    encoded = nlp.pipe(sentences, disable=[*list_others(nlp), component.name])
    for docs in minibatch(encoded, nlp.batch_size):
        first = component.first_pass(docs)
        found = component.model.predict(first)
        component.set_annotations(docs, found)
        for doc, output, candidates in zip(docs, first.outputs, found, strict=True):
            kept = decode(candidates, 0, np.zeros(len(doc), bool))
            vectors = EncodedDocs([doc], [output], first.encoder).span_vectors(
                candidates.spans[kept]
            )
            amounts = measure_entropy(candidates.classes[kept], component.cutoff) + _LEAST_DOUBT
            yield Doubts(vectors.float().cpu(), torch.from_numpy(amounts).float())


def measure_entropy(classes: NDArray[np.float32], threshold: float) -> NDArray[np.float64]:
    """Weighed so that a candidate at the threshold is as likely an entity as not."""
    shares = classes.astype(float).clip(1e-12)
    shares[:, 0] *= threshold / max(1 - threshold, 1e-12) + 1e-12
    shares /= shares.sum(1, keepdims=True)
    return -(shares * np.log(shares)).sum(1)


def choose(doubts: Sequence[Doubts], lengths: Sequence[int], n: int) -> list[int]:
    """Greedily take the sentence that covers the most doubt that is left, for its length.

    A doubt is covered as far as it resembles its nearest candidate in a chosen sentence.
    """
    vectors, amounts = map(torch.cat, zip(*doubts, strict=True))
    # All of an encoder's vectors share a direction, which would make them all look alike.
    vectors = F.normalize(vectors - vectors.mean(0))
    stride = max(ceil(len(vectors) / _TARGETS), 1)
    targets, amounts = vectors[::stride].T.contiguous(), amounts[::stride]
    covered = torch.zeros_like(amounts)
    reach = [
        (own @ targets).amax(0).relu() ** _SHARPNESS if len(own) else covered
        for own in vectors.split([len(own.amounts) for own in doubts])
    ]

    def rank(i: int) -> tuple[float, int]:
        gain = float((reach[i] - covered).relu() @ amounts)
        return -gain / lengths[i] ** _LENGTH_COST, i

    # Gains only fall, so a sentence that still leads on its fresh gain is the best.
    queue = sorted(map(rank, range(len(doubts))))
    chosen: list[int] = []
    while queue and len(chosen) < n:
        fresh = rank(heapq.heappop(queue)[1])
        if queue and queue[0] < fresh:
            heapq.heappush(queue, fresh)
        else:
            chosen.append(fresh[1])
            covered = covered.maximum(reach[fresh[1]])
    return chosen
