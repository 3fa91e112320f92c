"""Writes users' files and reads them back."""

from pathlib import Path

import xlsxwriter

from gradewell.files.examples import Columns, read_examples


def saved(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def workbook(name, **sheets):
    """A cell is a value, or a value and its number format."""
    with xlsxwriter.Workbook(name) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    value, code = cell if isinstance(cell, tuple) else (cell, "General")
                    sheet.write(row, column, value, book.add_format({"num_format": code}))
    return name


def rows_of(source, with_outputs=False, **columns):
    told = {
        flag: (names,) if isinstance(names, str) and flag in Columns().by_flag() else names
        for flag, names in columns.items()
    }
    return list(read_examples(source, Columns(**told), with_outputs=with_outputs).rows)


def examples_of(source, **columns):
    return [row.example for row in rows_of(source, **columns)]


def fields_of(source, **columns):
    return [(e.inputs, e.outputs, e.metadata) for e in examples_of(source, **columns)]
