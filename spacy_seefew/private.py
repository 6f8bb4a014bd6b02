"""Keeping users' words out of a pipeline's vocabulary, which is saved with it as plain text."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from .examples import strip_annotation


def forgetting(nlp: Language) -> AbstractContextManager[Any]:
    """Words that `nlp` first meets in this block leave its vocabulary afterwards."""
    vocab: Any = nlp.vocab
    # The end of an inner zone would free the outer one's words too.
    return nullcontext() if vocab.in_memory_zone else nlp.memory_zone()


def private_reader(nlp: Language) -> Language:
    """An empty pipeline that splits texts as `nlp` does, into a vocabulary of its own."""

    def tokenize(text: str) -> Doc:
        with forgetting(nlp):
            return strip_annotation(nlp.make_doc(text), reader.vocab)

    reader = type(nlp)(max_length=nlp.max_length, create_tokenizer=lambda _: tokenize)
    return reader


def training_reader(nlp: Language) -> Language:
    """What to read examples with, to train all of `nlp`. Stock components need its vocabulary."""
    factories = set(nlp.pipe_factories.values())
    return private_reader(nlp) if factories <= {"transformer", "see_few"} else nlp
