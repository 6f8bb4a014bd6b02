import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_seefew.network.arrays import ints
from spacy_seefew.network.batch import UNKNOWN
from spacy_seefew.network.decode import Candidates, choose_threshold, decode
from spacy_seefew.network.links import expand
from spacy_seefew.network.stages import Proposal

from ..pipelines import encoder_of, found
from .batches import make_batch, make_gold


def span_score(seed, link, start, end, first, last):
    """The log-probability of one span, word by word."""
    factors = [*seed[start:end], *link[start : end - 1]]
    if start > first:
        factors.append(1 - seed[start - 1] * link[start - 1])
    if end < last:
        factors.append(1 - seed[end] * link[end - 1])
    return sum(map(math.log, factors))


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(1, 5), st.integers(0, 999))
def test_expanding_keeps_each_windows_likeliest_spans(lengths, most, seed):
    batch = make_batch(*lengths)
    torch.manual_seed(seed)
    seeds, links = 2 * torch.randn(sum(lengths)), 2 * torch.randn(sum(lengths) - 1)
    probabilities = seeds.sigmoid().tolist(), links.sigmoid().tolist()
    wanted, scores = [], {}
    for first, last in pairwise(batch.bounds.tolist()):
        spans = [(a, b) for a in range(first, last) for b in range(a + 1, min(a + 4, last) + 1)]
        scores |= {span: span_score(*probabilities, *span, first, last) for span in spans}
        wanted += sorted((s for s in spans if scores[s] > -4), key=scores.get, reverse=True)[:most]
    spans, prior, _ = expand(batch, seeds, links, 4, -4.0, ints([most] * len(lengths)))
    assert list(map(tuple, spans.tolist())) == sorted(wanted)
    assert prior.tolist() == pytest.approx([scores[span] for span in sorted(wanted)], abs=1e-3)


@given(
    st.lists(
        st.tuples(st.integers(0, 15), st.integers(1, 4), st.floats(0, 1, width=32)), max_size=20
    ),
    st.lists(st.booleans(), min_size=20, max_size=20),
)
def test_decoding_drops_a_span_only_for_a_reason(rows, taken):
    spans = ints([(start, start + length) for start, length, _ in rows]).reshape(-1, 2)
    belief = np.array([row[2] for row in rows], np.float32)
    taken = np.array(taken) & (np.arange(20) % 5 == 0)
    kept = decode(Candidates(spans, belief[:, None], belief, belief, belief, 1), 0.5, taken)
    assert all(spans[i, 1] <= spans[j, 0] for i, j in pairwise(kept))
    for i, (start, end) in enumerate(spans):
        rivals = [j for j in kept if j != i and spans[j, 0] < end and start < spans[j, 1]]
        beaten = any(belief[j] >= belief[i] for j in rivals)
        assert (i in kept) == (belief[i] > 0.5 and not taken[start:end].any() and not beaten)


@pytest.mark.parametrize(
    ("mentions", "wanted"), [(5, 0.018), (50, 0.018), (450, 0.119), (10**9, 0.269)]
)
def test_the_threshold_rises_with_the_training_data(mentions, wanted):
    assert choose_threshold(mentions) == pytest.approx(wanted, abs=1e-3)


def test_the_proposers_probability_multiplies_the_odds_of_an_entity(nlp):
    entailer = nlp.get_pipe("see_few").network.entailer
    entailer.cascade = None
    batch = make_batch(3, vectors=torch.eye(3, 32))
    proposals = (Proposal(ints([[0, 2]]), np.log(np.float32([p])), None) for p in (1, 0.25))
    sure, unsure = (entailer(encoder_of(nlp), batch, proposal).rank for proposal in proposals)
    assert (unsure - sure).exp().item() == pytest.approx(0.25, abs=1e-4)


def test_only_exact_spans_get_a_label_and_unknown_words_get_none():
    gold = make_gold(6, (1, 3, 2))
    gold.tags[5] = UNKNOWN
    spans, classes = gold.classify(ints([[1, 2], [0, 3], [4, 6], [3, 5]]))
    assert spans.tolist() == [[0, 3], [1, 2], [1, 3], [3, 5]]
    assert classes.tolist() == [0, 0, 2, 0]


def test_candidates_that_do_not_fit_one_row_go_in_another(trained):
    entailer, encoder = trained.get_pipe("see_few").network.entailer, encoder_of(trained)
    spans = ints([[start, start + 12] for start in range(80)])
    rows = entailer._write_rows(encoder, make_batch(100), spans)
    assert len(rows) > 1
    assert all(len(row.pieces) <= 512 and row.premise == 102 for row in rows)
    masks = [row.pieces[at] for row in rows for at in row.masks]
    assert masks == [encoder.tokenizer.special["mask"]] * 80


@pytest.mark.parametrize(
    ("bars", "reads"),
    [((None, 0.0), True), ((0.0, None), False), ((2.0, None), True), ((2.0, 0.0), False)],
)
def test_the_cascade_decides_whether_the_second_pass_runs(nlp, bars, reads, monkeypatch):
    entailer, calls = nlp.get_pipe("see_few").network.entailer, []
    read = entailer._read
    monkeypatch.setattr(entailer, "_read", lambda *args: calls.append(1) or read(*args))
    entailer.cascade, entailer.label_cascade = bars
    assert any(found(nlp))
    assert bool(calls) == reads
