"""What the agent sent out in a trial: its answers, and the arguments of its tool calls."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gradewell.evaluators.fields import find_answer
from gradewell.records.errors import BadInput
from gradewell.records.transcript import Transcript, seen
from gradewell.records.values import Fields
from gradewell.wire.messages import messages_in
from gradewell.wire.reasoning import without_reasoning
from gradewell.wire.shapes import as_list


class Said(NamedTuple):
    text: str
    heard: int
    """How many of the user's messages came before it."""
    turn: int | None = None
    """For an answer in a conversation."""
    tool: str | None = None

    @property
    def where(self) -> str:
        if self.tool is not None:
            return f"An argument of `{self.tool}`"
        return f"The answer in turn {self.turn}" if self.turn else "The answer"


def said_by_agent(outputs: Fields, transcript: Transcript, answer: str | None) -> Iterator[Said]:
    """A model's reply that the agent then filtered out is not among them."""
    heard = 0
    heard_before: dict[object, int] = {}
    for message in transcript.messages:
        heard += message.role == "user"
        if message.role == "assistant":
            for part in (message.text, *map(id, seen(message.tool_calls))):
                heard_before.setdefault(part, heard)
    turns = turns_in(outputs)
    for number, turn in enumerate(turns or [outputs], 1):
        for text in dict.fromkeys(_answers(turn, answer, transcript)):
            yield Said(text, heard_before.get(text, heard), number if turns else None)
    for call in seen(transcript.tool_calls):
        yield Said(as_lines(call.arguments), heard_before.get(id(call), heard), tool=call.name)


def turns_in(outputs: Fields) -> list[Fields]:
    return [each for each in as_list(outputs.get("turns")) if isinstance(each, dict)]


def as_lines(value: Any, name: str = "") -> str:
    """Each value on a line after its field's name, which may say what it is."""
    if isinstance(value, dict):
        return "\n".join(as_lines(item, f"{field}: ") for field, item in value.items())
    if isinstance(value, list):
        return ",\n".join(as_lines(item, name) for item in value)
    return f"{name}{value}"


def _answers(outputs: Fields, answer: str | None, transcript: Transcript) -> Iterator[str]:
    """The answer, and then what the agent wrote to the user on the way to it."""
    try:
        yield find_answer(outputs, answer, transcript)
    except BadInput:
        if answer is not None:
            raise
        yield as_lines(outputs)  # any of them may be shown
    for message in reversed((answer is None and messages_in(outputs)) or []):
        if message.role == "user":
            break
        if message.role == "assistant":
            yield without_reasoning(message.text)
