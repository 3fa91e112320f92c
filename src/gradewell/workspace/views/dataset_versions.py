"""A dataset's versions and their differences, a page at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, zip_longest

from gradewell.records.dataset import DatasetRecord, RevisionPair, RevisionRange
from gradewell.records.example import DatasetDiff, DatasetVersion, Example
from gradewell.store.database import Store
from gradewell.store.datasets.differences import RevisionDiff
from gradewell.store.datasets.examples import read_examples, uuids_of
from gradewell.store.datasets.history import revisions_by_uuid
from gradewell.store.datasets.versions import read_version, read_versions
from gradewell.workspace.views.paging import Page, page_of

CHANGES_SHOWN, _VERSIONS_SHOWN, _REVISIONS_SHOWN = 50, 30, 12


@dataclass(frozen=True, slots=True)
class Change:
    """An example before and after. None where it is absent."""

    old: Example | None
    new: Example | None
    version: DatasetVersion | None = None
    """The version that made the change, where that is shown."""


def version_page(store: Store, dataset: DatasetRecord, number: int) -> Page[DatasetVersion]:
    """One page of versions, the newest first."""
    last = max(dataset.version - (number - 1) * _VERSIONS_SHOWN, 0)
    with store.read() as connection:
        found = read_versions(connection, dataset.pk, max(last - _VERSIONS_SHOWN + 1, 1), last)
    return Page(found[::-1], number, _VERSIONS_SHOWN, dataset.version)


def page_with(dataset: DatasetRecord, version: int) -> int:
    """The page of `version_page` that lists this version."""
    return (dataset.version - version) // _VERSIONS_SHOWN + 1


def change_page(store: Store, diff: RevisionDiff, kind: str, number: int) -> Page[Change]:
    """One page of all changes, or of those that are `added`, `changed` or `removed`."""
    offset = (number - 1) * CHANGES_SHOWN
    pairs = islice(diff.pairs(kind), offset, offset + CHANGES_SHOWN)
    total = sum(count for name, count in diff.counts.items() if kind in ("", name))
    return Page(_read(store, pairs), number, CHANGES_SHOWN, total)


def planned_page(diff: DatasetDiff, number: int) -> Page[Change]:
    """One page of changes that are not stored yet."""
    changes = [Change(old, new) for old, new in diff.changed]
    changes += [Change(old, None) for old in diff.removed] + [Change(None, x) for x in diff.added]
    return page_of(changes, number, CHANGES_SHOWN)


def signed_changes(store: Store, pairs: list[RevisionPair]) -> list[Change]:
    """These changes, each with the version that last touched its example."""
    revisions = [new or old or 0 for old, new in pairs]
    with store.read() as connection:
        uuids = uuids_of(connection, revisions)
        histories = revisions_by_uuid(connection, uuids.values())
    lasts = [histories[uuids[revision]][-1] for revision in revisions]
    steps = [(pair, x.removed_in or x.added_in) for pair, x in zip(pairs, lasts, strict=True)]
    return _signed(store, lasts[0].dataset_pk, steps) if lasts else []


def changes_of_example(store: Store, ranges: list[RevisionRange]) -> list[Change]:
    """An example's latest changes, the newest first."""
    steps: list[tuple[RevisionPair, int]] = []
    before = None
    for each, after in zip_longest(ranges, ranges[1:]):
        steps.append(((before, each.revision), each.added_in))
        before = each.revision
        if each.removed_in is not None and (after is None or after.added_in != each.removed_in):
            steps.append(((before, None), each.removed_in))
            before = None
    return _signed(store, ranges[0].dataset_pk, steps[::-1][:_REVISIONS_SHOWN]) if ranges else []


def _signed(store: Store, dataset_pk: int, steps: list[tuple[RevisionPair, int]]) -> list[Change]:
    with store.read() as connection:
        found = {n: read_version(connection, dataset_pk, n) for n in {step[1] for step in steps}}
    changes = _read(store, (pair for pair, _ in steps))
    return [Change(x.old, x.new, found[n]) for x, (_, n) in zip(changes, steps, strict=True)]


def _read(store: Store, pairs: Iterable[RevisionPair]) -> list[Change]:
    pairs = list(pairs)
    wanted = [revision for pair in pairs for revision in pair if revision]
    found: dict[int | None, Example] = {x.revision: x for x in read_examples(store, wanted)}
    return [Change(found.get(old), found.get(new)) for old, new in pairs]
