"""Finds the examples whose reference has been corrected since a version."""

from collections.abc import Sequence

from sqlalchemy import func, select

from gradewell.records.values import canonical
from gradewell.store.bulk import Lookup, raw_rows
from gradewell.store.datasets.examples import read_examples
from gradewell.store.schema import dataset_versions, examples
from gradewell.store.transactions import Store

_OLD, _NEW = examples.alias().c, examples.alias().c
_CONTENTS = Lookup(select(examples.c.revision, examples.c.content), examples.c.revision)


def newest_number(store: Store, dataset_pk: int) -> int:
    query = select(func.max(dataset_versions.c.version)).filter_by(dataset_pk=dataset_pk)
    with store.read() as connection:
        return connection.scalar(query) or 0


def corrected_revisions(
    store: Store, dataset_pk: int, version: int, plan: Sequence[int]
) -> dict[int, int]:
    """For each revision of the plan whose example now has the same inputs and another reference,
    the current revision. The plan is of that version."""
    if newest_number(store, dataset_pk) <= version:
        return {}
    query = select(_OLD.revision, _NEW.revision, _OLD.inputs == _NEW.inputs).where(
        *(_OLD.dataset_pk == dataset_pk, _OLD.removed_in > version),
        # The sum keeps the planner on the index of UUIDs.
        *(_NEW.uuid == _OLD.uuid, _NEW.dataset_pk + 0 == dataset_pk, _NEW.removed_in.is_(None)),
        *(_NEW.content != _OLD.content, _NEW.outputs != _OLD.outputs),
    )
    with store.read() as connection:
        rows = list(raw_rows(connection, query))
    planned = set(plan) if rows else set()
    found = {old: new for old, new, is_same in rows if old in planned and is_same}
    # Inputs whose text differs may only have their keys in another order.
    others = {old: new for old, new, is_same in rows if old in planned and not is_same}
    pairs = zip(read_examples(store, others), read_examples(store, others.values()), strict=True)
    return found | {
        old.revision: new.revision
        for old, new in pairs
        if canonical(old.inputs) == canonical(new.inputs)
    }


def read_contents(store: Store, revisions: Sequence[int]) -> list[str]:
    """Each revision's hash of its inputs, attachments and references."""
    with store.read() as connection:
        found: dict[int, str] = dict(_CONTENTS(connection, set(revisions)))
    return [found[revision] for revision in revisions]
