"""Splits a multipart body into parts of bytes.

LangSmith's SDK sends thousands of parts without file names. Form parsers corrupt or refuse those.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from functools import lru_cache

from gradewell.records.errors import BadInput
from gradewell.records.span_update import Attachment
from gradewell.records.values import storable

_NAME = re.compile(rb'[; ]name="([^"\r\n]*)"', re.I)
_USUAL_NAME = re.compile(rb'\r\nContent-Disposition: form-data; name="([^"\r\n]*)"')
_FILE_NAME = re.compile(rb'filename="([^"\r\n]*)"', re.I)
_MIME_TYPE = re.compile(rb"content-type: *([\w.+-]+/[\w.+-]+)", re.I)
_LONGEST_HEADERS = 8192


@dataclass(slots=True)
class Part:
    name: str
    headers: bytes
    content: bytes

    @property
    def file_name(self) -> str:
        found = _FILE_NAME.search(self.headers)
        return _text(found[1]) if found else ""

    def attachment(self, name: str) -> Attachment:
        found = _MIME_TYPE.search(self.headers)
        mime_type = found[1].decode() if found else "application/octet-stream"
        return Attachment(name, mime_type, self.content)


def parts_of(body: bytes, content_type: str) -> Iterator[Part]:
    if not (boundary := _boundary_in(content_type)):
        raise BadInput("The body must be multipart/form-data, with a boundary.")
    # The Python SDK never changes its boundary, so a value may contain it. The delimiter includes
    # the line break before it, which JSON can't contain.
    delimiter = b"\r\n--" + boundary.encode(errors="replace")
    size = len(delimiter)
    at = -2 if body.startswith(delimiter[2:]) else body.find(delimiter)  # the first has no break
    while at != -1 and not body.startswith(b"--", start := at + size):
        at = body.find(delimiter, start)
        gap = body.find(b"\r\n\r\n", start, start + _LONGEST_HEADERS)
        headers = body[start:gap] if 0 <= gap <= at else b""
        if not (named := _USUAL_NAME.match(headers) or _NAME.search(headers)):
            at = -1
            break
        yield Part(_text(named[1]), headers, body[gap + 4 : at])
    if at == -1:
        raise BadInput("The multipart body is cut short, or has a part with no name.")


@lru_cache(maxsize=64)
def _boundary_in(content_type: str) -> str | None:
    header = Message()
    header["content-type"] = content_type
    return header.get_boundary()


def _text(raw: bytes) -> str:
    text = raw.decode(errors="replace")
    return text if text.isprintable() else storable(text)
