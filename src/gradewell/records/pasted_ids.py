"""Reads the ids in a pasted text: a UUID, OpenTelemetry's ids, a `traceparent` or a link."""

import re
from base64 import b64decode

SPAN_ID = 16
"""The digits in OpenTelemetry's id of a span. They end the span's stored id."""

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_IN_TEXT = re.compile(rf"(?<![0-9a-f])(?:{_UUID}|[0-9a-f]{{32}})(?![0-9a-f])")
_ESCAPED = re.compile(r"%[0-9a-f]{2}")
_START = re.compile(r"(?:0x)?([0-9a-f]{8}[0-9a-f-]{0,27})(?:…|\.\.\.)?")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{22}==|[A-Za-z0-9+/]{11}=")


def ids_in(word: str) -> list[str]:
    """The ids in a word as hexadecimal digits. One that is shorter than 32 is part of an id."""
    word = word.strip("\"'`()[]<>{},;")
    if _BASE64.fullmatch(word):  # as protobuf's JSON writes them
        return [b64decode(word).hex()]
    word = _ESCAPED.sub(" ", word.lower())
    found = _IN_TEXT.findall(word) or ([start[1]] if (start := _START.fullmatch(word)) else [])
    # LangSmith pads a span's id with zeros, to make a UUID.
    digits = [each.replace("-", "") for each in found]
    padded = [x[SPAN_ID:] for x in digits if len(x) == 32 and x.startswith("0" * SPAN_ID)]
    return list(dict.fromkeys(digits + padded))
