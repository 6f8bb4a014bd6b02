"""Putting another piece into a word, so that the result is still a well-formed word."""

import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from ..network.pieces import PieceTokenizer


class Slot(NamedTuple):
    """A piece that can be replaced: its number in the word, and the characters that it covers."""

    number: int
    start: int
    end: int


class Speller:
    """Works on characters, since decoding a whole word would also normalize the rest of it."""

    def __init__(self, tokenizer: PieceTokenizer) -> None:
        self.tokenizer = tokenizer
        self._anchor = tokenizer.word("a")

    def slots(self, word: str) -> list[Slot]:
        """The pieces that are whole letters or digits. Punctuation and part-characters stay."""
        pieces = self.tokenizer.word(word)
        encoding = self.tokenizer.backend.encode(" " + word, add_special_tokens=False)
        slots = []
        for i, (piece, own, (start, end)) in enumerate(
            zip(pieces, encoding.ids, encoding.offsets, strict=False)
        ):
            start, end = max(start - 1, 0), end - 1
            if piece == own and self._letters(piece) and _is_word(word[start:end]):
                slots.append(Slot(i, start, end))
        return slots

    def fits(self, old: int, new: int) -> bool:
        """Whether `new` is other letters than `old`, and starts a word only if `old` does."""
        letters = self._letters(new)
        if not letters or letters == self._letters(old):
            return False
        return self._surface(old)[0].isspace() == self._surface(new)[0].isspace()

    def respell(self, word: str, changes: Mapping[Slot, int]) -> str:
        pieces = self.tokenizer.word(word)
        for (number, start, end), piece in sorted(changes.items(), reverse=True):
            old, new = word[start:end], self._letters(piece)
            if old != self._letters(pieces[number]) and old[0].isupper():
                # An uncased model gives no capitals.
                new = new.upper() if len(old) > 1 and old.isupper() else new.capitalize()
            word = word[:start] + new + word[end:]
        return word

    def _letters(self, piece: int) -> str:
        """The piece's text if that is part of a word, otherwise ""."""
        text = self._surface(piece).removeprefix(" ")
        return text if _is_word(text) and piece not in self.tokenizer.special.values() else ""

    def _surface(self, piece: int) -> str:
        # After another piece, as decoders drop the space at the start of a text.
        decode = self.tokenizer.backend.decode
        return decode([*self._anchor, piece]).removeprefix(decode(self._anchor))


def _is_word(text: str) -> bool:
    return bool(text) and all(unicodedata.category(char)[0] in "LMN" for char in text)
