"""Examples that are conversations: their turns, and the replies scripted for interrupts."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from gradewell.engine.attachments import with_attachments
from gradewell.engine.options import MOST_TURNS
from gradewell.engine.targets import LoadedTarget
from gradewell.records import conventions
from gradewell.records.conventions import USER_TURNS
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.records.values import Fields, copy_of, is_blank, loads
from gradewell.wire.shapes import as_dict

TURNS = "turns"
REPLIES = "replies"

_FOR_EVALUATORS = (
    *conventions.REFERENCE,
    *conventions.ANSWER,
    *conventions.EXPECTED_TOOL_CALLS,
    *conventions.CRITERIA,
    *conventions.CLASS,
)


@dataclass(frozen=True, slots=True)
class Turn:
    inputs: Fields
    reference: Fields

    def as_fields(self) -> Fields:
        return {"inputs": self.inputs, "outputs": self.reference}


def inputs_of(example: Example, target: LoadedTarget | None = None) -> Fields:
    """A copy of what the target gets, so that it may change it."""
    inputs: Fields = copy_of(example.inputs)
    if REPLIES in inputs and _scripts_replies(example, target):
        del inputs[REPLIES]
    if example.attachments and target is not None:
        return with_attachments(inputs, example.attachments, target.adapter)
    return inputs


def replies_of(example: Example, target: LoadedTarget) -> list[Any]:
    if REPLIES in example.inputs and _scripts_replies(example, target):
        return _as_list(example.inputs[REPLIES])
    return _as_list(example.metadata[REPLIES]) if REPLIES in example.metadata else []


def opening_inputs(example: Example, target: LoadedTarget | None = None) -> Fields:
    """What the target's first call gets."""
    turns = scripted_turns(example, target)
    return turns[0].inputs if turns else inputs_of(example, target)


def scripted_turns(example: Example, target: LoadedTarget | None) -> list[Turn]:
    """The turns that an example lists, if any. Its other inputs go with every turn."""
    if not isinstance(example.inputs.get(TURNS), list | str):
        return []
    shared = inputs_of(example, target)
    given, references = _as_list(shared.pop(TURNS)), _as_list(example.outputs.get(TURNS))
    # It is an ordinary input if the target names it, if there is a question, or if it is a count.
    is_data = (target is not None and TURNS in target.adapter.fields) or shared.get("question")
    if is_data or (len(given) == 1 and str(example.inputs[TURNS]).strip().isdecimal()):
        return []
    if any(as_dict(each).get("role", "user") != "user" for each in given):
        from gradewell.files.formats.turns import from_messages

        # The assistant's messages are references, and are never played.
        opening, given, replies = from_messages(given)
        shared |= {"messages": opening} if opening else {}
        references = references or replies
    if len(given) > MOST_TURNS:
        raise BadInput(f"An example has {len(given):,} turns; the most is {MOST_TURNS}.")
    references += [None] * len(given)
    return [read_turn(each, shared, references[index]) for index, each in enumerate(given)]


def scenario_of(example: Example) -> Any:
    """What a simulated user plays, from the inputs or else the metadata. None if there is none."""
    for fields in (example.inputs, example.metadata):
        for name in conventions.named(fields, conventions.SCENARIO):
            if fields[name] and not is_blank(fields[name]):
                return fields[name]
    return None


def without_scenario(example: Example) -> Example:
    hidden = conventions.named(example.inputs, conventions.SCENARIO)
    return replace(example, inputs={k: v for k, v in example.inputs.items() if k not in hidden})


def opening_turns(example: Example, target: LoadedTarget | None) -> tuple[list[Turn], Fields]:
    """The turns before a simulated user takes over, and the inputs that go with every turn.

    They are the scripted turns, or else the question, or else a history's last message.
    """
    shared, turns = inputs_of(example, target), scripted_turns(example, target)
    if turns or is_blank(shared.get(TURNS)) or shared[TURNS] == []:
        shared.pop(TURNS, None)
    asked = {name: shared.pop(name) for name in conventions.named(shared, conventions.QUESTION)[:1]}
    if turns:
        return turns, shared
    if not all(map(is_blank, asked.values())):
        return [Turn(shared | asked, {})], shared
    history = shared.get("messages")
    if history and isinstance(history, list) and as_dict(history[-1]).get("role") == "user":
        return [Turn(shared | {"question": history.pop().get("content")}, {})], shared
    return [], shared


def next_turn(said: str | Fields, shared: Fields, played: list[Turn]) -> Turn:
    """A user's text goes in the field that held the first turn's question."""
    names = conventions.named(played[0].inputs, conventions.QUESTION) if played else []
    if isinstance(said, str) and names:
        return Turn(shared | {names[0]: said}, {})
    return read_turn(said, shared)


def played_turns(trial: Trial) -> list[Turn]:
    """Read from the stored trial alone, so that grading again sees the same turns."""
    outputs = trial.outputs or {}
    answers, asked = outputs.get(TURNS), outputs.get(USER_TURNS)
    if not isinstance(answers, list) or answers == trial.inputs.get(TURNS):
        return []
    if len(answers) > MOST_TURNS or not all(isinstance(each, dict) for each in answers):
        return []
    if not isinstance(asked, list):
        return scripted_turns(trial.example, None)
    shared = {name: value for name, value in trial.inputs.items() if name != TURNS}
    return [read_turn(each, shared) for each in copy_of(asked)]


def _scripts_replies(example: Example, target: LoadedTarget | None) -> bool:
    can_pause = target and target.adapter.can_pause and REPLIES not in target.adapter.fields
    return bool(can_pause) and isinstance(example.inputs[REPLIES], list)


def turn_name(number: int) -> str:
    return f"turn {number}"


def as_trials(trial: Trial, turns: list[Turn]) -> tuple[Trial, list[Trial]]:
    """A played conversation as evaluators see it: as a whole, and turn by turn."""
    asked = turns[-1].inputs | {TURNS: [turn.inputs for turn in turns]}
    said = {name: value for name, value in (trial.outputs or {}).items() if name != USER_TURNS}
    whole = replace(trial, example=replace(trial.example, inputs=asked), outputs=said)
    answers = _as_list(said.get(TURNS))
    parts = []
    for number, (turn, outputs) in enumerate(zip(turns, answers, strict=False), 1):
        example = replace(trial.example, inputs=turn.inputs, outputs=turn.reference)
        spans = _subtree(trial, turn_name(number))
        parts.append(replace(trial, example=example, outputs=outputs, spans=spans))
    return whole, parts


def read_turn(given: Any, shared: Fields | None = None, reference: Any = None) -> Turn:
    """From a text, a message, or a dict of inputs that may also hold the turn's reference."""
    shared = shared or {}
    if not isinstance(reference, dict):
        reference = {} if is_blank(reference) else {"answer": reference}
    if not isinstance(given, dict):
        return Turn(shared | {"question": given}, reference)
    if isinstance(given.get("inputs"), dict):
        return Turn(shared | given["inputs"], given.get("outputs") or reference)
    if given.keys() == {"role", "content"}:
        return Turn(shared | {"question": given["content"]}, reference)
    hidden = {name: given.pop(name) for name in conventions.named(given, _FOR_EVALUATORS)}
    return Turn(shared | given, hidden or reference)


def _as_list(value: object) -> list[Any]:
    """A list as it is, or as it is typed into a cell: as JSON, or one item to a line."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError):
            value = loads(value)
    if isinstance(value, str):
        return [line for line in value.splitlines() if line.strip()]
    return [] if value is None else copy_of(value if isinstance(value, list) else [value])


def _subtree(trial: Trial, name: str) -> list[Span]:
    found = [span for span in trial.spans if span.parent_id == trial.id and span.name == name][:1]
    children: dict[str | None, list[Span]] = {}
    for span in trial.spans:
        children.setdefault(span.parent_id, []).append(span)
    for span in found:
        found += children.get(span.id, ())
    return found[:1] + sorted(found[1:], key=lambda span: span.start)
