"""Reads the calls that an example expects, in the forms that people write them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gradewell.evaluators.building import quoted
from gradewell.evaluators.literals import read_arguments, read_literal
from gradewell.records.conventions import named, normalise
from gradewell.records.errors import BadInput
from gradewell.records.values import Fields, is_blank, loads, plain

_NAME_FIELDS = ("name", "tool", "toolname", "function")
_ARGUMENT_FIELDS = (
    *("args", "arguments", "kwargs", "input", "inputs", "toolinput"),
    *("parameters", "params", "inputparameters"),
)
_OTHER_FIELDS = ("id", "callid", "type", "index", "description", "reasoning", "output", "result")
_NO_CALLS = ("none", "없음", "无", "無")

_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?P<open>[(\[{])|(?P<close>[)\]}])"""
    r"|(?P<between>[,;|\n，；、•→>]|->|=>)"
)
_BULLET = re.compile(r"^(?:[·▪◦*-]|\d+[.)．])\s*")
_NAME = re.compile(r"[^\W_][\w .:/-]*|_\w+")
_QUOTES = "\"'`“”‘’ "


class Expectation(NamedTuple):
    name: str
    arguments: Fields | None = None
    """None where any arguments will do."""


def read_calls(value: object) -> list[Expectation]:
    """Read the calls from a list, or from the text of a cell."""
    try:
        return list(_calls(value))
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"The tool calls {quoted(value)} can't be read: {error}. Write names "
            '(`search, done`), calls (`search(query="leave")`), a JSON list of '
            '{"name", "args"}, or [] for no call.'
        ) from None


def _calls(value: Any) -> Iterator[Expectation]:
    if isinstance(value, str):
        yield from _from_text(value.strip())
    elif isinstance(value, dict):
        yield from _from_fields(value)
    elif isinstance(value, list):
        for item in value:
            if not isinstance(item, list):
                yield from () if is_blank(item) else _calls(item)
            elif [type(part) for part in item] == [str, dict]:
                yield Expectation(*item)
            else:
                raise ValueError("a list inside the list is not a name with its arguments")
    else:
        raise ValueError(f"{quoted(value)} is not a tool's name")


def _from_fields(fields: Fields) -> Iterator[Expectation]:
    if isinstance(fields.get("function"), dict):
        fields = fields["function"]
    if "role" in fields or "content" in fields:
        yield from _from_message(fields)
    elif names := named(fields, _NAME_FIELDS):
        known = _NAME_FIELDS + _ARGUMENT_FIELDS + _OTHER_FIELDS
        # An argument at this level would never be checked.
        if unknown := [field for field in fields if normalise(field) not in known]:
            raise ValueError(f"`{unknown[0]}` is next to the name, but belongs under `args`")
        given = [fields[field] for field in named(fields, _ARGUMENT_FIELDS)]
        yield Expectation(_name(fields[names[0]]), _arguments(given[0]) if given else None)
    else:
        yield from (Expectation(_name(name), _arguments(given)) for name, given in fields.items())


def _from_message(fields: Fields) -> list[Expectation]:
    from gradewell.wire.messages import messages_in

    if (messages := messages_in([fields])) is None:
        raise ValueError(f"{quoted(fields)} is neither a call nor a message")
    return [Expectation(c.name, c.arguments) for message in messages for c in message.tool_calls]


def _from_text(text: str) -> Iterator[Expectation]:
    if text.casefold() in _NO_CALLS:
        return
    if text.startswith("{") and len(list(_pieces(text))) == 1:
        yield from _calls(_literal(text))
        return
    if text[:1] + text[-1:] in ("[]", "()"):
        try:
            items = _literal(text)
        except ValueError:  # names without quotes, or calls
            items = list(_pieces(text[1:-1]))
        yield from _calls(items)
        return
    pieces = list(_pieces(text))
    if len(pieces) != 1:
        yield from _calls(pieces or None)
    else:
        yield _from_call(pieces[0])


def _from_call(text: str) -> Expectation:
    name, *written = re.split(r"(?=[({])", text, maxsplit=1)
    if not written:
        return Expectation(_name(name))
    if written[0].startswith("{"):
        return Expectation(_name(name), _arguments(written[0]))
    values, arguments = read_arguments(written[0])
    if len(values) == 1 and isinstance(values[0], dict) and not arguments:
        arguments = values[0]
    elif values:
        raise ValueError("each argument needs its name")
    return Expectation(_name(name), plain(arguments) or None)


def _pieces(text: str) -> Iterator[str]:
    """Split text at the separators that are outside quotes and brackets."""
    depth, start, parts = 0, 0, []
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "between" and not depth:
            parts.append(text[start : token.start()])
            start = token.end()
        elif token.lastgroup in ("open", "close"):
            depth = max(0, depth + (1 if token.lastgroup == "open" else -1))
    return filter(None, (_BULLET.sub("", part.strip()) for part in (*parts, text[start:])))


def _name(value: object) -> str:
    name = value.strip(_QUOTES).rstrip(":") if isinstance(value, str) else ""
    if not _NAME.fullmatch(name) or name.casefold() == "n/a":
        raise ValueError(f"{quoted(value)} is not a tool's name")
    return name


def _arguments(value: Any) -> Fields | None:
    if is_blank(value):
        return None
    arguments = _literal(value) if isinstance(value, str) else value
    if not isinstance(arguments, dict):
        raise ValueError(f"the arguments {quoted(value)} have no names")
    return arguments


def _literal(text: str) -> Any:
    try:
        return loads(text)
    except ValueError:
        return plain(read_literal(text))
