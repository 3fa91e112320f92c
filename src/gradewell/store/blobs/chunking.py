"""Content-defined chunking: equal stretches of two texts or lists are cut at the same places.

A history that grows, or loses its start, thus shares most chunks with the one before it.
"""

from collections.abc import Iterable, Iterator
from zlib import crc32

import numpy as np

_SMALLEST, _SPACING = 1024, 4096
"""In bytes. Past the smallest size, a cut follows after this spacing on average."""
_WINDOW = 16
_BLOCK = 1 << 18  # hashed at once, at eight bytes of memory for each byte
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def text_chunks(text: bytes) -> Iterator[bytes]:
    """Cuts UTF-8 between characters, where the hash of the bytes before is low."""
    done = 0
    for start in range(0, len(text) - _WINDOW, _BLOCK):
        count = min(_BLOCK, len(text) - _WINDOW - start)
        first, second = (np.ndarray(count, "<u8", text, start + n, (1,)) for n in (0, 8))
        hashes = first * _MIXER
        hashes ^= hashes >> np.uint64(32)
        hashes += second
        hashes *= _MIXER
        for cut in (np.flatnonzero(hashes < 2**64 // _SPACING) + start + _WINDOW).tolist():
            while text[cut] & 0xC0 == 0x80:
                cut -= 1
            if cut - done >= _SMALLEST:
                yield text[done:cut]
                done = cut
    yield text[done:]


def list_chunks(items: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Cuts a list of JSON texts after the items whose hash is low for their size."""
    chunk, size = [], 0
    for item in items:
        chunk.append(item)
        size += len(item)
        if size >= _SMALLEST and crc32(item) % _SPACING < len(item):
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
