"""Values with their own blobs, for a file that is read without the store."""

from collections.abc import Iterable
from typing import Any

from gradewell.records.values import Fields
from gradewell.store.blobs.packing import Packer
from gradewell.store.blobs.reading import BlobReader


def pack_portable(values: Fields) -> Fields:
    """Plain JSON, in which a repeated part is stored only once."""
    packer = _NumberingPacker()
    cells = {name: packer.pack(value) for name, value in values.items()}
    return {"cells": cells, "blobs": {key: blob.decode() for key, blob in packer.blobs.items()}}


def unpack_portable(packed: Fields, name: str) -> Any:
    """One of the values, or None."""
    return _PortableReader(packed["blobs"]).unpack(packed["cells"].get(name))


class _NumberingPacker(Packer):
    """Names blobs by number. Hashes don't compress, and would be half of a file."""

    def __init__(self) -> None:
        super().__init__()
        self._numbers: dict[bytes, str] = {}

    def add(self, data: bytes) -> str:
        key = self._numbers.setdefault(data, f"{len(self._numbers):024}")
        self.blobs[key] = data
        return key


class _PortableReader(BlobReader):
    def __init__(self, blobs: dict[str, str]) -> None:
        no_connection: Any = None
        super().__init__(no_connection)
        self._blobs = blobs

    def read(self, hashes: Iterable[str]) -> dict[str, bytes]:
        return {key: self._blobs[key].encode() for key in hashes}
