"""Where a see_few component gets its first pass and its encoder from."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy_transformers import Transformer
from spacy_transformers.data_classes import TransformerData
from spacy_transformers.layers import TransformerListener
from spacy_transformers.layers.listener import forward as listen
from thinc.api import Model, NumpyOps, torch2xp
from transformers.utils import ModelOutput

from .encoding import EncodedDoc, EncoderShim
from .errors import SeeFewError
from .network.encoder import Encoder
from .network.pieces import PieceTokenizer

_TRF_DATA: Any = ("._.", "trf_data", None, None)
STALE = (
    "'{name}' was trained with another encoder than the one that now runs before it: the "
    "transformer was replaced, trained further without it, or left behind when it was sourced. "
    "Source its own transformer with it, or first call "
    'nlp.replace_listeners("transformer", "{name}", ["model.tok2vec"]) on the original.'
)


class Upstream:
    """One call's view of the `tok2vec` slot. Loading and editing a pipeline outdate it.

    The slot is spacy-transformers' usual chain of a source and a pooling layer. see_few runs the
    source alone and pools for itself, as it needs [CLS] too and works through long docs in parts.
    """

    def __init__(self, nlp: Language, name: str, tok2vec: Model) -> None:
        self.name = name
        self.source: Any = tok2vec.layers[0]
        self.grad_factor: float = tok2vec.layers[1].attrs["grad_factor"]
        self.component: Transformer | None = None
        self._disabled = nlp.disabled
        self._lang = nlp.lang
        if not isinstance(self.source, TransformerListener):
            self.model: Any = self.source.layers[0]
            return
        for _, component in nlp.components:
            if isinstance(component, Transformer) and self.source in component.listeners:
                self.component = component
        if self.component is None:
            raise SeeFewError(
                f"'{name}' listens to a transformer, but none comes before it. Add one with "
                f'nlp.add_pipe("transformer", before="{name}"), or leave out the listener: a bare '
                'nlp.add_pipe("see_few") has its own encoder.'
            )
        self.model = self.component.model

    @property
    def shim(self) -> EncoderShim | None:
        """None behind a stock TransformerModel."""
        return self.model.shims[0] if self.model.shims else None

    @property
    def checkpoint(self) -> str:
        """The pretrained model that the encoder started from, or will."""
        if self.shim is None:
            return self.model.attrs["name"]
        encoder = self.shim.encoder
        return encoder.name if encoder else self.model.attrs["settings"].choose_name(self._lang)

    @property
    def is_last_listener(self) -> bool:
        return self.component is None or self.component.listeners[-1] is self.source

    @property
    def is_frozen(self) -> bool:
        """During an update: whether the transformer was left out of it."""
        return self.component is not None and self.source._batch_id is None

    def find_encoder(self, known: Encoder | None) -> Encoder:
        """known: The last result, which saves copying a stock model's tokenizer again."""
        if self.shim is not None and self.shim.encoder is not None:
            return self.shim.encoder
        if self.shim is not None or self.model.transformer is None:
            raise SeeFewError(
                f"The transformer that '{self.name}' listens to has no weights. Initialize it "
                "too, or source a trained one."
            )
        if known is not None and known.module is self.model.transformer:
            return known
        tokenizer = PieceTokenizer.from_hf(self.model.tokenizer)
        return Encoder(self.model.transformer, tokenizer, self.model.attrs["name"])

    def read(self, docs: Sequence[Doc], fingerprint: int) -> list[TransformerData]:
        """The first pass's output for docs that have words."""
        if self.component is None:
            return self.source.predict(docs)
        outputs: list[Any] = [doc.user_data.get(_TRF_DATA) for doc in docs]
        # A stock listener would carry on with zeros.
        if any(output is None for output in outputs):
            raise SeeFewError(
                f"'{self.name}' needs the output of '{self.component.name}', which did not run on "
                "this text. Enable it, source it along with this component, or, in training, "
                "add it to annotating_components."
            )
        self.check_fingerprints(outputs, fingerprint)
        return outputs

    def check_fingerprints(self, outputs: Sequence[TransformerData], fingerprint: int) -> None:
        if any(isinstance(o, EncodedDoc) and o.fingerprint != fingerprint for o in outputs):
            raise SeeFewError(STALE.format(name=self.name))

    def verify(self, doc: Doc, output: TransformerData) -> None:
        """A stock output does not say which model made it, so make it again and compare."""
        again = self.model.predict([doc]).doc_data[0]
        given, own = (
            NumpyOps().asarray(o.model_output["last_hidden_state"][0, 0]) for o in (output, again)
        )
        if given.shape != own.shape or np.abs(given - own).mean() > 0.02 * np.abs(own).mean():
            raise SeeFewError(STALE.format(name=self.name))

    def release(self, docs: Sequence[Doc]) -> None:
        """Take the tensors off the docs, now or when the last listener has read them."""
        if self.component is None:
            return
        running = [n for n in self.component.listening_components if n not in self._disabled]
        last = self.component.listener_map[running[-1]][-1] if running else self.source
        for doc in docs:
            if last is self.source:
                doc.user_data.pop(_TRF_DATA, None)
            elif doc.user_data.get(_TRF_DATA) is not None:
                doc.user_data[_TRF_DATA].last_reader = last.id
                last._func = _listen_and_release


def _listen_and_release(model: Any, docs: list[Doc], is_train: bool) -> tuple[Any, Callable]:
    """A stock listener's forward pass, which then clears the docs that were marked for it."""
    result = listen(model, docs, is_train)
    for doc in docs:
        if getattr(doc.user_data.get(_TRF_DATA), "last_reader", None) == model.id:
            del doc.user_data[_TRF_DATA]
    return result


def as_gradients(
    outputs: Sequence[TransformerData], gradients: dict[int, torch.Tensor]
) -> list[TransformerData]:
    """What a listener sends upstream, from the gradients of some docs' piece vectors."""
    sent = []
    for i, output in enumerate(outputs):
        if "last_hidden_state" in output.model_output:
            states = output.model_output["last_hidden_state"]
            d_states = (
                torch2xp(gradients[i]).reshape(states.shape) if i in gradients else states * 0
            )
            d_output = ModelOutput(last_hidden_state=d_states)
            sent.append(TransformerData(output.wordpieces, d_output, output.align))
    return sent
