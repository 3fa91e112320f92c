"""Gives a span the messages that came as log records, in whatever order and however often.

The span's extras list the time and digest of each record that it has. So a record that comes later
finds its place, and no message is stored twice.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

from gradewell.records.credentials import Doubt
from gradewell.records.logged_event import LoggedEvent
from gradewell.records.secrets import hide, known_secrets, secrets_in
from gradewell.records.span import Span
from gradewell.records.span_update import SpanUpdate
from gradewell.records.values import Fields, quick_json
from gradewell.wire.messages import as_arguments
from gradewell.wire.otel import describe_span
from gradewell.wire.otel_messages import (
    CHOICE,
    DETAILS,
    SYSTEM,
    conversation_of,
    prompt_of,
    reply_of,
    tool_run_in,
)
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of

_PROMPT, _REPLY = "logged_prompt", "logged_reply"
_CONTENT = "gen_ai.event.content"
_MESSAGES = ("gen_ai.input.messages", "gen_ai.output.messages", SYSTEM, _CONTENT)
_ELIDED = "<elided>"
"""What Google's instrumentations send in place of a message that they were told to leave out."""


def with_hidden_settings(events: Iterable[LoggedEvent]) -> Iterator[LoggedEvent]:
    """An event may be stored before its span. Like a span, it keeps only its messages as sent."""
    known = known_secrets()
    for event in events:
        names = (name for name in event.fields if name.startswith("gen_ai."))
        rest = {name: event.fields[name] for name in names if name not in _MESSAGES}
        secrets = secrets_in(quick_json(rest), known, Doubt.NONE)
        yield event._replace(fields=event.fields | hide(rest, secrets))


def add_logged_events(update: SpanUpdate, events: Iterable[LoggedEvent]) -> None:
    """What the span itself has comes first, then the details of the call, then single messages."""
    update.extras = dict(update.extras)
    for event in events:
        if event.name == DETAILS:
            _add_details(update, event.fields)
        elif not _has_content(event.fields):
            continue  # an empty answer would fail, where an unknown one is left ungraded
        elif update.kind == "tool":
            _add_tool_run(update, event)
        elif event.name == CHOICE:
            _add_choice(update, event)
        else:
            _add_message(update, event)


def _add_details(update: SpanUpdate, fields: Fields) -> None:
    told = Span(update.id, "", None, update.name or "", "chain", update.start or 0, update.end)
    metadata = update.metadata or {}
    describe_span(told, metadata | fields)
    if told.inputs and (update.extras.pop(_PROMPT, None) or not update.inputs):
        update.inputs = told.inputs
    if told.outputs and (update.extras.pop(_REPLY, None) or not update.outputs):
        update.outputs = told.outputs
    update.usage, update.model = update.usage or told.usage, update.model or told.model
    update.provider = update.provider or told.provider
    update.metadata = (told.metadata or {}) | metadata


def _add_message(update: SpanUpdate, event: LoggedEvent) -> None:
    marks = update.extras.get(_PROMPT, [])
    if (update.inputs and not marks) or [event.time, event.digest] in marks:
        return
    read = prompt_of if update.kind == "llm" else conversation_of
    if not (new := read({}, [(event.name, event.fields)])):
        return
    messages = list((update.inputs or {}).get("messages", ()))
    system = decoded((update.metadata or {}).get(SYSTEM))
    if system and not messages and update.kind == "llm":
        messages = [{"role": "system", "content": system}]
    place = bisect(marks, event.time, key=itemgetter(0))
    messages.insert(len(messages) - len(marks) + place, new[0])
    update.inputs = {"messages": messages}
    update.extras[_PROMPT] = [*marks[:place], [event.time, event.digest], *marks[place:]]


def _add_choice(update: SpanUpdate, event: LoggedEvent) -> None:
    """Of several choices, the first is the reply."""
    index = event.fields.get("index")
    rank = [index if isinstance(index, int) else 0, event.time]
    if not update.outputs or rank < update.extras.get(_REPLY, []):
        update.outputs = {"messages": reply_of({}, [(event.name, event.fields)])}
        update.extras[_REPLY] = rank


def _add_tool_run(update: SpanUpdate, event: LoggedEvent) -> None:
    asked, answered = tool_run_in([(event.name, event.fields)])
    if asked is not None and not update.inputs:
        update.inputs = as_arguments(decoded(asked))
    if answered is not None and not update.outputs:
        update.outputs = answered if isinstance(answered, dict) else {"output": answered}


def _has_content(fields: Fields) -> bool:
    """Unless it is told to capture content, an instrumentation sends only roles and tool names."""
    body = as_dict(decoded(fields.get(_CONTENT))) or fields
    message: Any = body.get("message")
    inner = message if isinstance(message, dict) else {"content": message}
    calls = as_list(decoded(first_of(body | inner, "tool_calls")))
    functions = (as_dict(as_dict(call).get("function")) or as_dict(call) for call in calls)
    content = inner.get("content") or body.get("content")
    return content not in (None, _ELIDED) or any("arguments" in each for each in functions)
