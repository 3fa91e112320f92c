"""`gradewell.Dataset`: loads, changes and samples a dataset."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Self

from gradewell.analysis.datasets.sampling import Per, Sampling, divide, draw
from gradewell.files.examples import Columns, read_examples
from gradewell.files.writing import write_examples
from gradewell.records.audience import worded
from gradewell.records.errors import BadInput
from gradewell.records.example import DatasetDiff, DatasetVersion, Example, has_own_id
from gradewell.records.translation import _, ngettext
from gradewell.records.values import Fields
from gradewell.store.database import Store, open_store
from gradewell.store.datasets import catalog, versions
from gradewell.store.datasets import examples as stored_examples
from gradewell.store.datasets.changes import ChangeSet, change_dataset
from gradewell.store.datasets.examples import Revisions, revisions_of, subset
from gradewell.store.datasets.versions import NEWEST, VERSION_NUMBER, find_version
from gradewell.store.experiments.catalog import experiments_on
from gradewell.workspace.datasets import editing
from gradewell.workspace.datasets.file_edits import Edits, save_merged
from gradewell.workspace.datasets.merging import merge, restore_version
from gradewell.workspace.datasets.naming import checked_name, name_for, name_of_file
from gradewell.workspace.overwriting import own_file
from gradewell.workspace.results.loading import load_results

if TYPE_CHECKING:
    from gradewell.analysis.datasets.checks import Checkup

_EXPERIMENTS_CHECKED = 50


class Dataset:
    """One version of a named set of examples, or a sample of one.

    Each change applies to the newest version and makes the next one. This object then moves to it.
    """

    def __init__(
        self, store: Store, record: DatasetVersion, revisions: "Revisions | None" = None
    ) -> None:
        self.store = store
        self.record = record
        if revisions is not None:
            self.revisions = revisions
        self.notes: list[str] = []
        """Notes for the user on how a file's columns were read."""
        self.sampling = Sampling()
        self._pinned = False
        self._counts = {"added": 0, "changed": 0, "removed": 0}

    @classmethod
    def load(cls, name: str, *, store: Store | None = None) -> "Dataset":
        """Load the newest version of `NAME`, or the one that `NAME@TAG` or `NAME@2` names."""
        store = store or open_store(create=False)
        record = find_version(store, name)
        dataset = cls(store, record, revisions_of(store, record))
        dataset._pinned = record != find_version(store, record.name)
        return dataset

    @classmethod
    def save(
        cls,
        source: object,
        *,
        name: str | None = None,
        description: str | None = None,
        columns: Columns | None = None,
        edits: Edits | None = None,
        store: Store | None = None,
    ) -> "Dataset":
        """Store a file or a list as the newest version. The same examples make no new version.

        Edits made since it was last stored are kept, unless `edits` is `discard`. That is the
        default only for a list with a `name`. Where both have changed one field, it refuses unless
        `edits` is `prefer-edits` or `prefer-file`.
        """
        if edits is None:
            edits = "keep" if name is None or isinstance(source, str | os.PathLike) else "discard"
        reading = read_examples(source, columns or Columns())
        examples = (row.example for row in reading.rows)
        first = next(examples)
        store = store or open_store()
        name = name_for(source, first) if name is None else name
        with change_dataset(store, name, description) as changes:
            merged = save_merged(store, changes, source, chain([first], examples), edits)
        dataset = cls(store, merged.version, merged.revisions)
        dataset.notes, dataset._counts = (
            [*map(worded, reading.notes), *merged.notes],
            changes.counts,
        )
        return dataset

    @classmethod
    def changed(
        cls, store: Store, which: str | int, change: Callable[[ChangeSet], object]
    ) -> "Dataset":
        """Apply a function to a change set of the dataset with this pk, or with this name."""
        with change_dataset(store, which) as changes:
            change(changes)
            dataset = cls(store, changes.finish())
        dataset._counts = changes.counts
        if changes.repeated:
            dataset.notes.append(
                ngettext(
                    "%(num)s question is now there twice, with different references. "
                    "To correct a reference, edit the example or use `dataset update`.",
                    "%(num)s questions are now there twice, with different references. "
                    "To correct references, edit the examples or use `dataset update`.",
                    changes.repeated,
                )
            )
        return dataset

    @staticmethod
    def all(*, store: Store | None = None) -> list[DatasetVersion]:
        """List the newest version of each stored dataset, the last changed first."""
        store = store or open_store(create=False)
        newest = sorted(catalog.all_datasets(store), key=lambda each: -each.modified_at)
        return [versions.version_at(store, each, None) for each in newest]

    @cached_property
    def revisions(self) -> Revisions:
        return revisions_of(self.store, self.record)

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def version(self) -> int:
        return self.record.version

    @property
    def description(self) -> str:
        return self.record.description

    @property
    def author(self) -> str:
        """Who made this version. Empty if that is unknown."""
        return self.record.author

    @property
    def is_stored(self) -> bool:
        """False for a file that was read without being stored."""
        return self.store.engine.url.database is not None

    def last_change(self) -> dict[str, int]:
        """Count the examples that the last `save` or change `added`, `changed` and `removed`."""
        return dict(self._counts)

    def __len__(self) -> int:
        return len(self.revisions)

    def __iter__(self) -> Iterator[Example]:
        return stored_examples.read_examples(self.store, self.revisions)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}, version {self.version}, {len(self):,} examples>"

    def find(self, example: str) -> Example:
        """Find an example by its id, the first eight characters of that, or its whole question."""
        return editing.find_examples(self, [example])[0]

    def outline(self) -> tuple[dict[str, list[str]], Counter[str]]:
        """List the field names in `inputs`, `outputs` and `metadata`, and count each split."""
        fields: dict[str, Fields] = {"inputs": {}, "outputs": {}, "metadata": {}}
        splits: Counter[str] = Counter()
        for example in self:
            for section, names in fields.items():
                names |= getattr(example, section)
            if example.splits:
                splits.update(example.splits)
        return {section: list(names) for section, names in fields.items()}, splits

    def export(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write it to a file, in the format of the suffix. Importing it gives the same examples.

        Without `force`, it replaces only an earlier export that nobody has changed.
        """
        kind = "sample" if self.sampling else "export of a dataset"
        with own_file(path, kind, force=force, is_source=name_of_file(path) == self.name):
            write_dataset(self, path)

    def sample(
        self,
        *,
        per: Per | None = None,
        limit: int | None = None,
        split: str | Sequence[str] | None = None,
        seed: int | None = 0,
    ) -> "Dataset":
        """Draw a seeded sample. With `seed=None`, `limit` alone takes the first examples."""
        if not (sampling := Sampling.of(per, limit, split, seed)):
            return self
        part = Dataset(self.store, self.record, subset(self.revisions, draw(self, sampling)))
        part.sampling = sampling
        return part

    def check(
        self, *, experiments_in: Store | None = None, environment: object = None
    ) -> "Checkup":
        """Find duplicates, conflicts, leaks, gaps, and examples that every experiment fails.

        With an `environment`, also expected actions that raise, and tasks that need no action.
        """
        from gradewell.analysis.datasets.checks import check_examples
        from gradewell.models.bridge import wait_for
        from gradewell.workspace.datasets.tasks import check_tasks

        of_tasks = None if environment is None else wait_for(check_tasks(self, environment))
        store = experiments_in or self.store
        records = experiments_on(store, self.name, _EXPERIMENTS_CHECKED)
        ids = defaultdict(list)
        if records:
            keys = stored_examples.read_keys(self.store, self.revisions)
            for identity, content in zip(*keys, strict=True):
                ids[content].append(identity)
        history = (load_results(store, record) for record in records)
        return check_examples(self, ids, history, of_tasks)

    def versions(self) -> list[DatasetVersion]:
        return versions.list_versions(self.store, self.record.dataset_pk)

    def at(self, version: int | str) -> "Dataset":
        """Load another version, by its number or tag."""
        return Dataset.load(f"{self.name}@{version}", store=self.store)

    def diff(self, earlier: "Dataset | int | str | None" = None) -> DatasetDiff:
        """Compare with another version or dataset. The default is the previous version."""
        if earlier is None and self.version == 1:
            return DatasetDiff(added=list(self))
        if not isinstance(earlier, Dataset):
            earlier = self.at(self.version - 1 if earlier is None else earlier)
        comparable = self.is_stored and self.store.engine.url == earlier.store.engine.url
        shared = set(self.revisions).intersection(earlier.revisions if comparable else ())
        return editing.difference(earlier._without(shared), self._without(shared))

    def tag(self, tag: str) -> Self:
        """Name this version, so that `NAME@TAG` finds it. A tag that is in use moves."""
        if tag == NEWEST or VERSION_NUMBER.fullmatch(tag) or not re.fullmatch(r"\w[\w.-]*", tag):
            raise BadInput(
                _(
                    "%(tag)s can't be a tag. Use letters, digits, dots and dashes, and neither "
                    "`latest` nor a version's number such as 2 or v2.",
                    tag=f"{tag!r}",
                )
            )
        versions.set_tag(self.store, self.record, tag)
        return self._refreshed()

    def untag(self, tag: str) -> Self:
        versions.remove_tag(self.store, self.record, tag)
        return self._refreshed()

    def describe(self, description: str) -> Self:
        with self.store.write() as connection:
            catalog.describe_dataset(connection, self.record.dataset_pk, description)
        return self._refreshed()

    def rename(self, name: str) -> Self:
        """Give it another name. It keeps its versions, tags and experiments."""
        self._require_whole()
        with self.store.write(exclusive=True) as connection:
            catalog.rename_dataset(connection, self.record.dataset_pk, checked_name(name))
        return self._refreshed()

    def restore(self, version: int | str) -> Self:
        """Make a new version with the examples of an earlier one, given by its number or tag."""
        earlier = find_version(self.store, f"{self._refreshed().name}@{version}")
        return self._change(lambda changes: restore_version(self.store, changes, earlier))

    def delete(self) -> None:
        """Delete the dataset with all its versions."""
        self._require_whole()
        catalog.delete_dataset(self.store, self.record.dataset_pk)

    def add(self, source: object, *, columns: Columns | None = None) -> Self:
        """Add the examples of a file or a list. Those that it has already are skipped."""
        reading = read_examples(source, columns or Columns())
        self.notes = reading.notes
        return self._change(lambda changes: changes.add(row.example for row in reading.rows))

    def update(self, source: object, *, columns: Columns | None = None) -> Self:
        """Add a file's or a list's new examples, and correct those with the same id or inputs."""
        reading = read_examples(source, columns or Columns())
        self.notes, new = reading.notes, [row.example for row in reading.rows]
        return self._change(lambda changes: merge(self._newest(), new).apply(changes))

    def edit(
        self,
        example: str,
        *,
        inputs: Fields | None = None,
        outputs: Fields | None = None,
        metadata: Fields | None = None,
        splits: str | Sequence[str] | None = None,
    ) -> Self:
        """Set some fields of one example, which keeps its id. None as a value removes its field."""
        fields = {"inputs": inputs or {}, "outputs": outputs or {}, "metadata": metadata or {}}

        def change(changes: ChangeSet) -> None:
            new = editing.revised(self._newest().find(example), fields)
            if splits is not None:
                new.splits = (splits,) if isinstance(splits, str) else tuple(splits)
            changes.put([new])

        return self._change(change)

    def remove(self, *examples: str) -> Self:
        """Remove examples. Earlier versions keep them."""

        def change(changes: ChangeSet) -> None:
            changes.remove(e.revision for e in editing.find_examples(self._newest(), examples))
            if not changes.size:
                raise BadInput(
                    _(
                        "That would leave `%(name)s` empty. Delete the dataset instead.",
                        name=self.name,
                    )
                )

        return self._change(change)

    def accept(self, examples: Sequence[str] | None = None) -> Self:
        """Mark model-written examples as accepted by a person: those named, or else all."""
        names = [examples] if isinstance(examples, str) else examples

        def change(changes: ChangeSet) -> None:
            newest = self._newest()
            chosen = newest if names is None else editing.find_examples(newest, names)
            changes.put({e.id: e for e in editing.accepted(chosen)}.values())

        return self._change(change)

    def split(self, shares: Mapping[str, float], *, seed: int = 0) -> Self:
        """Put each example into one split, at random: `{"train": 0.8, "test": 0.2}`."""

        def change(changes: ChangeSet) -> None:
            newest = self._newest()
            pairs = zip(newest, divide(newest, shares, seed), strict=True)
            changes.put(replace(example, splits=(split,)) for example, split in pairs)

        return self._change(change)

    def _change(self, change: Callable[[ChangeSet], object]) -> Self:
        self._require_whole()
        after = Dataset.changed(self.store, self.record.dataset_pk, change)
        self.record, self.revisions, self._counts = after.record, after.revisions, after._counts
        self.notes += after.notes
        return self

    def _newest(self) -> "Dataset":
        """Call it inside a change, under the write lock, so that no one else's change is lost."""
        with self.store.read() as connection:
            dataset = catalog.dataset_by_pk(connection, self.record.dataset_pk)
            record = versions.read_version(connection, dataset.pk, dataset.version)
        return Dataset(self.store, record)

    def _require_whole(self) -> None:
        if self._pinned or self.sampling:
            what = "a sample" if self.sampling else "an earlier version"
            raise BadInput(f"This is {what} of `{self.name}`. Change `{self.name}` itself.")

    def _refreshed(self) -> Self:
        with self.store.read() as connection:
            pk = catalog.dataset_by_pk(connection, self.record.dataset_pk).pk
            self.record = versions.read_version(connection, pk, self.version)
        return self

    def _without(self, revisions: set[int]) -> Iterator[Example]:
        rest = (revision for revision in self.revisions if revision not in revisions)
        return stored_examples.read_examples(self.store, rest)


def write_dataset(dataset: Dataset, path: str | os.PathLike[str]) -> None:
    write_examples(path, (e if has_own_id(e) else replace(e, id="") for e in dataset))
