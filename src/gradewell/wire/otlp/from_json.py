"""Reads an export request in JSON.

OTLP writes ids in hexadecimal and enums as numbers. Protobuf's own JSON, which some programs send,
has base64 and names. Both are read.
"""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from gradewell.records.errors import BadInput
from gradewell.records.values import MAX_DEPTH, Fields, dumps
from gradewell.wire.field_reader import FieldReader, json_in
from gradewell.wire.otlp.logs import EVENT_NAMES, NAME_ATTRIBUTE, Logged
from gradewell.wire.otlp.spans import ERROR_STATUS, Exported, text_of_bytes

_ENUMS = {"SPAN_KIND_SERVER": 2, "SPAN_KIND_CONSUMER": 5, "STATUS_CODE_ERROR": ERROR_STATUS}
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError, OverflowError)
_MISSHAPEN = "An id, a time or an attribute does not have the form that OTLP gives it."


def spans_in(body: bytes) -> Iterator[Exported | BadInput]:
    return (_span(*each) for each in _items(body, "resourceSpans", "scopeSpans", "spans"))


def logs_in(body: bytes) -> Iterator[Logged | BadInput | None]:
    return (_log(each) for each, _, _ in _items(body, "resourceLogs", "scopeLogs", "logRecords"))


def _items(body: bytes, batches: str, scopes: str, items: str) -> Iterator[tuple[Any, Fields, str]]:
    """Each span or log record, with its resource's attributes and its scope's name."""
    sent = json_in(body, "The body")
    try:
        for request in sent if isinstance(sent, list) else [sent]:
            for batch in _listed(request, batches):
                resource = _fields((batch.get("resource") or {}).get("attributes"))
                for scoped in _listed(batch, scopes, "resource", "schemaUrl"):
                    scope = FieldReader(scoped).inner("scope").text("name") or ""
                    for item in _listed(scoped, items, "scope", "schemaUrl"):
                        yield item, resource, scope
    except _MALFORMED:
        problem = f"The body is not OTLP, which lists `{batches}`, their `{scopes}` and `{items}`."
        raise BadInput(problem) from None


def reply(rejected: int, reason: str, *, of_logs: bool = False) -> bytes:
    name = "rejectedLogRecords" if of_logs else "rejectedSpans"
    partial = {name: str(rejected), "errorMessage": reason}
    return dumps({"partialSuccess": partial} if rejected else {}).encode()


def refusal(reason: str) -> bytes:
    return dumps({"message": reason}).encode()


def _listed(message: Fields, name: str, *others: str) -> list[Any]:
    """A list that may be absent. Unknown keys in its place mean that the body is not OTLP."""
    items = message.get(name) or []
    if not isinstance(items, list) or (name not in message and message.keys() - others):
        raise ValueError
    return items


def _span(span: Any, resource: Fields, scope: str) -> Exported | BadInput:
    try:
        given = FieldReader(span, "It")
        status = given.inner("status")
        failed = _enum(status.fields.get("code")) == ERROR_STATUS
        return Exported(
            _id(span.get("traceId")),
            _id(span.get("spanId")),
            _id(span.get("parentSpanId")),
            given.text("name") or "",
            _enum(span.get("kind")),
            _unsigned(span.get("flags")),
            _unsigned(span.get("startTimeUnixNano")),
            _unsigned(span.get("endTimeUnixNano")),
            (status.text("message") or "") if failed else None,
            _fields(span.get("attributes")),
            list(map(_event, span.get("events") or ())),
            [(_id(each["traceId"]), _id(each["spanId"])) for each in span.get("links") or ()],
            resource,
            scope,
        )
    except BadInput as error:
        return error
    except _MALFORMED:
        return BadInput(_MISSHAPEN)


def _log(record: Any) -> Logged | BadInput | None:
    try:
        attributes = _fields(record.get("attributes"))
        if (name := record.get("eventName") or attributes.get(NAME_ATTRIBUTE)) not in EVENT_NAMES:
            return None
        return Logged(
            _id(record.get("traceId")),
            _id(record.get("spanId")),
            str(name),
            _unsigned(record.get("timeUnixNano")),
            _unsigned(record.get("observedTimeUnixNano")),
            _value(record.get("body"), 0),
            attributes,
        )
    except BadInput as error:
        return error
    except _MALFORMED:
        return BadInput(_MISSHAPEN)


def _event(event: Fields) -> tuple[str, int, Fields]:
    name = FieldReader(event, "An event").text("name") or ""
    return name, _unsigned(event.get("timeUnixNano")), _fields(event.get("attributes"))


def _id(text: str | None) -> bytes:
    if text and len(text) in (16, 32):
        return bytes.fromhex(text)
    return b64decode(text or "", validate=True)


def _enum(value: int | str | None) -> int:
    return (
        _ENUMS.get(value, 0) if isinstance(value, str) and not value.isdigit() else int(value or 0)
    )


def _unsigned(value: int | str | None) -> int:
    if not 0 <= (number := int(value or 0)) < 2**64:
        raise ValueError
    return number


def _fields(pairs: list[Fields] | None, depth: int = 0) -> Fields:
    return {str(pair["key"]): _value(pair.get("value"), depth) for pair in pairs or ()}


def _value(value: Fields | None, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise BadInput(f"An attribute is nested more than {MAX_DEPTH} deep.")
    for kind, content in (value or {}).items():
        match kind:
            case "stringValue" | "boolValue" if content is not None:
                return content
            case "intValue" if content is not None:
                return int(content)
            case "doubleValue" if content is not None:
                return float(content)
            case "bytesValue" if content is not None:
                return text_of_bytes(b64decode(content))
            case "arrayValue" if content is not None:
                return [_value(item, depth + 1) for item in content.get("values") or ()]
            case "kvlistValue" if content is not None:
                return _fields(content.get("values"), depth + 1)
    return None
