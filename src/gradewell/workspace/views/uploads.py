"""Previews and stores an uploaded dataset file."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import PurePath

from gradewell.files.examples import (
    Columns,
    flatten_table,
    read_upload,
    upload_sheets,
    upload_table,
)
from gradewell.files.tables import SEPARATORS, WORKBOOKS, suffix_of
from gradewell.files.text import ENCODINGS
from gradewell.records.dataset import DatasetRecord
from gradewell.records.errors import BadInput, Conflict
from gradewell.records.example import DatasetDiff, Example
from gradewell.records.translation import _
from gradewell.records.values import Fields, as_text, digest, fingerprint
from gradewell.store.database import Store
from gradewell.store.datasets.catalog import all_datasets
from gradewell.store.datasets.changes import ChangeSet
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.merging import held_by, merge
from gradewell.workspace.datasets.naming import checked_name

ROLES = ("input", "reference", "metadata")
_HEADER_CHOICES, _RECORDS_SEEN = 30, 200


@dataclass(frozen=True, slots=True)
class Upload:
    file_name: str
    content: bytes
    name: str = ""
    """The dataset's name. The default is the file's name."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The roles that the user chose, by column."""
    sheet: str = ""
    header_row: str = ""
    encoding: str = ""
    lists: str = ""
    """Each of these four is as a form sent it, and is empty where the user made no choice."""
    replaces: bool = False
    """Whether the examples that the file lacks are removed."""

    @property
    def layout(self) -> str:
        """Stands for the file, and the choices that decide which columns it has."""
        choices = [self.file_name, self.sheet, self.header_row, self.encoding]
        return fingerprint([digest(self.content), *choices])

    def token(self, dataset: DatasetRecord | None) -> str:
        """Stands for this file, read in this way, for that dataset or for any new one."""
        target = dataset.id if dataset and dataset.size else ""
        return fingerprint([self.layout, repr(self.columns), target])

    @property
    def dataset_name(self) -> str:
        return self.name.strip() or PurePath(self.file_name).stem

    @property
    def columns(self) -> Columns:
        told: Fields = {
            role: tuple(n for n, r in self.roles.items() if r == role) for role in ROLES
        }
        row = self.header_row.strip()
        options: Fields = {
            "sheet": self.sheet or None,
            "header_row": (int(row) if row.isdecimal() and len(row) < 9 else -1) if row else None,
            "encoding": self.encoding or None,
            "lists": self.lists or None,
        }
        return Columns(**told, **options)


@dataclass(slots=True)
class Preview:
    dataset: DatasetRecord | None
    """The dataset with this name, if there is one."""
    columns: dict[str, str] = field(default_factory=dict)
    """Each column's role, if it is one of `ROLES`."""
    sheets: list[str] = field(default_factory=list)
    encodings: Mapping[str, str] = field(default_factory=dict)
    """The choices for a text file, each with its language."""
    first_rows: dict[int, str] | None = None
    """The rows that could be the header, by number. None if the format has no header."""
    has_lists: bool = False
    """Whether a reference is a list that can be read in two ways."""
    needs_sheet: bool = False
    notes: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    diffs: dict[bool, DatasetDiff] = field(default_factory=dict)
    """What would change, for each value of `Upload.replaces`."""
    problem: str = ""


class NotPreviewed(Conflict):
    """The file, its options or the dataset's name is not the one that the preview was for."""


def preview_upload(store: Store, upload: Upload) -> Preview:
    """Read the whole file, and work out what it would change. Nothing is stored.

    An error is shown in the preview, because choosing a column's role may fix it.
    """
    preview = Preview(next(iter(all_datasets(store, upload.dataset_name)), None))
    suffix = suffix_of(upload.file_name)
    preview.encodings = {} if suffix in (*WORKBOOKS, ".parquet") else ENCODINGS
    try:
        preview.sheets = upload_sheets(upload.file_name, upload.content)
        if suffix in (*WORKBOOKS, *SEPARATORS):
            preview.first_rows = _first_rows(upload)
        preview.columns = dict.fromkeys(_column_names(upload), "")
        preview.examples, preview.notes = _read(upload)
        if preview.dataset is None:
            checked_name(upload.dataset_name)
        held = held_by(store, preview.dataset) if preview.dataset else []
        for replaces in (False, True) if held else (upload.replaces,):
            preview.diffs[replaces] = merge(held, preview.examples, replaces=replaces).diff
    except BadInput as error:
        preview.problem = str(error)
        preview.has_lists = "--lists" in error.args[0]
        preview.needs_sheet = "--sheet" in error.args[0] and len(preview.sheets) > 1
    for example in preview.examples[:_RECORDS_SEEN]:
        sections = example.inputs, example.outputs, example.metadata
        for role, fields in zip(ROLES, sections, strict=True):
            preview.columns |= {name: role for name in fields if name in preview.columns}
    return preview


def store_upload(store: Store, upload: Upload, token: str | None, version: int) -> Dataset:
    """Store what the preview with this token showed, when the dataset was at that version."""
    examples = _read(upload)[0]

    def change(changes: ChangeSet) -> None:
        if not changes.dataset.version:
            checked_name(upload.dataset_name)
        if token is not None:
            if token != upload.token(changes.dataset):
                raise NotPreviewed(_("Nothing was stored, since the preview was out of date."))
            if changes.dataset.size:
                changes.expect_version(version)
        merge(held_by(store, changes.dataset), examples, replaces=upload.replaces).apply(changes)

    # Not through `Dataset.save`, which would attach this machine's files that they name.
    return Dataset.changed(store, upload.dataset_name, change)


def with_valid_roles(upload: Upload) -> Upload:
    """Keep only the roles of columns that are still there, after the file or its sheet changed."""
    names = []
    if any(upload.roles.values()):
        with suppress(BadInput):
            names = _column_names(replace(upload, roles={}))
    return replace(upload, roles={name: x for name, x in upload.roles.items() if name in names})


def _column_names(upload: Upload) -> list[str]:
    with upload_table(upload.file_name, upload.content, upload.columns) as table:
        flatten_table(table, upload.columns)
        head = islice(table.records, _RECORDS_SEEN)
        return list({name: None for _number, record in head for name in record})


def _read(upload: Upload) -> tuple[list[Example], list[str]]:
    with read_upload(upload.file_name, upload.content, upload.columns) as reading:
        return [row.example for row in reading.rows], reading.notes


def _first_rows(upload: Upload) -> dict[int, str]:
    unread = replace(upload, header_row="0", roles={}).columns
    # If the file can't be read, the proper reading says why.
    with suppress(BadInput), upload_table(upload.file_name, upload.content, unread) as table:
        rows = islice(table.records, _HEADER_CHOICES)
        return {n: " | ".join(filter(None, map(as_text, cells.values()))) for n, cells in rows}
    return {}
