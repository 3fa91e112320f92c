"""CSV and TSV, read and written."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from gradewell.files.grid import HEAD, NumberedCells, table_in
from gradewell.files.header_rows import find_header
from gradewell.files.headers import count_known
from gradewell.files.limits import MAX_COLUMNS, MAX_ROW, too_large
from gradewell.files.rows import Columns, Table
from gradewell.records.errors import BadInput
from gradewell.records.translation import N_
from gradewell.records.values import as_text

_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?\s*')
# A spreadsheet would run such a cell, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*(?!-\d+(\.\d+)?\Z)[=+\-@＝＋－＠]")


def read_delimited(lines: Iterator[str], name: str, columns: Columns, usual: str) -> Table:
    """Read a CSV or TSV file. `usual` is the normal separator for its suffix."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    head = list(islice(lines, 5 * HEAD))
    if declared := _SEPARATOR_LINE.fullmatch(head[0]):
        separator, head[0] = declared[1], "\n"
    else:
        told, table = columns.names(), head[max((columns.header_row or 0) - 1, 0) :]
        separator = max(usual + ",;\t|", key=lambda mark: _fit(table, mark, usual, told))
    return table_in(_rows(chain(head, lines), separator, name), name, N_("line"), columns)


def write_delimited(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    # Without the byte-order mark, Excel reads UTF-8 in the system's code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([_guarded(cell) for cell in row] for row in rows)


def _guarded(cell: object) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return "" if cell is None else as_text(cell)


def _fit(head: list[str], separator: str, usual: str, told: Sequence[str]) -> tuple[int, int]:
    """Score a separator by the known column names, then by the rows as wide as the header."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows.extend(islice((cells for cells in reader if any(map(str.strip, cells))), HEAD))
    if not rows:
        return 0, 0
    header = rows[find_header(rows, told)]
    if len(header) == 1:
        return (count_known(header, told) if separator == usual and len(header[0]) < 20 else 0), 0
    return count_known(header[:MAX_COLUMNS], told), sum(len(cells) == len(header) for cells in rows)


def _rows(lines: Iterator[str], separator: str, name: str) -> Iterator[NumberedCells]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            if "\0'" in "\0".join(["", *cells]):  # quicker than a look at each cell
                cells = [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells]
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_large(f"{name}, line {start}: a cell", MAX_ROW) from None
        raise BadInput(
            f"{name}, line {start}: a cell opens with a double quote and does not end with one. "
            'Close it, and write a quote within a quoted cell twice ("").'
        ) from None
