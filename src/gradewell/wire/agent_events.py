"""Joins the events that an agent's server streamed into one result.

Servers name their events as they like, so each is known by the words in its name.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from gradewell.records.conventions import ANSWER, CONTEXT, OUTPUT, SOURCE, named
from gradewell.records.values import Fields, as_text, is_blank, loads
from gradewell.wire.deltas import delta_of
from gradewell.wire.listed_calls import lists_calls
from gradewell.wire.messages import as_arguments, messages_in
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of, text_of
from gradewell.wire.streams import has_content, join_chunks

_TEXTS = ("delta", "textDelta", "token", "chunk", "content", "text", "message", "data")
_PAYLOADS = ("messages", "choices", "content", "text", "data")
_FAILURE = re.compile(r"(error|failed|failure|exception|abort)$")
_ASIDE = re.compile(
    "reason|think|thought|tool|function|status|progress|step|node|meta|ping|heartbeat|keepalive"
    "|^log|debug|start|source|citation|document|retriev|context|usage|warning|info|suggest|state"
)
"""The events that are not part of the answer."""
_LAST = re.compile("final|done|complete|finish|result|end$|^replace")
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
    if isinstance(data, list) and not name and not any(isinstance(each, dict) for each in data):
        return Event(name, text)  # a citation, such as `[1]`
    return Event(name, data if data or name else text)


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
    return not _ASIDE.search(event.kind) and bool(_text_in(event.data)[1])


def join_events(events: list[Event]) -> object:
    """The answer, beside what the other events said, such as sources or usage."""
    chunks = [event.data for event in events if delta_of(event.data) is not None]
    if chunks and not any(event.kind == "values" for event in events):  # LangChain's
        return join_chunks(chunks)
    said = [each for each in events if not _ASIDE.search(each.kind) and not delta_of(each.data)]
    answer = _answer_in(said)
    fields = {name: value for event in events for name, value in _about_the_run(event)}
    if calls := _tool_calls(events):
        fields["tool_calls"] = calls
    return (answer if isinstance(answer, dict) else {"output": answer}) | fields


def _answer_in(events: list[Event]) -> object:
    texts = [(event, *_text_in(event.data)) for event in events]
    texts = [(event, field, text) for event, field, text in texts if field is not None]
    if not any(text for _, _, text in texts):  # a graph's states, or a structure
        states = [event for event in events if _has_values(event)]
        last = [event.data for event in states if event.kind == "values"][-1:]
        return join_chunks(last or [event.data for event in states])
    texts = [each for each in texts if each[2] or not _LAST.search(each[0].kind)]
    last_event, last_field, last_text = texts[-1]
    earlier = [text for event, _, text in texts[:-1] if not _LAST.search(event.kind)]
    is_new_field = all(field != last_field for _, field, _ in texts[:-1])
    is_named_answer = bool(named([last_field or ""], OUTPUT + ANSWER))
    ends = _LAST.search(last_event.kind)
    if len(texts) == 1 or (is_named_answer and (ends or is_new_field)):
        values = {n: v for n, v in as_dict(last_event.data).items() if n not in ("type", "event")}
        is_structure = len(values) > 1 and last_field in values and (is_named_answer or ends)
        return values if is_structure else _joined([last_text])
    if not ends:
        return _joined([*earlier, last_text])
    # `event: done` may hold the whole answer, or only a word such as `ok`.
    tokens = _joined(earlier)
    return last_text if "final" in last_event.kind or tokens.strip() in last_text else tokens


def _text_in(data: Any) -> tuple[str | None, str]:
    """The field that holds some of the answer, and its text. None if there is no such field."""
    field = ""
    while isinstance(data, dict) and "messages" not in data:
        if data.get("role") not in (None, "assistant", "ai", "model", "agent"):
            break
        if "parts" in data:
            replies = [m.text for m in messages_in(data) or () if m.role == "assistant"]
            return "parts", "".join(replies)
        names = (*named(data, OUTPUT + ANSWER), *_TEXTS)
        field = next((name for name in names if isinstance(data.get(name), str | dict)), "")
        data = data.get(field)
    return (field, data) if isinstance(data, str) else (None, "")


def _has_values(event: Event) -> bool:
    is_data = event.kind in ("", "data", "values", "updates") or _LAST.search(event.kind)
    return bool(is_data) and has_content(event.data)


def _joined(pieces: list[str]) -> str:
    """Some servers write each piece as a JSON string, and some send all the text so far."""
    if all(len(piece) > 1 and piece[0] == piece[-1] == '"' for piece in pieces):
        with suppress(ValueError):
            pieces = list(map(loads, pieces))
    pieces = list(filter(None, pieces))
    grows = len(set(pieces)) > 2 and all(new.startswith(old) for old, new in pairwise(pieces))
    is_repeated = len(pieces) > 3 and pieces[-1] == "".join(pieces[:-1])
    return pieces[-1] if grows or is_repeated else "".join(pieces)


def _about_the_run(event: Event) -> Iterator[tuple[str, object]]:
    fields = as_dict(event.data)
    listed = event.data if isinstance(event.data, list) else first_of(fields, "data", "content")
    for name, value in (*fields.items(), (event.kind, listed)):
        is_evidence = lists_calls(name) or named([name], CONTEXT + SOURCE + ("citations",))
        if (name in ("usage", "model") and value) or (isinstance(value, list) and is_evidence):
            yield name, value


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
