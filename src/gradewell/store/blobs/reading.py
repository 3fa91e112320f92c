"""Turns cells back into values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import Connection, select

from gradewell.records.errors import NotFound
from gradewell.records.values import BATCH_BYTES, loads
from gradewell.store.blobs import references as kinds
from gradewell.store.blobs.bundles import blob_at, zstd
from gradewell.store.blobs.references import MARKER, REFERENCE, TEMPLATES
from gradewell.store.bulk import Lookup
from gradewell.store.retry import read_with_retry
from gradewell.store.schema import blobs, bundles
from gradewell.store.transactions import Store

Packed = TypeVar("Packed")
Unpacked = TypeVar("Unpacked")

_PLACES = Lookup(select(blobs.c.hash, blobs.c.bundle_pk, blobs.c.start), blobs.c.hash)
_BUNDLES = Lookup(select(bundles.c.pk, bundles.c.content), bundles.c.pk)


class BlobReader:
    """Reads each bundle once. Make one for a page of rows, since it keeps all that it has read."""

    def __init__(self, connection: Connection, *, with_files: bool = True) -> None:
        self.connection = connection
        self.size = 0
        """About how many bytes it holds."""
        self._with_files = with_files
        self._bundles: dict[int, bytes] = {}
        self._texts: dict[str, str] = {}
        self._values: dict[str, Any] = {}
        self._by_record: dict[object, dict[str, Any]] = {}

    def unpack(self, cell: str | None) -> Any:
        """The value of a cell. Within a record, equal large parts are one object."""
        if cell is None:
            return None
        if MARKER not in cell:
            return loads(cell)
        self.fetch([cell])
        return self._filled(loads(cell))

    def start(self, record: object) -> None:
        """Name the record that the next cells belong to. Two records never share an object."""
        self._values = self._by_record.setdefault(record, {})

    def read(self, hashes: Iterable[str]) -> dict[str, bytes]:
        """The blobs with these hashes, if they exist."""
        places = list(_PLACES(self.connection, hashes))
        unread = {pk for _, pk, _ in places} - self._bundles.keys()
        for pk, content in _BUNDLES(self.connection, unread):
            self._bundles[pk] = zstd.decompress(content)
            self.size += len(self._bundles[pk])
        return {key: blob_at(self._bundles[pk], start) for key, pk, start in places}

    def fetch(self, cells: Iterable[str | None]) -> None:
        """Read all that these cells need, one level of nesting at a time."""
        templates = [cell for cell in cells if cell and MARKER in cell]
        # Subtracting the keys would go through all of them, for each cell of a long trace.
        while wanted := set(REFERENCE.findall(" ".join(templates))).difference(self._texts):
            wanted = {each for each in wanted if self._with_files or each[1] != kinds.BASE64}
            found = self.read({each[2:] for each in wanted})
            templates = []
            for reference in wanted:
                if (data := found.get(reference[2:])) is not None:
                    text = self._texts[reference] = data.decode(errors="replace")
                    self.size += len(text)
                    if reference[1] in TEMPLATES:
                        templates.append(text)

    def _filled(self, part: Any) -> Any:
        if type(part) is str:
            return self._value(part) if part.startswith(MARKER) else part
        if type(part) is dict:
            for name, item in part.items():
                if item:
                    part[name] = self._filled(item)
        elif type(part) is list:
            part[:] = map(self._filled, part)
        return part

    def _value(self, reference: str) -> Any:
        if reference in self._values:
            return self._values[reference]
        kind, value = reference[1], self._texts.get(reference)
        if kind == kinds.BASE64 and not self._with_files:
            return " "
        if value is None:
            raise NotFound("What was being read has been deleted from the store.")
        found: Any = value if kind in (kinds.TEXT, kinds.BASE64) else loads(value)
        if kind in TEMPLATES:
            found = self._filled(found)
        if kind == kinds.CHUNKED_TEXT:
            found = "".join(found)
            self.size += len(found)
        elif kind == kinds.CHUNKED_LIST:
            found = list(chain.from_iterable(found))
        self._values[reference] = found
        return found


def unpack_each(
    store: Store, rows: Sequence[Packed], unpack: Callable[[BlobReader, Packed], Unpacked]
) -> Iterator[Unpacked]:
    """The records of some rows, a few megabytes at a time. No transaction stays open between."""

    def batch_from(start: int, connection: Connection) -> list[Unpacked]:
        reader, batch = BlobReader(connection), list[Unpacked]()
        for row in rows[start:]:
            reader.start(len(batch))
            batch.append(unpack(reader, row))
            if reader.size >= BATCH_BYTES:
                break
        return batch

    done = 0
    while done < len(rows):
        batch = read_with_retry(store, partial(batch_from, done))
        done += len(batch)
        yield from batch
