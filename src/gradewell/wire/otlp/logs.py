"""Converts decoded OTLP log records to events of their spans. All other logs are dropped."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gradewell.records.errors import BadInput
from gradewell.records.logged_event import LoggedEvent
from gradewell.records.values import Fields, fingerprint
from gradewell.wire.otel_messages import DETAILS, MESSAGE_EVENTS
from gradewell.wire.otlp.spans import span_id_of
from gradewell.wire.shapes import as_dict, decoded

NAME_ATTRIBUTE = "event.name"
"""Where an event's name was before log records had a field for it."""
EVENT_NAMES = (*MESSAGE_EVENTS, DETAILS)


@dataclass(slots=True)
class Logged:
    """A decoded log record that has one of `EVENT_NAMES`. Times are in nanoseconds."""

    trace_id: bytes
    span_id: bytes
    name: str
    time: int
    observed: int
    body: Any
    attributes: Fields


def events_of(
    records: Iterable[Logged | BadInput | None],
) -> tuple[list[LoggedEvent], int, list[str]]:
    """The events, how many records are dropped, and why each bad one is refused.

    None stands for an ordinary log record.
    """
    events, dropped, refused, seen = [], 0, [], Counter[str]()
    for number, each in enumerate(records, 1):
        try:
            if isinstance(each, BadInput):  # it could not be decoded
                raise each
            if each is None or not any(each.span_id):
                dropped += 1
                continue
            span_id, fields = span_id_of(each.trace_id, each.span_id), _fields(each)
        except BadInput as error:
            refused.append(f"Log record {number}: {error}")
            continue
        content = fingerprint(span_id, each.name, str(each.time), str(each.observed), fields)[:12]
        seen[content] += 1  # with a coarse clock, a message that is said twice looks the same
        digest = f"{content} {seen[content]}"
        events.append(LoggedEvent(span_id, each.name, each.time or each.observed, digest, fields))
    return events, dropped, refused


def _fields(record: Logged) -> Fields:
    """The attributes that the event would have on its span."""
    fields = {key: value for key, value in record.attributes.items() if key.startswith("gen_ai.")}
    body = as_dict(decoded(record.body))
    if isinstance(record.body, str) and not body.keys() & {"content", "message", "tool_calls"}:
        body = {"content": record.body}
    return fields | body
