"""The one reader of examples, behind `run`, `score`, `dataset import` and uploads."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

from gradewell.files.attachments import with_files
from gradewell.files.flattening import is_flattened, unflattened, with_section_names
from gradewell.files.limits import MAX_UNPACKED, MAX_UPLOAD, too_large
from gradewell.files.nested import NestedReader, states_its_roles
from gradewell.files.rows import Columns, Reading, Row, Table, first_records
from gradewell.files.tables import (
    SUFFIXES,
    WORKBOOKS,
    check_suffix,
    read_beside,
    read_table,
    suffix_of,
)
from gradewell.records.errors import BadInput
from gradewell.records.values import Fields, dumps

__all__ = ["Columns", "Reading", "Row", "is_file_source", "read_examples", "read_upload"]

_NO_COLUMNS = Columns()
_PYTHON = re.compile(r".+\.py(:[^/\\@]*)?", re.IGNORECASE)


def is_file_source(text: str) -> bool:
    """Whether the text means a file, and not the name of a stored dataset."""
    return suffix_of(text) in SUFFIXES or bool(_PYTHON.fullmatch(text)) or os.path.isfile(text)  # noqa: PTH113 (takes any text)


def read_examples(
    source: object, columns: Columns = _NO_COLUMNS, *, with_outputs: bool = False
) -> Reading:
    """Examples from a path, `file.py:name`, a DataFrame, or an iterable of dicts or Examples.

    `with_outputs` reads a file of results, whose rows also hold what a target gave.
    """
    if isinstance(source, str | os.PathLike) and not _PYTHON.fullmatch(os.fspath(source)):
        table = read_table(source, columns)
        folder = table.folder or Path()
    else:
        from gradewell.files import objects

        if isinstance(source, str | os.PathLike):
            table = objects.table_in_module(os.fspath(source), columns)
            folder = Path(os.fspath(source).rpartition(".py")[0]).parent
        else:
            table, folder = objects.table_from(source, columns), Path()
    reading = read_records(table, columns, with_outputs=with_outputs)
    return Reading(reading.notes, with_files(reading.rows, folder))


@contextmanager
def read_upload(
    name: str, content: bytes, columns: Columns = _NO_COLUMNS, *, with_outputs: bool = False
) -> Iterator[Reading]:
    """Examples from bytes that someone sent. The name gives the format and is never a path."""
    with upload_table(name, content, columns) as table:
        yield read_records(table, columns, with_outputs=with_outputs)


@contextmanager
def upload_table(name: str, content: bytes, columns: Columns = _NO_COLUMNS) -> Iterator[Table]:
    """An upload's records, before their columns have roles."""
    with _saved(name, content) as path:
        table = read_table(path, columns, name)
        table.records, table.folder = _bounded(table.records, name), None
        yield table


def upload_sheets(name: str, content: bytes) -> list[str]:
    """The visible sheets of an upload. Only a workbook has any."""
    if suffix_of(name) not in WORKBOOKS:
        return []
    from gradewell.files.workbook import sheet_names

    with _saved(name, content) as path:
        return sheet_names(path, name)


@contextmanager
def _saved(name: str, content: bytes) -> Iterator[Path]:
    import tempfile

    suffix = Path(name.lower()).suffix
    check_suffix(name, suffix, f"{name} can't be uploaded")
    if len(content) > MAX_UPLOAD:
        raise too_large(name, MAX_UPLOAD)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, f"upload{suffix}")
        path.write_bytes(content)
        yield path


def read_records(table: Table, columns: Columns = _NO_COLUMNS, *, with_outputs: bool) -> Reading:
    first = _head(table)
    names = list(dict.fromkeys(name for record in first for name in record))
    chose_inputs = not columns.input and not with_outputs
    if is_flattened(names, first[0], table.textual):
        table.records, table.textual = unflattened(table.records, names), False
        columns, first = with_section_names(columns, names), _head(table)
        chose_inputs &= not any(name.startswith("inputs") for name in names)
    elif any(type(record.get("inputs")) is dict for record in first):
        chose_inputs = False
    if states_its_roles(first, columns, with_outputs):
        rows = NestedReader(table, first, columns, with_outputs).rows(table.records)
    else:
        from gradewell.files.flat import FlatReader

        columns = flatten_table(table, columns, with_outputs=with_outputs)
        rows = FlatReader(table, _head(table), columns, with_outputs).rows(table.records)
    if chose_inputs:
        from gradewell.files.leaks import checked_for_leaks

        rows = checked_for_leaks(rows, table.name)
    first_row = next(rows, None)
    if first_row is None:
        raise _no_examples(table)
    return Reading(table.notes, chain([first_row], rows))


def flatten_table(table: Table, columns: Columns, *, with_outputs: bool = False) -> Columns:
    """Read any known format into columns. Returns the user's choices in terms of those."""
    from gradewell.files.recognition import as_columns

    columns = as_columns(table, columns, with_outputs, partial(read_beside, table.folder))
    if table.folder is None and not table.exact and table.roles is not None:
        table.records = _bounded(table.records, table.name)
    return columns


def _head(table: Table) -> list[Fields]:
    if not (head := first_records(table)):
        raise _no_examples(table)
    return [record for _, record in head]


def _bounded(records: Iterator[tuple[int, Fields]], name: str) -> Iterator[tuple[int, Fields]]:
    """Limit the rows' total size. Groups and merged cells repeat, so a small file can grow."""
    size = 0
    for number, record in records:
        size += len(dumps(record))
        if size > MAX_UNPACKED:
            raise too_large(f"{name}, with each row spelt out,", MAX_UNPACKED)
        yield number, record


def _no_examples(table: Table) -> BadInput:
    fix = "Add a row under the header." if table.textual else "Add at least one."
    return BadInput(" ".join([f"{table.name} has no examples.", *table.notes[-2:], fix]))
