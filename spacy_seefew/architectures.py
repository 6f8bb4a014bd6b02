"""The registered builders that a config names. `configs/default.cfg` holds the default values."""

from typing import Any, Literal

from spacy.util import registry
from spacy_transformers.layers import split_trf_batch, trfs2arrays
from thinc.api import Model, chain

from . import encoding, wrapper
from .errors import SeeFewError
from .network.cloze import ClozeEntailer
from .network.direct import DirectEntailer
from .network.links import LinkProposer
from .network.model import Network
from .network.ngrams import NgramProposer
from .network.pairs import PairEntailer, SpanClassifier
from .network.stages import Entailer, Proposer
from .windows import WINDOW_PIECES


@registry.architectures("spacy_seefew.SeeFew.v1")
def build_see_few(*, tok2vec: Model, proposer: Proposer, entailer: Entailer) -> Model:
    """Seed, expand and entail over one encoder.

    tok2vec: A TransformerListener, or an embedded Tok2VecEncoder or Tok2VecTransformer.
    """
    pooling = [node.layers[0].name for node in tok2vec.layers if node.name == "trfs2arrays"]
    if pooling != ["reduce_mean"]:
        raise SeeFewError(
            "see_few reads a transformer's word pieces and averages them. For model.tok2vec, use "
            "spacy-transformers.TransformerListener.v1 or spacy_seefew.Tok2VecEncoder.v1, with "
            "reduce_mean.v1 as the pooling."
        )
    shim = wrapper.NetworkShim(Network(proposer, entailer))
    return Model(
        "see_few", wrapper.forward, layers=[tok2vec], shims=[shim], refs={"tok2vec": tok2vec}
    )


@registry.architectures("spacy_seefew.Encoder.v1")
def build_encoder(
    *,
    name: str | None = None,
    lang: str | None = None,
    family: Literal["default", "paper"] = "default",
    precision: str = "auto",
    freeze_embeddings: bool = True,
    window: int = WINDOW_PIECES,
    keep_whole: int = 0,
    layers: int | None = None,
    word_dropout: float = 0.0,
) -> Model:
    """A model for the `transformer` component.

    name: A Hugging Face model or folder. Without one, `lang` and `family` choose it.
    precision: "bfloat16", "float32", or "auto" for bfloat16 where the device is built for it.
    window: The most pieces to read at once. Longer sentences are read in overlapping parts.
    keep_whole: A text of up to this many words is not split into sentences.
    layers: How many of the model's layers to keep, from the first. By default, all.
    word_dropout: The share of words that training replaces by the mask token.
    """
    settings = encoding.EncoderSettings(
        name, lang, family, window, keep_whole, layers, word_dropout
    )
    return Model(
        "seefew-encoder",
        encoding.forward,
        init=encoding.initialize,
        dims={"nO": None},
        shims=[encoding.EncoderShim(precision, freeze_embeddings)],
        attrs={
            "settings": settings,
            "replace_listener": _by_doc,
            "replace_listener_cfg": embedded_config,
        },
    )


@registry.architectures("spacy_seefew.Tok2VecEncoder.v1")
def build_tok2vec_encoder(*, encoder: Model, pooling: Model, grad_factor: float = 1.0) -> Model:
    """An encoder inside a component, in the shape that `replace_listeners` gives it."""
    return chain(_by_doc(encoder), trfs2arrays(pooling, grad_factor))


def _by_doc(encoder: Model) -> Model:
    return chain(encoder, split_trf_batch())


def embedded_config(encoder: dict[str, Any], listener: dict[str, Any]) -> dict[str, Any]:
    return {
        "@architectures": "spacy_seefew.Tok2VecEncoder.v1",
        "encoder": encoder,
        "pooling": listener["pooling"],
        "grad_factor": listener.get("grad_factor", 1.0),
    }


@registry.misc("spacy_seefew.LinkProposer.v1")
def build_link_proposer(*, dropout: float, floor: float) -> Proposer:
    """floor: The lowest log-probability at which a span is a candidate."""
    return LinkProposer(dropout=dropout, floor=floor)


@registry.misc("spacy_seefew.ClozeEntailer.v1")
def build_cloze_entailer(
    *, dropout: float, cascade: float | None, label_cascade: float | None = None
) -> Entailer:
    """At prediction time, the second pass is skipped where the first is sure.

    cascade: How sure it must be. With None, nothing is skipped.
    label_cascade: A lower bar for a label. It is "not an entity" that is often sure and wrong.
    """
    return ClozeEntailer(dropout=dropout, cascade=cascade, label_cascade=label_cascade)


@registry.misc("spacy_seefew.DirectEntailer.v1")
def build_direct_entailer(*, dropout: float) -> Entailer:
    """A student's entailer, which never calls the encoder again."""
    return DirectEntailer(dropout=dropout)


@registry.misc("spacy_seefew.NgramProposer.v1")
def build_ngram_proposer(
    *,
    alpha: float,
    max_offset: int,
    overlap: Literal["iof", "iou"],
    seeding: bool,
    expanding: bool,
    seed_weight: float,
    expand_weight: float,
    dropout: float,
) -> Proposer:
    """The paper's seeding and expanding.

    alpha: The seed threshold α.
    max_offset: λ, the most words that expanding moves a boundary by.
    overlap: The measure that seed scores learn.
    seeding, expanding: Off for the ablations.
    seed_weight, expand_weight: β₁ and β₂.
    """
    return NgramProposer(
        alpha=alpha,
        max_offset=max_offset,
        overlap=overlap,
        seeding=seeding,
        expanding=expanding,
        seed_weight=seed_weight,
        expand_weight=expand_weight,
        dropout=dropout,
    )


@registry.misc("spacy_seefew.PairEntailer.v1")
def build_pair_entailer(
    *, entailing: bool, gamma: float, weight: float, dropout: float
) -> Entailer:
    """The paper's entailing.

    entailing: Off for the ablation, which classifies span vectors instead.
    gamma: The focal loss's focusing parameter γ.
    weight: β₃.
    """
    if entailing:
        return PairEntailer(gamma=gamma, weight=weight, dropout=dropout)
    return SpanClassifier(weight=weight, dropout=dropout)
