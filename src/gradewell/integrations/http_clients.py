"""Adapters for HTTP clients: where to hook each, and how to read its traffic."""

import json
from collections.abc import Callable
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple

REPEATABLE = "gradewell_repeatable"
"""The extension that marks a request of our own to a target's URL."""


class Sent(NamedTuple):
    method: str
    url: object
    body: object
    """Text or bytes, unless there is none or it is a stream, which can't be sent twice."""
    is_ours: bool = False


class Sender(NamedTuple):
    """A method of a client, sync or async, that gives a response."""

    owner: str
    name: str
    request: Callable[..., Sent]
    """From the method's arguments."""
    reply: Callable[[Any], Any]
    """The response's body, read so that the caller can read it again."""


def _httpx(request: Any, **_: Any) -> Sent:
    is_whole = type(request.stream).__name__ == "ByteStream"
    body = request.content if is_whole else None
    return Sent(request.method, request.url, body, REPEATABLE in request.extensions)


def _prepared(request: Any, **_: Any) -> Sent:
    return Sent(request.method, request.url, request.body)


def _urllib(request: Any) -> Sent:
    return Sent(request.get_method(), request.full_url, request.data)


def _aiohttp(method: str, str_or_url: object, **options: Any) -> Sent:
    fields = options.get("json")
    body = json.dumps(list(fields), default=str) if isinstance(fields, dict) else None
    return Sent(method.upper(), str_or_url, body or options.get("data"))


_HTTPX = (
    Sender("Client", "send", _httpx, methodcaller("read")),
    Sender("AsyncClient", "send", _httpx, methodcaller("aread")),
)
SENDERS = {
    "httpx": _HTTPX,
    "httpx2": _HTTPX,
    "aiohttp": (Sender("ClientSession", "_request", _aiohttp, methodcaller("read")),),
    "requests": (Sender("Session", "send", _prepared, attrgetter("content")),),
    "botocore.httpsession": (Sender("URLLib3Session", "send", _prepared, attrgetter("content")),),
    "urllib.request": (
        Sender("HTTPHandler", "http_open", _urllib, methodcaller("peek")),
        Sender("HTTPSHandler", "https_open", _urllib, methodcaller("peek")),
    ),
}
"""By module."""


def status_of(response: Any) -> int:
    return int(getattr(response, "status_code", None) or response.status)
