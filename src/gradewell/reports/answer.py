"""A trial's answer: what the agent did, what changed in its environment, and what it said."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from gradewell.records.conventions import ANSWER, OUTPUT, TOOL_CALLS, USER_TURNS, named, normalise
from gradewell.records.state import ABSENT, StateChange
from gradewell.records.state_differences import changed_state
from gradewell.records.transcript import ToolCall
from gradewell.records.trial import Trial
from gradewell.records.values import Fields, as_text, dumps, is_blank
from gradewell.reports.wording import counted, gist, in_words
from gradewell.wire.actions import actions_in
from gradewell.wire.exchange import exchanges_of
from gradewell.wire.last_text import last_text
from gradewell.wire.media import named_files

_ABSENT, _ACTIONS_IN_LINES = "∅", 5


@dataclass(frozen=True, slots=True)
class Action:
    tool: str
    arguments: dict[str, str]
    outcome: Literal["done", "failed", "requested"]


@dataclass(frozen=True, slots=True)
class Answer:
    actions: list[Action]
    changes: dict[str, tuple[str, str]] | None
    """By field of the environment, its value before and after. None if the state is unknown."""
    said: Fields
    """The outputs, without what only repeats the input or a tool."""
    names_its_field: bool = False
    """Whether they are only a field beside the conversation, such as a class. It needs its name."""
    other_tools: frozenset[str] = frozenset()
    """Those of the calls that ran and were not seen to act."""

    @property
    def has_acted(self) -> bool:
        return bool(self.actions or self.changes)


def answers_of(trials: Sequence[Trial]) -> list[Answer]:
    """Answers to be compared. A tool that is seen to act in one counts as acting in all."""
    answers = list(map(answer_of, trials))
    tools = {x.tool for answer in answers for x in answer.actions if x.outcome == "done"}
    return [
        answer if tools.isdisjoint(answer.other_tools) else answer_of(trial, tools)
        for trial, answer in zip(trials, answers, strict=True)
    ]


def answer_of(trial: Trial, acting_tools: Container[str] = ()) -> Answer:
    """Of the trial's spans it needs only those that `add_acting_spans` reads."""
    outputs, calls, acted = trial.outputs or {}, list[ToolCall](), list[ToolCall]()
    if trial.measures.tool_calls or trial.measures.model_calls or not _is_flat(outputs):
        with suppress(Exception):  # a client's values can have any shape, and must still be shown
            exchanges = exchanges_of(trial.inputs, outputs, trial.spans)
            calls, acted = [x for each in exchanges for x in each.calls], actions_in(exchanges)
    seen = set(map(id, acted))
    acted = [x for x in calls if id(x) in seen or (_is_done(x) and x.name in acting_tools)]
    others = frozenset(x.name for x in calls if id(x) not in seen and _is_done(x))
    change, changes = StateChange.in_spans(trial.spans), None
    if change is not None and not change.unreadable:
        changes = {x.field: (_value(x.before), _value(x.after)) for x in changed_state(change)}
        # The state is the better evidence. A call adds to it only with a text that is not in it.
        state = dumps(change.after)
        acted = [x for x in acted if not _is_done(x) or _has_text_outside(x, state)]
    actions = list(map(_action, acted))
    results = {call.result for call in calls if call.result} if actions or changes else set()
    # A graph's state repeats its inputs.
    own = {name: x for name, x in outputs.items() if trial.inputs.get(name, ABSENT) != x}
    said = dict(_said(own or outputs, results, bool(actions or changes)))
    is_aside = len(said) == 1 < len(outputs) and not named(said, OUTPUT + ANSWER)
    return Answer(actions, changes, said, is_aside, others)


def answer_lines(trial: Trial) -> list[tuple[str, str]]:
    """The answer as (name, text) lines."""
    answer = answer_of(trial)
    lines = [
        (
            {"done": "did", "failed": "tried", "requested": "requested"}[each.outcome],
            f"{each.tool}({'; '.join(f'{name}: {x}' for name, x in each.arguments.items())})",
        )
        for each in answer.actions
    ]
    if answer.changes is not None:
        changed = (f"{field}: {old} → {new}" for field, (old, new) in answer.changes.items())
        lines.append(("changed", "; ".join(changed) or "nothing"))
    if (hidden := len(answer.actions) - _ACTIONS_IN_LINES) > 0:
        lines[_ACTIONS_IN_LINES : len(answer.actions)] = [("did", counted(hidden, "more action"))]
    name = f"{next(iter(answer.said))}: " if answer.names_its_field else ""
    return [*lines, ("answer", name + gist(answer.said, "assistant"))]


def answer_text(trial: Trial) -> str:
    """The answer for one cell of a sheet."""
    *deeds, (_, said) = answer_lines(trial)
    return "\n".join([*(f"{name}: {text}" for name, text in deeds), said]).strip()


def _said(outputs: Fields, results: set[str], has_acted: bool) -> Iterator[tuple[str, object]]:
    is_played = USER_TURNS in outputs or (len(outputs) > 1 and "turns" in outputs)
    for name, value in outputs.items():
        if is_played and name in (USER_TURNS, "turns"):  # the others are those of the last turn
            continue
        if has_acted and normalise(name) in TOOL_CALLS:
            continue
        if (reply := last_text(name, value, "assistant")) is not None:
            # A tool's result is the answer only of an agent that has no other.
            if reply := reply or (not has_acted and last_text(name, value, "tool")) or "":
                yield "reply" if "reply" not in outputs else name, reply
        elif value == [] and name == "messages":
            continue
        elif not (has_acted and (is_blank(value) or as_text(value) in results)):
            yield name, value


def _is_flat(outputs: Fields) -> bool:
    return not any(isinstance(value, dict | list) for value in outputs.values())


def _is_done(call: ToolCall) -> bool:
    return call.ran and call.error is None


def _has_text_outside(call: ToolCall, state: str) -> bool:
    texts = (x for x in call.arguments.values() if isinstance(x, str) and len(x.encode()) > 40)
    return any(dumps(text)[1:-1] not in state for text in texts)


def _action(call: ToolCall) -> Action:
    arguments = {name: named_files(in_words(value)) for name, value in call.arguments.items()}
    if not call.ran:
        return Action(call.name, arguments, "requested")
    return Action(call.name, arguments, "done" if call.error is None else "failed")


def _value(value: object) -> str:
    return _ABSENT if value is ABSENT else named_files(in_words(value)) or '""'
