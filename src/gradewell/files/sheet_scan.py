"""One pass over a sheet's XML, for what calamine leaves out: formats, hidden rows, formulas."""

import zipfile
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from gradewell.files.limits import MAX_CELLS, MAX_UNPACKED, too_large
from gradewell.files.number_formats import codes_by_style
from gradewell.records.errors import BadInput

Place = tuple[int, int]
"""A cell's row and column, from 0."""

_TRUE = ("1", "true")


def scan_sheet(path: Path, name: str, title: str) -> "Scan":
    """Scan a sheet, and refuse one that is too large to load."""
    with zipfile.ZipFile(path) as archive:
        scan = Scan(codes_by_style(archive), _shared_text_sizes(archive), _is_uncalculated(archive))
        parser = expat.ParserCreate()
        parser.StartElementHandler = scan.start
        parser.CharacterDataHandler = scan.text
        with archive.open(_part(archive, title)) as sheet:
            parser.ParseFile(sheet)
    if (scan.last_row + 1) * (scan.last_column + 1) > MAX_CELLS:
        raise BadInput(
            f"{name} ({title}) spans {scan.last_row + 1:,} rows and {scan.last_column + 1:,} "
            f"columns, over the limit of {MAX_CELLS:,} cells. Delete stray cells."
        )
    if scan.text_size > MAX_UNPACKED:
        raise too_large(f"The text of {name} ({title})", MAX_UNPACKED)
    return scan


class Scan:
    def __init__(self, codes: dict[str, str], sizes: list[int], is_uncalculated: bool) -> None:
        self.formats: dict[Place, str] = {}
        """The format code of each number that has one."""
        self.hidden_rows: set[int] = set()
        """Empty rows are not listed."""
        self.hidden_columns: list[int] = []
        """The first of each run of them."""
        self.errors: set[Place] = set()
        self.uncalculated: set[Place] = set()
        """The formulas that have no stored value."""
        self.last_row = self.last_column = self.text_size = 0
        self._codes, self._sizes, self._is_uncalculated = codes, sizes, is_uncalculated
        self._in_cells = self._is_hidden = self._awaits_value = self._in_value = False
        self._row = self._column = -1
        self._kind = ""
        self._code: str | None = None

    def text(self, content: str) -> None:
        if self._kind == "s" and content.isdecimal() and int(content) < len(self._sizes):
            self.text_size += self._sizes[int(content)]
        # A library that can't calculate stores 0, and asks Excel to calculate on opening.
        is_value = self._awaits_value and self._in_value and content.strip()
        if is_value and not (content == "0" and self._is_uncalculated):
            self.uncalculated.discard((self._row, self._column))

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                self._row, self._column = int(place[len(letters) :]) - 1, _column(letters)
            else:
                self._column += 1
            self._kind, self._awaits_value = attributes.get("t", "n"), False
            is_number = self._kind in ("n", "d")
            self._code = self._codes.get(attributes.get("s", "")) if is_number else None
        elif tag == "f" and self._in_cells:
            self._awaits_value, self._in_value = True, False
            self.uncalculated.add((self._row, self._column))
        elif tag in ("v", "is"):
            self._in_value = True
            if self._kind == "e":
                self.errors.add((self._row, self._column))
            elif self._kind == "str" and not self._is_uncalculated:  # its value may be ""
                self.uncalculated.discard((self._row, self._column))
            if self._is_hidden:
                self.hidden_rows.add(self._row)
            if self._row > self.last_row:
                self.last_row = self._row
            if self._column > self.last_column:
                self.last_column = self._column
            if self._code:
                self.formats[self._row, self._column] = self._code
        elif tag in ("sheetData", "extLst"):  # a rule for valid input has formulas too
            self._in_cells, self._awaits_value = tag == "sheetData", False
        elif tag == "col" and attributes.get("hidden") in _TRUE:
            self.hidden_columns.append(int(attributes["min"]) - 1)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            self._is_hidden = attributes.get("hidden") in _TRUE


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    return sum((ord(c) - ord("@")) * 26**power for power, c in enumerate(letters.upper()[::-1])) - 1


def _shared_text_sizes(archive: zipfile.ZipFile) -> list[int]:
    """The size of each shared string. It is stored once, but loaded for each cell."""
    sizes = []
    for part in archive.namelist():
        if part.lower() == "xl/sharedstrings.xml":
            with archive.open(part) as texts:
                for _, element in ElementTree.iterparse(texts):
                    if element.tag.rpartition("}")[2] == "si":
                        sizes.append(sum(map(len, element.itertext())))
                        element.clear()
    return sizes


def _is_uncalculated(archive: zipfile.ZipFile) -> bool:
    settings = ElementTree.fromstring(archive.read("xl/workbook.xml")).find("{*}calcPr")
    return settings is not None and settings.get("fullCalcOnLoad") in _TRUE


def _part(archive: zipfile.ZipFile, title: str) -> str:
    """The file within the archive that holds a sheet."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    ids = {
        sheet.attrib["name"]: value
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    target = {link.attrib["Id"]: link.attrib["Target"] for link in links}[ids[title]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
