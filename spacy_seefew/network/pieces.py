"""Words to word pieces."""

import json
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from tokenizers import Tokenizer

# Enough to tell a URL from a name. Keeps one huge token from filling a window.
MAX_WORD_PIECES = 16
_MAX_WORD_CHARS = 96
_CACHE_SIZE = 50_000


@dataclass
class PieceTokenizer:
    """Splits each word alone, so its pieces never depend on the spacing around it."""

    backend: Tokenizer
    special: dict[str, int]
    _cache: dict[str, list[int]] = field(default_factory=dict, repr=False)

    @classmethod
    def from_hf(cls, tokenizer: Any) -> "PieceTokenizer":
        spec = json.loads(tokenizer.backend_tokenizer.to_str())
        # Without its special tokens, the tokenizer reads "[MASK]" in a text as text.
        spec["added_tokens"] = [t for t in spec["added_tokens"] if not t["special"]]
        spec |= {"truncation": None, "padding": None}
        names = ("cls", "sep", "mask", "pad", "unk")
        special = {name: getattr(tokenizer, f"{name}_token_id") for name in names}
        return cls(Tokenizer.from_str(json.dumps(spec)), special)

    def text(self, text: str) -> list[int]:
        ids = self.backend.encode(unicodedata.normalize("NFC", text), add_special_tokens=False).ids
        # SentencePiece vocabularies hold "</s>" as an ordinary piece too.
        reserved = self.special.values()
        return [self.special["unk"] if i in reserved else i for i in ids]

    def phrase(self, words: str) -> list[int]:
        """Words as they read inside a sentence. There is always at least one piece."""
        return self.text(" " + words) or [self.special["unk"]]

    def word(self, word: str) -> list[int]:
        """One to MAX_WORD_PIECES pieces. The list is shared: do not change it."""
        ids = self._cache.get(word)
        if ids is None:
            ids = self.phrase(word[:_MAX_WORD_CHARS])[:MAX_WORD_PIECES]
            if len(self._cache) >= _CACHE_SIZE:
                self._cache.clear()
            if len(word) <= _MAX_WORD_CHARS:
                self._cache[word] = ids
        return ids

    def row(self, pieces: list[int]) -> list[int]:
        return [self.special["cls"], *pieces, self.special["sep"]]
