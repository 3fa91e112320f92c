"""Reads an export request in protobuf.

Each span is decoded separately, so one with broken text or too deep a value does not fail the rest.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from gradewell.records.errors import BadInput
from gradewell.records.values import Fields, storable
from gradewell.wire.otlp.logs import EVENT_NAMES, NAME_ATTRIBUTE, Logged
from gradewell.wire.otlp.spans import ERROR_STATUS, Exported, text_of_bytes

# At both levels below the request, field 1 describes the source and field 2 lists its parts.
_FIRST, _PARTS = 1, 2
_VARINT, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}  # the forms of a field
_DAMAGED = "It is damaged, has text that is not UTF-8, or is nested too deeply."


def spans_in(body: bytes) -> Iterator[Exported | BadInput]:
    return (_span(*each) for each in _items(body, "ExportTraceServiceRequest"))


def logs_in(body: bytes) -> Iterator[Logged | BadInput | None]:
    return (_log(bytes(data)) for data, _, _ in _items(body, "ExportLogsServiceRequest"))


def _items(body: bytes, request_name: str) -> Iterator[tuple[memoryview, Fields, str]]:
    """Each span or log record, with its resource's attributes and its scope's name."""
    try:
        batches = _messages_in(memoryview(body))[_FIRST]
        if body and not batches:
            raise DecodeError
        for batch in map(_messages_in, batches):
            resource = _fields(Resource.FromString(b"".join(batch[_FIRST])).attributes)
            for scoped in map(_messages_in, batch[_PARTS]):
                scope = InstrumentationScope.FromString(b"".join(scoped[_FIRST])).name
                for data in scoped[_PARTS]:
                    yield data, resource, scope
    except DecodeError:
        raise BadInput(f"The body is not an OTLP {request_name} in protobuf.") from None


def reply(rejected: int, reason: str, *, of_logs: bool = False) -> bytes:
    """The responses for spans and for logs are the same in protobuf, which sends no names."""
    response = ExportTraceServiceResponse()
    if rejected:
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = reason
    return response.SerializeToString()


def refusal(reason: str) -> bytes:
    """A `google.rpc.Status`. A span's status has its message in the same field, so it serves."""
    return Status(message=storable(reason)).SerializeToString()


def _messages_in(data: memoryview) -> defaultdict[int, list[memoryview]]:
    """The nested messages by field number, still encoded. Protobuf's reader would copy each."""
    found, at = defaultdict(list), 0
    while at < len(data):
        tag, at = _varint(data, at)
        number, form = divmod(tag, 8)
        if not number or form not in (_VARINT, _SIZED, *_FIXED_SIZES):
            raise DecodeError
        size, at = (_FIXED_SIZES[form], at) if form in _FIXED_SIZES else _varint(data, at)
        if form == _SIZED:
            found[number].append(data[at : at + size])
        if form != _VARINT and (at := at + size) > len(data):
            raise DecodeError
    return found


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    """A number, and where it ends."""
    number = 0
    for count, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, at + count + 1
    raise DecodeError


def _span(data: memoryview, resource: Fields, scope: str) -> Exported | BadInput:
    try:
        span = Span.FromString(bytes(data))
    except DecodeError:
        return BadInput(_DAMAGED)
    return Exported(
        span.trace_id,
        span.span_id,
        span.parent_span_id,
        span.name,
        span.kind,
        span.flags,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        span.status.message if span.status.code == ERROR_STATUS else None,
        _fields(span.attributes),
        [(each.name, each.time_unix_nano, _fields(each.attributes)) for each in span.events],
        [(each.trace_id, each.span_id) for each in span.links],
        resource,
        scope,
    )


def _log(data: bytes) -> Logged | BadInput | None:
    if b"gen_ai." not in data:  # most are an application's own
        return None
    try:
        record = LogRecord.FromString(data)
    except DecodeError:
        return BadInput(_DAMAGED)
    attributes = _fields(record.attributes)
    if (name := record.event_name or attributes.get(NAME_ATTRIBUTE)) not in EVENT_NAMES:
        return None
    times = record.time_unix_nano, record.observed_time_unix_nano
    body = _value(record.body)
    return Logged(record.trace_id, record.span_id, str(name), *times, body, attributes)


def _fields(pairs: Iterable[KeyValue]) -> Fields:
    return {pair.key: pair.value.string_value or _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case "array_value":
            return list(map(_value, value.array_value.values))
        case "kvlist_value":
            return _fields(value.kvlist_value.values)
        case "bytes_value":
            return text_of_bytes(value.bytes_value)
    return kind and getattr(value, kind)
