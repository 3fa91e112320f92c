"""Finds the files, such as images, that a text holds in base64."""

import re
from collections.abc import Iterator

SHORTEST_FILE = 8192
"""In characters. No key or token is this long."""

_ALPHABET = bytes(
    ord("a") if re.match(rb"[\w+/-]", bytes([byte])) else ord(" ") for byte in range(256)
)
_BLOCK = SHORTEST_FILE // 2
_START = b"a" * SHORTEST_FILE
_FEWEST_LETTERS = 32  # a DNA sequence or a hexadecimal number has fewer


def split_at_base64(text: bytes) -> Iterator[tuple[bytes, bool]]:
    """The pieces of a text, each with whether it is a file."""
    done = end = 0
    # Prose has a space in every block, and looking for those is ten times quicker.
    blocks = range(0, len(text) - _BLOCK + 1, _BLOCK)
    may_have_one = any(text.find(b" ", start, start + _BLOCK) < 0 for start in blocks)
    letters = text.translate(_ALPHABET) + b" " if may_have_one else b""
    while (start := letters.find(_START, end)) >= 0:
        end = letters.find(b" ", start)
        if len(set(text[start : end : (end - start) // 1000])) > _FEWEST_LETTERS:
            if start > done:
                yield text[done:start], False
            yield text[start:end], True
            done = end
    if done < len(text):
        yield text[done:], False
