"""The change set: the only way to write a dataset's examples."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Connection, bindparam, func, select

from gradewell.records.dataset import DatasetRecord, ExampleWrite
from gradewell.records.errors import BadInput, Conflict
from gradewell.records.example import (
    DatasetVersion,
    Example,
    State,
    content_hash,
    derived_id,
    state_of,
)
from gradewell.records.values import digest, dumps, loads
from gradewell.store.attachments import add_attachments
from gradewell.store.bulk import Lookup, Row, insert_rows, pages, raw_rows
from gradewell.store.database import Store
from gradewell.store.datasets import versions
from gradewell.store.datasets.catalog import describe_dataset, ensure_dataset
from gradewell.store.datasets.examples import Revisions
from gradewell.store.schema import examples

_C = examples.c
_COLUMNS = (
    *("revision", "dataset_pk", "uuid", "id", "position", "added_in"),
    *("content", "inputs", "outputs", "metadata", "splits"),
)
_MOVE = examples.update().where(_C.revision == bindparam("moved"))
_UUID_LENGTH = 36


class _Previous(NamedTuple):
    """An example's last revision, without its inputs and outputs."""

    uuid: str
    id: str
    revision: int
    dataset_pk: int
    position: int
    removed_in: int | None
    extras: str | None
    content: str
    metadata: str
    splits: str

    @property
    def state(self) -> State:
        return State.of(self.content, loads(self.metadata), loads(self.splits))


_REVISIONS_BY_UUID = Lookup(select(*_C[_Previous._fields]), _C.uuid)


class ChangeSet:
    """Changes to a dataset's examples that become one version, or none if nothing differs.

    It needs an exclusive transaction, and writes a page at a time. Each example may be written
    once. The change sets of one `test_run`, an experiment's id, share one version where they can,
    because a client's test runner sends each case in a request of its own.
    """

    def __init__(
        self, connection: Connection, dataset: DatasetRecord, test_run: str | None = None
    ) -> None:
        self.connection, self.dataset = connection, dataset
        self.counts = {"added": 0, "changed": 0, "removed": 0}
        self._test_run = test_run
        amends = test_run is not None and versions.can_amend(connection, dataset, test_run)
        self._version = dataset.version if amends else dataset.version + 1
        self._numbers = count((connection.scalar(select(func.max(_C.revision))) or 0) + 1)
        self._seen: set[int] = set()  # hashes of UUIDs, which take less memory than the text
        self._repeats: Counter[str] = Counter()
        self._rows: list[Row] = []
        self._outdated: list[int] = []

    def put(self, new: Iterable[Example], *, overwrite: bool = True) -> None:
        """Add examples. With `overwrite`, each replaces the example that has its id."""
        for page in pages(new):
            for write, old in self._identify(page):
                if overwrite or old is None or old.removed_in is not None:
                    self._stage(write, old)
            self._flush()

    def add(self, new: Iterable[Example]) -> None:
        """Add the examples that the dataset lacks. One without an id is compared by content."""
        content_by_id = {}
        for uuid, identity, content in self._current("uuid", "id", "content"):
            self._seen.add(hash(uuid))
            content_by_id[identity] = content
        contents = set(content_by_id.values())

        def is_new(example: Example) -> bool:
            content = content_hash(example)
            if content_by_id.get(example.id, content) != content:
                raise BadInput(
                    f"The id `{example.id}` belongs to another example. Edit that one, "
                    "or give the new one its own id."
                )
            return example.id not in content_by_id if example.id else content not in contents

        self.put(filter(is_new, new))

    def replace_all(self, new: Iterable[Example]) -> Revisions:
        """Make these the only examples, and return their revisions in order.

        Order belongs to the dataset and not to a version, so reordering alone is no change.
        """
        revisions = array("q")
        for page in pages(new):
            moves = []
            for position, (write, old) in enumerate(self._identify(page), len(revisions)):
                revisions.append(self._stage(write, old, position))
                if old and old.revision == revisions[-1] and old.position != position:
                    moves.append({"moved": old.revision, "position": position})
            self._flush()
            if moves:
                self.connection.execute(_MOVE, moves)
        if len(revisions) < self.size:
            current = self._current("revision", "uuid")
            self.remove(array("q", (r for r, uuid in current if hash(uuid) not in self._seen)))
        return revisions

    def write(self, writes: Iterable[ExampleWrite], *, force: bool = False) -> None:
        """Add or replace examples by UUID. With `force`, an unchanged one gets a revision too."""
        for page in pages(writes):
            previous = self._previous(each.uuid for each in page)
            for write in page:
                old, shown = previous.get(write.uuid), str(UUID(write.uuid))
                if old and old.dataset_pk != self.dataset.pk:
                    if old.removed_in is None:
                        raise Conflict(f"The example {shown} belongs to another dataset.")
                    old = None
                self._claim(write.uuid, shown)
                write = replace(write, example=replace(write.example, id=old.id if old else shown))
                if old and old.removed_in is not None:
                    old = None  # it starts again, without its earlier extras
                self._stage(write, old, force=force)
            self._flush()

    def remove(self, revisions: Iterable[int]) -> None:
        """Remove the examples whose current revisions these are. Earlier versions keep them."""
        self.counts["removed"] += self._end(revisions)

    def add_draft(self, example: Example) -> int:
        """Store a revision that belongs to no version, and return its number."""
        [(write, _)] = self._identify([example])
        revision = next(self._numbers)
        row = *self._row(revision, write, 0, versions.EMPTY), versions.EMPTY
        insert_rows(self.connection, examples, (*_COLUMNS, "removed_in"), [row])
        return revision

    @property
    def size(self) -> int:
        """How many examples the dataset has after the changes so far."""
        return self.dataset.size + self.counts["added"] - self.counts["removed"]

    def finish(self) -> DatasetVersion:
        """Record the changes, and return the dataset's newest version."""
        connection, dataset = self.connection, self.dataset
        if not any(self.counts.values()):
            return versions.read_version(connection, dataset.pk, dataset.version)
        if self._version == dataset.version:
            versions.amend_version(connection, dataset.pk, self._version, self.size - dataset.size)
        else:
            versions.add_version(connection, dataset.pk, self._version, self.size, self._test_run)
        return versions.read_version(connection, dataset.pk, self._version)

    def _identify(self, page: list[Example]) -> list[tuple[ExampleWrite, _Previous | None]]:
        """Give each example its id and UUID, and find its last revision."""
        # An example whose UUID a client chose has that UUID as its id.
        chosen = self._own(e.id.replace("-", "") for e in page if len(e.id) == _UUID_LENGTH)
        uuid_by_id = {old.id: uuid for uuid, old in chosen.items()}
        writes = []
        for example in page:
            identity = first = example.id or derived_id(example)
            uuid = uuid_by_id.get(identity) or self._uuid_of(identity)
            while not example.id and hash(uuid) in self._seen:
                self._repeats[first] += 1
                identity = digest(f"{first}:{self._repeats[first] + 1}".encode())
                uuid = self._uuid_of(identity)
            self._claim(uuid, identity)
            parts = example.inputs, example.outputs, example.metadata, example.splits
            writes.append(ExampleWrite(uuid, Example(*parts, identity)))
        previous = self._own(write.uuid for write in writes)
        return [(write, previous.get(write.uuid)) for write in writes]

    def _uuid_of(self, identity: str) -> str:
        """A hash, so that an example that is removed and added again gets the same UUID."""
        return digest(f"{self.dataset.id}{identity}".encode())

    def _claim(self, uuid: str, identity: str) -> None:
        if hash(uuid) in self._seen:
            raise BadInput(f"Two examples have the id `{identity}`. Give each its own.")
        self._seen.add(hash(uuid))

    def _previous(self, uuids: Iterable[str]) -> dict[str, _Previous]:
        """For each UUID, its current revision, or else its last one. This dataset's come first."""
        rows = sorted(
            map(_Previous._make, _REVISIONS_BY_UUID(self.connection, uuids)),
            key=lambda r: (r.removed_in is None, r.dataset_pk == self.dataset.pk, r.revision),
        )
        return {row.uuid: row for row in rows}

    def _own(self, uuids: Iterable[str]) -> dict[str, _Previous]:
        found = {} if self.dataset.version == versions.EMPTY else self._previous(uuids)
        return {uuid: old for uuid, old in found.items() if old.dataset_pk == self.dataset.pk}

    def _current(self, *columns: str) -> Iterator[Row]:
        query = select(*_C[columns]).filter_by(dataset_pk=self.dataset.pk, removed_in=None)
        return raw_rows(self.connection, query)

    def _stage(
        self,
        write: ExampleWrite,
        old: _Previous | None,
        position: int | None = None,
        *,
        force: bool = False,
    ) -> int:
        """Queue the example's next revision unless it is unchanged. Returns its revision."""
        extras = self._extras(write, old.extras if old else None)
        if old is None or old.removed_in is not None:
            self.counts["added"] += 1
        elif force or (old.id, old.extras, old.state) != (
            (write.example.id, extras, state_of(write.example))
        ):
            self.counts["changed"] += 1
            self._outdated.append(old.revision)
            position = old.position if position is None else position
        else:
            return old.revision
        revision = next(self._numbers)
        # No position is higher than the newest revision's number, so a new example goes last.
        row = self._row(revision, write, revision if position is None else position, self._version)
        self._rows.append((*row, extras))
        return revision

    def _extras(self, write: ExampleWrite, stored: str | None) -> str | None:
        if not write.extras and not write.files:
            return stored
        before = loads(stored or "{}")
        extras = {name: x for name, x in (before | write.extras).items() if x is not None}
        if write.files:
            extras["attachments"] = extras.get("attachments", {}) | add_attachments(
                self.connection, write.uuid, write.files, dataset_pk=self.dataset.pk
            )
        return stored if extras == before else dumps(extras)

    def _row(self, revision: int, write: ExampleWrite, position: int, added_in: int) -> Row:
        example = write.example
        return (
            *(revision, self.dataset.pk, write.uuid, example.id, position, added_in),
            content_hash(example),
            dumps(example.inputs),
            dumps(example.outputs),
            dumps(example.metadata) if example.metadata else "{}",
            dumps(sorted(example.splits)) if example.splits else "[]",
        )

    def _flush(self) -> None:
        insert_rows(self.connection, examples, (*_COLUMNS, "extras"), self._rows)
        self._end(self._outdated)
        self._rows, self._outdated = [], []

    def _end(self, revisions: Iterable[int]) -> int:
        """Leave these revisions out of the new version. Returns how many were current."""
        end = examples.update().filter_by(removed_in=None).values(removed_in=self._version)
        updates = (end.where(_C.revision.in_(page)) for page in pages(revisions))
        return sum(self.connection.execute(update).rowcount for update in updates)


@contextmanager
def change_dataset(store: Store, name: str, description: str | None = None) -> Iterator[ChangeSet]:
    """Open a change set in a transaction of its own. A dataset that is absent is created."""
    with store.write(exclusive=True) as connection:
        dataset = ensure_dataset(connection, name)
        if description is not None:
            describe_dataset(connection, dataset.pk, description)
        changes = ChangeSet(connection, dataset)
        yield changes
        if not changes.size:
            raise BadInput(f"The dataset `{name}` has no examples. Add at least one.")


def save_dataset(
    store: Store, name: str, content: Iterable[Example]
) -> tuple[DatasetVersion, Revisions]:
    """Make `content` the newest version, and return that with the examples' revisions in order."""
    with change_dataset(store, name) as changes:
        revisions = changes.replace_all(content)
        return changes.finish(), revisions
