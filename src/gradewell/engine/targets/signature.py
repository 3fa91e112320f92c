"""Maps an example's inputs to a function's parameters."""

import dis
import inspect
import re
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from itertools import pairwise
from typing import Any

from gradewell.engine.targets.history import question_in
from gradewell.integrations.inputs import with_one_question
from gradewell.integrations.target import Conversation, with_history
from gradewell.records.conventions import QUESTION, THREAD_ID, named, normalise
from gradewell.records.errors import BadInput, did_you_mean, listed
from gradewell.records.syntax import nested_code
from gradewell.records.values import Fields

_CONVERSATION_FIELDS = ("messages", "thread_id")
_FOR_ALL_INPUTS = ("input", "inputs", "request")
"""A parameter of one of these names gets the whole dict, though they can also name a question."""
_DICT_METHODS = ("get", "items", "keys", "values", "pop", "copy")
_DICT_TYPE = re.compile(r"(typing\.|collections\.abc\.)?([dD]ict|Mapping)\b")


class Signature:
    def __init__(self, function: Callable[..., Any], name: str, set_by_user: Fields) -> None:
        self._name = name
        try:
            every = list(inspect.signature(function).parameters.values())
        except ValueError:  # a built-in
            every = [Parameter("inputs", Parameter.POSITIONAL_ONLY)]
        names = [each.name for each in every[1:]]
        takes_any = any(each.kind is each.VAR_KEYWORD for each in every)
        for given in set_by_user:
            if given not in names and not takes_any:
                hint = did_you_mean(given, names)
                raise BadInput(f"`{name}` has no parameter `{given}` to set. {hint}")
        code = _instructions(function)
        self.unused = unused_among(set_by_user, function)
        free = [each for each in every if each.name not in set_by_user]
        self._first = first = free[0]
        self._takes_rest = free[-1].kind is Parameter.VAR_KEYWORD
        self._set_by_user = set_by_user
        self._named = [
            each for each in free if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        self.names = [each.name for each in self._named]
        self._required = [each.name for each in self._named if each.default is each.empty]
        # An optional `session_id` keeps its default.
        self._supplied = (*_CONVERSATION_FIELDS, *named(self._required[1:], THREAD_ID))
        self._needs_names = (
            len(self._required) > 1
            or first.annotation in (str, "str")
            or any(each.kind is each.KEYWORD_ONLY and each.name in self._required for each in free)
            or first.kind in (first.KEYWORD_ONLY, first.VAR_KEYWORD)
        )
        self._needs_dict = not self._needs_names and _is_a_dict(first, code)
        self._takes_text = (
            not self._needs_dict
            and is_for_inputs(first.name)
            and first.name not in ("messages", "turns")
        )

    def _as_one_question(self, inputs: Fields) -> Fields:
        """For a function that names none of the parts in which the question comes."""
        if len(inputs) < 2 or not self._takes_text:
            return inputs
        takes_a_part = self._takes_rest or any(
            name in self.names for name in named(inputs, QUESTION)
        )
        return inputs if takes_a_part else with_one_question(inputs)

    def explain(self, inputs: Fields) -> str | None:
        if (sources := self._sources(self._as_one_question(inputs))) is None:
            return None
        if sources.get(self._first.name) == "messages" and self._takes_text:
            return f"The target gets only the user's last message, as `{self._first.name}`."
        renamed = [(field, name) for name, field in sources.items() if field != name]
        if renamed:
            return "The target gets `{}` as `{}`.".format(*renamed[0])
        return f"The target gets {listed(sources)} by name."

    def bind(
        self, function: Callable[..., Any], inputs: Fields, conversation: Conversation
    ) -> Callable[[], Any]:
        inputs = self._as_one_question(inputs)
        given = with_history(inputs, conversation)
        if self._needs_dict or (sources := self._sources(inputs)) is None:
            return partial(function, given)
        if "messages" in sources and "messages" not in given:
            given = given | {"messages": [{"role": "user", "content": question_in(inputs)}]}
        given = dict.fromkeys(named(sources, THREAD_ID), conversation.thread_id) | given
        arguments = {name: given[field] for name, field in sources.items()}
        if sources.get(self._first.name) == "messages" and self._takes_text:
            arguments[self._first.name] = question_in({"messages": inputs["messages"]})
        unnamed = [each for each in self._named if each.kind is each.POSITIONAL_ONLY]
        first = [arguments.pop(each.name, each.default) for each in unnamed]
        return partial(function, *first, **arguments)

    def _sources(self, inputs: Fields) -> dict[str, str] | None:
        """For each parameter, the input that it gets. None if the first gets them all as a dict."""
        first = self._first.name
        if not self._needs_names:
            is_a_field = first in inputs and len(inputs) == 1
            if self._needs_dict or not (is_a_field or is_for_inputs(first)):
                return None
        sources = {name: name for name in self.names if name in inputs or name in self._supplied}
        unused = [field for field in inputs if field not in sources]
        absent = [
            name
            for name in dict.fromkeys([*self._required, *self.names[:1]])
            if name not in sources
        ]
        if len(unused) > 1 and len(absent) == 1 and normalise(absent[0]) in QUESTION:
            unused = named(unused, QUESTION) or named(unused, ("messages",))
        if len(absent) == len(unused) == 1 and (absent[0] == first or len(inputs) == 1):
            sources[absent.pop()] = unused.pop()
        if absent := [name for name in absent if name in self._required]:
            if not self._needs_names:
                return None
            raise BadInput(
                f"`{self._name}` takes {listed(absent)}, and the examples' inputs are "
                f"{listed(inputs)}. Name its parameters after them, or take one dict: `inputs`."
            )
        if self._takes_rest:
            taken = {*sources.values(), *self._set_by_user}
            sources |= {field: field for field in inputs if field not in taken}
        return sources


def is_for_inputs(parameter: str) -> bool:
    """Whether its name says that it takes the question or the conversation."""
    return normalise(parameter) in QUESTION or parameter in ("messages", "message", "text", "turns")


def _instructions(function: Any) -> list[dis.Instruction] | None:
    while isinstance(function, partial):
        function = function.func
    function = inspect.unwrap(function)
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return code and [step for part in nested_code(code) for step in dis.get_instructions(part)]


def _loads(instruction: dis.Instruction, name: str) -> bool:
    """Newer Pythons load two variables in one instruction."""
    names = instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
    return instruction.opcode in (*dis.haslocal, *dis.hasfree) and name in names


def _is_a_dict(parameter: Parameter, code: list[dis.Instruction] | None) -> bool:
    """Whether a parameter is a dict, judged by its name, its type or how the function uses it."""
    declared = parameter.annotation
    if (
        parameter.name in _FOR_ALL_INPUTS
        or parameter.kind is Parameter.VAR_POSITIONAL
        or (isinstance(declared, type) and issubclass(declared, dict))
        or _DICT_TYPE.match(str(declared))
    ):
        return True
    steps = code or []
    return any(
        _loads(step, parameter.name)
        and (
            (then.opname in ("LOAD_METHOD", "LOAD_ATTR") and then.argval in _DICT_METHODS)
            or then.opname in ("DICT_MERGE", "DICT_UPDATE")
            or (
                then.opname == "LOAD_CONST"
                and isinstance(then.argval, str)
                and (last.opname == "BINARY_SUBSCR" or last.argrepr == "[]")
            )
        )
        for step, (then, last) in zip(steps, pairwise(steps[1:]), strict=False)
    )


def unused_among(arguments: Fields, function: Callable[..., Any]) -> list[str]:
    """The keyword arguments that a function accepts and never reads."""
    if not arguments or not (code := _instructions(function)):
        return []
    every = inspect.signature(function).parameters
    rest = next((each.name for each in every.values() if each.kind is each.VAR_KEYWORD), "")

    def is_read(variable: str) -> bool:
        return any(_loads(step, variable) or step.argval == "locals" for step in code)

    return [name for name in arguments if not is_read(name if name in every else rest)]
