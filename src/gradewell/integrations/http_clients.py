"""The hook on HTTP clients. It passes a trial's model calls to an interceptor, and no others."""

import json
import re
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, wraps
from inspect import iscoroutinefunction
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple, Protocol
from urllib.parse import SplitResult, urlsplit

from gradewell.records.errors import GradewellError
from gradewell.tracing.patching import Hook, Patches, warn_of_misfit

REPEATABLE = "gradewell_repeatable"
"""The extension that marks a request of our own to a target's URL."""

_Parts = tuple[str, object, object, bool]
"""A request's method, URL and body, and whether it is ours. A streamed body is not read."""

_MODEL_IN_PATH = re.compile("/(models?|deployments)/")
_LOSS = "model calls that a rate limit refuses are not sent again"

_is_intercepted = ContextVar("is_intercepted", default=False)
"""A redirect, or a client that sends through another client, is still one call."""


@dataclass(slots=True)
class HttpCall:
    """A POST to a model, or to a target's URL. It holds no header."""

    url: SplitResult
    body: bytes
    is_to_model: bool
    send: Callable[[], Any]
    """Sends it, and gives the client's own response. It can be called again."""
    read: Callable[[Any], Any]
    """Gives a response's body, which the client's caller can still read too."""


class Interceptor(Protocol):
    def is_active(self) -> bool:
        """Whether the running code is in one of its trials."""

    def send(self, call: HttpCall) -> Any:
        """The response for the client's caller."""

    async def asend(self, call: HttpCall) -> Any:
        """The same for an async client, whose `call.send` and `call.read` must be awaited."""


class HttpError(GradewellError):
    """An HTTP failure, with the attributes by which a 429 and its Retry-After are recognised."""

    def __init__(self, message: str, response: Any) -> None:
        super().__init__(message)
        self.status_code = status_of(response)
        self.headers = response.headers


class Sender(NamedTuple):
    """The method, sync or async, through which a client sends every request."""

    owner: str
    name: str
    request: Callable[..., _Parts]
    """Takes the method's arguments."""
    reply: Callable[[Any], Any]


def _httpx(request: Any, **_: Any) -> _Parts:
    is_whole = type(request.stream).__name__ == "ByteStream"
    body = request.content if is_whole else None
    return request.method, request.url, body, REPEATABLE in request.extensions


def _prepared(request: Any, **_: Any) -> _Parts:
    return request.method, request.url, request.body, False


def _urllib(request: Any) -> _Parts:
    return request.get_method(), request.full_url, request.data, False


def _aiohttp(method: str, str_or_url: object, **options: Any) -> _Parts:
    fields = options.get("json")
    body = json.dumps(list(fields), default=str) if isinstance(fields, dict) else None
    return method.upper(), str_or_url, body or options.get("data"), False


_HTTPX = (
    Sender("Client", "send", _httpx, methodcaller("read")),
    Sender("AsyncClient", "send", _httpx, methodcaller("aread")),
)
_SENDERS = {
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


def intercept_calls(interceptor: Interceptor, patches: Patches) -> None:
    """Hook each HTTP client that is imported, now or before the patches are undone."""

    def hook(module: Any, patches: Patches) -> None:
        for sender in _SENDERS[module.__name__]:
            owner = getattr(module, sender.owner)
            send = getattr(owner, sender.name)
            patches.replace(owner, sender.name, _intercepted(send, sender, interceptor))

    patches.when_imported(dict.fromkeys(_SENDERS, Hook(hook, _LOSS)))


def _intercepted(send: Any, sender: Sender, interceptor: Interceptor) -> Callable[..., Any]:
    def call_in(client: Any, arguments: Any, options: Any) -> HttpCall | None:
        """None for any other request. The agent itself must handle a tool's 429."""
        if _is_intercepted.get() or not interceptor.is_active():
            return None
        try:
            method, address, body, is_ours = sender.request(*arguments, **options)
        except (AttributeError, TypeError) as error:
            warn_of_misfit(send.__module__, _LOSS, error)
            return None
        body = body.encode(errors="replace") if isinstance(body, str) else body
        if not isinstance(body, bytes) or method != "POST":
            return None
        url = urlsplit(str(address))
        if is_ours or b'"model"' in body or _MODEL_IN_PATH.search(url.path):
            again = partial(send, client, *arguments, **options)
            return HttpCall(url, body, not is_ours, again, sender.reply)
        return None

    def hooked(client: Any, *arguments: Any, **options: Any) -> Any:
        if (call := call_in(client, arguments, options)) is None:
            return send(client, *arguments, **options)
        _is_intercepted.set(True)
        try:
            return interceptor.send(call)
        finally:
            _is_intercepted.set(False)

    async def hooked_async(client: Any, *arguments: Any, **options: Any) -> Any:
        if (call := call_in(client, arguments, options)) is None:
            return await send(client, *arguments, **options)
        _is_intercepted.set(True)
        try:
            return await interceptor.asend(call)
        finally:
            _is_intercepted.set(False)  # not `reset`: a dropped task is closed in another context

    return wraps(send)(hooked_async if iscoroutinefunction(send) else hooked)


def status_of(response: Any) -> int:
    return int(getattr(response, "status_code", None) or response.status)
