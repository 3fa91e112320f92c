"""Middleware that limits, decompresses and queues request bodies."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gradewell.records.errors import GradewellError, RateLimitedError
from gradewell.server.errors import RequestError, reply_to
from gradewell.server.langsmith import only_reads
from gradewell.server.langsmith.feedback_tokens import LARGEST_FEEDBACK, has_token
from gradewell.server.metrics import Metrics
from gradewell.store.blobs.bundles import zstd

MIB = 2**20
_WRITES_AT_ONCE = 2
"""One is parsed while another commits. More would only wait for the store's lock."""
_QUERIES_AT_ONCE = 4
_FRAMING = (b"content-encoding", b"content-length", b"transfer-encoding")
_BUSY = "The server is busy, and stored none of this request. Send it again shortly."


@dataclass(frozen=True, slots=True)
class RequestLimits:
    """The limits of one server process, in bytes and seconds."""

    body: int = 64 * MIB
    """The size as sent. The LangSmith SDK's batches reach 20 MiB."""
    unpacked: int = 128 * MIB
    held: int = 512 * MIB
    """The total size of the bodies in memory."""
    waiting: int = 256
    """The number of requests in the queue."""
    read_timeout: float = 60.0
    """The longest pause in the middle of a body."""
    queue_timeout: float = 8.0
    """The longest wait in the queue. The SDK gives up on a batch after 10 seconds."""


class BodyLimitMiddleware:
    def __init__(self, app: ASGIApp, limits: RequestLimits, metrics: Metrics) -> None:
        self._app, self._limits, self._metrics = app, limits, metrics
        self._token_limits = replace(limits, body=LARGEST_FEEDBACK, unpacked=LARGEST_FEEDBACK)
        self._writes = asyncio.Semaphore(_WRITES_AT_ONCE)
        self._queries = asyncio.Semaphore(_QUERIES_AT_ONCE)
        self._waiting = self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _is_read_without_body(scope):
            return await self._app(scope, receive, send)
        request, received = Request(scope, receive), io.BytesIO()
        encoding = request.headers.get("content-encoding", "").strip().lower()
        slots = self._queries if only_reads(scope["method"], scope["path"]) else self._writes
        limits = self._token_limits if has_token(scope) else self._limits
        try:
            await self._read(request, received, limits)
            async with self._slot(slots):
                body = received.getvalue()
                if encoding not in ("", "identity"):
                    body = await run_in_threadpool(_unpack, body, encoding, limits.unpacked)
                await self._app(*_with_body(scope, receive, body), send)
        except GradewellError as error:
            await reply_to(error, request)(scope, receive, send)
        except ClientDisconnect:
            pass
        finally:
            self._hold(-received.tell())

    def _hold(self, size: int) -> None:
        self._held += size
        self._metrics.held.set(self._held)

    async def _read(self, request: Request, received: io.BytesIO, limits: RequestLimits) -> None:
        chunks = request.stream()
        _check_size("The body", int(request.headers.get("content-length", 0)), limits.body)
        try:
            while True:
                async with asyncio.timeout(limits.read_timeout):
                    self._hold(received.write(await anext(chunks)))
                if self._held > limits.held:
                    raise RateLimitedError(_BUSY)
                _check_size("The body", received.tell(), limits.body)
        except StopAsyncIteration:
            pass
        except TimeoutError:
            problem = f"The body paused for {limits.read_timeout:g} seconds."
            raise RequestError(408, problem) from None

    @asynccontextmanager
    async def _slot(self, slots: asyncio.Semaphore) -> AsyncIterator[None]:
        if slots.locked() and self._waiting >= self._limits.waiting:
            raise RateLimitedError(_BUSY)
        self._waiting += 1
        try:
            async with asyncio.timeout(self._limits.queue_timeout):
                with self._metrics.waiting.track_inprogress():
                    await slots.acquire()
        except TimeoutError:
            raise RateLimitedError(_BUSY) from None
        finally:
            self._waiting -= 1
        try:
            yield
        finally:
            slots.release()


def _inflate(body: bytes, most: int) -> bytes:
    inflater = zlib.decompressobj()
    unpacked = inflater.decompress(body, most)
    if len(unpacked) < most and not inflater.eof:
        raise EOFError
    return unpacked


def _read_stream(stream: io.BufferedIOBase, most: int) -> bytes:
    """Read in chunks, because `read(most)` would allocate all of `most` at once."""
    unpacked = io.BytesIO()
    while unpacked.tell() < most and unpacked.write(stream.read(MIB)):
        pass
    return unpacked.getvalue()


# The SDK's zstd frames do not state their size, and a body may hold several, so they are streamed.
_UNPACKERS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": lambda body, most: _read_stream(gzip.GzipFile(fileobj=io.BytesIO(body)), most),
    "zstd": lambda body, most: _read_stream(zstd.ZstdFile(io.BytesIO(body)), most),
    "deflate": _inflate,
}


def _unpack(body: bytes, encoding: str, limit: int) -> bytes:
    if encoding not in _UNPACKERS:
        problem = f"Content-Encoding must be gzip, zstd or deflate, not {encoding!r:.40}."
        raise RequestError(415, problem)
    try:
        unpacked = _UNPACKERS[encoding](body, limit + 1)
    except (OSError, EOFError, zlib.error, zstd.ZstdError):
        raise RequestError(400, f"The body is damaged, cut short, or not {encoding}.") from None
    _check_size("Unpacked, the body", len(unpacked), limit)
    return unpacked


def _check_size(subject: str, size: int, limit: int) -> None:
    if size > limit == LARGEST_FEEDBACK:
        raise RequestError(413, f"Feedback may have at most {limit // 2**10} KiB.")
    if size > limit:
        problem = f"{subject} is over the limit of {limit / MIB:g} MiB. Send smaller batches."
        raise RequestError(413, problem)


def _is_read_without_body(scope: Scope) -> bool:
    has_body = any(name in _FRAMING for name, _ in scope["headers"])
    return scope["method"] in ("GET", "HEAD") and not has_body


def _with_body(scope: Scope, receive: Receive, body: bytes) -> tuple[Scope, Receive]:
    """The request as if this body had been sent uncompressed, in one piece."""
    headers = [header for header in scope["headers"] if header[0] not in _FRAMING]
    headers.append((b"content-length", b"%d" % len(body)))
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return {**scope, "headers": headers}, replay
