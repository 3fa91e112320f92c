"""Writes the parts of a trial as text for a judge."""

from collections.abc import Iterator, Sequence

from gradewell.records.transcript import ToolCall, Transcript, seen
from gradewell.records.values import Fields, as_text


def numbered(name: str, texts: Sequence[str]) -> dict[str, str]:
    """The judge's material for a list of texts: `name`, or `name_1`, `name_2`, ..."""
    if len(texts) == 1:
        return {name: texts[0]}
    return {f"{name}_{number}": text for number, text in enumerate(texts, 1)}


def render_transcript(transcript: Transcript, outputs: Fields) -> str:
    steps = list(_steps(transcript))
    said = {message.text.strip() for message in transcript.messages}
    if (rest := _unsaid(outputs, said)) and as_text(outputs) not in said:
        steps.append(("final output", _fields(rest)))
    return render_steps(steps)


def _unsaid(outputs: Fields, said: set[str]) -> Fields:
    """The outputs that the messages do not show. A conversation has outputs for each turn."""
    turns = outputs.get("turns")
    if isinstance(turns, list) and all(isinstance(each, dict) for each in turns):
        rests = [_unsaid(each, said) for each in turns]
        outputs = outputs | {"turns": rests if any(rests) else None}
    return {
        name: value
        for name, value in outputs.items()
        if name != "messages" and value not in (None, [], {}) and as_text(value).strip() not in said
    }


def render_steps(steps: Sequence[tuple[str, str]]) -> str:
    """Write each step under a heading. Its text is indented, so it can't imitate a heading."""
    return "\n".join(
        "\n".join([f"[{' '.join(heading.split())}]", *(f"  {line}" for line in text.splitlines())])
        for heading, text in steps
    )


def _steps(transcript: Transcript) -> Iterator[tuple[str, str]]:
    """The steps, with each tool result after its call, and without the system prompt."""
    in_messages = [call for message in transcript.messages for call in seen(message.tool_calls)]
    answered = {call.id for call in in_messages if call.result or call.error}
    for message in transcript.messages:
        if message.role == "tool":
            if message.tool_call_id not in answered:
                yield f"result of {message.name or 'a tool'}", message.text
        elif message.role != "system" and message.text.strip():
            yield message.role, message.text
        for call in seen(message.tool_calls):
            yield from _call_steps(call)
    shown = set(map(id, in_messages))
    for call in transcript.tool_calls if transcript.observed else ():
        if id(call) not in shown:
            yield from _call_steps(call)


def _call_steps(call: ToolCall) -> Iterator[tuple[str, str]]:
    what = "tool call" if call.ran else "tool call that was requested but never ran"
    yield f"{what}: {call.name}", _fields(call.arguments)
    if call.error:
        yield f"error from {call.name}", call.error
    elif call.result:
        yield f"result of {call.name}", call.result


def _fields(fields: Fields) -> str:
    return "\n".join(f"{name}: {as_text(value)}" for name, value in fields.items())
