"""Finds the answer, the references and the question among a trial's fields.

A misnamed or ambiguous field is `BadInput`. An agent that gave no answer is not bad input: its
answer is empty, and fails.
"""

from collections.abc import Iterable
from typing import Any

from gradewell.records import conventions
from gradewell.records.conventions import named, normalise
from gradewell.records.errors import BadInput, listed
from gradewell.records.transcript import Message, Transcript
from gradewell.records.values import Fields, as_text, is_blank
from gradewell.wire.reasoning import mentions_reasoning, without_reasoning

Convention = tuple[str, ...]

TOOL = "tool:"

ANSWER_NAMES = (conventions.OUTPUT, conventions.ANSWER)
"""Tried in turn: `final_answer` outranks `result`."""
REFERENCE_NAMES = (conventions.REFERENCE, conventions.ANSWER, conventions.OUTPUT)

_TURNS = "turns"
_TEXT_NAMES = ("content", "text", "message")
_REASONING = frozenset(
    [
        "reasoning",
        "reasoningcontent",
        "reasoningdetails",
        "thinking",
        "thought",
        "thoughts",
        "chainofthought",
        "scratchpad",
        "추론",
        "사고과정",
        "思考",
        "思考过程",
        "推理过程",
    ]
)
_NOT_AN_ANSWER = _REASONING.union(conventions.QUESTION, conventions.CONTEXT, conventions.SOURCE)
_FOR_OTHER_EVALUATORS = frozenset(
    conventions.EXPECTED_TOOL_CALLS
    + conventions.STATE_REFERENCES
    + conventions.TOOL_CALLS
    + conventions.CRITERIA
    + conventions.SOURCE
    + conventions.CONTEXT
    + (_TURNS,)
)
_REFERENCES_OF_ANY_KIND = frozenset(
    conventions.REFERENCE
    + conventions.EXPECTED_TOOL_CALLS
    + conventions.CRITERIA
    + conventions.CLASS
    + conventions.SOURCE
    + ("answer", "answers", "답변", "答案")
)


def needs_transcript(answer: str | None) -> bool:
    """Whether `find_answer` must be given the transcript, which takes time to make."""
    return answer is not None and answer.startswith(TOOL)


def find_answer(
    outputs: Fields,
    answer: str | None,
    transcript: Transcript | None = None,
    sought: Iterable[str] = (),
) -> str:
    """The target's answer as text; empty where it gave none.

    Its reasoning is left out, unless one of the `sought` texts or patterns names a reasoning tag.
    """
    value = _given(outputs, answer, transcript, ANSWER_NAMES)
    if answer is None and isinstance(value := unwrapped(value), dict):
        said = _without(value, _NOT_AN_ANSWER)
        is_text = len(said) == 1 and said[0] in _TEXT_NAMES
        value = value[said[0]] if is_text else {n: value[n] for n in _without(value, _REASONING)}
    return text_of(value if any(map(mentions_reasoning, sought)) else _without_reasoning(value))


def find_answer_value(
    outputs: Fields,
    answer: str | None,
    transcript: Transcript | None = None,
    names: tuple[Convention, ...] = ANSWER_NAMES,
) -> Any:
    """The target's answer as a value, without its reasoning; None where it gave none."""
    return _without_reasoning(_given(outputs, answer, transcript, names))


def _without_reasoning(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_reasoning(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_reasoning(item) for item in value]
    return without_reasoning(value) if isinstance(value, str) else value


def _given(
    outputs: Fields,
    answer: str | None,
    transcript: Transcript | None,
    names: tuple[Convention, ...],
) -> Any:
    if answer is not None and needs_transcript(answer):
        return _tool_argument(answer, transcript or Transcript())
    if answer is not None:
        return _reply_in(at_path(outputs, answer, "answer", "outputs"))
    outputs = _last_turn(outputs)
    if _holds_nothing(outputs):
        return None
    if (field := _conventional(outputs, names, "answer", "outputs")) is not None:
        return _reply_in(outputs[field], names)
    if len(outputs) == 1:
        return _reply_in(next(iter(outputs.values())), names)
    if (messages := _messages(outputs)) is not None:
        return _last_reply(messages)
    # A graph's state repeats the question and what was retrieved beside the answer.
    others = named(outputs, _TEXT_NAMES) or _without(outputs, _NOT_AN_ANSWER)
    if len(others) != 1:
        raise _ambiguous(others or outputs, "answer", "outputs")
    return _reply_in(outputs[others[0]])


def has_plain_answer(outputs: Fields) -> bool:
    """Whether the outputs are empty, or hold a conventional field or messages."""
    outputs = _last_turn(outputs)
    conventional = any(named(outputs, convention) for convention in ANSWER_NAMES)
    conventional |= len(outputs) == 1 and bool(named(outputs, _TEXT_NAMES))
    return conventional or not outputs or _messages(outputs) is not None


def unwrapped(value: Any, names: tuple[Convention, ...] = ANSWER_NAMES) -> Any:
    """The answer inside a wrapper such as `{"answer": ..., "sources": ...}`, else the value."""
    if isinstance(value, dict):
        inside = [name for convention in names for name in named(value, convention)]
        if len(inside) == 1:
            return unwrapped(_reply_in(value[inside[0]]), names)
    return value


def find_references(reference_outputs: Fields, reference: str | None) -> list[str]:
    """Every right answer as text; none where the reference is blank."""
    value = find_reference_value(reference_outputs, reference)
    return [text_of(item) for item in alternatives(value)]


def find_reference_value(
    reference_outputs: Fields,
    reference: str | None,
    names: tuple[Convention, ...] = REFERENCE_NAMES,
) -> Any:
    """The reference as it was written; None where there is none."""
    fields = list(answer_fields(reference_outputs))
    if reference is not None:
        if not fields and _first_step(reference_outputs, reference) is None:
            return None
        return _reply_in(at_path(reference_outputs, reference, "reference", "reference outputs"))
    if len(fields) > 1:
        if field := _conventional(reference_outputs, names, "reference", "reference outputs"):
            return _reply_in(reference_outputs[field])
        if (messages := _messages(reference_outputs)) is not None:
            return _last_reply(messages)
        if not all(is_blank(reference_outputs[name]) for name in fields):
            raise _ambiguous(fields, "reference", "reference outputs")
    return _reply_in(reference_outputs[fields[0]]) if fields else None


def find_question(inputs: Fields, question: str | None) -> str:
    """What was asked. If no single field is the question, it is all the inputs."""
    if question is not None:
        value = at_path(inputs, question, "question", "inputs")
    elif len(fields := named(inputs, conventions.QUESTION) or list(inputs)) == 1:
        value = inputs[fields[0]]
    else:
        references = reference_fields(inputs)  # a test's parameters hold both
        asked = {name: value for name, value in inputs.items() if name not in references}
        value = next(iter(asked.values())) if len(asked) == 1 else asked or None
    said = [message.text for message in _messages(value) or () if message.role == "user"]
    return said[-1] if said else text_of(value)


def answer_fields(reference_outputs: Fields) -> Fields:
    """The references without those for other evaluators, such as expected calls and sources."""
    return {n: reference_outputs[n] for n in _without(reference_outputs, _FOR_OTHER_EVALUATORS)}


def reference_fields(fields: Fields) -> Fields:
    """The fields that are named like references, for example among a test's parameters."""
    return {
        name: value
        for name, value in fields.items()
        if normalise(name) in _REFERENCES_OF_ANY_KIND
        or normalise(name).startswith(("expected", "reference"))
    }


def alternatives(reference: object) -> list[Any]:
    """The right answers in a reference: a list holds several, and `[]` is itself one."""
    items = reference if isinstance(reference, list) and reference else [reference]
    return [item for item in items if not is_blank(item)]


def text_of(value: object) -> str:
    return "" if value is None else as_text(value)


def at_path(fields: Fields, path: str, option: str, whose: str) -> Any:
    """The value at a dotted path such as `result.items.0`; None if a step of the path is empty."""
    value: Any = fields
    rest = path
    while rest and not _holds_nothing(value):
        step, _, after = rest.partition(".")
        if isinstance(value, list) and step.removeprefix("-").isdecimal():
            value, rest = value[int(step)] if -len(value) <= int(step) < len(value) else None, after
        elif isinstance(value, dict) and (found := _first_step(value, rest)):
            value, rest = value[found[0]], found[1]
        elif isinstance(value, dict) and list(value) == ["output"]:
            value = value["output"]  # how a result that is not a dict, such as a model, is stored
        else:
            there = listed(value) if isinstance(value, dict) else "a value with no fields"
            raise BadInput(
                f'{option}="{path}" names nothing in the {whose}: in place of `{step}` there is '
                f"{there}. Set {option}= to a field that is there."
            )
    return None if rest else value


def _last_turn(outputs: Fields) -> Fields:
    """A conversation's outputs are those of its last turn, beside a list of every turn's."""
    if not isinstance(outputs.get(_TURNS), list):
        return outputs
    return {
        name: value
        for name, value in outputs.items()
        if name not in (_TURNS, conventions.USER_TURNS)
    }


def _first_step(fields: Fields, path: str) -> tuple[str, str] | None:
    """The field that a path starts with, and the rest of it. A field's name may hold a dot."""
    if path in fields:
        return path, ""
    step, _, rest = path.partition(".")
    if step in fields:
        return step, rest
    alike = named(fields, (normalise(step),))
    return (alike[0], rest) if len(alike) == 1 else None


def _tool_argument(answer: str, transcript: Transcript) -> Any:
    """From the tool's last call that ran, else from its last request."""
    wanted = answer.removeprefix(TOOL)
    steps = wanted.split(".")
    # A tool's name may hold dots too, so try the longest name first.
    for length in range(len(steps), 0, -1):
        name = normalise("".join(steps[:length]))
        calls = [call for call in transcript.tool_calls if normalise(call.name) == name]
        if calls:
            call = ([call for call in calls if call.ran] or calls)[-1]
            path = ".".join(steps[length:])
            if not path and len(call.arguments) == 1:
                return next(iter(call.arguments.values()))
            return at_path(call.arguments, path, "answer", f"arguments of `{call.name}`")
    return None


def _conventional(
    fields: Fields, names: tuple[Convention, ...], option: str, whose: str
) -> str | None:
    for convention in names:
        if found := named(fields, convention):
            if any(fields[other] != fields[found[0]] for other in found[1:]):
                raise _ambiguous(found, option, whose)
            return found[0]
    return None


def _reply_in(value: Any, names: tuple[Convention, ...] = ANSWER_NAMES) -> Any:
    """The last reply, where the value is a conversation or a message."""
    if isinstance(value, dict) and any(named(value, convention) for convention in names):
        return value
    messages = _messages(value)
    if messages is None and isinstance(value, list) and any(map(_is_content_block, value)):
        messages = _messages({"role": "assistant", "content": value})
    return value if messages is None else _last_reply(messages)


def _is_content_block(item: object) -> bool:
    """Whether it is the thinking in a message's `content`, which a target returned by itself."""
    if not isinstance(item, dict):
        return False
    is_thinking = item.get("type") in ("thinking", "redacted_thinking", "reasoning")
    return is_thinking or item.get("thought") is True or "reasoningContent" in item


def _messages(value: object) -> list[Message] | None:
    first = value[0] if isinstance(value, list) and value else value
    if not isinstance(first, dict | list) or not first:
        return None
    from gradewell.wire.messages import messages_in

    return messages_in(value)


def _last_reply(messages: list[Message]) -> str | None:
    """The assistant's last text after the last question. Final calls such as `done` are skipped."""
    for message in reversed(messages):
        if message.role == "user":
            break
        if message.role == "assistant" and (message.text.strip() or not message.tool_calls):
            return message.text
    return None


def _holds_nothing(value: object) -> bool:
    """Also true of `{"output": None}`, which is how a target that returned None is stored."""
    if isinstance(value, dict) and len(value) == 1:
        value = value.get("output", value)
    return is_blank(value) or value in ({}, [])


def _without(fields: Fields, names: frozenset[str]) -> list[str]:
    return [name for name in fields if normalise(name) not in names]


def _ambiguous(fields: Iterable[str], option: str, whose: str) -> BadInput:
    names = list(fields)
    return BadInput(
        f"Any of {listed(names)} in the {whose} could be the {option}. "
        f'Pick one with the evaluator\'s option, as in {option}="{names[0]}".'
    )
