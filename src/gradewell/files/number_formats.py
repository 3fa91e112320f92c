"""A workbook's numbers and dates as Excel shows them. calamine reads values, but no formats."""

import zipfile
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from python_calamine import CellError
from xlfmt import format_value

from gradewell.files.limits import MAX_CELLS, MAX_UNPACKED, too_large
from gradewell.records.errors import BadInput

# The codes that a file gives only by number. Those that follow the reader's locale, such as
# the short date, are absent, so that they read as ISO 8601 everywhere.
_BUILT_IN = {
    "1": "0",
    "2": "0.00",
    "3": "#,##0",
    "4": "#,##0.00",
    "9": "0%",
    "10": "0.00%",
    "11": "0.00E+00",
    "12": "# ?/?",
    "13": "# ??/??",
    "15": "d-mmm-yy",
    "16": "d-mmm",
    "17": "mmm-yy",
    "18": "h:mm AM/PM",
    "19": "h:mm:ss AM/PM",
    "20": "h:mm",
    "21": "h:mm:ss",
    "22": "yyyy-mm-dd h:mm",
    "37": "#,##0;(#,##0)",
    "38": "#,##0;(#,##0)",
    "39": "#,##0.00;(#,##0.00)",
    "40": "#,##0.00;(#,##0.00)",
    "41": "#,##0",
    "43": "#,##0.00",
    "45": "mm:ss",
    "46": "[h]:mm:ss",
}


def shown(value: object, code: str | None) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return str(value).upper()
    if code is not None:
        with suppress(ValueError, ArithmeticError):
            days = value / timedelta(days=1) if isinstance(value, timedelta) else value
            return str(format_value(days, code)).strip()
    if isinstance(value, float):
        # Excel keeps 15 digits, and a long id must not turn into 1.2E+17.
        return str(int(value)) if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.isoformat() if isinstance(value, date | time) else str(value)


def number_formats(path: Path, name: str, title: str) -> dict[tuple[int, int], str]:
    """The format code of each number that has one, by row and column from 0.

    The same pass refuses a sheet that is too large to load.
    """
    with zipfile.ZipFile(path) as archive:
        scan = _Scan(_codes_by_style(archive), _shared_text_sizes(archive))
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
    return scan.formats


class _Scan:
    def __init__(self, codes: dict[str, str], sizes: list[int]) -> None:
        self.formats: dict[tuple[int, int], str] = {}
        self.last_row = self.last_column = self.text_size = 0
        self._codes, self._sizes = codes, sizes
        self._is_shared = False
        self._row = self._column = -1
        self._code: str | None = None

    def text(self, content: str) -> None:
        if self._is_shared and content.isdecimal() and int(content) < len(self._sizes):
            self.text_size += self._sizes[int(content)]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                self._row, self._column = int(place[len(letters) :]) - 1, _column(letters)
            else:
                self._column += 1
            kind = attributes.get("t", "n")
            self._is_shared, is_number = kind == "s", kind in ("n", "d")
            self._code = self._codes.get(attributes.get("s", "")) if is_number else None
        elif tag in ("v", "is"):
            if self._row > self.last_row:
                self.last_row = self._row
            if self._column > self.last_column:
                self.last_column = self._column
            if self._code:
                self.formats[self._row, self._column] = self._code
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1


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


def _codes_by_style(archive: zipfile.ZipFile) -> dict[str, str]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN | {
        entry.attrib["numFmtId"]: entry.attrib["formatCode"]
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        str(index): code
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (code := codes.get(style.get("numFmtId", ""), "@")).lower() not in ("general", "@")
    }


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
