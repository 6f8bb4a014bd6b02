"""One tag per token, in IOB1, IOB2, IO, BIOES, BMES or BILUO."""

import re
from collections.abc import Container, Sequence

from ..errors import SeeFewError
from .records import MISSING, Mention

PREFIXED = re.compile(r"([BIMELSU])[-_](.+)|([bi])-(.+)")
OUTSIDE = {"O", "o", "_"}


def is_tag(value: str) -> bool:
    return value in ("O", "o") or PREFIXED.fullmatch(value) is not None


def split_tag(tag: str) -> tuple[str, str]:
    """The prefix and the label. A bare label counts as "inside", a bare prefix as any entity."""
    if match := PREFIXED.fullmatch(tag):
        return tag[0].upper(), match[2] or match[4]
    return (tag, "ENTITY") if tag in ("B", "I", "E", "S") else ("I", tag)


def decode_tags(
    tags: Sequence[str], places: Sequence[str], unexpected: Container[str] = ()
) -> list[Mention]:
    """Mentions in token offsets. One rule serves every scheme, as in the conlleval script.

    spaCy's iob_to_biluo is not used: it knows no BIOES, and refuses some IOB1.
    places: Where each tag stands, for messages.
    unexpected: Values that the rest of the file shows to be mistakes.
    """
    mentions: list[Mention] = []
    is_open = False
    for i, (tag, where) in enumerate(zip(tags, places, strict=True)):
        if tag in OUTSIDE:
            is_open = False
            continue
        if tag != MISSING and (re.fullmatch(r"[\W\d]*|[A-Z]-", tag) or tag in unexpected):
            raise SeeFewError(f"{where}: {tag!r} is not a tag. Write O, B-LABEL or I-LABEL.")
        prefix, label = split_tag(tag)
        if is_open and prefix in "IMEL" and label == mentions[-1].label:
            mentions[-1] = mentions[-1]._replace(end=i + 1)
        else:
            mentions.append(Mention(i, i + 1, label))
        is_open = prefix in "BIM"
    return mentions
