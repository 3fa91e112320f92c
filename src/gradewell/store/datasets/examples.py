"""Reads examples by revision."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

from sqlalchemy import Column, ColumnElement, Connection, func, select

from gradewell.records.dataset import StoredExample
from gradewell.records.example import TEST_CASE, DatasetVersion, Example
from gradewell.records.values import Fields, is_blank, loads
from gradewell.store.attachments import as_data_urls
from gradewell.store.blobs.reading import BlobReader, unpack_each
from gradewell.store.bulk import PAGE, Lookup, Row, pages, raw_rows
from gradewell.store.retry import read_with_retry
from gradewell.store.schema import dataset_versions, datasets, examples
from gradewell.store.transactions import Store

Revisions: TypeAlias = "array[int]"
"""An ordered list of examples, at eight bytes each."""

_SHORT_ROWS = 5000
_C, _V = examples.c, dataset_versions.c
_EXAMPLE = _C["id", "inputs", "outputs", "metadata", "splits", "extras"]
WITH_VERSION = examples.join(
    dataset_versions, (_V.dataset_pk == _C.dataset_pk) & (_V.version == _C.added_in)
)
_STORED = select(_C.revision, *_EXAMPLE, _C.uuid, datasets.c.id, _V.created_at).select_from(
    WITH_VERSION.join(datasets, datasets.c.pk == _C.dataset_pk)
)
_STORED_BY_REVISION = Lookup(_STORED, _C.revision)
_UUIDS = Lookup(select(_C.revision, _C.uuid), _C.revision)


def in_version(dataset_pk: int, version: int) -> ColumnElement[bool]:
    stays = _C.removed_in.is_(None) | (_C.removed_in > version)
    return (_C.dataset_pk == dataset_pk) & (_C.added_in <= version) & stays


def revisions_of(store: Store, version: DatasetVersion) -> Revisions:
    """List the examples of one version, in the dataset's order."""
    query = select(_C.revision).where(in_version(version.dataset_pk, version.version))
    with store.read() as connection:
        rows = raw_rows(connection, query.order_by(_C.position, _C.revision))
        return array("q", (revision for (revision,) in rows))


def last_revisions(store: Store, name: str) -> dict[int, bool]:
    """The last revision of every example that a dataset ever had, and whether it is current."""
    query = select(func.max(_C.revision), func.count().filter(_C.removed_in.is_(None)) > 0)
    query = query.where(_C.dataset_pk == datasets.c.pk, datasets.c.name == name).group_by(_C.uuid)
    with store.read() as connection:
        return dict(sorted(raw_rows(connection, query)))


def read_examples(store: Store, revisions: Iterable[int]) -> Iterator[Example]:
    """Read examples in the order given, a few megabytes at a time."""
    for page in pages(example_rows(store, revisions)):
        yield from unpack_each(store, page, example_from)


def example_rows(store: Store, revisions: Iterable[int]) -> Iterator[Row]:
    """Read the rows for `example_from`. They are short, since large values are in blobs."""
    return _rows(store, revisions, *_EXAMPLE)


def stored_examples(connection: Connection, revisions: Sequence[int]) -> list[StoredExample]:
    """Read examples in the order given, with their UUIDs, and links in place of attachments."""
    found, blobs = {}, BlobReader(connection)
    for *row, extras, uuid, dataset_id, written_at in _STORED_BY_REVISION(connection, revisions):
        blobs.start(row[0])
        example = example_from(blobs, (*row, "{}"))
        found[row[0]] = StoredExample(example, uuid, dataset_id, written_at, loads(extras))
    return [found[revision] for revision in revisions]


def uuids_of(connection: Connection, revisions: Iterable[int]) -> dict[int, str]:
    return dict(_UUIDS(connection, revisions))


def example_from(blobs: BlobReader, row: Row) -> Example:
    revision, identity, inputs, outputs, metadata, splits, extras = row
    names = () if splits == "[]" else tuple(loads(splits))
    unpack = blobs.unpack
    example = Example(unpack(inputs), unpack(outputs), loads(metadata), names, identity, revision)
    if extras != "{}" and (links := loads(extras).get("attachments")):
        example.attachments = as_data_urls(blobs, links)
    return example


def read_keys(store: Store, revisions: Iterable[int]) -> tuple[list[str], list[str]]:
    """Read the examples' ids, and the keys on which their trials are paired."""
    rows = list(_rows(store, revisions, _C.id, _C.content))
    contents = [row[1] if row[1].startswith(TEST_CASE) else row[2] for row in rows]
    return [row[1] for row in rows], contents


def read_traits(store: Store, revisions: Iterable[int]) -> list[tuple[Fields, tuple[str, ...]]]:
    """Read the examples' metadata and splits. Examples that have the same share one copy."""

    @lru_cache(maxsize=4096)
    def traits(metadata: str, splits: str) -> tuple[Fields, tuple[str, ...]]:
        return loads(metadata), tuple(loads(splits))

    rows = _rows(store, revisions, _C.metadata, _C.splits, size=_SHORT_ROWS)
    return [traits(metadata, splits) for _, metadata, splits in rows]


def has_field(store: Store, revisions: Iterable[int], part: str, field: str | None) -> bool:
    """Whether any example has this field in that part. None asks for any value there."""
    column = _C["outputs" if part == "reference_outputs" else part]
    found = (
        fields
        for page in pages(_rows(store, revisions, column))
        for fields in unpack_each(
            store, page, lambda blobs, row: (loads if part == "metadata" else blobs.unpack)(row[1])
        )
    )
    if field is None:
        return any(not is_blank(value) for fields in found for value in fields.values())
    return any(field in fields for fields in found)


def revisions_mentioning(store: Store, dataset_pk: int, pattern: str) -> list[int]:
    """Find the dataset's revisions whose metadata or splits contain this LIKE pattern."""
    mentions = (_C.metadata + _C.splits).ilike(f"%{pattern}%")
    with store.read() as connection:
        query = select(_C.revision).where(_C.dataset_pk == dataset_pk, mentions)
        return [revision for (revision,) in raw_rows(connection, query)]


def subset(revisions: Revisions, places: Iterable[int]) -> Revisions:
    return array("q", map(revisions.__getitem__, places))


def among(column: ColumnElement[int], revisions: list[int]) -> ColumnElement[bool]:
    """An `IN` condition. Consecutive revisions become a range, which is much cheaper to bind."""
    low, high = min(revisions), max(revisions)
    return column.between(low, high) if high - low < len(revisions) else column.in_(revisions)


def _rows(
    store: Store, revisions: Iterable[int], *columns: Column[Any], size: int = PAGE
) -> Iterator[Row]:
    query = select(_C.revision, *columns)

    def by_revision(page: list[int], connection: Connection) -> dict[int, Row]:
        rows = raw_rows(connection, query.where(among(_C.revision, page)))
        return {row[0]: row for row in rows}

    for page in pages(revisions, size):
        yield from map(read_with_retry(store, partial(by_revision, page)).__getitem__, page)
