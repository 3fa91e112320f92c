"""Converts nested rows to columns such as `inputs.question`, and back without loss.

A column whose name ends in ` (json)` holds values that a cell cannot hold as plain text. In it,
a cell is JSON if it parses, and text if not.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from gradewell.files.cells import as_answers, structure_in, tidy
from gradewell.files.headers import SECTIONS, ColumnKind, kind_of
from gradewell.files.rows import Columns
from gradewell.records.values import Fields, dumps, loads

JSON_MARK = " (json)"
_PART = re.compile(r"(.+) \(part \d+\)", re.DOTALL)
# What a spreadsheet or the CSV reader would drop or change.
_FRAGILE = re.compile(r"\A\s|\A\Z|[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}|\A<r>")
_FIGURES = ("scores.", "sure.", "measures.", "repetition", "retries")
_SCORE_PARTS = {"comments": "comment", "score_errors": "error", "sure": "sure"}
_WHOLE_SECTIONS = ("inputs", "outputs", "reference_outputs", "metadata", "attachments")
_ORDER = (
    "id", "example_id", "repetition", "inputs", "reference_outputs", "outputs", "error", "scores",
    "sure", "comments", "score_errors", "label", "metadata", "splits", "status", "measures",
)  # fmt: skip


def flatten(record: Fields) -> Fields:
    """A row of a dataset's or an experiment's export, one column for each field."""
    flat: Fields = {}
    for key, value in record.items():
        if key == "scores":
            for name, score in value.items():
                flat |= _flat_score(name, score)
        elif key == "measures":
            flat |= {f"measures.{n}": _rounded(v) for n, v in value.items() if v is not None}
        elif key in _WHOLE_SECTIONS and value and all(map(_fits_a_header, value)):
            flat |= {f"{key}.{name}": item for name, item in value.items()}
        elif key == "splits" and value and all(re.fullmatch(r"[\w.]+", s) for s in value):
            flat[key] = ", ".join(value)
        elif value or value == 0 or key == "inputs":
            flat[key] = value
    return flat


def in_order(columns: Iterable[str]) -> list[str]:
    """The columns in order: ids, inputs, outputs, scores, and then the rest."""

    def rank(column: str) -> int:
        section = column.partition(".")[0]
        return _ORDER.index(section) if section in _ORDER else len(_ORDER)

    return sorted(columns, key=rank)


def needs_json(column: str, value: object) -> bool:
    return not _holds_figures(column) and (
        not isinstance(value, str) or _FRAGILE.search(value) is not None
    )


def to_cell(column: str, value: object, as_json: bool) -> str | float:
    if isinstance(value, str):
        if not (as_json or _holds_figures(column)):
            return value
        if not _FRAGILE.search(value) and _is_text(value):
            return value
    elif isinstance(value, int | float) and _survives_excel(value):
        return value
    return re.sub(r"[\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})", _escape, dumps(value))


def is_flattened(names: Iterable[str], first: Fields, textual: bool) -> bool:
    names = list(names)
    if textual and isinstance(structure_in(str(first.get("inputs", ""))), dict):
        return True
    return any(n.startswith(("inputs.", "input.", f"inputs{JSON_MARK}")) for n in names) or bool(
        _langsmith_columns(names)
    )


def unflattened(
    records: Iterable[tuple[int, Fields]], names: list[str]
) -> Iterator[tuple[int, Fields]]:
    renamed = _langsmith_columns(names)
    sections = {SECTIONS.get(name.removesuffix(JSON_MARK).partition(".")[0]) for name in names}
    is_experiment = bool({"reference_outputs", "scores"} & sections) or "repetition" in names
    for number, flat in records:
        record: Fields = {"inputs": {}}
        if is_experiment:
            record["reference_outputs"] = {}
        for column, value in _joined(flat).items():
            if value != "" and value is not None:
                if column in renamed and column.startswith("output_") and isinstance(value, str):
                    value = as_answers(value)
                if column in renamed and column.endswith("_messages") and isinstance(value, str):
                    value = structure_in(value) or value
                _put(record, renamed.get(column, column), value)
        yield number, record


def with_section_names(told: Columns, names: list[str]) -> Columns:
    """The flags with LangSmith's columns, such as `input_question`, as paths in a nested row."""
    renamed = _langsmith_columns(names)

    def as_path(name: str) -> str:
        prefix, dot, rest = renamed.get(name, name).partition(".")
        return f"{SECTIONS.get(prefix, prefix)}.{rest}" if dot else name

    flags: Fields = {flag: tuple(map(as_path, given)) for flag, given in told.by_flag().items()}
    return replace(told, **flags)


def _is_text(cell: str) -> bool:
    return _from_json(cell) is cell


def _survives_excel(number: float) -> bool:
    return type(number) is not bool and abs(number) < 1e15 and float(f"{number:.15g}") == number


def _holds_figures(column: str) -> bool:
    return column.startswith((*_FIGURES, "feedback."))


def _fits_a_header(name: str) -> bool:
    if not name.isprintable() or _FRAGILE.search(name) or tidy(name) != name:
        return False
    return not re.search(r"[,;|]|\((json|part \d+)\)\Z", name)


def _rounded(value: Any) -> Any:
    """A number that a spreadsheet can hold exactly and average."""
    if isinstance(value, bool):
        return int(value)
    return float(f"{value:.15g}") if isinstance(value, float) else value


def _flat_score(key: str, score: Fields) -> Fields:
    rest = {
        name: value for name, value in score.items() if value is not None and value is not False
    }
    rest.pop("value", None)
    flat = {} if score.get("value") is None else {f"scores.{key}": _rounded(score["value"])}
    if "sure" in score:
        rest.pop("sure", None)
        flat[f"sure.{key}"] = int(score["sure"])
    for section, part in _SCORE_PARTS.items():
        if text := rest.pop(part, None):
            flat[f"{section}.{key}"] = text
    if rest or not flat:
        flat[f"score_details.{key}"] = rest
    return flat


def _escape(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def _from_json(text: str) -> Any:
    try:
        # Excel saves true and false in capitals.
        return loads(text.lower() if text in ("TRUE", "FALSE", "True", "False") else text)
    except ValueError:
        return text


def _joined(flat: Fields) -> Fields:
    """Join the parts of each cell that was too long for a workbook."""
    for column in [name for name in flat if name[-1:] == ")" and _PART.fullmatch(name)]:
        whole = column.rpartition(" (part ")[0]
        if whole in flat:
            flat[whole] += flat.pop(column)
    return flat


def _put(record: Fields, column: str, value: Any) -> None:
    if isinstance(value, str):
        if column.endswith(JSON_MARK) or _holds_figures(column):
            value = _from_json(value)
        elif column in _WHOLE_SECTIONS and isinstance(parsed := structure_in(value), dict):
            value = parsed
    column = column.removesuffix(JSON_MARK)
    prefix, dot, name = column.partition(".")
    section = SECTIONS.get(prefix) if dot else None
    if section is None:
        record[column] = value
    elif section == "scores" or section in _SCORE_PARTS or section == "score_details":
        if isinstance(scores := record.setdefault("scores", {}), dict):
            is_rest = section == "score_details" and isinstance(value, dict)
            part = value if is_rest else {_SCORE_PARTS.get(section, "value"): value}
            scores.setdefault(name, {}).update(part)
    elif isinstance(fields := record.setdefault(section, {}), dict):
        fields[name] = value


def _langsmith_columns(names: list[str]) -> dict[str, str]:
    """LangSmith's CSV of a dataset has `input_question` and `output_answer`."""
    if any(kind_of(name) is ColumnKind.QUESTION for name in names):
        return {}
    split = {name: name.partition("_") for name in names}
    inputs = [field for prefix, _, field in split.values() if prefix == "input" and field]
    has_outputs = any(prefix == "output" and field for prefix, _, field in split.values())
    if not inputs or not (has_outputs or any(kind_of(f) is ColumnKind.QUESTION for f in inputs)):
        return {}
    if not has_outputs and any(
        kind_of(n) in (ColumnKind.ANSWER, ColumnKind.REFERENCE) for n in names
    ):
        return {}
    return {
        name: f"{prefix}.{field}"
        for name, (prefix, _, field) in split.items()
        if field and prefix in ("input", "output", "metadata")
    }
