"""Finds any of some dozens of words in a long text, about ten times as fast as `bytes.find`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

_SHORT_TEXT = 8192
_BLOCK = 1 << 16
_MIXER = 0x9E3779B1 << 8 & 0xFFFFFFFF  # its zero byte drops the last of four bytes from a product


class WordFinder:
    """Each word has at least three bytes. NumPy looks up every three bytes of the text at once."""

    def __init__(self, words: Iterable[bytes]) -> None:
        self._words = list(words)
        self._by_start = defaultdict(list)
        self._table = bytearray(1 << 16)
        for word in self._words:
            self._by_start[word[:3]].append(word)
            self._table[(int.from_bytes(word[:3], "little") * _MIXER & 0xFFFFFFFF) >> 16] = 1

    def find(self, text: bytes) -> Iterator[tuple[bytes, int]]:
        """Each word with each of its places, from first to last."""
        if len(text) < _SHORT_TEXT:
            for word in self._words:
                place = -1
                while (place := text.find(word, place + 1)) >= 0:
                    yield word, place
            return
        for place in self._candidates(text + b" "):
            for word in self._by_start.get(text[place : place + 3], ()):
                if text.startswith(word, place):
                    yield word, place

    def _candidates(self, text: bytes) -> Iterator[int]:
        import numpy as np  # late, since every command loads this module

        table = np.frombuffer(self._table, bool)
        for start in range(0, len(text) - 3, _BLOCK):
            fours = np.ndarray(min(_BLOCK, len(text) - 3 - start), "<u4", text, start, (1,))
            hashes = fours * np.uint32(_MIXER) >> 16
            yield from (np.flatnonzero(table.take(hashes)) + start).tolist()
