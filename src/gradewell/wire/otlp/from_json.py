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
from gradewell.wire.otlp.spans import ERROR_STATUS, Exported, text_of_bytes

_ENUMS = {"SPAN_KIND_SERVER": 2, "SPAN_KIND_CONSUMER": 5, "STATUS_CODE_ERROR": ERROR_STATUS}
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError, OverflowError)
_NOT_OTLP = "The body is not OTLP, which lists `resourceSpans`, their `scopeSpans` and `spans`."


def spans_in(body: bytes) -> Iterator[Exported | BadInput]:
    sent = json_in(body, "The body")
    try:
        for request in sent if isinstance(sent, list) else [sent]:
            for batch in _listed(request, "resourceSpans"):
                resource = _fields((batch.get("resource") or {}).get("attributes"))
                for scoped in _listed(batch, "scopeSpans", "resource", "schemaUrl"):
                    scope = FieldReader(scoped).inner("scope").text("name") or ""
                    for span in _listed(scoped, "spans", "scope", "schemaUrl"):
                        yield _span(span, resource, scope)
    except _MALFORMED:
        raise BadInput(_NOT_OTLP) from None


def reply(rejected: int, reason: str) -> bytes:
    partial = {"rejectedSpans": str(rejected), "errorMessage": reason}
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
        return BadInput("An id, a time or an attribute does not have the form that OTLP gives it.")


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
