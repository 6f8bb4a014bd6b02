"""Where a text's sentences start."""

import re
from collections.abc import Iterator
from itertools import pairwise

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

_STOPS = "".join(Sentencizer.default_punct_chars)
_STOP = re.compile(f"[{re.escape(_STOPS)}]+")
_CLOSER = re.compile(r"[\"')\]}”’»」』）】》]+")
_BREAKS = re.compile(r"\r\n|[\n\r\f\x85\u2028\u2029]")
# A line this long was probably broken by a margin and not by its author.
_FULL_LINE = 60


def find_sentences(doc: Doc) -> list[int]:
    """The token index at which each sentence starts, in order. The first is always 0.

    These are the Doc's own sentences if it has any. Otherwise a sentence ends at final
    punctuation, or at a line break that does more than wrap prose.
    """
    if doc.has_annotation("SENT_START"):
        return [sentence.start for sentence in doc.sents] or [0]
    words = [token.text for token in doc]
    starts = {0, *_after_stops(doc, words), *_after_line_breaks(doc, words)}
    return sorted(starts - {len(words)} | {0})


def _after_stops(doc: Doc, words: list[str]) -> Iterator[int]:
    for i, word in enumerate(words[:-1]):
        if word[0] not in _STOPS or not _STOP.fullmatch(word):
            continue
        if _STOP.fullmatch(words[i + 1]):
            continue
        end = i + 1
        while end < len(words) and _CLOSER.fullmatch(words[end]) and not doc[end - 1].whitespace_:
            end += 1
        if end < len(words) and word.isascii():
            spaced = doc[end - 1].whitespace_ or words[end].isspace()
            # "Dr . Who", "J . K . Rowling" and "Panic ! at the Disco" are names.
            initials = len(words[i - 1]) <= 2 and words[i - 1].istitle()
            abbreviated = initials and words[i:end] == ["."]
            continues = words[end].islower() and not words[i - 1].islower()
            if abbreviated or continues or not (spaced or _is_uncased(words[end][0])):
                continue
        yield end


def _is_uncased(char: str) -> bool:
    return char.isalpha() and char.lower() == char.upper()


def _after_line_breaks(doc: Doc, words: list[str]) -> Iterator[int]:
    breaks = [i for i, word in enumerate(words) if word.isspace() and _BREAKS.search(word)]
    if not breaks:
        return
    lines = [words[start + 1 : end] for start, end in pairwise([-1, *breaks, len(words)])]
    # With no stop anywhere, the lines are queries, messages or rows.
    is_prose = any(map(_STOP.fullmatch, words))
    for i, (line, following) in zip(breaks, pairwise(lines), strict=True):
        blank = len(_BREAKS.findall(words[i])) > 1
        if blank or not (is_prose and _is_wrapped(line, following)):
            yield i + 1


def _is_wrapped(line: list[str], following: list[str]) -> bool:
    """Whether a sentence runs on into the next line, which headings and table rows do not."""
    if not line or not (line[-1][-1].isalpha() or line[-1] in (",", "-", "&")):
        return False
    if not any(word.islower() for word in line):
        return False
    return len(" ".join(line)) >= _FULL_LINE or any(map(_STOP.fullmatch, following))
