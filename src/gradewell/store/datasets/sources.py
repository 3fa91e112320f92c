"""What a dataset's file said when it was last read, so that later edits can be told from it."""

from collections.abc import Container
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from gradewell.records.values import dumps, loads
from gradewell.store.bulk import insert_rows, raw_rows
from gradewell.store.schema import dataset_sources, examples, experiments

FieldHashes = dict[str, str]
"""A hash of each field of an example, by a name such as `outputs.answer`. Empty if it is absent."""

_C = dataset_sources.c
_REPLACE = (
    "ON CONFLICT (dataset_pk) DO UPDATE "
    "SET version = excluded.version, differences = excluded.differences"
)


@dataclass(frozen=True, slots=True)
class LastRead:
    version: int
    """The version that reading the file made."""
    differences: dict[str, FieldHashes] = field(default_factory=dict)
    """By id, what the file said of each example for which that version kept an edit."""


def find_last_read(connection: Connection, dataset_pk: int) -> LastRead | None:
    query = select(_C.version, _C.differences).filter_by(dataset_pk=dataset_pk)
    row = connection.execute(query).first()
    return None if row is None else LastRead(row.version, loads(row.differences))


def last_version_run(connection: Connection, dataset_pk: int) -> int | None:
    query = select(func.max(experiments.c.dataset_version)).filter_by(dataset_pk=dataset_pk)
    version: int | None = connection.scalar(query)
    return version


def save_last_read(connection: Connection, dataset_pk: int, read: LastRead) -> None:
    row = dataset_pk, read.version, dumps(read.differences)
    insert_rows(connection, dataset_sources, tuple(_C.keys()), [row], _REPLACE)


def current_revisions(connection: Connection, dataset_pk: int, ids: Container[str]) -> list[int]:
    query = select(examples.c.id, examples.c.revision)
    rows = raw_rows(connection, query.filter_by(dataset_pk=dataset_pk, removed_in=None))
    return [revision for identity, revision in rows if identity in ids]
