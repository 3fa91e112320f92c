"""Joins the events that an agent's server streamed into one result.

Servers name their events as they like, so each is known by the words in its name.
"""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from gradewell.records.conventions import ANSWER, CONTEXT, OUTPUT, SOURCE, named
from gradewell.records.values import Fields, as_text, is_blank, loads
from gradewell.wire.deltas import delta_of
from gradewell.wire.listed_calls import lists_calls
from gradewell.wire.messages import as_arguments
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of, text_of
from gradewell.wire.streams import has_content, join_chunks

_TEXTS = ("delta", "textDelta", "token", "chunk", "content", "text")
_PAYLOADS = ("messages", "choices", "content", "text", "data")
_FAILURE = re.compile(r"(error|failed|failure|exception|abort)$")
_ASIDE = re.compile(
    "reason|think|thought|tool|function|status|progress|step|node|meta|ping|heartbeat|keepalive"
    "|^log|debug|start|source|citation|document|retriev|context|usage|warning|info|suggest|state"
)
"""The events that are no part of the answer."""
_LAST = re.compile("final|done|complete|finish|result|end$|^values$|^replace")
"""The events whose answer, if they have one, is the whole answer."""


class Event(NamedTuple):
    name: str
    """The `event:` line of a server-sent event, or empty."""
    data: Any

    @property
    def kind(self) -> str:
        named_inside = text_of(as_dict(self.data), "type", "event") or ""
        kind = named_inside if self.name in ("", "message") else self.name
        return re.sub(r"[\W_]", "", kind.lower())


def event_of(name: str, text: str) -> Event:
    """An object is parsed. Other data stays text, since `15` or `true` may be a token."""
    data = decoded(text) if text.startswith(("{", "[")) else text
    return Event(name, data if data and isinstance(data, dict | list) else text)


def is_error_reply(reply: object) -> bool:
    """Whether it reports an error and no answer. With an answer, the error is only a field."""
    if not isinstance(reply, dict):
        return False
    status = str(reply.get("status")).lower()
    if not (reply.get("error") or reply.get("errors") or status == "error"):
        return False
    return all(is_blank(reply[name]) for name in named(reply, ANSWER + OUTPUT + _PAYLOADS))


def is_failure(event: Event) -> bool:
    """Whether it says that the run failed. A tool's failure is the agent's to handle."""
    fields, kind = as_dict(event.data), event.kind
    if "tool" in kind:
        return False
    choices = [as_dict(choice) for choice in as_list(fields.get("choices"))]
    endings = [text_of(each, "finish_reason", "finishReason") for each in (fields, *choices)]
    if _FAILURE.search(kind) or "error" in endings or (choices and fields.get("error")):
        return True
    return is_error_reply(fields)


def brings_answer(event: Event) -> bool:
    if delta_of(event.data) is not None:
        return has_content(event.data)
    return not _ASIDE.search(event.kind) and bool(_text_in(event))


def join_events(events: list[Event]) -> object:
    """The answer as `output`, beside what the other events said, such as sources or usage."""
    if any(delta_of(event.data) is not None for event in events):  # a model's own chunks
        return join_chunks([event.data for event in events])
    texts = [event.data for event in events if isinstance(event.data, str)]
    if texts and all(len(text) > 1 and text[0] == text[-1] == '"' for text in texts if text):
        events = [Event(name, _unquoted(data)) for name, data in events]
    pieces: list[str] = []
    whole: str | None = None
    states: list[object] = []
    fields: Fields = {}
    for event in events:
        kind, text, data = event.kind, _text_in(event), as_dict(event.data)
        if _ASIDE.search(kind):
            found = (
                event.data if isinstance(event.data, list) else first_of(data, "data", "content")
            )
            if isinstance(found, list) and not isinstance(data.get(kind), list):
                data = {kind: found}
        elif text is None and has_content(event.data):  # a graph's state, or a structure
            states = [event.data] if kind == "values" else [*states, event.data]
        elif text and _LAST.search(kind):
            # `event: done` with `data: ok` only marks the end.
            whole = text if data or not pieces or "final" in kind else whole
        elif text is not None:
            pieces.append(text)
        fields |= {n: v for n, v in data.items() if _is_about_the_run(n, v)}
    if calls := _tool_calls(events):
        fields["tool_calls"] = calls
    if whole is None and not pieces and states:
        joined = join_chunks(states)
        return fields | joined if isinstance(joined, dict) else joined
    return {"output": _joined(pieces) if whole is None else whole} | fields


def _unquoted(data: Any) -> Any:
    with suppress(ValueError):
        return loads(data) if isinstance(data, str) else data
    return data


def _text_in(event: Event) -> str | None:
    data = event.data
    while isinstance(data, dict):
        names = [*named(data, OUTPUT + ANSWER), *_TEXTS, "message", "data"]
        if "messages" in data or data.get("role") not in (None, "assistant", "ai"):
            return None
        data = next((data[name] for name in names if isinstance(data.get(name), str | dict)), None)
    return data if isinstance(data, str) else None


def _is_about_the_run(name: str, value: object) -> bool:
    return name in ("usage", "model", "citations") or (
        isinstance(value, list) and (lists_calls(name) or bool(named([name], CONTEXT + SOURCE)))
    )


def _joined(pieces: list[str]) -> str:
    """Some servers send the whole text so far each time."""
    grows = len(pieces) > 2 and all(new.startswith(old) for old, new in pairwise(pieces))
    return pieces[-1] if grows and len(set(pieces)) > 2 else "".join(pieces)


def _tool_calls(events: list[Event]) -> list[Fields]:
    """From the events of Vercel's AI SDK and of AG-UI, which name each call by `toolCallId`."""
    calls: dict[str, Fields] = {}
    for data in (as_dict(event.data) for event in events):
        if call_id := text_of(data, "toolCallId"):
            call = calls.setdefault(call_id, {"id": call_id, "args": ""})
            if piece := text_of(data, "delta"):
                call["args"] = as_text(call["args"]) + piece
            said = {
                "name": text_of(data, "toolName", "toolCallName"),
                "args": first_of(data, "input", "args"),
                "result": first_of(data, "output", "result", "content"),
                "error": text_of(data, "errorText"),
            }
            call |= {name: value for name, value in said.items() if value is not None}
    return [call | {"args": as_arguments(call["args"])} for call in calls.values()]
