"""The equations of SEE-Few's section 3, in order, against values worked out on paper.

The paper counts words from 1 and includes a span's end. Here both count as Python's slices do.
"""

import math

import pytest
import torch
from torch import nn

from spacy_seefew.network.arrays import ints
from spacy_seefew.network.model import Network
from spacy_seefew.network.ngrams import NgramProposer, list_ngrams, measure_overlap, move
from spacy_seefew.network.pairs import PairEntailer, focal_loss
from spacy_seefew.network.stages import Proposal, Spec, Verdicts

from .batches import make_batch, make_gold

LN3 = math.log(3)  # Its sigmoid is 3/4.
SPEC = Spec(1, 1, 12, keywords=[[], [], []], templates=[[70], [71], [72, 73]], frame=[])


def linear(weight, bias):
    layer = nn.Linear(len(weight[0]), len(weight))
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return layer


def proposer(**settings):
    """Every seed score is 3/4, and the offsets are -2.5 and 0."""
    defaults = {"alpha": 0.6, "max_offset": 5, "overlap": "iof", "dropout": 0.0}
    defaults |= {"seeding": True, "expanding": True, "seed_weight": 1.0, "expand_weight": 1.0}
    stage = NgramProposer(**defaults | settings)
    stage.build(SPEC)
    stage.seed = linear([[0.0, 0.0]], [LN3])
    stage.expand = linear([[0.0, 0.0], [0.0, 0.0]], [-LN3, 0.0])
    return stage


def entailer(weight=1.0):
    """Entailment has probability 3/4 where [CLS] is 1, and 1/2 where it is 0."""
    stage = PairEntailer(gamma=2.0, weight=weight, dropout=0.0)
    stage.build(SPEC)
    stage.entail = linear([[0.0], [LN3]], [0.0, 0.0])
    return stage


class FakeEncoder:
    """[CLS] is 1 for the hypothesis of class 1, and otherwise 0."""

    max_length = 512
    chunk_size = 10

    def __init__(self):
        self.tokenizer = self
        self.read = []

    def row(self, pieces):
        return [0, *pieces, 2]

    def __call__(self, rows, *, train, premises, picks):
        self.read += zip(rows, premises, picks, strict=True)
        return torch.tensor([[float(row[-1] == 71)] for row in rows])


def test_seeds_are_the_unigrams_and_bigrams_of_each_sentence():
    wanted = [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3], [3, 4]]
    assert list_ngrams(make_batch(3, 1)).tolist() == wanted


@pytest.mark.parametrize(
    ("kind", "wanted"), [("iof", [1, 1, 0.5, 0]), ("iou", [1 / 3, 2 / 3, 0.25, 0])]
)
def test_overlap_with_the_closest_entity(kind, wanted):
    spans = ints([[2, 3], [2, 4], [4, 6], [6, 7]])
    overlaps, closest = measure_overlap(spans, ints([[0, 1], [2, 5]]), kind)
    assert overlaps.tolist() == pytest.approx(wanted)
    assert closest[:3].tolist() == [[2, 5]] * 3


def test_span_vectors_are_means():
    assert make_batch(6).pool(ints([[1, 2], [2, 6]])).tolist() == [[1], [3.5]]


def test_a_seed_score_reads_the_span_and_its_own_sentences_cls():
    stage = proposer()
    stage.seed = linear([[2 * LN3, LN3]], [0.0])
    batch = make_batch(2, 1, summaries=torch.tensor([[0.0], [-6.0]]))
    # Logits of (2 * 0.5 + 0) ln 3 and (2 * 2 - 6) ln 3.
    assert stage.score(batch, ints([[0, 2], [2, 3]])).tolist() == pytest.approx([0.75, 0.1])


def test_the_window_reaches_two_lambda_but_not_past_the_sentence():
    stage, seen = proposer(), []
    stage.expand.register_forward_hook(lambda _, inputs, __: seen.extend(inputs[0].tolist()))
    stage.offsets(make_batch(30, 4), ints([[2, 3], [14, 16], [28, 30], [30, 31]]))
    # Means of words 0-12, 4-25, 18-29 and 30-33.
    assert seen == [[2, 6], [14.5, 14.5], [28.5, 23.5], [30, 31.5]]


@pytest.mark.parametrize(("logit", "offset"), [(0.0, 0), (LN3, 2.5), (-99.0, -5), (99.0, 5)])
def test_offsets_lie_within_lambda(logit, offset):
    stage = proposer()
    stage.expand = linear([[0.0, 0.0], [0.0, 0.0]], [logit, -logit])
    assert stage.offsets(make_batch(3), ints([[1, 2]]))[0].tolist() == pytest.approx(
        [offset, -offset]
    )


@pytest.mark.parametrize(
    ("offsets", "wanted"),
    [
        ((-1.5, 0.5), [[3, 6]]),
        ((-1.6, 0.4), [[2, 5]]),
        ((-5.0, 5.0), [[2, 8]]),
        ((1.0, -1.0), []),
    ],
)
def test_boundaries_round_half_up_and_stay_in_the_sentence(offsets, wanted):
    assert move(make_batch(2, 6, 3), ints([[4, 5]]), torch.tensor([offsets])).tolist() == wanted


@pytest.mark.parametrize(("alpha", "wanted"), [(0.7, [[0, 1], [0, 2]]), (0.8, [])])
def test_only_seeds_that_reach_alpha_expand(alpha, wanted):
    assert proposer(alpha=alpha)(make_batch(2)).spans.tolist() == wanted


def test_each_candidate_and_class_is_a_pair_that_is_read_at_cls():
    encoder = FakeEncoder()
    verdicts = entailer()(encoder, make_batch(1, 2), Proposal(ints([[2, 3]]), None, None))
    assert encoder.read == [
        ([0, 11, 12, 2, 12, 70], 4, [0]),
        ([0, 11, 12, 2, 12, 71], 4, [0]),
        ([0, 11, 12, 2, 12, 72, 73], 4, [0]),
    ]
    assert verdicts.classes[0].tolist() == pytest.approx([0.5, 0.75, 0.5])


def test_a_span_is_an_entity_when_a_label_beats_none_and_ranks_by_that_label():
    verdicts = Verdicts.from_best_class(torch.tensor([[0.2, 0.1, 0.3], [0.9, 0.8, 0.7]]))
    assert (verdicts.belief > 0.5).tolist() == [True, False]
    assert verdicts.rank.tolist() == pytest.approx([0.3, 0.8])


# Three words, of which the last two are an entity. IoF: 0, 1/2, 1, 1, 1 against scores of 3/4.
SEED_LOSS = (0.75**2 + 4 * 0.25**2) / 2
# Seeds 1-2, 1-3 and 2-3 want (0, 1), (0, 0) and (-1, 0), and get (-2.5, 0).
EXPAND_LOSS = (2 + 0.5) + (2 + 0) + (1 + 0)
# (1/2)^2 ln 2, (1/4)^2 ln(4/3) and (3/4)^2 ln 4.
UNSURE, RIGHT, WRONG = 0.1732868, 0.0179801, 0.7797906


@pytest.mark.parametrize(
    ("weights", "wanted"), [((1.0, 0.0), SEED_LOSS), ((0.0, 1.0), EXPAND_LOSS)]
)
def test_seed_and_expand_losses_are_summed_smooth_l1(weights, wanted):
    stage = proposer(seed_weight=weights[0], expand_weight=weights[1])
    loss, _ = stage.learn(make_batch(3), make_gold(3, (1, 3, 1)))
    assert loss.item() == pytest.approx(wanted)


@pytest.mark.parametrize(("entailed", "wanted"), [(True, RIGHT), (False, WRONG)])
def test_focal_loss(entailed, wanted):
    loss = focal_loss(torch.tensor([[0.0, LN3]]), torch.tensor([entailed]), 2.0)
    assert loss.item() == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize(("label", "wanted"), [(1, RIGHT + 2 * UNSURE), (0, WRONG + 2 * UNSURE)])
def test_only_the_gold_class_is_entailed(label, wanted):
    parts = entailer().learn(FakeEncoder(), make_batch(3), ints([[1, 3]]), ints([label]))
    assert sum(parts).item() == pytest.approx(wanted)


def test_the_joint_loss_is_weighted_and_the_gold_span_is_added():
    network = Network(proposer(seed_weight=2.0, expand_weight=3.0), entailer(weight=5.0))
    loss = network.learn(FakeEncoder(), make_batch(3), make_gold(3, (1, 3, 1)))
    # The seeds move to 0-2 and 0-3, which are no entities. The gold 1-3 joins them.
    entail_loss = 2 * WRONG + RIGHT + 6 * UNSURE
    assert loss == pytest.approx(2 * SEED_LOSS + 3 * EXPAND_LOSS + 5 * entail_loss, abs=1e-4)
