"""A file's records, by its suffix. Each format's library is imported when a file needs it."""

import glob
import os
from pathlib import Path
from typing import Any

from gradewell.files.boundary import require_inside
from gradewell.files.limits import MAX_DOCUMENT, MAX_ROW
from gradewell.files.rows import Columns, Table
from gradewell.records.errors import BadInput, did_you_mean

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
JSON_LINES = (".jsonl", ".ndjson")
YAML = (".yaml", ".yml")
WORKBOOKS = (".xlsx", ".xlsm")
SUFFIXES = (*SEPARATORS, *WORKBOOKS, ".json", *JSON_LINES, *YAML, ".parquet")

_SAVE_AS_XLSX = "Its cells can't be read as they are shown, so 15% would be 0.15. Save it as .xlsx."
_ADVICE = {
    **dict.fromkeys((".xls", ".xlsb", ".ods"), _SAVE_AS_XLSX),
    ".eval": "Make it JSON first: inspect log convert FILE --to json --output-dir .",
}
_TEXTS = (".txt", ".md", ".j2", ".html", ".xml", ".sql")


def suffix_of(path: str | os.PathLike[str]) -> str:
    """The format's suffix, under any `.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def check_suffix(name: str, suffix: str, problem: str) -> None:
    if suffix in _ADVICE:
        raise BadInput(f"{name} is not read. {_ADVICE[suffix]}")
    if suffix not in SUFFIXES:
        raise BadInput(f"{problem}. Save it as {', '.join(SUFFIXES)}.")


def read_table(
    path: str | os.PathLike[str],
    columns: Columns | None = None,
    name: str = "",
    *,
    with_hidden_rows: bool = False,
) -> Table:
    """Records by column name, with no roles given. `columns` helps to find the header and sheet."""
    name, path, columns = name or os.fspath(path), Path(path).expanduser(), columns or Columns()
    suffix = suffix_of(path)
    _check_readable(path, name)
    check_suffix(name, suffix, f"Can't tell the format of {name}")
    _check_options(name, suffix, columns)
    if suffix in WORKBOOKS:
        from gradewell.files.workbook import read_workbook

        table = read_workbook(path, name, columns, with_hidden_rows)
    elif suffix == ".parquet":
        from gradewell.files.parquet import read_parquet

        table = read_parquet(path, name)
    else:
        table = _read_text(path, name, suffix, columns)
    table.folder = path.parent
    return table


def read_beside(folder: Path | None, relative: str) -> Any:
    """The data in a file that another file names: a text, a document, or a list of records.

    A pattern with `*` gives one list of what its files hold.
    """
    from gradewell.files.json_files import read_document
    from gradewell.files.text import read_lines
    from gradewell.files.yaml_files import parse_yaml

    if folder is None:
        raise BadInput(f"it needs the file `{relative[:80]}`. Import it from its own folder.")
    if "*" in relative:
        if not (matches := sorted(glob.glob(relative, root_dir=folder, recursive=True))):  # noqa: PTH207 (takes `..`)
            raise BadInput(f"no file matches `{relative}` in {folder.resolve()}. Check the path.")
        found = [read_beside(folder, match) for match in matches]
        return [item for each in found for item in (each if isinstance(each, list) else [each])]
    path, suffix = folder / relative, suffix_of(relative)
    _check_readable(path, os.fspath(path))
    lines = read_lines(path, relative, MAX_DOCUMENT)
    if suffix in _TEXTS:
        return "".join(lines).strip()
    if suffix in (".json", *JSON_LINES):
        return read_document(lines, relative, by_line=suffix in JSON_LINES)
    if suffix in YAML:
        return parse_yaml(lines, relative)
    return [record for _, record in read_table(path, name=relative).records]


def _read_text(path: Path, name: str, suffix: str, columns: Columns) -> Table:
    from gradewell.files.text import read_lines

    notes: list[str] = []
    longest = MAX_DOCUMENT if suffix == ".json" else MAX_ROW
    lines = read_lines(path, name, longest, notes, columns.encoding)
    if suffix in SEPARATORS:
        from gradewell.files.delimited import read_delimited

        table = read_delimited(lines, name, columns, SEPARATORS[suffix])
    elif suffix in YAML:
        from gradewell.files.groups import table_of
        from gradewell.files.yaml_files import parse_yaml

        table = table_of(parse_yaml(lines, name), name, columns.names())
    else:
        from gradewell.files.json_files import read_json

        table = read_json(lines, name, columns.names(), by_line=suffix in JSON_LINES)
    table.notes += notes
    return table


def _check_options(name: str, suffix: str, columns: Columns) -> None:
    if columns.sheet is not None and suffix not in WORKBOOKS:
        raise BadInput(f"{name} is not a workbook and has no sheets. Leave out --sheet.")
    if columns.header_row is not None and suffix not in (*WORKBOOKS, *SEPARATORS):
        raise BadInput(f"{name} has no header row. Leave out --header-row.")
    if columns.encoding is not None and suffix in (*WORKBOOKS, ".parquet"):
        raise BadInput(f"{name} is not a text file. Leave out --encoding.")


def _check_readable(path: Path, name: str) -> None:
    require_inside(path)
    try:
        if path.is_dir():
            raise BadInput(f"{name} is a folder. Give one file in it.")
        with path.open("rb") as file:
            empty = not file.read(1)
    except FileNotFoundError:
        beside = [other.name for other in path.parent.glob("*") if suffix_of(other) in SUFFIXES]
        hint = did_you_mean(path.name, sorted(beside)) if beside else "Check the path."
        raise BadInput(f"There is no file {name} in {Path.cwd()}. {hint}") from None
    except OSError as error:
        raise BadInput(f"Can't open {name}: {error.strerror}. Is it open elsewhere?") from None
    if empty:
        raise BadInput(f"{name} is empty. Save or export it again.")
