"""Turns values into cells, and writes the blobs that the store does not have yet."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum

from sqlalchemy import Connection, func, select

from gradewell.records.values import Fields, dumps, quick_json
from gradewell.store.blobs.bundles import bundled
from gradewell.store.blobs.packing import LONG_TEXT, Packer
from gradewell.store.blobs.references import MARKER
from gradewell.store.bulk import Lookup, Row, insert_rows
from gradewell.store.schema import blob_shares, blobs, bundles

_OWNERS = Lookup(
    select(blobs.c.hash, bundles.c.owner).join(bundles, bundles.c.pk == blobs.c.bundle_pk),
    blobs.c.hash,
)
_SHARED = Lookup(select(blob_shares.c.hash), blob_shares.c.owner)
_LAST_PK = select(func.max(bundles.c.pk))


class OwnerKind(StrEnum):
    """What keeps a blob in the store. An owner is stored as this letter and its id."""

    TRACE = "t"
    EXAMPLE = "e"
    ATTACHMENT = "a"


BlobOwner = tuple[OwnerKind, str | int]
"""With a trace's id, an example's revision or an attachment's id."""


class BlobWriter:
    """The blobs of one transaction. It is true if it has any."""

    def __init__(self) -> None:
        self._packers: defaultdict[BlobOwner, Packer] = defaultdict(Packer)

    def __bool__(self) -> bool:
        return any(packer.blobs for packer in self._packers.values())

    def pack(self, owner: BlobOwner, value: object) -> str:
        """The cell of a value. Until an owner has a long value, its cells are plain JSON."""
        text = None if owner in self._packers else _short_json(value)
        return text or self._packers[owner].pack(value)

    def pack_metadata(self, owner: BlobOwner, fields: Fields) -> str:
        """Like `pack`, but filters can still read the cell's short entries."""
        return _short_json(fields) or self._packers[owner].pack_entries(fields)

    def add_file(self, owner: BlobOwner, content: bytes) -> str:
        """Its hash."""
        return self._packers[owner].add(content)

    def write(self, connection: Connection) -> None:
        """The transaction must be exclusive, or a blob found here could be collected meanwhile."""
        packers = self._packers.items()
        write_blobs(connection, {f"{kind}{key}": each.blobs for (kind, key), each in packers})


def _short_json(value: object) -> str | None:
    data = quick_json(value)
    if len(data) >= LONG_TEXT or MARKER in (text := data.decode()):
        return None
    return dumps(value) if "null" in text else text


def write_blobs(connection: Connection, needs: Mapping[str, Mapping[str, bytes]]) -> None:
    """Store each owner's blobs. One that has another owner already is only noted as shared."""
    if not (keys := {key for needed in needs.values() for key in needed}):
        return
    owners: dict[str, str] = dict(_OWNERS(connection, keys))
    pk = connection.scalar(_LAST_PK) or 0
    new_bundles, new_blobs, shares = list[Row](), list[Row](), list[Row]()
    for owner, needed in needs.items():
        shares += [(owner, key) for key in needed if owners.get(key, owner) != owner]
        for content, offsets in bundled(each for each in needed.items() if each[0] not in owners):
            pk += 1
            new_bundles.append((pk, owner, content))
            new_blobs += [(key, pk, offset) for key, offset in offsets.items()]
            owners |= dict.fromkeys(offsets, owner)
    insert_rows(connection, bundles, ("pk", "owner", "content"), new_bundles)
    insert_rows(connection, blobs, ("hash", "bundle_pk", "start"), new_blobs)
    _add_shares(connection, shares)


def move_blobs(connection: Connection, old_trace_id: str, new_trace_id: str) -> None:
    """Give a trace's blobs to the trace that all its spans move to."""
    old, new = OwnerKind.TRACE + old_trace_id, OwnerKind.TRACE + new_trace_id
    connection.execute(bundles.update().filter_by(owner=old).values(owner=new))
    if shares := [(new, key) for (key,) in _SHARED(connection, [old])]:
        connection.execute(blob_shares.delete().filter_by(owner=old))
        _add_shares(connection, shares)


def _add_shares(connection: Connection, rows: list[Row]) -> None:
    insert_rows(connection, blob_shares, ("owner", "hash"), rows, "ON CONFLICT DO NOTHING")
