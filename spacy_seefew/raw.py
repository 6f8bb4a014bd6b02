"""A sample of sentences from unlabelled text of any size."""

import heapq
import random
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import create_vocab  # type: ignore[attr-defined]

from .data import Text, read_texts
from .data.align import check_text
from .errors import SeeFewError
from .examples import split_sentences

RawSource = str | PathLike | Iterable[str | Doc | Text]

# How many more sentences to look at than to keep, so that a few long texts do not supply all.
_SURPLUS = 10


def sample_raw(
    source: RawSource, nlp: Language, limit: int, *, seed: int = 0, exclude: Iterable[Doc] = ()
) -> list[Doc]:
    """Draw up to `limit` distinct sentences, in random order.

    They have a vocabulary of their own, so their words are never saved with a pipeline.
    source: A file or folder of texts, or the texts themselves.
    exclude: Docs whose sentences must not be drawn.
    """
    rng = random.Random(seed)
    items = (
        read_texts(Path(source), lang=nlp.lang) if isinstance(source, str | PathLike) else source
    )
    texts = (_as_text(item, number, nlp) for number, item in enumerate(items, 1))
    drawn = heapq.nsmallest(_SURPLUS * limit, filter(str.strip, texts), lambda _: rng.random())
    seen = {_key(sentence.text) for doc in exclude for sentence in split_sentences(doc)}
    found = []
    with nlp.memory_zone():
        for text in dict.fromkeys(drawn):
            for sentence in split_sentences(nlp.make_doc(text)):
                if (key := _key(sentence.text)) and key not in seen:
                    seen.add(key)
                    found.append(_list_tokens(sentence))
            if len(found) >= _SURPLUS * limit:
                break
    vocab = create_vocab(nlp.lang, nlp.Defaults)
    return [Doc(vocab, *tokens) for tokens in rng.sample(found, min(limit, len(found)))]


def _as_text(item: str | Doc | Text, number: int, nlp: Language) -> str:
    text = getattr(item, "text", item)
    if not isinstance(text, str):
        raise SeeFewError(f"text {number}: expected a string or a Doc, but found {item!r:.60}.")
    check_text(text, getattr(item, "where", f"text {number}"), nlp)
    return text


def _key(text: str) -> str:
    return "".join(text.split())


def _list_tokens(sentence: Doc) -> tuple[list[str], list[bool]]:
    """The words and spaces, without whitespace at either end."""
    first, *_, last = 2 * [token.i for token in sentence if not token.is_space]
    tokens = sentence[first : last + 1]
    return [t.text for t in tokens], [bool(t.whitespace_) for t in tokens[:-1]] + [False]
