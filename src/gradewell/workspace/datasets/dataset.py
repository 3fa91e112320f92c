"""`gradewell.Dataset`: loads, changes and samples a dataset."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self
from uuid import UUID

from gradewell.analysis.datasets.sampling import Per, Sampling, divide, draw
from gradewell.files.examples import Columns, is_file_source, read_examples
from gradewell.files.modules import split_reference
from gradewell.files.writing import write_examples
from gradewell.records.audience import worded
from gradewell.records.errors import BadInput
from gradewell.records.example import DatasetDiff, DatasetVersion, Example
from gradewell.records.values import Fields, fingerprint
from gradewell.store.database import Store, open_store, store_in_memory
from gradewell.store.datasets import catalog as catalog
from gradewell.store.datasets import examples as stored_examples
from gradewell.store.datasets.examples import Revisions, subset
from gradewell.store.datasets.versioning import derived_id
from gradewell.store.datasets.versions import (
    find_dataset,
    newest_version,
    revisions_of,
    save_dataset,
)
from gradewell.store.experiments.catalog import experiments_on
from gradewell.store.location import project_folder
from gradewell.workspace.datasets import editing
from gradewell.workspace.overwriting import own_file
from gradewell.workspace.results.loading import load_results

if TYPE_CHECKING:
    from gradewell.analysis.datasets.checks import Checkup

_EXPERIMENTS_CHECKED = 50


class Dataset:
    """One version of a named set of examples, or a sample of one.

    A change is made to the newest version and stored as the next, which this then stands for.
    """

    def __init__(self, store: Store, record: DatasetVersion, revisions: Revisions) -> None:
        self.store = store
        self.record = record
        self.revisions = revisions
        self.notes: list[str] = []
        """How a file's columns were read."""
        self.sampling = Sampling()
        self._pinned = self._made_a_version = False

    @classmethod
    def load(cls, name: str, *, store: Store | None = None) -> "Dataset":
        """The newest version of `NAME`, or the one that `NAME@TAG` or `NAME@2` names."""
        store = store or open_store(create=False)
        record = find_dataset(store, name)
        dataset = cls(store, record, revisions_of(store, record))
        dataset._pinned = record != find_dataset(store, record.name)
        return dataset

    @classmethod
    def save(
        cls,
        source: object,
        *,
        name: str | None = None,
        description: str | None = None,
        columns: Columns | None = None,
        store: Store | None = None,
    ) -> "Dataset":
        """Store a file or a list as the dataset's newest version, unless it is that already."""
        reading = read_examples(source, columns or Columns())
        examples = (row.example for row in reading.rows)
        first = next(examples)
        store = store or open_store()
        name = name_for(source, first) if name is None else name
        before = newest_version(store, name)
        dataset = cls(store, *save_dataset(store, name, chain([first], examples), description))
        dataset.notes = list(map(worded, reading.notes))
        dataset._made_a_version = dataset.version != before
        return dataset

    @classmethod
    def merge(
        cls, name: str, examples: Iterable[Example], *, replace: bool, store: Store
    ) -> "Dataset":
        """Add examples that have ids, to a dataset that is made if need be.

        Where it has the id already, `replace` says whether the new example takes its place.
        """
        new, before = {example.id: example for example in examples}, 0

        def content() -> Iterator[Example]:
            nonlocal before
            before = newest_version(store, name)
            for held in cls.load(name, store=store) if before else ():
                rival = new.pop(held.id, held)
                yield rival if replace else held
            yield from new.values()

        dataset = cls(store, *save_dataset(store, name, content()))
        dataset._made_a_version = dataset.version != before
        return dataset

    @staticmethod
    def all(*, store: Store | None = None) -> list[DatasetVersion]:
        """The newest version of each stored dataset."""
        return catalog.list_datasets(store or open_store(create=False))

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
    def is_stored(self) -> bool:
        """False for a file that is only being looked at."""
        return self.store.engine.url.database is not None

    def last_change(self) -> dict[str, int]:
        """How many examples its last `save` or change `added`, `changed` and `removed`."""
        counts = catalog.count_changes(self.store, self.record)
        return counts if self._made_a_version else dict.fromkeys(counts, 0)

    def __len__(self) -> int:
        return len(self.revisions)

    def __iter__(self) -> Iterator[Example]:
        return stored_examples.read_examples(self.store, self.revisions)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}, version {self.version}, {len(self):,} examples>"

    def find(self, example: str) -> Example:
        """By its id, the first eight characters of that, or its whole question."""
        return editing.find_examples(self, [example])[0]

    def outline(self) -> tuple[dict[str, list[str]], Counter[str]]:
        """The names of its `inputs`, `outputs` and `metadata`, and the size of each split."""
        fields: dict[str, Fields] = {"inputs": {}, "outputs": {}, "metadata": {}}
        splits: Counter[str] = Counter()
        for example in self:
            for section, names in fields.items():
                names |= getattr(example, section)
            if example.splits:
                splits.update(example.splits)
        return {section: list(names) for section, names in fields.items()}, splits

    def export(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write it in the suffix's format. Importing that file gives the same examples.

        Without `force`, the only file that it replaces is an earlier export, unchanged since.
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
        """A seeded part of it. With `seed=None`, `limit` alone takes the first examples."""
        if not (sampling := Sampling.of(per, limit, split, seed)):
            return self
        part = Dataset(self.store, self.record, subset(self.revisions, draw(self, sampling)))
        part.sampling = sampling
        return part

    def check(self, *, experiments_in: Store | None = None) -> "Checkup":
        """Duplicates, conflicts, leaks and gaps, and the examples that its experiments all fail."""
        from gradewell.analysis.datasets.checks import check_examples

        store = experiments_in or self.store
        records = experiments_on(store, self.name, _EXPERIMENTS_CHECKED)
        ids = defaultdict(list)
        if records:
            keys = stored_examples.read_keys(self.store, self.revisions)
            for identity, content in zip(*keys, strict=True):
                ids[content].append(identity)
        return check_examples(self, ids, (load_results(store, record) for record in records))

    def versions(self) -> list[DatasetVersion]:
        return catalog.list_versions(self.store, self.record)

    def at(self, version: int | str) -> "Dataset":
        """Another version, by its number or tag."""
        return Dataset.load(f"{self.name}@{version}", store=self.store)

    def diff(self, earlier: "Dataset | int | str | None" = None) -> DatasetDiff:
        """What changed since another version or dataset; by default, since the version before."""
        if earlier is None and self.version == 1:
            return DatasetDiff(added=list(self))
        if not isinstance(earlier, Dataset):
            earlier = self.at(self.version - 1 if earlier is None else earlier)
        comparable = self.is_stored and self.store.engine.url == earlier.store.engine.url
        shared = set(self.revisions).intersection(earlier.revisions if comparable else ())
        return editing.difference(earlier._without(shared), self._without(shared))

    def tag(self, tag: str) -> Self:
        """Name this version, so that `NAME@TAG` finds it. A tag that is in use moves."""
        catalog.tag_version(self.store, self.record, tag)
        return self._refreshed()

    def untag(self, tag: str) -> Self:
        catalog.untag_version(self.store, self.record, tag)
        return self._refreshed()

    def describe(self, description: str) -> Self:
        catalog.describe_dataset(self.store, self.record, description)
        return self._refreshed()

    def delete(self) -> None:
        """Delete the dataset with all its versions."""
        self._require_whole()
        catalog.delete_dataset(self.store, self.record)

    def add(self, source: object, *, columns: Columns | None = None) -> Self:
        """Add the examples of a file or a list, but for those that it has already."""
        reading = read_examples(source, columns or Columns())
        self.notes = reading.notes
        return self._change(
            lambda held: editing.with_added(held, (r.example for r in reading.rows))
        )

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
        changes = {"inputs": inputs or {}, "outputs": outputs or {}, "metadata": metadata or {}}

        def change(held: Dataset) -> Iterator[Example]:
            new = editing.revised(held.find(example), changes)
            if splits is not None:
                new.splits = (splits,) if isinstance(splits, str) else tuple(splits)
            return (new if old.id == new.id else old for old in held)

        return self._change(change)

    def remove(self, *examples: str) -> Self:
        """Take examples out. Earlier versions keep them."""

        def change(held: Dataset) -> Iterator[Example]:
            gone = {example.id for example in editing.find_examples(held, examples)}
            if len(gone) == len(held):
                raise BadInput(f"That would leave `{self.name}` empty. Delete the dataset instead.")
            return (example for example in held if example.id not in gone)

        return self._change(change)

    def accept(self, examples: Sequence[str] | None = None) -> Self:
        """Mark model-written examples as accepted by a person: those named, or else all."""
        names = [examples] if isinstance(examples, str) else examples

        def change(held: Dataset) -> Iterator[Example]:
            chosen = held if names is None else editing.find_examples(held, names)
            return editing.with_accepted(held, chosen)

        return self._change(change)

    def split(self, shares: Mapping[str, float], *, seed: int = 0) -> Self:
        """Put each example into one split, at random: `{"train": 0.8, "test": 0.2}`."""

        def change(held: Dataset) -> Iterator[Example]:
            pairs = zip(held, divide(held, shares, seed), strict=True)
            return (replace(example, splits=(split,)) for example, split in pairs)

        return self._change(change)

    def _change(self, change: Callable[["Dataset"], Iterable[Example]]) -> Self:
        def content() -> Iterator[Example]:
            # This runs under the store's write lock, so no one else's change is lost.
            yield from change(Dataset.load(self.name, store=self.store))

        self._require_whole()
        before = newest_version(self.store, self.name)
        self.record, self.revisions = save_dataset(self.store, self.name, content())
        self._made_a_version = self.version != before
        return self

    def _require_whole(self) -> None:
        if self._pinned or self.sampling:
            what = "a sample" if self.sampling else "an earlier version"
            raise BadInput(f"This is {what} of `{self.name}`. Change `{self.name}` itself.")

    def _refreshed(self) -> Self:
        self.record = find_dataset(self.store, f"{self.name}@{self.version}")
        return self

    def _without(self, revisions: set[int]) -> Iterator[Example]:
        rest = (revision for revision in self.revisions if revision not in revisions)
        return stored_examples.read_examples(self.store, rest)


def write_dataset(dataset: Dataset, path: str | os.PathLike[str]) -> None:
    write_examples(path, (replace(e, id="") if e.id == derived_id(e) else e for e in dataset))


def as_dataset(data: object, columns: Columns | None = None, store: Store | None = None) -> Dataset:
    """What a run's `data` stands for. A file or a list is stored first."""
    if isinstance(data, Dataset):
        return data
    data = str(data) if isinstance(data, UUID) else data
    if isinstance(data, str) and not is_file_source(data):
        if columns not in (None, Columns()):
            raise BadInput(
                f"`{data}` is not a file, and a stored dataset's columns have their roles already. "
                "Name them when you import it."
            )
        if not (stored := Dataset.load(data, store=store)):  # as a client of the API may leave it
            raise BadInput(f"The dataset `{data}` has no examples. Add at least one.")
        return stored
    return Dataset.save(data, columns=columns, store=store)


def look_at(reference: str, columns: Columns) -> Dataset:
    """A stored dataset, or a file as it is now, which is not stored."""
    if not is_file_source(reference):
        return as_dataset(reference, columns)
    # A dataset outlives the file that it is named after.
    is_gone = not Path(split_reference(reference)[0]).expanduser().exists()
    if is_gone and newest_version(open_store(create=False), reference):
        return Dataset.load(reference)
    return Dataset.save(reference, columns=columns, store=store_in_memory())


def name_for(source: object, first: Example) -> str:
    """A file goes by its path in the project, and a list by its first example."""
    if not isinstance(source, str | os.PathLike):
        return f"examples-{fingerprint(first.inputs)[:8]}"
    return name_of_file(source)


def name_of_file(file: str | os.PathLike[str]) -> str:
    path, project = Path(file).expanduser().resolve(), project_folder().resolve()
    return (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()
