"""Turns values into cells, and writes the blobs that the store does not have yet."""

from collections import defaultdict
from enum import IntEnum

from sqlalchemy import Connection, func, select

from gradewell.records.values import Fields, dumps
from gradewell.store.blobs.compression import zstd
from gradewell.store.blobs.packing import LONG_TEXT, Packer
from gradewell.store.blobs.references import MARKER
from gradewell.store.bulk import Lookup, Row, insert_rows
from gradewell.store.schema import blob_uses, blobs

_PKS = Lookup(select(blobs.c.hash, blobs.c.pk), blobs.c.hash)
_LAST_PK = select(func.max(blobs.c.pk))
_LEVEL = 1


class OwnerKind(IntEnum):
    """What keeps a blob in the store. The numbers are stored."""

    TRACE = 0
    EXAMPLE = 1
    ATTACHMENT = 2


BlobOwner = tuple[OwnerKind, str | int]
"""With a trace's id, an example's revision or an attachment's id."""


class BlobWriter:
    """The blobs of one transaction. It is true if it has any."""

    def __init__(self) -> None:
        self._packers: defaultdict[BlobOwner, Packer] = defaultdict(Packer)

    def __bool__(self) -> bool:
        return any(packer.blobs for packer in self._packers.values())

    def pack(self, owner: BlobOwner, value: object) -> str:
        """The cell of a value. A short one stays plain JSON, which is quickest."""
        text = dumps(value)
        is_short = len(text) < LONG_TEXT and MARKER not in text
        return text if is_short else self._packers[owner].pack(value)

    def pack_shared(self, owner: BlobOwner, value: object) -> str:
        """Like `pack`, for a value that likely shares its parts with the owner's other values."""
        return self._packers[owner].pack(value)

    def pack_metadata(self, owner: BlobOwner, fields: Fields) -> str:
        """Like `pack`, but filters can still read the cell's short entries."""
        text = dumps(fields)
        is_short = len(text) < LONG_TEXT and MARKER not in text
        return text if is_short else self._packers[owner].pack_entries(fields)

    def add_file(self, owner: BlobOwner, content: bytes) -> str:
        """Its hash."""
        return self._packers[owner].add(content)

    def write(self, connection: Connection) -> None:
        """The transaction must be exclusive, or a blob found here could be collected meanwhile."""
        needed: dict[str, bytes] = {}
        for packer in self._packers.values():
            needed |= packer.blobs
        if not needed:
            return
        pks: dict[str, int] = dict(_PKS(connection, needed))
        last = connection.scalar(_LAST_PK) or 0
        compressor = zstd.ZstdCompressor(_LEVEL)
        rows: list[Row] = []
        for key, data in needed.items():
            if key not in pks:
                pks[key] = last = last + 1
                rows.append((last, key, compressor.compress(data, compressor.FLUSH_FRAME)))
        insert_rows(connection, blobs, ("pk", "hash", "content"), rows)
        uses = [
            (int(kind), str(owner), pks[key])
            for (kind, owner), packer in self._packers.items()
            for key in packer.blobs
        ]
        _add_uses(connection, uses)


def share_blobs(connection: Connection, old_trace_id: str, new_trace_id: str) -> None:
    """For spans that move to another trace, which then needs their blobs."""
    kind = int(OwnerKind.TRACE)
    pks = connection.scalars(select(blob_uses.c.blob_pk).filter_by(kind=kind, owner=old_trace_id))
    _add_uses(connection, [(kind, new_trace_id, pk) for pk in pks])


def _add_uses(connection: Connection, uses: list[Row]) -> None:
    insert_rows(connection, blob_uses, ("kind", "owner", "blob_pk"), uses, "ON CONFLICT DO NOTHING")
