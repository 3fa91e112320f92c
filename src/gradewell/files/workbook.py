"""Excel workbooks, read and written."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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

from gradewell.files.grid import HEAD, NumberedCells, table_in
from gradewell.files.header_rows import find_header
from gradewell.files.headers import count_known
from gradewell.files.limits import MAX_UNPACKED, too_large
from gradewell.files.number_formats import shown
from gradewell.files.rows import Columns, Table
from gradewell.files.sheet_scan import scan_sheet
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput, did_you_mean, listed
from gradewell.records.translation import N_, _

_MOST_ROWS = 1_048_576
_DAMAGE = (
    CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, ParseError,
    LookupError, ValueError, EOFError, OSError, RuntimeError,
)  # fmt: skip


def read_workbook(path: Path, name: str, told: Columns, with_hidden_rows: bool) -> Table:
    with _opened(path, name) as book:
        titles = (
            _visible(book) if told.sheet is None else [_title(told.sheet, book.sheet_names, name)]
        )
        sheets = {title: _Sheet(book, path, name, title, with_hidden_rows) for title in titles}
        several = len(book.sheet_names) > 1
    sheet = sheets[title := _choose(sheets, name, told.names())]
    table = table_in(sheet.rows(), f"{name} ({title})" if several else name, N_("row"), told)
    table.banners, table.unreadable = sheet.banners(), sheet.unreadable_rows()
    if several and told.sheet is None:
        table.notes.insert(0, _("Read the sheet `%(title)s`; --sheet picks another.", title=title))
    table.notes += sheet.notes()
    return table


def sheet_names(path: Path, name: str) -> list[str]:
    """The sheets that a person sees."""
    with _opened(path, name) as book:
        return _visible(book)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[CalamineWorkbook]:
    try:
        _check_size(path, name)
        with CalamineWorkbook.from_path(path) as book:
            yield book
    except PasswordError:
        raise BadInput(f"{name} has a password. Save a copy without one.") from None
    except BadInput:
        raise
    except _DAMAGE as error:
        raise BadInput(
            f"{name} is damaged or is not a workbook ({error}). Open it in Excel and save it again."
        ) from None


def _visible(book: CalamineWorkbook) -> list[str]:
    return [
        about.name
        for about in book.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
    ]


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
    def __init__(
        self, book: CalamineWorkbook, path: Path, name: str, title: str, with_hidden_rows: bool
    ) -> None:
        self._scan = scan_sheet(path, name, title)  # first, since it refuses a sheet too large
        self._hidden = set() if with_hidden_rows else self._scan.hidden_rows
        self._sheet: Any = book.get_sheet_by_name(title, load_merged_cells=True)
        self._merged = self._sheet.merged_cell_ranges

    def rows(self) -> Iterator[NumberedCells]:
        """Every cell as it is shown. A cell merged over several rows is repeated in each."""
        if self._sheet.start is None:
            return
        left, formats = self._sheet.start[1], self._scan.formats
        last_rows = {first: last[0] for first, last in self._merged if last[0] > first[0]}
        carried: dict[int, tuple[int, str]] = {}
        unread = self._scan.errors | self._scan.uncalculated
        for row, values in enumerate(self._sheet.iter_rows(preserve_errors=True)):
            cells = [
                value if type(value) is str else shown(value, formats.get((row, column)))
                for column, value in enumerate(values, left)
            ]
            if unread:
                cells = ["" if (row, n) in unread else cell for n, cell in enumerate(cells, left)]
            if last_rows and any(cells):
                for index, cell in enumerate(cells):
                    if (row, index + left) in last_rows:
                        carried[index] = last_rows[row, index + left], cell
                    elif index in carried and row <= carried[index][0]:
                        cells[index] = carried[index][1]
            if row not in self._hidden:
                yield row + 1, [""] * left + cells

    def notes(self) -> Iterator[str]:
        """What was left out, or could not be read."""
        if self._hidden:
            yield _(
                "Hidden rows were left out: %(rows)s.",
                rows=_some([str(n + 1) for n in sorted(self._hidden)]),
            )
        if hidden := [n for n in self._scan.hidden_columns if n <= self._scan.last_column]:
            from xlsxwriter.utility import xl_col_to_name

            yield _(
                "Hidden columns were read too. The first is %(column)s.",
                column=xl_col_to_name(hidden[0]),
            )
        for cells, what in (
            (
                self._scan.errors,
                N_("Cells with an error, such as #N/A, were read as blank: %(cells)s."),
            ),
            (
                self._scan.uncalculated,
                N_(
                    "Formulas with no stored value were read as blank: %(cells)s. To calculate "
                    "them, open the workbook in Excel and save it."
                ),
            ),
        ):
            if places := [cell for cell in sorted(cells) if cell[0] not in self._hidden]:
                from xlsxwriter.utility import xl_rowcol_to_cell

                yield _(what, cells=_some([xl_rowcol_to_cell(*place) for place in places]))

    def unreadable_rows(self) -> frozenset[int]:
        return frozenset(row + 1 for row, _ in self._scan.errors | self._scan.uncalculated)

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


def _some(places: list[str], most: int = 10) -> str:
    return ", ".join(places[:most]) + f" and {len(places) - most:,} more" * (len(places) > most)


def _check_size(path: Path, name: str) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
                raise too_large(f"{name}, unzipped,", MAX_UNPACKED)
