"""A workbook's numbers and dates as Excel shows them. calamine reads values, but no formats."""

import zipfile
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from xml.etree import ElementTree

from python_calamine import CellError
from xlfmt import format_value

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


def codes_by_style(archive: zipfile.ZipFile) -> dict[str, str]:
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
