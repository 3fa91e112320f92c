"""Converts a decoded OTLP span to a span update."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from gradewell.records.errors import BadInput
from gradewell.records.span import Span
from gradewell.records.span_update import SpanUpdate
from gradewell.records.values import Fields, as_text
from gradewell.wire.client_metadata import read_client_metadata
from gradewell.wire.field_reader import FieldReader
from gradewell.wire.otel import describe_span
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of
from gradewell.wire.shared_values import SharedValues
from gradewell.wire.times import iso

ERROR_STATUS = 2
_SERVER, _CONSUMER = 2, 5
_KNOWS_IF_REMOTE, _IS_REMOTE = 0x100, 0x200
_SPAN_PROJECT, _RESOURCE_PROJECT = "langsmith.trace.session_name", "openinference.project.name"
_METADATA = re.compile(
    r"(langsmith\.metadata|ai\.telemetry\.metadata|traceloop\.association\.properties)\."
)
"""The prefixes of the attributes that hold the user's own metadata."""
_THREADS = ("gen_ai.conversation.id", "session.id")
_SERVICE = "service.name"
_STATES = ("input.value", "output.value")
_BAD_SPAN_ID = "A span id must have 8 bytes, not all zero."


@dataclass(slots=True)
class Exported:
    """A decoded span. Times are in nanoseconds, and attributes are plain JSON values."""

    trace_id: bytes
    span_id: bytes
    parent_id: bytes
    name: str
    kind: int
    flags: int
    start: int
    end: int
    failure: str | None
    """The description of an error status."""
    attributes: Fields
    events: list[tuple[str, int, Fields]]
    links: list[tuple[bytes, bytes]]
    resource: Fields
    scope: str


def updates_of(
    spans: Iterable[Exported | BadInput], project: str | None
) -> tuple[list[SpanUpdate], list[str]]:
    """The valid spans, and why each other one is refused. `project` is the default project."""
    updates, refused, shared = [], [], SharedValues[str](decoded)
    for number, each in enumerate(spans, 1):
        try:
            if isinstance(each, BadInput):  # it could not be decoded
                raise each
            if each.attributes.get("openinference.span.kind") in ("CHAIN", "AGENT"):
                for name in _STATES:
                    if isinstance(text := each.attributes.get(name), str):
                        each.attributes[name] = shared(text)
            updates.append(_update(each, project))
        except BadInput as error:
            refused.append(f"Span {number}: {error}")
    return updates, refused


def span_id_of(trace_id: bytes, span_id: bytes) -> str:
    """Span ids are unique only within their trace. A shared start keeps it together on disk."""
    if len(trace_id) != 16 or not any(trace_id):
        raise BadInput("Its trace id must have 16 bytes, not all zero.")
    if len(span_id) != 8 or not any(span_id):
        raise BadInput(_BAD_SPAN_ID)
    return blake2b(trace_id, digest_size=8).hexdigest() + span_id.hex()


def _update(sent: Exported, project: str | None) -> SpanUpdate:
    identity, attributes = span_id_of(sent.trace_id, sent.span_id), sent.attributes
    if len(sent.parent_id) not in (0, 8):
        raise BadInput(_BAD_SPAN_ID)
    if sent.parent_id == sent.span_id:
        raise BadInput("A span can't be its own parent.")
    if not sent.start:
        raise BadInput("It has no start time.")
    span = Span(
        id=identity,
        trace_id=sent.trace_id.hex(),
        parent_id=identity[:16] + sent.parent_id.hex() if any(sent.parent_id) else None,
        name=sent.name,
        kind="chain",
        start=sent.start / 1e9,
        end=max(sent.start, sent.end) / 1e9 if sent.end else None,
    )
    events = [(name, fields) for name, _, fields in sent.events]
    describe_span(span, attributes, events, failure=sent.failure, scope=sent.scope)
    update, given = SpanUpdate.of_span(span), FieldReader(attributes)
    if span.parent_id and _has_remote_parent(sent):
        update.parent_id, update.remote_parent_id = None, span.parent_id
    update.project_id = given.uuid("langsmith.trace.session_id")
    update.example_uuid = given.uuid("langsmith.reference_example_id")
    named = given.short(_SPAN_PROJECT) or project
    update.project_name = named or FieldReader(sent.resource).short(_RESOURCE_PROJECT)
    if (thread := first_of(attributes, *_THREADS)) is not None:
        update.thread_id = as_text(thread)
    update.metadata = _metadata(span.metadata or {}, sent, is_entry=update.parent_id is None)
    update.tags = _tags(attributes)
    read_client_metadata(update)
    if sent.events:
        update.extras["events"] = [
            {"name": name, "time": iso(moment / 1e9), "kwargs": fields}
            for name, moment, fields in sent.events
        ]
    return update


def _has_remote_parent(sent: Exported) -> bool:
    if sent.flags & _KNOWS_IF_REMOTE:
        return bool(sent.flags & _IS_REMOTE)
    return sent.kind in (_SERVER, _CONSUMER)


def _metadata(rest: Fields, sent: Exported, *, is_entry: bool) -> Fields:
    """The span's metadata. Only the first span in a process keeps all the resource attributes."""
    if is_entry:
        metadata = dict(sent.resource)
    else:
        metadata = {_SERVICE: sent.resource[_SERVICE]} if _SERVICE in sent.resource else {}
    if own := as_dict(decoded(rest.get("metadata"))):  # OpenInference's
        metadata |= own
        del rest["metadata"]
    for key, value in rest.items():
        metadata[_plain_key(key)] = value
    if sent.links:
        metadata["links"] = [{"trace_id": t.hex(), "span_id": s.hex()} for t, s in sent.links]
    return metadata


@lru_cache(maxsize=2048)  # the same keys are in every span
def _plain_key(key: str) -> str:
    return key[prefix.end() :] if (prefix := _METADATA.match(key)) else key


def _tags(attributes: Fields) -> list[str] | None:
    tags = decoded(first_of(attributes, "langsmith.span.tags", "tag.tags"))
    listed = tags.split(",") if isinstance(tags, str) else as_list(tags)
    return [text for each in listed if (text := as_text(each).strip())] or None


def text_of_bytes(data: bytes) -> str:
    """Exporters mostly put JSON text there. Anything else is kept as hexadecimal digits."""
    try:
        return data.decode()
    except UnicodeError:
        return data.hex()
