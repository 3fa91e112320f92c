"""Writes rows and examples to files, atomically and in a form that reads back unchanged."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, zip_longest
from pathlib import Path

from gradewell.files.examples import read_records
from gradewell.files.flattening import JSON_MARK, flatten, in_order, needs_json, to_cell
from gradewell.files.grid import table_in
from gradewell.files.headers import count_known
from gradewell.files.rows import Columns
from gradewell.files.tables import JSON_LINES, YAML
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.values import Fields, as_text, json_bytes, loads

TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
WRITABLE = (*TABLES, ".json", *JSON_LINES, *YAML)
_CELL_PART = 16_000
"""A workbook's cell holds 32,767 UTF-16 units, and a character may take two."""

Cells = Sequence[object]


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path, which replaces `path` if the block raises no error."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{new_id()}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            if target.is_file():
                shutil.copymode(target, draft)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave an empty file in its place
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(
            f"Can't write {os.fspath(path)}: {error.strerror}. Close it if it is open, or pick "
            "another path."
        ) from None


def write_rows(path: str | os.PathLike[str], rows: Iterable[Fields]) -> None:
    """Writes the nested rows of an export. In a table, each field gets a column of its own."""
    suffix = _suffix(path)
    with replacing(path) as draft:
        if suffix in TABLES:
            with _Spool(map(flatten, rows)) as flat:
                _write_cells(draft, _exact_cells(flat, split_long=suffix == ".xlsx"))
        elif suffix in YAML:
            from gradewell.files.yaml_files import write_yaml

            write_yaml(draft, rows)
        else:
            _write_json(draft, rows, by_line=suffix in JSON_LINES)


def write_table(path: str | os.PathLike[str], header: Cells, rows: Iterable[Cells]) -> None:
    """Writes cells of text and numbers as they are, for people to read or fill in."""
    _suffix(path, TABLES)
    with replacing(path) as draft:
        _write_cells(draft, chain([header], rows))


def write_examples(path: str | os.PathLike[str], examples: Iterable[Example]) -> None:
    """Writes examples. A table gets plain columns (`question,answer`) if they read back equal."""
    records = map(_record, examples)
    if _suffix(path) not in TABLES:
        write_rows(path, records)
        return
    with _Spool(records) as spool:
        if _reads_back_plainly(spool):
            cells = _plain_cells(spool)
            write_table(path, next(cells), cells)
        else:
            write_rows(path, spool)


def _record(example: Example) -> Fields:
    record: Fields = {"id": example.id} if example.id else {}
    record |= {"inputs": example.inputs, "outputs": example.outputs, "metadata": example.metadata}
    record |= {"attachments": example.attachments} if example.attachments else {}
    return record | {"splits": list(example.splits)} if example.splits else record


class _Spool:
    """Rows in a temporary file, so that they can be read more than once."""

    def __init__(self, rows: Iterable[Fields]) -> None:
        self._rows = rows

    def __enter__(self) -> "_Spool":
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._path = Path(self._folder.name, "rows")
        _write_json(self._path, self._rows, by_line=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def __iter__(self) -> Iterator[Fields]:
        with self._path.open("rb") as file:
            yield from map(loads, file)


def _plain_cells(records: _Spool) -> Iterator[list[str]]:
    columns: dict[str, dict[str, None]] = {"inputs": {}, "outputs": {}, "metadata": {}}
    has_id = has_splits = False
    for record in records:
        has_id, has_splits = has_id or "id" in record, has_splits or "splits" in record
        for section, names in columns.items():
            names.update(dict.fromkeys(record[section]))
    places = [(section, name) for section, names in columns.items() for name in names]
    yield ["id"] * has_id + [name for _, name in places] + ["split"] * has_splits
    for record in records:
        yield (
            [record.get("id", "")] * has_id
            + [as_text(record[section].get(name, "")) for section, name in places]
            + [", ".join(record.get("splits", ()))] * has_splits
        )


def _reads_back_plainly(records: _Spool) -> bool:
    def checked(rows: Iterator[list[str]]) -> Iterator[list[str]]:
        for cells in rows:
            if any(cell and (len(cell) > _CELL_PART or needs_json("", cell)) for cell in cells):
                raise BadInput("A cell would not survive as plain text.")
            yield cells

    cells = checked(_plain_cells(records))
    try:
        # Without a known column name, the reader could mistake the header or the separator.
        if not count_known(header := next(cells)):
            return False
        table = table_in(enumerate(chain([header], cells)), "", "", Columns())
        read = (_record(row.example) for row in read_records(table, with_outputs=False).rows)
        return all(again == record for again, record in zip_longest(read, records))
    except BadInput:
        return False


def _exact_cells(rows: _Spool, *, split_long: bool) -> Iterator[Cells]:
    as_json: dict[str, bool] = {}
    for row in rows:
        for column, value in row.items():
            as_json[column] = as_json.get(column) or needs_json(column, value)
    columns = in_order(as_json)

    def cells_of(row: Fields) -> list[object]:
        return [to_cell(c, row[c], as_json[c]) if c in row else None for c in columns]

    header = [column + JSON_MARK * as_json[column] for column in columns]
    if not split_long:
        return chain([header], map(cells_of, rows))
    parts = [1] * len(columns)
    for row in rows:
        parts = [max(n, len(_pieces(cell))) for n, cell in zip(parts, cells_of(row), strict=True)]
    header = [
        f"{name} (part {part + 1})" if part else name
        for name, count in zip(header, parts, strict=True)
        for part in range(count)
    ]
    spread = (
        [
            piece
            for cell, count in zip(cells_of(row), parts, strict=True)
            for piece in (_pieces(cell) + [None] * count)[:count]
        ]
        for row in rows
    )
    return chain([header], spread)


def _pieces(cell: object) -> list[object]:
    if not isinstance(cell, str) or len(cell) <= _CELL_PART:
        return [cell]
    return [cell[start : start + _CELL_PART] for start in range(0, len(cell), _CELL_PART)]


def _write_cells(path: Path, rows: Iterator[Cells]) -> None:
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from gradewell.files.workbook import write_workbook

        write_workbook(path, rows)
    elif suffix == ".parquet":
        from gradewell.files.parquet import write_parquet

        write_parquet(path, rows)
    else:
        from gradewell.files.delimited import write_delimited

        write_delimited(path, rows, "\t" if suffix == ".tsv" else ",")


def _write_json(path: Path, rows: Iterable[Fields], *, by_line: bool) -> None:
    with path.open("wb") as file:
        if by_line:
            file.writelines(json_bytes(row) + b"\n" for row in rows)
        else:
            file.write(b"[")
            file.writelines(b"," * (n > 0) + b"\n" + json_bytes(row) for n, row in enumerate(rows))
            file.write(b"\n]\n")


def _suffix(path: str | os.PathLike[str], allowed: Sequence[str] = WRITABLE) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in allowed:
        raise BadInput(
            f"Can't tell the format of {os.fspath(path)}. End it in {', '.join(allowed)}."
        )
    return suffix
