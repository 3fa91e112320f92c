"""Turns what a user names, such as a file, a list or a stored name, into a `Dataset`."""

from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

from gradewell.files.examples import Columns, is_file_source, read_records
from gradewell.files.modules import split_reference
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.store.database import Store, open_store, store_in_memory
from gradewell.store.datasets.versions import newest_version
from gradewell.workspace.datasets.dataset import Dataset


def as_dataset(data: object, columns: Columns | None = None, store: Store | None = None) -> Dataset:
    """Turn a run's `data` into a dataset. A file or a list is stored first."""
    if isinstance(data, Dataset):
        return data
    data = str(data) if isinstance(data, UUID) else data
    if isinstance(data, str) and not is_file_source(data):
        if columns not in (None, Columns()):
            raise BadInput(
                f"`{data}` is not a file, and a stored dataset's columns have their roles already. "
                "Name them when you import it."
            )
        if not (stored := Dataset.load(data, store=store)):  # an API client can empty it
            raise BadInput(f"The dataset `{data}` has no examples. Add at least one.")
        return stored
    return Dataset.save(data, columns=columns, store=store)


def open_or_preview(reference: str, columns: Columns) -> Dataset:
    """Load a stored dataset, or read a file without storing it."""
    if not is_file_source(reference):
        return as_dataset(reference, columns)
    # A dataset that is named after a file stays readable when the file is deleted.
    is_gone = not Path(split_reference(reference)[0]).expanduser().exists()
    if is_gone and newest_version(open_store(create=False), reference):
        return Dataset.load(reference)
    return Dataset.save(reference, columns=columns, store=store_in_memory())


def add_to(store: Store, name: str, examples: Iterable[Example]) -> Dataset:
    """Add the examples that a dataset lacks. A dataset that is absent is created.

    They may come from a page or a model, so no file that they name is read.
    """
    from gradewell.files.objects import table_from

    rows = read_records(table_from(examples, Columns()), with_outputs=False).rows
    return Dataset.changed(store, name, lambda changes: changes.add(row.example for row in rows))
