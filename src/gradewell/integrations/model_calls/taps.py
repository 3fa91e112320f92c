"""Listens to a response's body while its caller reads it. Nothing is read early or delayed."""

import functools
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from types import MethodType
from typing import Any

Piece = tuple[float, bytes]
"""Some bytes of a body, and when they came."""


class Listener:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.decompressed: Callable[[list[Piece]], list[Piece]] = list
        self.reached_end = False

    def add(self, piece: bytes) -> None:
        self.pieces.append((time.time(), piece))

    def whole(self, body: bytes) -> None:
        self.add(body)
        self.end_of_body()

    def end_of_body(self) -> None:
        self.reached_end = True
        self.end()

    def end(self, error: BaseException | None = None) -> None:
        """The body has ended, broken off or been closed. Only the first call counts."""
        raise NotImplementedError


def heard(pieces: Iterator[bytes], listener: Listener) -> Iterator[bytes]:
    try:
        for piece in pieces:
            listener.add(piece)
            yield piece
    except BaseException as error:
        listener.end(error)
        raise
    listener.end_of_body()


async def heard_async(pieces: AsyncIterator[bytes], listener: Listener) -> AsyncIterator[bytes]:
    try:
        async for piece in pieces:
            listener.add(piece)
            yield piece
    except BaseException as error:
        listener.end(error)
        if isinstance(error, GeneratorExit) and hasattr(pieces, "aclose"):
            await pieces.aclose()
        raise
    listener.end_of_body()


class _HttpxStream:
    def __init__(self, stream: Any, listener: Listener) -> None:
        self._stream, self._listener = stream, listener

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __iter__(self) -> Iterator[bytes]:
        return heard(self._stream, self._listener)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return heard_async(aiter(self._stream), self._listener)

    def close(self) -> None:
        self._listener.end()
        self._stream.close()

    async def aclose(self) -> None:
        self._listener.end()
        await self._stream.aclose()


@functools.cache
def _stream_class(original: type) -> type:
    """The client asks for its own classes, to tell sync from async and to find `elapsed`."""
    return type("TappedStream", (_HttpxStream, original), {})


def tap_httpx(module: Any, response: Any, listener: Listener) -> None:
    original: type = type(response.stream)
    response.stream = _stream_class(original)(response.stream, listener)
    if encoding := response.headers.get("content-encoding"):
        listener.decompressed = functools.partial(_decompressed, module, encoding)


def _decompressed(httpx: Any, encoding: str, pieces: list[Piece]) -> list[Piece]:
    """The client decompresses them, since it knows each encoding that it accepts."""
    plain: list[Piece] = []
    moment = 0.0

    def raw() -> Iterator[bytes]:
        nonlocal moment
        for moment, piece in pieces:  # noqa: B007 (read below)
            yield piece

    response = httpx.Response(200, headers={"content-encoding": encoding}, content=raw())
    with suppress(httpx.DecodingError):  # it broke off
        for piece in response.iter_bytes():
            plain.append((moment, piece))
    return plain


def tap_file(file: Any, listener: Listener) -> None:
    """For a response of urllib3 or `http.client`, whose read methods call each other."""
    is_reading = False

    def outermost(read: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        nonlocal is_reading
        is_reading = True
        try:
            return read(*arguments, **options)
        except BaseException as error:
            listener.end(error)
            raise
        finally:
            is_reading = False

    def read(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if is_reading:
            return method(*arguments, **options)
        result = outermost(method, *arguments, **options)
        listener.add(bytes(arguments[0][:result]) if isinstance(result, int) else result or b"")
        if file.isclosed() and not getattr(file, "_decoded_buffer", None):
            listener.end_of_body()
        return result

    def stream(method: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[bytes]:
        pieces = method(*arguments, **options)
        return heard(iter(lambda: outermost(next, pieces, None), None), listener)

    def close(method: Callable[[], None]) -> None:
        if not is_reading:
            listener.end()
        method()

    wrappers: dict[str, Callable[..., Any]] = {"stream": stream, "close": close}
    wrappers |= dict.fromkeys(("read", "read1", "readline", "readinto"), read)
    for name, wrapper in wrappers.items():
        if hasattr(file, name):
            setattr(file, name, functools.partial(wrapper, getattr(file, name)))


class AiohttpReader:
    """Stands in for aiohttp's `StreamReader`, whose slots allow no change to one instance."""

    def __init__(self, reader: Any, listener: Listener) -> None:
        self._reader, self._listener = reader, listener

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._reader, name)
        if name.startswith("iter_"):  # these read through the methods below
            return MethodType(found.__func__, self)
        if name == "read_nowait":
            return lambda *arguments: self._noted(found(*arguments))
        return functools.partial(self._read, found) if name.startswith("read") else found

    def __aiter__(self) -> Any:
        return type(self._reader).__aiter__(self)

    def set_exception(self, *arguments: Any) -> None:
        """The response calls this when it is closed."""
        self._listener.end()
        self._reader.set_exception(*arguments)

    async def _read(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return self._noted(await method(*arguments, **options))
        except Exception as error:
            self._listener.end(error)
            raise

    def _noted(self, result: Any) -> Any:
        self._listener.add(result[0] if isinstance(result, tuple) else result)
        if self._reader.at_eof():
            self._listener.end_of_body()
        return result
