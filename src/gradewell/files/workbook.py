"""Excel and OpenDocument workbooks, read and written."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from gradewell.files.grid import HEAD, NumberedCells, find_header, table_in
from gradewell.files.headers import count_known
from gradewell.files.limits import MAX_UNPACKED, too_large
from gradewell.files.number_formats import number_formats, shown
from gradewell.files.rows import Table
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput, did_you_mean, listed

_MOST_ROWS = 1_048_576
_DAMAGE = (
    CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, ParseError,
    LookupError, ValueError, EOFError, OSError, RuntimeError,
)  # fmt: skip


def read_workbook(path: Path, name: str, told: Sequence[str], sheet: str | None) -> Table:
    try:
        _check_size(path, name)
        with CalamineWorkbook.from_path(path) as book:
            if sheet is None:
                titles = [
                    about.name
                    for about in book.sheets_metadata
                    if about.visible == SheetVisibleEnum.Visible
                    and about.typ == SheetTypeEnum.WorkSheet
                ]
            else:
                titles = [_title(sheet, book.sheet_names, name)]
            sheets = {title: _Sheet(book, path, name, title) for title in titles}
            several = len(book.sheet_names) > 1
    except PasswordError:
        raise BadInput(f"{name} has a password. Save a copy without one.") from None
    except BadInput:
        raise
    except _DAMAGE as error:
        raise BadInput(
            f"{name} is damaged or is not a workbook ({error}). Open it in Excel and save it again."
        ) from None
    title = _choose(sheets, name, told)
    table = table_in(sheets[title].rows(), f"{name} ({title})" if several else name, "row", told)
    table.banners = sheets[title].banners()
    if several and sheet is None:
        table.notes.insert(0, f"Read the sheet `{title}`; --sheet picks another.")
    return table


def write_workbook(path: Path, rows: Iterable[Sequence[object]]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        # The text format keeps Excel from retyping `007` when someone edits the cell.
        text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        top = book.add_format({"valign": "top"})
        bold = book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for number, cells in enumerate(rows):
            if number == 0:
                for column, name in enumerate(cells):
                    sheet.set_column(column, column, _width(str(name)))
            elif number == _MOST_ROWS:
                raise BadInput(f"A workbook holds {_MOST_ROWS - 1:,} rows. Write a .csv instead.")
            for column, cell in enumerate(cells):
                if isinstance(cell, int | float):
                    sheet.write_number(number, column, cell, top)
                elif cell:
                    sheet.write_string(number, column, cell, text if number else bold)


def _width(name: str) -> int:
    narrow = ("scores.", "measures.", "repetition", "status", "split", "id")
    return max(12, len(name) + 2) if name.startswith(narrow) else 45


class _Sheet:
    def __init__(self, book: CalamineWorkbook, path: Path, name: str, title: str) -> None:
        # First, since it also refuses a sheet too large to load.
        self._formats = number_formats(path, name, title) if _is_xlsx(path) else {}
        has_merges = path.suffix.lower() != ".ods"
        self._sheet: Any = book.get_sheet_by_name(title, load_merged_cells=has_merges)
        self._merged = self._sheet.merged_cell_ranges if has_merges else []

    def rows(self) -> Iterator[NumberedCells]:
        """Every cell as it is shown. A cell merged over several rows is repeated in each."""
        if self._sheet.start is None:
            return
        left = self._sheet.start[1]
        last_rows = {first: last[0] for first, last in self._merged if last[0] > first[0]}
        carried: dict[int, tuple[int, str]] = {}
        for row, values in enumerate(self._sheet.iter_rows(preserve_errors=True)):
            cells = [
                value if type(value) is str else shown(value, self._formats.get((row, column)))
                for column, value in enumerate(values, left)
            ]
            if last_rows and any(cells):
                for index, cell in enumerate(cells):
                    if (row, index + left) in last_rows:
                        carried[index] = last_rows[row, index + left], cell
                    elif index in carried and row <= carried[index][0]:
                        cells[index] = carried[index][1]
            yield row + 1, [""] * left + cells

    def banners(self) -> frozenset[int]:
        return frozenset(first[0] + 1 for first, last in self._merged if last[1] > first[1])

    def known_columns(self, told: Sequence[str]) -> int:
        """-1 for a sheet with no rows under its header."""
        head = list(islice((cells for _, cells in self.rows() if any(cells)), HEAD))
        return count_known(head[find_header(head, told)], told) if len(head) > 1 else -1


def _choose(sheets: dict[str, _Sheet], name: str, told: Sequence[str]) -> str:
    known = {title: min(sheet.known_columns(told), 2) for title, sheet in sheets.items()}
    best = [title for title in known if known[title] == max(known.values())]
    if len(best) == 1 or (best and known[best[0]] < 0):
        return best[0]
    raise BadInput(
        f"{name} has several sheets that could hold the examples: {listed(best)}. "
        "Pick one with --sheet."
    )


def _title(wanted: str, titles: list[str], name: str) -> str:
    if wanted in titles:
        return wanted
    for title in titles:
        if normalise(title) == normalise(wanted):
            return title
    if wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
        return titles[int(wanted) - 1]
    raise BadInput(f"{name} has no sheet `{wanted}`. {did_you_mean(wanted, titles)}")


def _is_xlsx(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _check_size(path: Path, name: str) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
                raise too_large(f"{name}, unzipped,", MAX_UNPACKED)
