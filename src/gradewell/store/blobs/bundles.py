"""Bundles: an owner's new blobs, compressed together.

One message compresses badly and fills a database page badly. A trace's messages do both well.
"""

import sys
from collections.abc import Iterable, Iterator

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_BUNDLE_BYTES = 256_000
_ALONE = 64_000
"""A blob this large, such as an image, is a bundle by itself."""
_HEADER = 4  # before each blob stands its size
_LEVEL = 1


def bundled(blobs: Iterable[tuple[str, bytes]]) -> Iterator[tuple[bytes, dict[str, int]]]:
    """Each bundle, with the offset of each hash's blob in it."""
    data, offsets = bytearray(), dict[str, int]()
    for key, blob in sorted(blobs, key=lambda each: len(each[1]) >= _ALONE):
        if data and (len(data) >= _BUNDLE_BYTES or len(blob) >= _ALONE):
            yield zstd.compress(data, _LEVEL), offsets
            data, offsets = bytearray(), {}
        offsets[key] = len(data)
        data += len(blob).to_bytes(_HEADER, "little")
        data += blob
    if data:
        yield zstd.compress(data, _LEVEL), offsets


def blob_at(data: bytes, offset: int) -> bytes:
    """One blob of a decompressed bundle."""
    start = offset + _HEADER
    return data[start : start + int.from_bytes(data[offset:start], "little")]


def blobs_in(bundle: bytes) -> Iterator[bytes]:
    data, offset = zstd.decompress(bundle), 0
    while offset < len(data):
        yield (blob := blob_at(data, offset))
        offset += _HEADER + len(blob)
