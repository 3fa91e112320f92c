"""Changes to examples that a person saw on a page. None overwrites what that person has not seen.

`seen` is the dataset version that an earlier refusal showed them, or 0.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gradewell.records.dataset import ExampleWrite, Outdated
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.translation import _, ngettext
from gradewell.records.values import Fields, canonical
from gradewell.store.blobs.garbage import reclaim_space
from gradewell.store.bulk import pages
from gradewell.store.database import Store
from gradewell.store.datasets import catalog
from gradewell.store.datasets.changes import ChangeSet
from gradewell.store.datasets.examples import read_examples, stored_examples
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.merging import held_by, merge
from gradewell.workspace.datasets.naming import checked_name

Revise = Callable[[Example], Example]


def revise_all(
    store: Store, dataset_pk: int, revisions: Sequence[int], revise: Revise, seen: int = 0
) -> Dataset:
    def change(changes: ChangeSet) -> None:
        changes.write(_writes(changes, changes.expect(revisions, seen), revise))

    return Dataset.changed(store, dataset_pk, change)


def remove_all(store: Store, dataset_pk: int, revisions: Sequence[int], seen: int = 0) -> Dataset:
    def change(changes: ChangeSet) -> None:
        changes.remove(changes.expect(revisions, seen))
        if not changes.size:
            raise BadInput(_("That would leave the dataset empty. Delete the dataset instead."))

    return Dataset.changed(store, dataset_pk, change)


def edit(
    store: Store, dataset_pk: int, shown: Example, revise: Revise, seen: int = 0, *, merges: bool
) -> Dataset:
    """Change one example. With `merges`, a colleague's change of another field is no obstacle."""
    notes = []

    def change(changes: ChangeSet) -> None:
        try:
            current = changes.expect([shown.revision], seen)
        except Outdated as error:
            current = [new for _old, new in error.pairs if new]
            if not (merges and current) or _clash(shown, revise, *read_examples(store, current)):
                raise
            notes.append(_("Someone changed another field meanwhile. That change is kept."))
        if current:
            changes.write(_writes(changes, current, revise))
        else:  # the person knows that it was removed, and wants it back
            changes.put([revise(shown)])

    dataset = Dataset.changed(store, dataset_pk, change)
    dataset.notes = notes
    return dataset


def copy_to(store: Store, revisions: Sequence[int], name: str) -> Dataset:
    """Copy examples to a dataset, which may be new. What it already holds is not changed."""
    notes = []

    def change(changes: ChangeSet) -> None:
        if not changes.dataset.version:
            checked_name(name)
        held = held_by(store, changes.dataset)
        taken = {example.id for example in held}
        # The same id in two datasets need not mean the same example.
        new = [replace(x, id="") if x.id in taken else x for x in read_examples(store, revisions)]
        diff = merge(held, new).diff
        changes.put(diff.added)
        if diff.changed:
            notes.append(
                ngettext(
                    "%(num)s question was there already with other values, which are kept.",
                    "%(num)s questions were there already with other values, which are kept.",
                    len(diff.changed),
                )
            )

    dataset = Dataset.changed(store, name.strip(), change)
    dataset.notes = notes
    return dataset


def retitle(store: Store, dataset_pk: int, new: Fields, shown: Fields | None) -> None:
    """Set the `name` or the `description`, unless it is no longer as `shown`."""
    with store.write(exclusive=True) as connection:
        dataset = catalog.dataset_by_pk(connection, dataset_pk)
        for field, text in new.items():
            if shown and (now := getattr(dataset, field)).split() not in (
                shown[field].split(),
                text.split(),
            ):
                message = _("Someone changed it to `%(text)s` meanwhile.", text=now)
                raise Outdated(message, [], dataset.version)
        if "name" in new:
            catalog.rename_dataset(connection, dataset_pk, checked_name(new["name"]))
        if "description" in new:
            catalog.describe_dataset(connection, dataset_pk, new["description"])


def delete(store: Store, dataset_pk: int, seen: int) -> None:
    """Delete a dataset, unless it has a later version than this."""
    with store.write(exclusive=True) as connection:
        ChangeSet(connection, catalog.dataset_by_pk(connection, dataset_pk)).expect_version(seen)
        catalog.drop_dataset(connection, dataset_pk)
    reclaim_space(store)


def _writes(changes: ChangeSet, revisions: list[int], revise: Revise) -> Iterator[ExampleWrite]:
    for page in pages(revisions):
        for each in stored_examples(changes.connection, page):
            yield ExampleWrite(each.uuid, revise(each.example))


def _clash(shown: Example, revise: Revise, current: Example) -> bool:
    """Whether two people set one field differently, or the edit was made for another question."""
    base, mine, theirs = map(_by_field, (shown, revise(shown), current))
    edited = [name for name in base | mine if base.get(name) != mine.get(name)]
    return current.inputs not in (shown.inputs, revise(shown).inputs) or any(
        theirs.get(name) not in (base.get(name), mine.get(name)) for name in edited
    )


def _by_field(example: Example) -> dict[tuple[int, str], bytes]:
    sections = example.inputs, example.outputs, example.metadata, {"": sorted(example.splits)}
    return {
        (place, name): canonical(value)
        for place, fields in enumerate(sections)
        for name, value in fields.items()
    }
