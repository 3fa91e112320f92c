"""Function-calling sets: BFCL, FunctionChat, xLAM, and chats that list their tools."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath
from typing import Any

from gradewell.files.formats.base import Parts, get, is_list_of, keys_of, of_kind, parsed, without
from gradewell.files.formats.chat import WithChats, chat_field, is_chat, read_message, reply_of
from gradewell.files.formats.turns import conversation
from gradewell.files.headers import ColumnKind
from gradewell.records.allowed_values import ONE_OF, OPTIONAL
from gradewell.records.conventions import EXPECTED_TOOL_CALLS, named
from gradewell.records.errors import BadInput
from gradewell.records.translation import N_, _
from gradewell.records.values import Fields, as_text
from gradewell.wire.messages import read_call
from gradewell.wire.shapes import as_dict

_TOOLS = ("tools", "functions", "function", "input_tools", "available_tools")
_STRUCTURED = ("turns", "tools", "ground_truth", "acceptable_arguments")
_WRITTEN_CALL = re.compile(r"[\w.]+\(.*\)", re.DOTALL)
_BY_POSITION = re.compile(r"([\w.]+)\((?!\s*(\w+\s*=|\)))")
_CALLS = "expected_tool_calls"


class FunctionCalling(WithChats):
    name = N_("function calls: the target gets the `tools`, and `tool_calls` grades what it calls")

    @staticmethod
    def matches(record: Fields) -> bool:
        if _bfcl_turns(record):
            return True
        is_asked = chat_field(record) or of_kind(record, ColumnKind.QUESTION) or _is_dialog(record)
        return bool(is_asked) and _are_tools(get(record, *_TOOLS))

    def read(self, record: Fields) -> Iterator[Parts]:
        record = record | {key: parsed(record[key]) for key in keys_of(record, *_STRUCTURED)}
        if _is_dialog(record):
            # Each step of FunctionChat's dialogs holds the whole chat so far.
            for step in record["turns"]:
                yield self._example(without(record, "turns") | step)
        elif _is_numbered(queries := get(record, "query")):
            yield from map(self._example, _single_calls(record | {"query": queries}))
        elif turns := _bfcl_turns(record):
            yield self._bfcl(record, turns)
        else:
            yield self._example(record)

    def _example(self, record: Fields) -> Parts:
        tools, rest = get(record, *_TOOLS), without(record, *_TOOLS)
        if key := chat_field(rest):
            chat = parsed(rest[key])
            parts = self.split(chat, without(rest, key))
            if "answer" in parts.references:
                written = _expected(parsed(parts.references["answer"]))
                parts.references = written or {_CALLS: []} | parts.references
        else:
            keys = of_kind(rest, ColumnKind.QUESTION)[:1] + of_kind(rest, ColumnKind.HISTORY)
            parts = Parts({key: rest[key] for key in keys}, rest=without(rest, *keys))
        parts.inputs["tools"] = tools if isinstance(tools, list) else [tools] * bool(tools)
        kinds = (ColumnKind.REFERENCE, ColumnKind.EXPECTATION)
        names = of_kind(parts.rest, *kinds)
        if not self.source.with_outputs:
            names += of_kind(parts.rest, ColumnKind.ANSWER, ColumnKind.TOOL_CALLS)
        for name in named(names, EXPECTED_TOOL_CALLS) or names:
            if expected := _expected(parsed(parts.rest[name])):
                del parts.rest[name]
                parts.references |= expected
                parts.references[_CALLS] = list(map(self._gradable, expected[_CALLS]))
                break
        if isinstance(others := get(record, "acceptable_arguments"), dict):
            for call in parts.references.get(_CALLS, ()):
                if as_dict(call).get("args"):
                    call["args"] = {k: _or(v, others.get(k)) for k, v in call["args"].items()}
        return parts

    def _bfcl(self, record: Fields, turns: list[Any]) -> Parts:
        truth, name = get(record, "ground_truth"), as_text(record.get("id"))
        if truth is None:  # BFCL lists no answers for "irrelevance", where no tool fits
            truth = [] if "irrelevance" in name else self._bfcl_answers.get(name)
        if len(turns) == 1 and not is_list_of(truth, list):
            answer = {} if truth is None else {"ground_truths": truth}
            return self._example(
                without(record, "question", "ground_truth") | {"messages": turns[0]} | answer
            )
        if not all(turns):
            raise BadInput("a turn has no message: in it BFCL adds tools, which we can't do.")
        texts = [read_message(turn[-1]).text for turn in turns]
        references = [{_CALLS: list(map(self._gradable, calls))} for calls in truth or ()]
        parts = conversation(
            texts, references, without(record, "question", "ground_truth", *_TOOLS)
        )
        parts.inputs |= {"tools": get(record, *_TOOLS)} if get(record, *_TOOLS) else {}
        return parts

    def _gradable(self, call: object) -> object:
        """A call such as `sort("a.txt")` names no argument, so only its tool can be compared."""
        if not isinstance(call, str) or not (found := _BY_POSITION.match(call)):
            return call
        self.note(_("Where an expected call does not name its arguments, any arguments pass."))
        return found[1]

    @cached_property
    def _bfcl_answers(self) -> Fields:
        """BFCL keeps the expected calls in a file of the same name, in another folder."""
        path = f"possible_answer/{PurePath(self.source.table.name).name}"
        try:
            answers = self.source.read_beside(path)
        except BadInput:
            self.note(
                _("BFCL keeps its expected calls in %(path)s, which is not beside it.", path=path)
            )
            return {}
        self.note(_("The expected calls are from %(path)s.", path=path))
        return {
            each["id"]: each["ground_truth"]
            for each in (answers if isinstance(answers, list) else [answers])
        }


def _are_tools(value: Any) -> bool:
    first = as_dict(value[0] if isinstance(value, list) and value else value)
    if is_list_of(first.get("content"), dict):
        return _are_tools(first["content"])
    tool = as_dict(first.get("function")) or first
    return "name" in tool and bool(keys_of(tool, "parameters", "input_schema", "description"))


def _bfcl_turns(record: Fields) -> list[Any]:
    turns = get(record, "question")
    if is_list_of(turns, dict) and is_chat(turns) and record.keys() >= {"id", "function"}:
        return [turns]  # its older files have one level of lists
    return (
        turns
        if is_list_of(turns, list) and is_list_of(turns[0], dict) and is_chat(turns[0])
        else []
    )


def _is_dialog(record: Fields) -> bool:
    turns = get(record, "turns")
    return is_list_of(turns, dict) and is_chat(turns[0].get("query"))


def _is_numbered(value: Any) -> bool:
    return is_list_of(value, dict) and {"serial_num", "content"} <= value[0].keys()


def _single_calls(record: Fields) -> Iterator[Fields]:
    """FunctionChat asks each of a function's queries with each of several sets of tools."""
    lists = {key: items for key, items in record.items() if _is_numbered(items)}
    for place, query in enumerate(record["query"]):
        fields = record | {key: items[place]["content"] for key, items in lists.items()}
        for tools in record["tools"]:
            about = {"serial_num": query["serial_num"], "tools_type": tools["type"]}
            yield fields | about | {"tools": tools["content"]}


def _expected(value: Any) -> Fields:
    """The references in a value that holds calls or an assistant's message. Else nothing."""
    items = value if isinstance(value, list) else [value]
    if is_chat(items):
        return {_CALLS: []} | reply_of(list(map(read_message, items)))
    calls = list(map(_call, items))
    return {_CALLS: calls} if all(calls) else {}


def _call(item: Any) -> object:
    if not isinstance(item, dict):
        return item if isinstance(item, str) and _WRITTEN_CALL.fullmatch(item) else None
    if call := read_call(item):
        lacks_arguments = not call.arguments and item.keys() <= {"name", "type", "id"}
        return {"name": call.name, "args": None if lacks_arguments else call.arguments}
    if len(item) == 1 and isinstance(arguments := next(iter(item.values())), dict):
        return {"name": next(iter(item)), "args": _bfcl_value(arguments)}
    return None


def _bfcl_value(value: Any) -> Any:
    """In BFCL each field lists its allowed values. "" among them allows it to be absent."""
    if isinstance(value, list):
        return list(map(_bfcl_value, value))
    if not isinstance(value, dict) or not all(isinstance(each, list) for each in value.values()):
        return value
    fields = {}
    for name, allowed in value.items():
        values = list(map(_bfcl_value, allowed))
        is_plain = len(values) == 1 and values != [""]
        optional = {OPTIONAL: True} if "" in values or not values else {}
        fields[name] = values[0] if is_plain else {ONE_OF: values} | optional
    return fields


def _or(value: Any, others: Any) -> Any:
    if others is None:
        return value
    is_several = isinstance(others, list) and (
        not isinstance(value, list) or is_list_of(others, list)
    )
    return {ONE_OF: [value, *(others if is_several else [others])]}
