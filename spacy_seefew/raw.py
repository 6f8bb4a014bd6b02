"""A sample of sentences from unlabelled text of any size."""

import heapq
import random
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from .data import Text, read_texts
from .data.align import check_text
from .errors import SeeFewError
from .examples import split_sentences, squeeze
from .private import private_reader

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
    seen = {squeeze(sentence) for doc in exclude for sentence in split_sentences(doc)}
    reader, found = private_reader(nlp), []
    for text in dict.fromkeys(drawn):
        for sentence in split_sentences(reader.make_doc(text)):
            if (key := squeeze(sentence)) and key not in seen:
                seen.add(key)
                found.append(sentence)
        if len(found) >= _SURPLUS * limit:
            break
    return list(map(_trim, rng.sample(found, min(limit, len(found)))))


def _as_text(item: str | Doc | Text, number: int, nlp: Language) -> str:
    text = getattr(item, "text", item)
    if not isinstance(text, str):
        raise SeeFewError(f"text {number}: expected a string or a Doc, but found {item!r:.60}.")
    check_text(text, getattr(item, "where", f"text {number}"), nlp)
    return text


def _trim(sentence: Doc) -> Doc:
    """A copy without whitespace at either end."""
    first, *_, last = 2 * [token.i for token in sentence if not token.is_space]
    tokens = sentence[first : last + 1]
    spaces = [bool(token.whitespace_) for token in tokens[:-1]] + [False]
    return Doc(sentence.vocab, [token.text for token in tokens], spaces)
