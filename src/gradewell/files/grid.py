"""Finds the table in a sheet: its header, without titles and totals."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from gradewell.files.cells import tidy
from gradewell.files.header_rows import describes_columns, find_header, is_export, with_second_row
from gradewell.files.headers import names_inputs
from gradewell.files.limits import MAX_COLUMNS
from gradewell.files.rows import Columns, Table
from gradewell.records.errors import BadInput
from gradewell.records.translation import _
from gradewell.records.values import Fields

NumberedCells = tuple[int, list[str]]

HEAD = 40
"""The header is looked for in this many rows."""

_MOST_TOTALS = 5
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|합 ?계|총계|총합|소계|총|계|合计|总计|小计|总数|共计?|合計|總計"
    r"|average|avg\.?|mean|accuracy|pass rate|평균|정답률|정확도|平均[值分]?|准确率|正确率|通过率)"
    r"( ?(score|점수))?"
    r"\s*[:：]?\s*(\d[\d,.]*\s*\w{0,10})?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[^\w]{0,3}(\d[\d,.\s]*\w{0,10}\W{0,2})?")


def table_in(rows: Iterable[NumberedCells], name: str, unit: str, told: Columns) -> Table:
    """Read a sheet as a table. The columns that the user named help to find the header."""
    filled = (row for row in rows if "".join(row[1]).strip())
    if told.header_row:
        filled = (row for row in filled if row[0] >= (told.header_row or 0))
    head = list(islice(filled, HEAD))
    table = Table(name, iter(()), unit, textual=True)
    if told.header_row and (not head or head[0][0] != told.header_row):
        raise BadInput(f"--header-row: no row with names begins in {table.at(told.header_row)}.")
    if head:
        header, first = _header(table, head, told)
        names = _column_names(header, table.at(head[max(first - 1, 0)][0]))
        table.records = _records(table, header, names, chain(head[first:], filled))
    return table


def _header(table: Table, head: list[NumberedCells], told: Columns) -> tuple[list[str], int]:
    """The columns' names, and the index of the first row under them."""
    rows = [cells for _, cells in head]
    if told.header_row or (told.header_row is None and is_export(rows[0])):
        return rows[0], 1
    if not told.names() and (letters := _choice_letters(rows)):
        table.notes.append(
            _("It has no header, and was read as MMLU's: question, choices, answer.")
        )
        return ["question", *letters, "answer"], 0
    if told.header_row == 0:
        return [f"column {number + 1}" for number in range(max(map(len, rows)))], 0
    index = find_header(rows, told.names())
    if index:
        table.notes.append(
            _(
                "The header is %(unit)s %(number)s; what is above it was left out.",
                unit=table.unit,
                number=head[index][0],
            )
        )
    for number, below in head[index + 1 : index + 2]:
        if (names := with_second_row(rows[index], below, table.at(number))) is not None:
            table.notes.append(
                _("The header goes on in %(unit)s %(number)s.", unit=table.unit, number=number)
            )
            return names, index + 2
        if describes_columns(rows[index], rows[index + 1 :]):
            raise BadInput(
                f"{table.at(number)} may describe the columns. If so, delete it. If it is an "
                f"example, set --header-row to {head[index][0]}."
            )
    return rows[index], index + 1


def _choice_letters(rows: list[list[str]]) -> list[str]:
    """The choices' letters, if every row is a question, its choices and one of the letters."""
    letters = list("ABCDE"[: max(len(rows[0]) - 2, 0)])
    fits = all(len(cells) == len(letters) + 2 and cells[-1] in letters for cells in rows)
    return letters if fits and len(letters) > 3 and not any(map(names_inputs, rows[0])) else []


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
    asked = next((index for index, name in enumerate(names) if name and names_inputs(name)), None)
    for number, cells in rows if is_export(header) else _without_totals(table, rows, asked):
        if cells == header:
            continue
        if len(cells) < width:
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width and any(map(str.strip, cells[width:])):
            raise BadInput(
                f"{table.at(number)} has {len(cells)} cells, but the header has {width}. "
                "Put double quotes around a cell that holds the separator."
            )
        record: Fields = dict(zip(names, cells))  # type: ignore[arg-type]  # noqa: B905 (a keyword is slow)
        if unnamed:
            del record[None]  # type: ignore[arg-type]
            for index in unnamed:
                if cells[index].strip():
                    record[f"column {index + 1}"] = cells[index]
                    if index not in noted:
                        noted.add(index)
                        table.notes.append(
                            _(
                                "Column %(column)s has no name, but %(unit)s %(number)s has a "
                                "value in it. Check that no cell has slipped.",
                                column=index + 1,
                                unit=table.unit,
                                number=number,
                            )
                        )
        yield number, record


def _without_totals(
    table: Table, rows: Iterator[NumberedCells], asked: int | None
) -> Iterator[NumberedCells]:
    """The rows, without those at the end that sum up. `asked` is the question's column."""
    last: deque[NumberedCells] = deque(islice(rows, _MOST_TOTALS + 1))
    for row in rows:
        last.append(row)
        yield last.popleft()
    totals: list[str] = []
    while len(last) > 1 and is_total(last[-1][1]):
        # `85, Average` is an example where the first questions are numbers too.
        cells = [
            row[1][asked]
            for row in (last[0], last[-1])
            if asked is not None and asked < len(row[1])
        ]
        if len(cells) == 2 and all(cell and _FIGURE.fullmatch(cell) for cell in cells):
            break
        totals.insert(0, str(last.pop()[0]))
    if totals:
        table.notes.append(
            _(
                "The totals in %(unit)s %(number)s were left out.",
                unit=table.unit,
                number=", ".join(totals),
            )
        )
    yield from last


def is_total(cells: list[str]) -> bool:
    words = [cell for cell in map(tidy, cells) if len(cell) > 40 or not _FIGURE.fullmatch(cell)]
    is_figures = len(words) == 1 or any(cell[:1].isdigit() for cell in cells)
    return bool(words) and is_figures and all(map(_TOTAL.fullmatch, words))
