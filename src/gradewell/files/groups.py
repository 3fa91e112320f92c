"""The examples within a document: a list, parallel lists, or rows nested in groups."""

from collections.abc import Iterator, Sequence
from typing import Any

from gradewell.files.formats import format_of
from gradewell.files.formats.adk import is_old_step
from gradewell.files.formats.base import is_list_of, of_kind
from gradewell.files.formats.chat import is_chat
from gradewell.files.grid import table_in
from gradewell.files.headers import ColumnKind, kind_of, names_inputs
from gradewell.files.rows import Columns, Table
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput, listed
from gradewell.records.translation import N_
from gradewell.records.values import Fields, as_text

_SPLITS = ("train", "training", "test", "dev", "val", "validation", "holdout")
_ANSWERS = (ColumnKind.REFERENCE, ColumnKind.ANSWER)
_ABOUT_THE_FILE = ("name", "title", "description", "version", "id")


def table_of(document: Any, name: str, told: Sequence[str]) -> Table:
    if is_list_of(document, list) and is_chat(document[0]):
        document = [{"messages": chat} for chat in document]
    if is_list_of(document, list):
        rows = ([as_text(cell) if cell is not None else "" for cell in row] for row in document)
        return table_in(enumerate(rows, 1), name, N_("item"), Columns(tuple(told)))
    return Table(name, enumerate(_records(document, name, told), 1), N_("item"))


def ungrouped(value: Fields, told: Sequence[str]) -> list[Fields]:
    """The examples in a group, each with the group's fields; or else the value itself."""
    is_group = _holds_examples(value, told) and not _is_example(value, told)
    return list(_within(value, {}, told)) if is_group else [value]


def parallel(lists: dict[str, list[Any]], name: str) -> list[Fields]:
    if len({len(items) for items in lists.values()}) > 1:
        lengths = ", ".join(f"`{key}` has {len(items)}" for key, items in lists.items())
        raise BadInput(f"{name}: the lists must be equally long, but {lengths}.")
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def _records(document: Any, name: str, told: Sequence[str]) -> list[Fields]:
    if isinstance(document, list):
        if all(isinstance(item, str) for item in document):
            return [{"question": item} for item in document]
        if all(map(is_old_step, document)):
            return [{"data": document}]  # to ADK, a test file is one conversation
        for number, item in enumerate(document, 1):
            if not isinstance(item, dict):
                raise BadInput(f"{name}, item {number} must have fields, such as `question`.")
        return [record for item in document for record in ungrouped(item, told)]
    if not isinstance(document, dict):
        raise BadInput(f"{name} must hold a list of examples, each with fields such as `question`.")
    if format_of(document) and not _are_columns_of_examples(document):
        return [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if _are_columns(lists, document, told):
        return parallel(lists, name)
    if _holds_examples(document, told):
        if _is_example(document, told):
            return [document]
        fields = {key: value for key, value in document.items() if key not in _ABOUT_THE_FILE}
        return list(_within(fields, {}, told))
    if len(lists) == 1:
        return _records(next(iter(lists.values())), name, told)
    raise BadInput(
        f"{name} has no list of examples that can be told by its fields: it has "
        f"{listed(document)}. Name the field for the target with --input."
    )


def _are_columns(lists: dict[str, list[Any]], document: Fields, told: Sequence[str]) -> bool:
    """Whether these are parallel lists, as in {"question": [...], "answer": [...]}."""
    if len(lists) < 2 or (len(lists) < len(document) and _has_text_question(document)):
        return False
    if any(names_inputs(key) or key in told for key in lists):
        return True
    return not any(isinstance(item, dict) for items in lists.values() for item in items)


def _are_columns_of_examples(document: Fields) -> bool:
    """Whether a document that looks like one example has a list of them in each field."""
    questions = [value for key, value in document.items() if kind_of(key) is ColumnKind.QUESTION]
    return any(is_list_of(value, str) for value in questions)


def _has_text_question(fields: Fields) -> bool:
    return any(names_inputs(key) and isinstance(value, str) for key, value in fields.items())


def _is_example(fields: Fields, told: Sequence[str]) -> bool:
    """`questions: [{question: ...}]` is a group, although its key is one of an example's."""
    return any(
        not (isinstance(value, list) and _holds_examples(value, told))
        for key, value in fields.items()
        if _marks_example(key, told)
    ) or bool(format_of(fields))


def _marks_example(key: str, told: Sequence[str]) -> bool:
    names = (normalise(step) for name in told for step in (name, name.partition(".")[0]))
    return names_inputs(key) or (
        normalise(key) in names and kind_of(key) is not ColumnKind.METADATA
    )


def _holds_examples(value: Any, told: Sequence[str]) -> bool:
    if isinstance(value, dict):
        below = (_marks_example(k, told) or _holds_examples(v, told) for k, v in value.items())
        return any(below) or any(map(is_chat, value.values()))
    return isinstance(value, list) and any(_holds_examples(item, told) for item in value)


def _within(fields: Fields, inherited: Fields, told: Sequence[str]) -> Iterator[Fields]:
    groups = (
        {}
        if _is_example(fields, told)
        else {key: value for key, value in fields.items() if _holds_examples(value, told)}
    )
    if not groups:
        yield fields | {key: value for key, value in inherited.items() if key not in fields}
        return
    if of_kind(groups, ColumnKind.QUESTION) and (answers := of_kind(groups, *_ANSWERS)):
        raise BadInput(
            f"The questions are in one list, and `{answers[0]}` in another. Put each answer "
            'beside its question, as in {"question": ..., "answer": ...}.'
        )
    own = {
        f"group_{key}" if kind_of(key) is ColumnKind.ID else key: value
        for key, value in fields.items()
        if key not in groups and value != []
    }
    for key, group in groups.items():
        shared = inherited | own
        if len(groups) > 1:
            by_name = isinstance(group, dict) and _is_example(group, told)
            shared["name" if by_name else "split" if key.lower() in _SPLITS else "group"] = key
        for item in group if isinstance(group, list) else [group]:
            yield from _within(item if isinstance(item, dict) else {"question": item}, shared, told)
