"""The change set: the only way to write a dataset's examples."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Connection, bindparam, func, select

from gradewell.records.dataset import DatasetRecord, ExampleWrite, Outdated, RevisionPair
from gradewell.records.errors import BadInput, Conflict, NotFound
from gradewell.records.example import (
    DatasetVersion,
    Example,
    Keys,
    content_hash,
    keys_of,
    repeat_id,
    state_of,
)
from gradewell.records.ids import random_id_start
from gradewell.records.media import Media
from gradewell.records.span_update import Attachment
from gradewell.records.translation import _, ngettext
from gradewell.records.values import batched_by_size, dumps, loads
from gradewell.store.attachments import add_attachments, as_data_urls
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.blobs.writing import BlobWriter, OwnerKind
from gradewell.store.bulk import Lookup, Row, insert_rows, pages, raw_rows
from gradewell.store.datasets import versions
from gradewell.store.datasets.catalog import dataset_by_pk, describe_dataset, ensure_dataset
from gradewell.store.datasets.differences import read_diff, successors_of
from gradewell.store.datasets.examples import Revisions, among
from gradewell.store.schema import examples
from gradewell.store.transactions import Store

_C = examples.c
_COLUMNS = (
    *("revision", "dataset_pk", "uuid", "position", "added_in", "extras"),
    *("id", "content", "inputs", "outputs", "metadata", "splits"),
)
_MOVE = examples.update().where(_C.revision == bindparam("moved"))
_NEWEST = select(func.max(_C.revision))
_OWNER = OwnerKind.EXAMPLE
_NO_EXTRAS = "{}"
_TAKEN = -1
_PAGE = 512  # two full statements of `insert_rows`


class _Previous(NamedTuple):
    """An example's last revision, without its inputs and outputs."""

    uuid: str
    revision: int
    position: int
    removed_in: int | None
    extras: str
    content: str
    metadata: str
    splits: str

    def matches(self, content: str, example: Example) -> bool:
        if content != self.content:
            return False
        # Equal text is the usual case, and much cheaper to test than equal state.
        if _labels(example) == (self.metadata, self.splits):
            return True
        stored = replace(example, metadata=loads(self.metadata), splits=loads(self.splits))
        return state_of(stored) == state_of(example)


_PREVIOUS = select(*_C[_Previous._fields])
_BY_UUID = Lookup(_PREVIOUS.add_columns(_C.id, _C.dataset_pk).filter_by(removed_in=None), _C.uuid)


class ChangeSet:
    """Changes to a dataset's examples that become one version, or none if nothing differs.

    It needs an exclusive transaction, and writes a page at a time. The change sets of one
    `test_run`, an experiment's id, share one version where they can, because a client's test
    runner sends each case in a request of its own.
    """

    def __init__(
        self, connection: Connection, dataset: DatasetRecord, test_run: str | None = None
    ) -> None:
        self.connection, self.dataset = connection, dataset
        self.counts = {"added": 0, "changed": 0, "removed": 0}
        self.repeated = 0
        """How many examples `add` took although another has the same inputs."""
        self.restored_from: int | None = None
        self._test_run = test_run
        amends = test_run is not None and versions.can_amend(connection, dataset, test_run)
        self._version = dataset.version if amends else dataset.version + 1
        self._numbers = count((connection.scalar(_NEWEST) or 0) + 1)
        self._uuid_start = random_id_start()
        self._rows: list[Row] = []
        self._blobs = BlobWriter()
        self._outdated: list[int] = []
        self._moves: list[dict[str, int | None]] = []

    def expect(self, revisions: Sequence[int], seen: int = 0) -> list[int]:
        """Check that the examples are as a person saw them, and return their current revisions.

        It raises `Outdated` if one was changed or removed, unless that was in a version up to
        `seen`. The transaction is exclusive, so the answer holds until the changes are written.
        """
        found = successors_of(self.connection, self.dataset.pk, revisions)
        if found.keys() != set(revisions):
            raise NotFound(_("The dataset has no such example."))
        stale: list[RevisionPair] = [
            (old, new) for old, (new, version) in found.items() if new != old and version > seen
        ]
        if stale:
            message = ngettext(
                "%(num)s example was changed after this page was loaded. Nothing was stored.",
                "%(num)s examples were changed after this page was loaded. Nothing was stored.",
                len(stale),
            )
            raise Outdated(message, stale, self.dataset.version)
        return list(dict.fromkeys(new for old in revisions if (new := found[old][0]) is not None))

    def expect_version(self, seen: int) -> None:
        """As `expect`, for a change to the whole dataset by a person who saw that version."""
        newest = self.dataset.version
        if seen != newest:
            pairs = list(read_diff(self.connection, self.dataset.pk, seen, newest).pairs())
            message = _("The dataset was changed after this page was loaded. Nothing was stored.")
            raise Outdated(message, pairs, newest)

    def put(self, new: Iterable[Example], *, overwrite: bool = True) -> None:
        """Add examples. With `overwrite`, each replaces the example that has its id."""
        for keys, example, old in self._matched(new, self._last_revisions()):
            if overwrite or old is None or old.removed_in is not None:
                self._stage(keys, example, old)

    def add(self, new: Iterable[Example]) -> None:
        """Add the examples that the dataset lacks. One without an id is compared by content."""
        content_by_id: dict[str, str] = dict(self._current("id", "content"))
        contents = set(content_by_id.values())

        def is_new(example: Example) -> bool:
            content = content_hash(example)
            if content_by_id.get(example.id, content) != content:
                raise BadInput(
                    _(
                        "The id `%(id)s` belongs to another example. Edit that one, or give the "
                        "new one its own id.",
                        id=example.id,
                    )
                )
            return example.id not in content_by_id if example.id else content not in contents

        last = self._last_revisions() | dict.fromkeys(map(hash, content_by_id), _TAKEN)
        for keys, example, old in self._matched(filter(is_new, new), last):
            self.repeated += not example.id and keys_of(example)[0] in content_by_id
            self._stage(keys, example, old)

    def replace_all(self, new: Iterable[Example]) -> Revisions:
        """Make these the only examples, and return their revisions in order."""
        revisions = array("q")
        for keys, example, old in self._matched(new, self._last_revisions()):
            revisions.append(self._stage(keys, example, old, position=len(revisions)))
        if len(revisions) < self.size:
            kept = set(revisions)
            self.remove(array("q", (r for (r,) in self._current("revision") if r not in kept)))
        return revisions

    def write(self, writes: Iterable[ExampleWrite], *, force: bool = False) -> None:
        """Add or replace examples by UUID. With `force`, an unchanged one gets a revision too."""
        seen = set()
        for page in pages(writes):
            current = {row[0]: row for row in _BY_UUID(self.connection, (e.uuid for e in page))}
            for write in page:
                old, identity = None, str(UUID(write.uuid))
                if write.uuid in seen:
                    raise repeated_id(identity)
                seen.add(write.uuid)
                if row := current.get(write.uuid):
                    if row[-1] != self.dataset.pk:
                        raise Conflict(f"The example {identity} belongs to another dataset.")
                    old, identity = _Previous(*row[:-2]), row[-2]
                keys = identity, content_hash(write.example)
                self._stage(keys, write.example, old, write=write, force=force)
            self._flush()

    def remove(self, revisions: Iterable[int]) -> None:
        """Remove the examples whose current revisions these are. Earlier versions keep them."""
        self.counts["removed"] += self._end(revisions)

    def add_draft(self, example: Example) -> int:
        """Store a revision that belongs to no version, and return its number."""
        revision = next(self._numbers)
        uuid = self._new_uuid(revision)
        extras = self._with_attachments(uuid, example, _NO_EXTRAS)
        head = revision, self.dataset.pk, uuid, 0, versions.EMPTY, extras
        row = *head, *keys_of(example), *self._texts(revision, example), versions.EMPTY
        insert_rows(self.connection, examples, (*_COLUMNS, "removed_in"), [row])
        self._flush()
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
            origin = self._test_run, self.restored_from
            versions.add_version(connection, dataset.pk, self._version, self.size, *origin)
        return versions.read_version(connection, dataset.pk, self._version)

    def _last_revisions(self) -> dict[int, int]:
        """The last revision of every example so far, by the hash of its id to save memory."""
        query = select(_C.id, _C.revision).filter_by(dataset_pk=self.dataset.pk)
        query = query.where(_C.added_in != versions.EMPTY).order_by(_C.revision)
        return {hash(identity): revision for identity, revision in raw_rows(self.connection, query)}

    def _matched(
        self, new: Iterable[Example], last: dict[int, int]
    ) -> Iterator[tuple[Keys, Example, _Previous | None]]:
        """Yield each example with its keys and its last revision, and flush after each page."""
        repeats: Counter[str] = Counter()
        for page in batched_by_size(
            new, lambda each: [each.inputs, each.outputs, each.attachments], _PAGE
        ):
            keys, revisions = [], []
            for example in page:
                first, content = keys_of(example)
                identity = first
                while (revision := last.get(hash(identity), 0)) == _TAKEN:
                    if example.id:
                        raise repeated_id(example.id)
                    repeats[first] += 1
                    identity = repeat_id(first, repeats[first] + 1)
                last[hash(identity)] = _TAKEN
                keys.append((identity, content))
                revisions.append(revision)
            previous = {}
            if known := list(filter(None, revisions)):
                rows = raw_rows(self.connection, _PREVIOUS.where(among(_C.revision, known)))
                previous = {row[1]: _Previous(*row) for row in rows}
            yield from zip(keys, page, map(previous.get, revisions), strict=True)
            self._flush()

    def _current(self, *columns: str) -> Iterator[Row]:
        query = select(*_C[columns]).filter_by(dataset_pk=self.dataset.pk, removed_in=None)
        return raw_rows(self.connection, query)

    def _stage(
        self,
        keys: Keys,
        example: Example,
        old: _Previous | None,
        *,
        position: int | None = None,
        write: ExampleWrite | None = None,
        force: bool = False,
    ) -> int:
        """Queue the example's next revision unless it is unchanged, and return its revision."""
        extras = old.extras if old else _NO_EXTRAS
        if write:
            extras = self._extras(write, extras)
            if extras != _NO_EXTRAS and (links := loads(extras).get("attachments")):
                files = as_data_urls(BlobReader(self.connection), links)
                keys = keys[0], content_hash(replace(example, attachments=files))
        elif old:
            extras = self._with_attachments(old.uuid, example, extras)
        if old is None or old.removed_in is not None:
            self.counts["added"] += 1
        elif force or extras != old.extras or not old.matches(keys[1], example):
            self.counts["changed"] += 1
            self._outdated.append(old.revision)
            position = old.position if position is None else position
        else:
            # Order belongs to the dataset and not to a version, so a move is not a change.
            if position not in (None, old.position):
                self._moves.append({"moved": old.revision, "position": position})
            return old.revision
        revision = next(self._numbers)
        if position is None:
            position = revision  # higher than every other position, so the example goes last
        uuid = old.uuid if old else write.uuid if write else self._new_uuid(revision)
        if example.attachments and not (old or write):
            extras = self._with_attachments(uuid, example, extras)
        head = revision, self.dataset.pk, uuid, position, self._version, extras
        self._rows.append(head + keys + self._texts(revision, example))
        return revision

    def _new_uuid(self, revision: int) -> str:
        """UUIDs that rise keep their index cheap to write."""
        return f"{self._uuid_start}{revision & 0xFFFFFFFF:08x}"

    def _extras(self, write: ExampleWrite, stored: str) -> str:
        before = loads(stored)
        extras = {name: x for name, x in (before | write.extras).items() if x is not None}
        if write.files:
            extras["attachments"] = extras.get("attachments", {}) | add_attachments(
                self.connection, write.uuid, write.files, dataset_pk=self.dataset.pk
            )
        return stored if extras == before else dumps(extras)

    def _with_attachments(self, uuid: str, example: Example, stored: str) -> str:
        """The extras with links to this example's attachments, and to no others."""
        if stored == _NO_EXTRAS and not example.attachments:
            return stored
        links = loads(stored).get("attachments", {})
        had = as_data_urls(BlobReader(self.connection), links) if links else {}
        kept, files = {}, []
        for name, url in example.attachments.items():
            if not url.startswith("data:"):
                raise BadInput(f"The attachment `{name}` must be a data: URL here, not a path.")
            media = Media.of_data_url(url)
            if name in had and had[name] in (url, Media.of(media.mime_type, media.content).url):
                kept[name] = links[name]
            else:
                files.append(Attachment(name, media.mime_type, media.content))
        write = ExampleWrite(uuid, example, {"attachments": kept or None}, tuple(files))
        return self._extras(write, stored)

    def _texts(self, revision: int, example: Example) -> Row:
        owner, pack = (_OWNER, revision), self._blobs.pack
        return pack(owner, example.inputs), pack(owner, example.outputs), *_labels(example)

    def _flush(self) -> None:
        self._blobs.write(self.connection)
        self._blobs = BlobWriter()
        insert_rows(self.connection, examples, _COLUMNS, self._rows)
        if self._outdated:
            self._end(self._outdated)
        if self._moves:
            self.connection.execute(_MOVE, self._moves)
            versions.amend_version(self.connection, self.dataset.pk, self.dataset.version, 0)
        self._rows, self._outdated, self._moves = [], [], []

    def _end(self, revisions: Iterable[int]) -> int:
        """Leave these revisions out of the new version. Returns how many were current."""
        end = examples.update().filter_by(removed_in=None).values(removed_in=self._version)
        updates = (end.where(_C.revision.in_(page)) for page in pages(revisions))
        return sum(self.connection.execute(update).rowcount for update in updates)


@contextmanager
def change_dataset(
    store: Store, which: str | int, description: str | None = None
) -> Iterator[ChangeSet]:
    """Open a change set in a transaction of its own.

    `which` is a dataset's pk, or its name. A name that is not in use creates a dataset.
    """
    with store.write(exclusive=True) as connection:
        if isinstance(which, str):
            dataset = ensure_dataset(connection, which)
        else:
            dataset = dataset_by_pk(connection, which)
        if description is not None:
            describe_dataset(connection, dataset.pk, description)
        changes = ChangeSet(connection, dataset)
        yield changes
        if not changes.size:
            raise BadInput(
                _("The dataset `%(name)s` has no examples. Add at least one.", name=dataset.name)
            )


def save_dataset(
    store: Store, name: str, content: Iterable[Example]
) -> tuple[DatasetVersion, Revisions]:
    """Make `content` the newest version, and return that with the examples' revisions in order."""
    with change_dataset(store, name) as changes:
        revisions = changes.replace_all(content)
        return changes.finish(), revisions


def _labels(example: Example) -> tuple[str, str]:
    """The metadata and splits as they are stored."""
    metadata, splits = example.metadata, example.splits
    return dumps(metadata) if metadata else "{}", dumps(sorted(splits)) if splits else "[]"


def repeated_id(identity: str) -> BadInput:
    return BadInput(f"Two examples have the id `{identity}`. Give each its own.")
