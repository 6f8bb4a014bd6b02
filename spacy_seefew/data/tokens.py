"""Rows with a list of tokens: Hugging Face, GLiNER, SEE-Few and spaCy's older JSON."""

from collections.abc import Iterator
from typing import Any

from ..errors import SeeFewError
from .labels import name_tags
from .records import MISSING, Kind, Mention, Reading, Record
from .spans import TEXT_KEYS, Row, read_spans
from .tags import decode_tags, is_tag

_TOKEN_KEYS = ("tokens", "tokenized_text", "words", *TEXT_KEYS)
_SPAN_KEYS = ("ner", "entities", "spans")
# "tags" comes late: beside one of the others, it holds parts of speech.
_ANNOTATION_KEYS = ("ner_tags", "ner_labels", *_SPAN_KEYS, "labels", "label", "tags")


def find_tokens(row: Row) -> list[str] | None:
    for tokens in map(row.get, _TOKEN_KEYS):
        if isinstance(tokens, list) and all(type(x) in (str, int, float) for x in tokens):
            return [str(token) for token in tokens]
    return None


def has_tokens_only(row: Row) -> bool:
    """Is the annotation on the row's tokens, and not on the characters of a text beside them?"""
    if find_tokens(row) is None:
        return False
    has_text = any(isinstance(row.get(key), str) for key in TEXT_KEYS)
    key = _annotation_key(row)
    return not has_text or "tokenized_text" in row or (key is not None and _are_tags(row[key]))


def read_tokens(row: Row, where: str, reading: Reading) -> Iterator[Record]:
    tokens = find_tokens(row)
    if tokens is None:
        raise SeeFewError(f"{where}: expected a list of strings under 'tokens'. Check --format.")
    key = _annotation_key(row)
    if key is None or not (row[key] or key in _SPAN_KEYS):
        reading.note(Kind.UNLABELLED, where, f"no tags or spans among {list(row)}")
    elif not _are_tags(row[key]):
        # GLiNER's ends are inclusive.
        inclusive = reading.format == "gliner" or (key == "ner" and reading.format != "see-few")
        mentions = read_spans(row[key], where, reading)
        yield Record(where, tokens, [m._replace(end=m.end + inclusive) for m in mentions])
    elif len(row[key]) == len(tokens):
        yield Record(where, tokens, _decode(row[key], where, reading))
    else:
        raise SeeFewError(
            f"{where}: {len(tokens)} tokens but {len(row[key])} tags. Give each token one tag."
        )


def read_spacy_json(row: Row, where: str, reading: Reading) -> Iterator[Record]:
    """One record a sentence. spaCy's json_to_docs would lose the lines, and join the sentences."""
    for paragraph in row["paragraphs"]:
        if paragraph.get("raw") and paragraph.get("entities"):
            yield Record(where, paragraph["raw"], read_spans(paragraph["entities"], where, reading))
            continue
        for sentence in paragraph["sentences"]:
            words = [token["orth"] for token in sentence["tokens"]]
            tags = [token.get("ner") for token in sentence["tokens"]]
            yield Record(where, words, _decode(tags, where, reading))


def _annotation_key(row: Row) -> str | None:
    lists = [key for key, x in row.items() if isinstance(x, list) and key not in _TOKEN_KEYS]
    usual = [key for key in _ANNOTATION_KEYS if key in lists]
    named = [key for key in lists if "ner" in key.split("_")]
    tagged = [k for k in lists if "chunk" not in k and all(is_tag(str(x)) for x in row[k] or [0])]
    return next(iter(usual + named + tagged), None)


def _are_tags(annotation: list[Any]) -> bool:
    return bool(annotation) and not isinstance(annotation[0], dict | list | tuple)


def _decode(tags: list[Any], where: str, reading: Reading) -> list[Mention]:
    # Hugging Face marks "no label" with -1 and -100.
    tags = [MISSING if tag in (None, "", -1, -100) else str(tag).strip() for tag in tags]
    known = [tag for tag in tags if tag != MISSING]
    if known and all(tag.isdecimal() for tag in known):
        names = dict(zip(known, name_tags(known, where, reading), strict=True))
        tags = [names.get(tag, tag) for tag in tags]
    return decode_tags(tags, [where] * len(tags))
