"""Splits a streamed body into its JSON events."""

import base64
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gradewell.records.values import loads
from gradewell.wire.shapes import as_dict

AWS_EVENTS = "application/vnd.amazon.eventstream"

_DATA_LINE = re.compile(rb"\ndata:(.*)")
_AWS_PRELUDE = struct.Struct(">II4x")
_AWS_TYPE = re.compile(rb":(event|exception)-type\x07..([a-zA-Z]+)", re.S)


def events_in(body: bytes, content_type: str = "") -> list[Any]:
    if body.startswith((b"data:", b"event:")):
        # Usually each event is one line, and one parse of them all is much quicker.
        lines = _DATA_LINE.findall(b"\n" + body.rstrip().removesuffix(b"data: [DONE]"))
        with suppress(ValueError):
            if len(events := loads(b"[%s]" % b",".join(lines))) == len(lines):
                return list(events)
    return [event for _, event in placed_events(body, content_type)]


def placed_events(body: bytes, content_type: str = "") -> Iterator[tuple[int, Any]]:
    """Each event with the offset at which it ends. One that is cut off or not JSON is left out."""
    return _aws_events(body) if content_type.startswith(AWS_EVENTS) else _line_events(body)


def _line_events(body: bytes) -> Iterator[tuple[int, Any]]:
    """Server-sent events, or JSON Lines."""
    offset, unread = 0, b""
    for line in body.splitlines(keepends=True):
        offset += len(line)
        if line.startswith(b"data:"):
            unread += line[5:]  # an event's data may take several lines
        elif line.startswith(b"{"):
            unread = line
        else:
            unread = unread if line.strip() else b""
            continue
        try:
            event = loads(unread)
        except ValueError:
            continue
        unread = b""
        yield offset, event


def _aws_events(body: bytes) -> Iterator[tuple[int, Any]]:
    start = 0
    while start + _AWS_PRELUDE.size <= len(body):
        size, headers_size = _AWS_PRELUDE.unpack_from(body, start)
        payload, end = start + _AWS_PRELUDE.size + headers_size, start + size
        named = _AWS_TYPE.search(body, start, payload)
        if named is None or not payload < end <= len(body):
            return
        event = as_dict(loads(body[payload : end - 4]))
        if named[1] == b"exception":
            yield end, {"error": event}
        elif "bytes" in event:  # an event in the model's own format
            yield end, loads(base64.b64decode(event["bytes"]))
        else:
            yield end, {named[2].decode(): event}
        start = end
