"""Finds the table in a sheet: its header, without titles and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from gradewell.files.cells import tidy
from gradewell.files.headers import count_known, names_inputs
from gradewell.files.limits import MAX_COLUMNS
from gradewell.files.rows import Table
from gradewell.records.errors import BadInput
from gradewell.records.values import Fields

NumberedCells = tuple[int, list[str]]

HEAD = 40
"""The header is looked for in this many rows."""

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|합 ?계|총계|총합|소계|총|계|合计|总计|小计|总数|共计?|合計|總計)"
    r"\s*[:：]?\s*(\d[\d,.]*\s*\w{0,10})?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[^\w]{0,3}(\d[\d,.\s]*\w{0,10}\W{0,2})?")


def table_in(rows: Iterable[NumberedCells], name: str, unit: str, told: Sequence[str]) -> Table:
    """Read a sheet as a table. The columns that the user named help to find the header."""
    filled = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(filled, HEAD))
    table = Table(name, iter(()), unit, textual=True)
    if head:
        index = find_header([cells for _, cells in head], told)
        number, header = head[index]
        if index:
            table.notes.append(f"The header is {unit} {number}; what is above it was left out.")
        names = _column_names(header, table.at(number))
        table.records = _records(table, header, names, chain(head[index + 1 :], filled))
    return table


def find_header(rows: Sequence[list[str]], told: Sequence[str]) -> int:
    """The index of the row that names the columns."""
    names = [{tidy(cell) for cell in cells[:MAX_COLUMNS]} - {""} for cells in rows]
    known = [count_known(cells, told) for cells in names]
    widths = Counter(map(len, names))
    usual = max(widths, key=lambda width: (widths[width], width))
    full = next(i for i, cells in enumerate(names) if len(cells) >= usual or known[i] > 1)
    if known[full] > 1 or len(rows) == 1:
        # A row of group names, such as Input and Expected, has gaps that the next one fills.
        after = min(full + 1, len(rows) - 1)
        groups = known[after] >= known[full] and _filled(rows[after]) > _filled(rows[full])
        return after if groups else full
    for index, cells in enumerate(names):
        words = [cell for cell in cells if len(cell) > 1]
        if count_known(words, told) > 1 and any(names_inputs(w) or w in told for w in words):
            return index
    # In a file of questions alone, an unquoted comma makes the rows wider than their header.
    return 0 if not known[full] and any(map(names_inputs, names[0])) else full


def _filled(cells: list[str]) -> int:
    """One-letter names do not count here: they are weak evidence that a row is the header."""
    return sum(len(cell.strip()) > 1 for cell in cells)


def _column_names(header: list[str], where: str) -> list[str | None]:
    """None stands for a column with no name."""
    names = [tidy(cell) or None for cell in header]
    counts = Counter(name for name in names if name)
    if len(counts) > MAX_COLUMNS:
        raise BadInput(f"{where} names more than {MAX_COLUMNS:,} columns. Keep those you need.")
    for name, count in counts.items():
        if count > 1:
            raise BadInput(f"{where}: two columns are named `{name[:80]}`. Rename one.")
    return names


def _records(
    table: Table, header: list[str], names: list[str | None], rows: Iterator[NumberedCells]
) -> Iterator[tuple[int, Fields]]:
    width = len(names)
    unnamed = [index for index, name in enumerate(names) if name is None]
    noted: set[int] = set()
    is_export = any(name and name.startswith(("inputs.", "inputs (")) for name in names)
    for number, cells in rows if is_export else _without_totals(table, rows):
        if cells == header:
            continue
        if len(cells) < width:
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width and any(map(str.strip, cells[width:])):
            raise BadInput(
                f"{table.at(number)} has {len(cells)} cells, but the header has {width}. "
                "Put double quotes around a cell that holds the separator."
            )
        record: Fields = dict(zip(names, cells, strict=False))  # type: ignore[arg-type]
        if unnamed:
            del record[None]  # type: ignore[arg-type]
            for index in unnamed:
                if cells[index].strip():
                    record[f"column {index + 1}"] = cells[index]
                    if index not in noted:
                        noted.add(index)
                        table.notes.append(
                            f"Column {index + 1} has no name, but {table.unit} {number} has a "
                            "value in it. Check that no cell has slipped."
                        )
        yield number, record


def _without_totals(table: Table, rows: Iterator[NumberedCells]) -> Iterator[NumberedCells]:
    last = next(rows, None)
    if last is None:
        return
    alone = True
    for row in rows:
        yield last
        last, alone = row, False
    if not alone and is_total(last[1]):
        table.notes.append(f"The totals in {table.unit} {last[0]} were left out.")
    else:
        yield last


def is_total(cells: Iterable[str]) -> bool:
    words = [cell for cell in map(tidy, cells) if len(cell) > 40 or not _FIGURE.fullmatch(cell)]
    return len(words) == 1 and _TOTAL.fullmatch(words[0]) is not None
