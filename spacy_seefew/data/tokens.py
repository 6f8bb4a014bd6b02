"""Rows with a list of tokens: Hugging Face, GLiNER, SEE-Few and spaCy's older JSON."""

from collections.abc import Iterator
from typing import Any

from ..errors import SeeFewError
from .labels import name_tags
from .records import MISSING, Kind, Mention, Reading, Record
from .spans import TEXT_KEYS, Row, read_span
from .tags import decode_tags, is_tag

_TOKEN_KEYS = ("tokens", "tokenized_text", "words", *TEXT_KEYS)
_TAG_KEYS = ("ner_tags", "ner", "tags", "labels", "label", "ner_labels", "entities", "spans")


def find_tokens(row: Row) -> list[str] | None:
    """The row's tokens, unless its spans count the characters of a text beside them."""
    lists = (row[key] for key in _TOKEN_KEYS if isinstance(row.get(key), list))
    tokens = next((x for x in lists if all(type(token) in (str, int, float) for token in x)), None)
    if tokens is None:
        return None
    if any(isinstance(row.get(key), str) for key in TEXT_KEYS) and "tokenized_text" not in row:
        annotation = _find_annotation(row, len(tokens))
        if not (annotation and _are_tags(annotation)):
            return None
    return [str(token) for token in tokens]


def read_tokens(row: Row, where: str, reading: Reading) -> Iterator[Record]:
    tokens = find_tokens({k: v for k, v in row.items() if not isinstance(v, str)})
    if tokens is None:
        raise SeeFewError(f"{where}: expected a list of strings under 'tokens'. Check --format.")
    annotation = _find_annotation(row, len(tokens))
    if annotation is None:
        return reading.note(Kind.UNLABELLED, where, f"no tags or spans among {list(row)}")
    if annotation and _are_tags(annotation):
        if len(annotation) != len(tokens):
            raise SeeFewError(
                f"{where}: {len(tokens)} tokens but {len(annotation)} tags. Give one tag a token."
            )
        yield Record(where, tokens, _decode(annotation, where, reading))
        return
    inclusive = reading.format == "gliner" or (
        reading.format != "see-few" and ("tokenized_text" in row or annotation is row.get("ner"))
    )
    mentions = [m for span in annotation for m in read_span(span, where, reading)]
    yield Record(where, tokens, [m._replace(end=m.end + inclusive) for m in mentions])


def read_spacy_json(row: Row, where: str, reading: Reading) -> Iterator[Record]:
    """One record a sentence. spaCy's json_to_docs would lose the lines, and join the sentences."""
    for paragraph in row["paragraphs"]:
        if paragraph.get("raw") and paragraph.get("entities"):
            spans = paragraph["entities"]
            mentions = [m for span in spans for m in read_span(span, where, reading)]
            yield Record(where, paragraph["raw"], mentions)
            continue
        for sentence in paragraph["sentences"]:
            words = [token["orth"] for token in sentence["tokens"]]
            tags = [token.get("ner") for token in sentence["tokens"]]
            yield Record(where, words, _decode(tags, where, reading))


def _find_annotation(row: Row, length: int) -> list[Any] | None:
    lists = {key: value for key, value in row.items() if isinstance(value, list)}
    usual = [lists[key] for key in _TAG_KEYS if key in lists]
    named = [x for key, x in lists.items() if "ner" in key and len(x) == length]
    tagged = [
        x
        for key, x in lists.items()
        if key not in _TOKEN_KEYS and "chunk" not in key and all(is_tag(str(tag)) for tag in x)
    ]
    return next(filter(None, usual + named + tagged), next(iter(usual), None))


def _are_tags(annotation: list[Any]) -> bool:
    return not isinstance(annotation[0], dict | list | tuple)


def _decode(tags: list[Any], where: str, reading: Reading) -> list[Mention]:
    # Hugging Face marks "no label" with -1 and -100.
    tags = [MISSING if tag in (None, "", -1, -100) else str(tag).strip() for tag in tags]
    known = [tag for tag in tags if tag != MISSING]
    if known and all(tag.isdecimal() for tag in known):
        names = dict(zip(known, name_tags(known, where, reading), strict=True))
        tags = [names.get(tag, tag) for tag in tags]
    return decode_tags(tags, [where] * len(tags))
