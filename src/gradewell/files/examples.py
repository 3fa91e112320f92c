"""The one reader of examples, behind `run`, `score`, `dataset import` and uploads."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from operator import itemgetter
from pathlib import Path

from gradewell.files.flattening import is_flattened, unflattened
from gradewell.files.limits import MAX_UNPACKED, MAX_UPLOAD, too_large
from gradewell.files.nested import NestedReader
from gradewell.files.rows import Columns, Reading, Row, Table
from gradewell.files.tables import SUFFIXES, read_table, suffix_of
from gradewell.records.errors import BadInput
from gradewell.records.values import Fields, batched_by_size, dumps

__all__ = ["Columns", "Reading", "Row", "is_file_source", "read_examples", "read_upload"]

_NO_COLUMNS = Columns()
_PYTHON = re.compile(r".+\.py(:[^/\\@]*)?", re.IGNORECASE)
_HEAD_BYTES = 16_000_000
_HEAD = 200
"""The number of records from which the columns' roles are chosen."""
# The readers of the other formats can't be held to our limits, or unpack without bound.
_UPLOADS = tuple(suffix for suffix in SUFFIXES if suffix not in (".xls", ".ods"))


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
        return read_records(read_table(source, columns), columns, with_outputs=with_outputs)
    from gradewell.files import objects

    if isinstance(source, str | os.PathLike):
        table = objects.table_in_module(os.fspath(source), columns)
    else:
        table = objects.table_from(source, columns)
    return read_records(table, columns, with_outputs=with_outputs)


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
    import tempfile

    suffix = Path(name.lower()).suffix
    if suffix not in _UPLOADS:
        raise BadInput(f"{name} can't be uploaded. Save it as {', '.join(_UPLOADS)}.")
    if len(content) > MAX_UPLOAD:
        raise too_large(name, MAX_UPLOAD)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, f"upload{suffix}")
        path.write_bytes(content)
        table = read_table(path, columns, name)
        table.records = _bounded(table.records, name)
        yield table


def read_records(table: Table, columns: Columns = _NO_COLUMNS, *, with_outputs: bool) -> Reading:
    head = next(batched_by_size(table.records, itemgetter(1), _HEAD, _HEAD_BYTES), [])
    if not head:
        raise _no_examples(table)
    names = list(dict.fromkeys(name for _, record in head for name in record))
    if is_flattened(names, head[0][1], table.textual):
        head, table.records = list(unflattened(head, names)), unflattened(table.records, names)
    first = [record for _, record in head]
    if any(type(record.get("inputs")) is dict for record in first):
        rows = NestedReader(table, first, columns, with_outputs).rows(chain(head, table.records))
    else:
        from gradewell.files.flat import FlatReader

        rows = FlatReader(table, first, columns, with_outputs).rows(chain(head, table.records))
    first_row = next(rows, None)
    if first_row is None:
        raise _no_examples(table)
    return Reading(table.notes, chain([first_row], rows))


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
    return BadInput(f"{table.name} has no examples. {fix}")
