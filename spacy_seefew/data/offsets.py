"""Checks a record's offsets and turns them into clean character spans that do not overlap."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate

from ..errors import SeeFewError
from .records import Kind, Mention, Reading, Record

_UTF16 = "an emoji counted as two (UTF-16)"


def locate(record: Record, joiner: str, reading: Reading) -> tuple[str, list[Mention]]:
    """The record's text, and its mentions in characters of that text."""
    content, mentions = record.content, record.mentions
    if isinstance(content, list):
        _check(record, len(content), "tokens")
        text = joiner.join(filter(None, content))
        starts = list(accumulate((len(w) + len(joiner) if w else 0 for w in content), initial=0))
        mentions = [
            m._replace(start=starts[m.start], end=max(starts[m.start], starts[m.end] - len(joiner)))
            for m in mentions
        ]
    elif not isinstance(content, str):
        text = content.text
    elif recounted := _recount(text := content, record):
        counting, mentions = recounted
        reading.note(Kind.RECOUNTED, record.where, counting)
    else:
        _check(record, len(text), "characters")
    for m, given in zip(mentions, record.mentions, strict=True):
        if not _agrees(text, m):
            raise SeeFewError(
                f"{m.where or record.where}: the span says {m.quote!r}, but its offsets "
                f"{given.start}-{given.end} hold {text[m.start : m.end]!r}. Correct the offsets, "
                "or export again if the text was edited after labelling."
            )
    return text, mentions


def misfit(text: str, mentions: list[Mention]) -> tuple[int, int]:
    """How many mentions cannot be right, and how many edges of the others look wrong."""
    wrong = sum(m.end > len(text) or not _agrees(text, m) for m in mentions)
    unquoted = [m for m in mentions if m.quote is None and m.end <= len(text)]
    return wrong, sum(_ragged_edges(text, m) for m in unquoted)


def resolve(text: str, mentions: list[Mention], where: str, reading: Reading) -> list[Mention]:
    """Join fragments, trim, merge duplicates and settle overlaps: longest, then earliest."""

    def show(m: Mention) -> str:
        return f"{text[m.start : m.end]!r} ({m.label})"

    joined: list[Mention] = []
    for m in mentions:
        if m.continues:
            last = joined.pop()
            m = m._replace(start=min(last.start, m.start), end=max(last.end, m.end))
            reading.note(Kind.JOINED, m.where or where, show(m))
        joined.append(m)
    trimmed = []
    for m in joined:
        own = text[m.start : m.end]
        if not m.label.strip():
            raise SeeFewError(f"{m.where or where}: the span {own!r} has no label. Give it one.")
        if own != own.strip() or not own:
            reading.note(Kind.TRIMMED if own.strip() else Kind.BLANK, m.where or where, show(m))
        if own.strip():
            start = m.end - len(own.lstrip())
            trimmed.append(Mention(start, start + len(own.strip()), m.label.strip()))
    owners: dict[int, Mention] = {}
    kept = []
    for m in sorted(trimmed, key=lambda m: (m.start - m.end, m.start)):
        # A span is no longer than those before it, so it can only meet them at its own ends.
        rival = owners.get(m.start) or owners.get(m.end - 1)
        if rival is None:
            owners.update(dict.fromkeys(range(m.start, m.end), m))
            kept.append(m)
        elif rival == m:
            reading.note(Kind.DUPLICATE, where, show(m))
        else:
            reading.note(Kind.OVERLAP, where, f"{show(m)} lost to {show(rival)}")
    return sorted(kept)


def _check(record: Record, length: int, unit: str) -> None:
    for m in record.mentions:
        if not 0 <= m.start < m.end <= length:
            cause = "is empty or reversed" if m.start >= m.end else "lies outside the text"
            raise SeeFewError(
                f"{m.where or record.where}: the {m.label} span {m.start}-{m.end} {cause} "
                f"({length} {unit}). Correct its offsets: they start at 0."
            )


def _agrees(text: str, m: Mention) -> bool:
    if m.quote is None:
        return True
    # Tools rewrite the line breaks in their copy; Label Studio spells them out.
    own, quote = (re.sub(r"\s|\\n", "", x) for x in (text[m.start : m.end], m.quote))
    return unicodedata.normalize("NFC", own) == unicodedata.normalize("NFC", quote)


def _recount(text: str, record: Record) -> tuple[str, list[Mention]] | None:
    """The mentions under another way of counting, if the text shows that the tool used it."""
    mentions = record.mentions
    # A source that counts characters is doubted only where its quotes can settle the matter.
    doubted = record.utf16 is not False or all(m.quote for m in mentions)
    best, least = None, misfit(text, mentions)
    for name, widths in _countings(text, doubted) if any(least) or record.utf16 else ():
        index = {offset: i for i, offset in enumerate(accumulate(widths, initial=0))}
        if all(m.start < m.end and m.start in index and m.end in index for m in mentions):
            moved = [m._replace(start=index[m.start], end=index[m.end]) for m in mentions]
            score = misfit(text, moved)
            wins = score <= least if record.utf16 and name == _UTF16 else score < least
            if wins and not score[0] and moved != mentions:
                best, least = (name, moved), score
    return best


def _countings(text: str, doubted: bool) -> Iterator[tuple[str, list[int]]]:
    """Other widths that the characters of a text may have had when it was labelled."""
    if not unicodedata.is_normalized("NFC", text):
        yield (
            "an accent counted with its letter",
            [1 - bool(unicodedata.combining(c)) for c in text],
        )
    if not doubted:
        return
    units = [1 + (ord(char) > 0xFFFF) for char in text]
    if 2 in units:
        yield _UTF16, units
    if "\r\n" in text:
        folded = [text[i : i + 2] == "\r\n" for i in range(len(text))]
        yield "a Windows line end counted as one", [1 - fold for fold in folded]
        both = [unit - fold for unit, fold in zip(units, folded, strict=True)]
        yield "an emoji counted as two, a Windows line end as one", both


def _ragged_edges(text: str, m: Mention) -> int:
    cuts = sum(i > 0 and i < len(text) and text[i - 1 : i + 1].isalnum() for i in m[:2])
    return cuts + text[m.start : m.start + 1].isspace() + text[m.end - 1 : m.end].isspace()
