import numpy as np
import torch

from spacy_seefew.network.arrays import ints
from spacy_seefew.network.batch import Batch, Gold


def make_batch(*lengths, vectors=None, summaries=None):
    """Windows of these lengths. By default, word i is the piece 10 + i and the vector [i]."""
    n = sum(lengths)
    return Batch(
        torch.arange(n).float()[:, None] if vectors is None else vectors,
        torch.zeros(len(lengths), 1) if summaries is None else summaries,
        [[10 + i] for i in range(n)],
        ints([0, *lengths]).cumsum(),
        np.ones(n, bool),
    )


def make_gold(n_words, *entities):
    tags = np.zeros(n_words, np.int64)
    for start, end, label in entities:
        tags[start:end] = label
    return Gold(ints([entity[:2] for entity in entities]).reshape(-1, 2), tags)
