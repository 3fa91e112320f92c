"""What differs between HTTP clients: how to read a request, change it, answer it and record it."""

import asyncio
import copy
import io
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace
from typing import Any, ClassVar
from urllib.parse import SplitResult, urlsplit

from gradewell.integrations.model_calls import taps
from gradewell.integrations.model_calls.sending import REPEATABLE
from gradewell.records.values import Fields, json_bytes, loads
from gradewell.tracing.interceptors import Reply


class Request:
    """The arguments of one call of a client's sending method."""

    senders: ClassVar[tuple[tuple[str, str], ...]]
    """The classes and methods through which the client sends every request."""
    is_to_target = False
    is_to_app = False
    """Whether it goes to a web app in this process. That is the agent, and not its model."""

    def __init__(self, module: Any, client: Any, arguments: tuple[Any, ...], options: Fields):
        self.module, self.client, self.arguments, self.options = module, client, arguments, options
        self.method, address, headers = self.head()
        self.url: SplitResult = urlsplit(str(address))
        self.headers: Mapping[str, Any] = headers

    @property
    def request(self) -> Any:
        return self.arguments[0] if self.arguments else self.options["request"]

    def head(self) -> tuple[str, object, Any]:
        """The method, the URL and the headers."""
        return self.request.method, self.request.url, self.request.headers

    def body(self) -> object:
        """Text or bytes. Anything else is a stream, which only the client may read."""
        return self.request.body

    def replace_body(self, body: bytes) -> None:
        """The caller's own object stays as it is, since an SDK may send it again."""
        self.arguments = (self.with_body(body), *self.arguments[1:])
        self.options.pop("request", None)

    def with_body(self, body: bytes) -> Any:
        changed = copy.copy(self.request)
        changed.body, changed.headers = body, self.request.headers.copy()
        changed.headers["Content-Length"] = str(len(body))
        return changed

    def answer(self, reply: Reply) -> Any:
        raise NotImplementedError

    def read(self, response: Any) -> Any:
        return response.content

    def tap(self, response: Any, listener: taps.Listener) -> None:
        """Pass the body to the listener while the caller reads it."""
        if isinstance(response._content, bytes):
            listener.whole(response._content)
        else:
            taps.tap_file(response.raw, listener)


class _Httpx(Request):
    senders = (("Client", "send"), ("AsyncClient", "send"))

    def head(self) -> tuple[str, object, Any]:
        self.is_to_target = REPEATABLE in self.request.extensions
        self.is_to_app = hasattr(self.client._transport, "app")
        return super().head()

    def body(self) -> object:
        return getattr(self.request, "_content", None)

    def with_body(self, body: bytes) -> Any:
        old, headers = self.request, self.request.headers.copy()
        headers["Content-Length"] = str(len(body))
        return type(old)(
            old.method, old.url, headers=headers, content=body, extensions=old.extensions
        )

    def answer(self, reply: Reply) -> Any:
        is_streamed, headers = self.options.get("stream"), _headers_of(reply)
        body = {"stream": self.module.ByteStream(reply.body)} if is_streamed else {}
        response = self.module.Response(
            200, headers=headers, request=self.request, **body or {"content": reply.body}
        )
        response.elapsed = timedelta()
        return response

    def read(self, response: Any) -> Any:
        return response.read() if isinstance(self.client, self.module.Client) else response.aread()

    def tap(self, response: Any, listener: taps.Listener) -> None:
        if hasattr(response, "_content"):
            listener.whole(response.content)
        else:
            taps.tap_httpx(self.module, response, listener)


class _Requests(Request):
    senders = (("Session", "send"),)

    def answer(self, reply: Reply) -> Any:
        return self.module.adapters.HTTPAdapter().build_response(self.request, _urllib3(reply))


class _Botocore(Request):
    senders = (("URLLib3Session", "send"),)

    def answer(self, reply: Reply) -> Any:
        from botocore.awsrequest import AWSResponse

        return AWSResponse(self.request.url, 200, _headers_of(reply), _urllib3(reply))


class _Urllib(Request):
    senders = (("HTTPHandler", "http_open"), ("HTTPSHandler", "https_open"))

    def head(self) -> tuple[str, object, Any]:
        return self.request.get_method(), self.request.full_url, self.request.headers

    def body(self) -> object:
        return self.request.data

    def with_body(self, body: bytes) -> Any:
        changed = copy.copy(self.request)
        changed.headers = dict(changed.headers)
        changed.unredirected_hdrs = dict(changed.unredirected_hdrs)
        changed.data = body  # this drops the old length
        return changed

    def answer(self, reply: Reply) -> Any:
        lines = ["HTTP/1.1 200 OK", *map(": ".join, _headers_of(reply).items()), "", ""]
        sent = io.BufferedReader(io.BytesIO("\r\n".join(lines).encode() + reply.body))
        response = self.module.http.client.HTTPResponse(SimpleNamespace(makefile=lambda _: sent))
        response.begin()
        response.url, response.msg = self.request.full_url, response.reason
        return response

    def read(self, response: Any) -> Any:
        return response.peek()

    def tap(self, response: Any, listener: taps.Listener) -> None:
        taps.tap_file(response, listener)


class _Aiohttp(Request):
    senders = (("ClientSession", "_request"),)

    def head(self) -> tuple[str, object, Any]:
        given = dict(zip(("method", "str_or_url"), self.arguments, strict=False)) | self.options
        self._url = self.client._build_url(given["str_or_url"])
        if parameters := self.options.get("params"):
            self._url = self._url.extend_query(parameters)
        headers = self.client.headers.copy()
        headers.update(self.options.get("headers") or ())
        return given["method"].upper(), self._url, headers

    def body(self) -> object:
        if (fields := self.options.get("json")) is not None:
            return json_bytes(fields)
        data = self.options.get("data")
        return data.getvalue() if isinstance(data, io.BytesIO) else data

    def replace_body(self, body: bytes) -> None:
        if self.options.get("json") is not None:
            self.options["json"] = loads(body)
            return
        headers = dict(self.options.get("headers") or ()).items()
        self.options["headers"] = {n: v for n, v in headers if n.lower() != "content-length"}
        self.options["data"] = body

    def answer(self, reply: Reply) -> Any:
        from multidict import CIMultiDict, CIMultiDictProxy

        aiohttp = self.module
        # Its constructor needs a connection's parts, which change from version to version.
        response = object.__new__(aiohttp.ClientResponse)
        headers = CIMultiDictProxy(CIMultiDict(_headers_of(reply)))
        vars(response).update(
            method="POST",
            status=200,
            reason="OK",
            version=aiohttp.HttpVersion11,
            content=self._reader_of(reply.body),
            _url=self._url,
            _real_url=self._url,
            _headers=headers,
            _raw_headers=tuple((name.encode(), text.encode()) for name, text in headers.items()),
            _request_info=aiohttp.RequestInfo(self._url, "POST", headers, self._url),
            _cache={},
            _traces=[],
            _loop=asyncio.get_running_loop(),
        )
        return response

    async def read(self, response: Any) -> Any:
        body = await response.read()
        response.content = self._reader_of(body)
        return body

    def _reader_of(self, body: bytes) -> Any:
        loop = asyncio.get_running_loop()
        protocol = self.module.base_protocol.BaseProtocol(loop)
        reader = self.module.StreamReader(protocol, max(len(body), 2**16), loop=loop)
        reader.feed_data(body)
        reader.feed_eof()
        return reader

    def tap(self, response: Any, listener: taps.Listener) -> None:
        if response._body is not None:
            listener.whole(response._body)
        else:
            response.content = taps.AiohttpReader(response.content, listener)


class _Lm15(Request):
    """DSPy's client, which writes to sockets itself."""

    senders = (("StdlibTransport", "stream"), ("StdlibAsyncTransport", "_do_stream"))

    @property
    def _is_async(self) -> bool:
        return isinstance(self.client, self.module.StdlibAsyncTransport)

    def head(self) -> tuple[str, object, Any]:
        headers = {name.title(): value for name, value in self.request.headers}
        return self.request.method, self.request.url, headers

    def with_body(self, body: bytes) -> Any:
        return replace(self.request, body=body)

    def answer(self, reply: Reply) -> Any:
        types = self.module._types
        kind = types.AsyncTransportResponse if self._is_async else types.TransportResponse
        return kind(
            status=200,
            reason="OK",
            headers=list(_headers_of(reply).items()),
            http_version="HTTP/1.1",
            chunks=self._chunks_of(reply.body),
            release=lambda _: asyncio.sleep(0) if self._is_async else None,
        )

    def read(self, response: Any) -> Any:
        def kept(body: bytes) -> bytes:
            response._chunks = self._chunks_of(body)
            return body

        async def read_async() -> bytes:
            return kept(await response.read())

        return read_async() if self._is_async else kept(response.read())

    def tap(self, response: Any, listener: taps.Listener) -> None:
        release, heard = response._release, taps.heard_async if self._is_async else taps.heard

        def end_and_release(is_read: bool) -> Any:
            listener.end()
            return release(is_read)

        response._chunks, response._release = heard(response._chunks, listener), end_and_release

    def _chunks_of(self, body: bytes) -> Any:
        async def chunks() -> AsyncIterator[bytes]:
            yield body

        return chunks() if self._is_async else iter([body])


def _headers_of(reply: Reply) -> dict[str, str]:
    return {"Content-Type": reply.content_type, "Content-Length": str(len(reply.body))}


def _urllib3(reply: Reply) -> Any:
    from urllib3 import HTTPResponse

    body = io.BytesIO(reply.body)
    return HTTPResponse(body, _headers_of(reply), 200, reason="OK", preload_content=False)


CLIENTS: dict[str, type[Request]] = {
    "httpx": _Httpx,
    "httpx2": _Httpx,
    "aiohttp": _Aiohttp,
    "requests": _Requests,
    "botocore.httpsession": _Botocore,
    "urllib.request": _Urllib,
    "lm15.transports": _Lm15,
    "dspy._vendor.lm15.transports": _Lm15,
}
"""By module."""
