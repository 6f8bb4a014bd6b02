"""An int8 copy of a pipeline, for ONNX Runtime."""

from typing import NamedTuple

import torch
from spacy.language import Language
from spacy.tokens import Doc

from .errors import SeeFewError
from .network.encoder import Encoder
from .network.int8 import Int8Encoder
from .network.quantize import quantize
from .pipelines import copy_pipeline, find_component, forget_scores
from .raw import RawSource, sample_raw
from .report.agreement import Comparison, compare
from .windows import Layout

_SENTENCES = 200
# A pipeline holds none of its user's text, so without any these have to do.
_PROBES = (
    "Marta Okafor flew from Lagos to Oslo on Monday to meet the Norwegian Red Cross.",
    "The committee approved a budget of $4.5 million in March 2019.",
    "is there a cheap thai place near the station that stays open after ten",
    "She was started on 500 mg of metformin twice a day.",
    "Nothing much happened after that, and we all went home.",
    "Harbour Books opened its third shop in Lisbon, its owner Rui Almeida said.",
    "Replace the filter, restart the pump and check that the valve is closed.",
    "Kenya beat Japan 2-1 in the opening match of the World Cup.",
)


class Exported(NamedTuple):
    """An int8 pipeline, and how it compares with the original.

    similarity: The mean cosine between the two encoders' vectors.
    """

    nlp: Language
    comparison: Comparison
    similarity: float


def export(nlp: Language, texts: RawSource | None = None) -> Exported:
    """Copy a pipeline with its see_few encoder in int8. `nlp` is unchanged.

    texts: Text to compare the two on. By default, a few generic English sentences.
    """
    component = find_component(nlp)
    encoder = component.encoder
    if isinstance(encoder, Int8Encoder):
        raise SeeFewError("This pipeline is int8 already. Use it as it is.")
    if component.upstream.shim is None:
        raise SeeFewError(
            "Cannot export a stock TransformerModel. Train with the spacy_seefew.Encoder.v1 "
            "architecture, as configs/default.cfg does."
        )
    sentences = sample_raw(_PROBES if texts is None else texts, nlp, _SENTENCES)
    if not sentences:
        raise SeeFewError("The texts to compare on are empty. Give some sentences, or none at all.")
    small = quantize(encoder)
    copy = copy_pipeline(nlp)
    shim = find_component(copy).upstream.shim
    assert shim is not None
    shim.hold(small)
    copy.meta["requirements"] = sorted({*nlp.meta.get("requirements", ()), "onnxruntime"})
    forget_scores(copy)
    similarity = _measure_similarity(encoder, small, sentences[: len(_PROBES)])
    return Exported(copy, compare(nlp, copy, sentences), similarity)


@torch.no_grad()
def _measure_similarity(a: Encoder, b: Encoder, sentences: list[Doc]) -> float:
    pieces = ([p for word in Layout.from_doc(doc, a).words for p in word] for doc in sentences)
    rows = [a.tokenizer.row(row[: a.max_length - 2]) for row in pieces]
    return float(torch.cosine_similarity(a(rows, train=False), b(rows, train=False)).mean())
