"""Previews and stores an uploaded dataset file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.values import Fields
from gradewell.store.database import Store
from gradewell.store.datasets.changes import ChangeSet
from gradewell.store.datasets.versions import newest_version
from gradewell.workspace.datasets.dataset import Dataset

ROLES = ("input", "reference", "metadata")
_EXAMPLES_SHOWN, _RECORDS_SEEN = 5, 200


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
    exists: bool
    """Whether a dataset with this name exists."""
    columns: dict[str, str] = field(default_factory=dict)
    """Each column's role, if it is one of `ROLES`."""
    sheets: list[str] = field(default_factory=list)
    encodings: Mapping[str, str] = field(default_factory=dict)
    """The choices for a text file, each with its language."""
    has_header: bool = False
    has_lists: bool = False
    """Whether a reference is a list that can be read in two ways."""
    notes: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    size: int = 0
    problem: str = ""


def preview_upload(store: Store, upload: Upload) -> Preview:
    """Read the whole file, so that a bad row is found now.

    An error is shown in the preview, because choosing a column's role may fix it.
    """
    preview = Preview(newest_version(store, upload.dataset_name) > 0)
    suffix = suffix_of(upload.file_name)
    preview.has_header = suffix in (*WORKBOOKS, *SEPARATORS)
    preview.encodings = {} if suffix in (*WORKBOOKS, ".parquet") else ENCODINGS
    try:
        preview.sheets = upload_sheets(upload.file_name, upload.content)
        with upload_table(upload.file_name, upload.content, upload.columns) as table:
            flatten_table(table, upload.columns)
            head = islice(table.records, _RECORDS_SEEN)
            preview.columns = {name: "" for _, record in head for name in record}
        with read_upload(upload.file_name, upload.content, upload.columns) as reading:
            preview.examples = [row.example for row in islice(reading.rows, _EXAMPLES_SHOWN)]
            preview.size = len(preview.examples) + sum(1 for _ in reading.rows)
            preview.notes = reading.notes
    except BadInput as error:
        preview.problem = str(error)
        preview.has_lists = "--lists" in error.args[0]
    for example in preview.examples:
        sections = example.inputs, example.outputs, example.metadata
        for role, fields in zip(ROLES, sections, strict=True):
            preview.columns |= {name: role for name in fields if name in preview.columns}
    return preview


def store_upload(store: Store, upload: Upload, *, replace: bool) -> Dataset:
    """Without `replace`, the examples are added to an existing dataset of that name."""
    with read_upload(upload.file_name, upload.content, upload.columns) as reading:
        examples = (row.example for row in reading.rows)

        def change(changes: ChangeSet) -> None:
            (changes.replace_all if replace else changes.add)(examples)

        # Not through `Dataset.save`, which would attach this machine's files that they name.
        return Dataset.changed(store, upload.dataset_name, change)
