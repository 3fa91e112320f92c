"""Examples that are Python objects: lists, parallel lists, data frames, a module's variables."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gradewell.files.groups import parallel, table_of
from gradewell.files.headers import ColumnKind, kind_of, names_inputs
from gradewell.files.modules import attribute, load_module, split_reference
from gradewell.files.parquet import without_nan
from gradewell.files.rows import Columns, Table
from gradewell.records.conventions import CLASS, normalise
from gradewell.records.errors import BadInput, describe, listed
from gradewell.records.example import Example
from gradewell.records.values import Fields, plain


def table_from(source: Any, columns: Columns, name: str = "The data") -> Table:
    if hasattr(source, "itertuples") or hasattr(source, "to_dicts"):
        rows = source.to_dicts() if hasattr(type(source), "to_dicts") else source.to_dict("records")
        return Table(name, enumerate(map(without_nan, rows), 1), "row", textual=True)
    if isinstance(source, Mapping):
        table = table_of(plain(source), name, columns.names())
    elif isinstance(source, Iterable) and not isinstance(source, str | bytes):
        table = Table(name, _items(source, name), "item")
    else:
        raise BadInput(
            f"{name} is of type {type(source).__name__}. Give a file, a dataset's name, "
            'a DataFrame, or a list of examples such as {"inputs": {...}, "outputs": {...}}.'
        )
    table.exact = True
    return table


def table_in_module(reference: str, columns: Columns) -> Table:
    """`file.py:examples`, or parallel lists as `file.py:questions,answer=right_answers`."""
    place, names = split_reference(reference)
    module = load_module(place)
    wanted = [name.strip() for name in names.split(",") if name.strip()]
    if len(wanted) == 1 and "=" not in names:
        value = _called(attribute(module, wanted[0], place), reference)
        if not _is_column(wanted[0], value):
            return table_from(value, columns, reference)
    lists = {}
    for entry in wanted or columns.names() or _conventional_lists(vars(module), place):
        field, _, variable = (part.strip() for part in entry.rpartition("="))
        items = plain(attribute(module, variable, place))
        if not isinstance(items, list):
            raise BadInput(f"`{variable}` in {place} is not a list. Name only lists.")
        lists[field or field_name(variable)] = items
    return Table(reference, enumerate(parallel(lists, place), 1), "item", exact=True)


def field_name(variable: str) -> str:
    """What one item of a list is called: an `email_input` of `email_inputs`."""
    name = variable.removesuffix("_list")
    single = name.removesuffix("s")
    return single if kind_of(single) is not ColumnKind.UNKNOWN and _counts_items(single) else name


def _counts_items(single: str) -> bool:
    kinds = (
        ColumnKind.QUESTION,
        ColumnKind.REFERENCE,
        ColumnKind.ANSWER,
        ColumnKind.LABEL,
        ColumnKind.METADATA,
    )
    return kind_of(single) in kinds or normalise(single) in CLASS


def _called(value: object, reference: str) -> object:
    if not callable(value):
        return value
    try:
        return value()
    except Exception as error:
        raise BadInput(f"{reference}() raised {describe(error)}") from error


def _is_column(variable: str, value: object) -> bool:
    """Whether a list holds the inputs alone, as `email_inputs` does, and not whole examples."""
    if not isinstance(value, list | tuple) or not value or not names_inputs(field_name(variable)):
        return False
    first = plain(value[0])
    return not isinstance(first, dict) or not any(
        kind_of(key)
        in (
            ColumnKind.QUESTION,
            ColumnKind.HISTORY,
            ColumnKind.REFERENCE,
            ColumnKind.ANSWER,
            ColumnKind.EXPECTATION,
        )
        for key in first
    )


def _conventional_lists(variables: Fields, place: str) -> list[str]:
    lists = [n for n, value in variables.items() if isinstance(value, list) and n[0] != "_"]
    known = [name for name in lists if kind_of(field_name(name)) is not ColumnKind.UNKNOWN]
    inputs = [name for name in known if _is_column(name, variables[name])]
    if not inputs:
        raise BadInput(
            f"Say which list of {place} holds the examples, as {place}:NAME, or name parallel "
            f"lists, as {place}:questions,answers. It has: {listed(lists) or 'no list'}."
        )
    return [name for name in known if len(variables[name]) == len(variables[inputs[0]])]


def _items(source: Iterable[Any], name: str) -> Iterator[tuple[int, Fields]]:
    for number, item in enumerate(source, 1):
        if type(item) is Example:
            item = {
                "inputs": item.inputs,
                "outputs": item.outputs,
                "metadata": item.metadata,
                "splits": item.splits,
                "id": item.id,
                **({"attachments": item.attachments} if item.attachments else {}),
            }
        record = plain(item)
        if type(record) is not dict:
            if not isinstance(item, str):
                raise BadInput(
                    f"{name}, item {number} is of type {type(item).__name__}. "
                    'Write each example as {"inputs": {...}, "outputs": {...}}.'
                )
            record = {"question": record}
        yield number, record
