"""Grades the tools that an agent called."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

from gradewell.evaluators.building import PASS_FAIL, factory, not_asking
from gradewell.evaluators.deterministic.calls.expected import Expectation, read_calls
from gradewell.evaluators.deterministic.calls.verdict import Agrees, CallMatcher, Mode
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import at_path
from gradewell.evaluators.source import name_of
from gradewell.evaluators.wording import same
from gradewell.records import conventions
from gradewell.records.allowed_values import narrowed
from gradewell.records.conventions import named, normalise
from gradewell.records.errors import BadInput, listed
from gradewell.records.identity import identity
from gradewell.records.score import NOT_APPLICABLE, Score
from gradewell.records.transcript import UNSEEN_CALLS, ToolCall, Transcript
from gradewell.records.values import Fields, is_blank, plain
from gradewell.wire.listed_calls import is_one_reply
from gradewell.wire.messages import messages_in

NamedRule = Literal["whole", "partial", "ignore"]
Rule = NamedRule | Callable[[Fields, Fields], object]

_CLOSING_TOOLS = ("done", "finish", "finalanswer", "finalresult")
"""A graph ends when the model requests one of these tools, so the tool never runs."""


@factory
def tool_calls(
    expected: str | list[Any] | None = None,
    *,
    mode: Mode = "contains",
    forbidden: str | list[Any] | None = None,
    arguments: Rule | dict[str, Rule] = "whole",
    requested: bool = False,
    answer: str | None = None,
    reference: str | None = None,
    key: str = "tool_calls",
) -> Evaluator:
    """Passes if the calls match `expected`, or by default the example's `expected_tool_calls`.

    Modes: `contains` (every expected call was made), `ordered` (and in that order), `exact` (and
    no other), `only` (no unexpected call). `[]` allows no call. `arguments` says how an
    expectation's arguments are compared, for all tools or by tool; a function gets the actual and
    the expected ones. With `requested`, a call counts even if nothing ran it.
    """
    if expected is not None and reference is not None:
        raise BadInput("`tool_calls` takes `expected` or reference=, not both. Remove one.")
    fixed = None if expected is None else read_calls(plain(expected))
    banned = [] if forbidden is None else read_calls(plain(forbidden))
    by_tool = arguments if isinstance(arguments, dict) else {}
    usual: Rule = "whole" if isinstance(arguments, dict) else arguments
    agrees = _agreement(by_tool, usual)

    def grade(
        outputs: Fields, transcript: Transcript, reference_outputs: Fields | None = None
    ) -> Score:
        wanted = expected_calls(reference_outputs or {}, reference) if fixed is None else fixed
        if wanted is None and not banned:
            return NOT_APPLICABLE
        reported = _reported(outputs, transcript, answer)
        is_reply = requested and bool(messages_in(outputs))
        if reported is None and not transcript.observed:
            if not is_reply:
                return Score(error=UNSEEN_CALLS)
            reported = []
        try:
            calls = transcript.tool_calls if reported is None else _as_calls(reported)
        except BadInput as error:  # the agent's output is invalid, not the user's data
            return Score(value=False, comment=str(error))
        check = CallMatcher(_counted(calls, requested), agrees)
        check.forbid(banned)
        if wanted is not None:
            check.expect(wanted, mode)
        return check.score(transcript.untraced if reported is None else [])

    options = {
        "expected": plain(fixed),
        "forbidden": plain(banned),
        "arguments": _recorded(usual),
        "arguments_by_tool": {tool: _recorded(rule) for tool, rule in by_tool.items()},
    }
    own_code = any(callable(rule) for rule in (usual, *by_tool.values()))
    function = grade if fixed is None else not_asking(grade, "reference_outputs")
    return Evaluator(key, function, PASS_FAIL, options, quick=not own_code, whole=True)


def _agreement(by_tool: dict[str, Rule], usual: Rule) -> Agrees:
    for tool, rule in by_tool.items():
        if not callable(rule) and rule not in get_args(NamedRule):
            raise BadInput(
                f"`tool_calls` can't compare the arguments of `{tool}` by {rule!r}. "
                f"Give one of {listed(get_args(NamedRule))}, or a function."
            )
    rules = {normalise(tool): rule for tool, rule in by_tool.items()}

    def agrees(expectation: Expectation, call: ToolCall) -> bool:
        rule = rules.get(normalise(call.name), usual)
        if callable(rule):
            return bool(rule(plain(call.arguments), plain(expectation.arguments or {})))
        if rule == "ignore" or expectation.arguments is None:
            return True
        is_same = partial(same, in_part=rule == "partial")
        return is_same(call.arguments, narrowed(expectation.arguments, call.arguments, is_same))

    return agrees


def _recorded(rule: Rule) -> str:
    return f"{name_of(rule)}@{identity(rule)}" if callable(rule) else rule


def expected_calls(reference_outputs: Fields, reference: str | None) -> list[Expectation] | None:
    if reference is not None:
        value = at_path(reference_outputs, reference, "reference", "reference outputs")
    else:
        fields = named(reference_outputs, conventions.EXPECTED_TOOL_CALLS + conventions.TOOL_CALLS)
        value = reference_outputs[fields[0]] if fields else None
    return None if is_blank(value) else read_calls(value)


def _reported(outputs: Fields, transcript: Transcript, answer: str | None) -> object:
    """The calls that the target lists in its outputs. None means to use the transcript."""
    if answer is not None:
        is_there = outputs not in (None, {}, {"output": None})
        return (at_path(outputs, answer, "answer", "outputs") or []) if is_there else None
    if (transcript.observed and transcript.tool_calls) or is_one_reply(outputs):
        return None
    fields = named(outputs, conventions.TOOL_CALLS)
    return (outputs[fields[0]] or []) if fields else None


def _as_calls(reported: object) -> list[ToolCall]:
    calls = read_calls([reported] if isinstance(reported, str) else reported)
    return [ToolCall(name, given or {}, step=step) for step, (name, given) in enumerate(calls)]


def _counted(calls: list[ToolCall], requested: bool) -> list[ToolCall]:
    return [
        replace(call, ran=True)
        if not call.ran and (requested or normalise(call.name) in _CLOSING_TOOLS)
        else call
        for call in calls
    ]
