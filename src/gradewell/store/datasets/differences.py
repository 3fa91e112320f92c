"""The examples that differ between two versions, or since a person last saw them."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, repeat

from sqlalchemy import ColumnElement, Connection, FromClause, func, select

from gradewell.records.dataset import RevisionPair
from gradewell.records.example import DatasetVersion
from gradewell.store.bulk import Lookup, raw_rows
from gradewell.store.datasets.examples import Revisions
from gradewell.store.schema import examples
from gradewell.store.transactions import Store

_OLD, _NEW = examples.alias("earlier"), examples.alias("later")
_SUCCESSORS = Lookup(
    select(
        _OLD.c.revision,
        _OLD.c.dataset_pk,
        func.max(_NEW.c.revision).filter(_NEW.c.removed_in.is_(None)),
        func.max(func.coalesce(_NEW.c.removed_in, _NEW.c.added_in)),
    )
    .join_from(_OLD, _NEW, _NEW.c.uuid == _OLD.c.uuid)
    .where(_NEW.c.dataset_pk + 0 == _OLD.c.dataset_pk)  # `+ 0` keeps SQLite on the UUID's index
    .group_by(_OLD.c.revision, _OLD.c.dataset_pk),
    _OLD.c.revision,
)


def _no_revisions() -> Revisions:
    return array("q")


@dataclass(frozen=True, slots=True)
class RevisionDiff:
    """The revisions that differ between two versions."""

    added: Revisions = field(default_factory=_no_revisions)
    removed: Revisions = field(default_factory=_no_revisions)
    before: Revisions = field(default_factory=_no_revisions)
    after: Revisions = field(default_factory=_no_revisions)
    """`before` and `after` hold the changed examples, in the same order."""

    @property
    def counts(self) -> dict[str, int]:
        return {"added": len(self.added), "changed": len(self.after), "removed": len(self.removed)}

    def pairs(self, kind: str = "") -> Iterator[RevisionPair]:
        """The changed, removed and added examples, or only those of one kind."""
        kinds: dict[str, Iterable[RevisionPair]] = {
            "changed": zip(self.before, self.after, strict=True),
            "removed": zip(self.removed, repeat(None)),
            "added": zip(repeat(None), self.added),
        }
        return chain.from_iterable(pairs for name, pairs in kinds.items() if kind in ("", name))


@lru_cache(maxsize=8)  # a person reads one diff page by page
def diff_of(store: Store, old: DatasetVersion, new: DatasetVersion) -> RevisionDiff:
    with store.read() as connection:
        return read_diff(connection, new.dataset_pk, old.version, new.version)


def read_diff(
    connection: Connection, dataset_pk: int, old: int, new: int, *, exact: bool = False
) -> RevisionDiff:
    """Compare two versions, in either order.

    An example that was changed back does not differ, unless `exact` asks for every new revision.
    """
    went, came = _only_in(_OLD, old, new), _only_in(_NEW, new, old)
    same = [_OLD.c[name] == _NEW.c[name] for name in ("content", "metadata", "splits")]
    replaced = _OLD.outerjoin(
        _NEW, (_NEW.c.uuid == _OLD.c.uuid) & (_NEW.c.dataset_pk + 0 == dataset_pk) & came
    )
    query = select(_OLD.c.revision, _NEW.c.revision, same[0] & same[1] & same[2])
    query = query.select_from(replaced).where(_OLD.c.dataset_pk == dataset_pk, went)
    diff, successors = RevisionDiff(), set()
    for before, after, is_same in raw_rows(connection, query.order_by(_OLD.c.revision)):
        successors.add(after)
        if after is None:
            diff.removed.append(before)
        elif exact or not is_same:
            diff.before.append(before)
            diff.after.append(after)
    arrived = select(_NEW.c.revision).where(_NEW.c.dataset_pk == dataset_pk, came)
    rows = raw_rows(connection, arrived.order_by(_NEW.c.revision))
    diff.added.extend(revision for (revision,) in rows if revision not in successors)
    return diff


def successors_of(
    connection: Connection, dataset_pk: int, revisions: Iterable[int]
) -> dict[int, tuple[int | None, int]]:
    """For each of the dataset's revisions: its example's current revision, if it has one, and the
    version that last changed or removed the example."""
    rows = _SUCCESSORS(connection, revisions)
    return {old: (new, version) for old, pk, new, version in rows if pk == dataset_pk}


def _only_in(table: FromClause, one: int, other: int) -> ColumnElement[bool]:
    def holds(version: int) -> ColumnElement[bool]:
        stays = table.c.removed_in.is_(None) | (table.c.removed_in > version)
        return (table.c.added_in <= version) & stays

    return holds(one) & ~holds(other)
