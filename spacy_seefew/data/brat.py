"""brat standoff: a .txt file with an .ann file beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import SeeFewError
from .files import read_text, split_lines
from .records import Mention, Reading, Record

_ENTITY = re.compile(r"T\S*\s+(\S+)\s+(\d+ \d+(?:;\d+ \d+)*)(?:\s(.*))?")
# Relations, events, attributes, normalizations, equivalences and comments.
_OTHER = re.compile(r"([REAMN]\d+|\*|#\S*)\s")


def read_brat(path: Path, reading: Reading) -> Iterator[Record]:
    ann, txt = path.with_suffix(".ann"), path.with_suffix(".txt")
    if not (ann.is_file() and txt.is_file()):
        raise SeeFewError(f"{path}: brat needs both {txt.name} and {ann.name} in one folder.")
    mentions = []
    for number, line in enumerate(split_lines(read_text(ann, reading.encoding)), 1):
        where = f"{ann}:{number}"
        if entity := _ENTITY.fullmatch(line.lstrip()):
            label, offsets, quote = entity.groups()
            fragments = [tuple(map(int, pair.split())) for pair in offsets.split(";")]
            for i, (start, end) in enumerate(fragments, 1):
                # The fragments' texts are joined by single spaces.
                own = quote if i == len(fragments) or not quote else quote[: end - start]
                mentions.append(Mention(start, end, label, own or None, i > 1, where))
                quote = quote and quote[end - start + 1 :]
        elif line.strip() and not _OTHER.match(line.lstrip()):
            raise SeeFewError(
                f"{where}: not a brat annotation. An entity is written as "
                "T1<tab>LABEL START END<tab>text."
            )
    record = Record(str(ann), read_text(txt, reading.encoding), mentions)
    if reading.admits(record):
        yield record
