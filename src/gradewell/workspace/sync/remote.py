"""An HTTP client for a LangSmith-compatible server."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from typing import Any

import httpx2

from gradewell.models.errors import wait_in_headers
from gradewell.records.errors import BadInput, Conflict, NotFound, ProviderAccessError, describe
from gradewell.records.retry import retry
from gradewell.records.secrets import redact
from gradewell.wire.field_reader import FieldReader, json_in
from gradewell.wire.langsmith.outgoing import Parts, bodies_of

FIRST_WAIT = 0.5

_PAGE, _TRIES, _LONGEST_WAIT = 100, 5, 60.0
_RETRIED = (408, 425, 429, 500, 502, 503, 504)
_ERRORS = {401: ProviderAccessError, 403: ProviderAccessError, 404: NotFound, 409: Conflict}


@contextmanager
def connect(endpoint: str | None) -> Iterator["Remote"]:
    """Open a client. There is no default host, so data goes only where the user says."""
    if not (endpoint := endpoint or _setting("ENDPOINT")):
        raise BadInput("Name the server with --endpoint URL, or set LANGSMITH_ENDPOINT.")
    try:
        url = httpx2.URL(endpoint.strip().rstrip("/"))
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise BadInput("The endpoint must be a URL, such as https://gradewell.example.com/api/v1.")
    headers = {"x-api-key": _setting("API_KEY"), "x-tenant-id": _setting("WORKSPACE_ID")}
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise BadInput("LANGSMITH_API_KEY or LANGSMITH_WORKSPACE_ID has an invalid character.")
    with closing(httpx2.Client(timeout=httpx2.Timeout(120, connect=10))) as client:
        yield Remote(client, url, {name: value for name, value in headers.items() if value})


class Remote:
    """A server's API. Redirects are not followed, because they could leak the key."""

    def __init__(self, client: httpx2.Client, url: httpx2.URL, headers: dict[str, str]) -> None:
        self._client, self._url, self._headers = client, url, headers
        self.address = str(url.copy_with(userinfo=b"", query=None)).rstrip("/")
        self.platform = "/platform" if url.path.endswith("/v1") else "/v1/platform"

    def call(self, method: str, path: str, **options: Any) -> Any:
        headers = self._headers | options.pop("headers", {})
        url = self._url.copy_with(path=self._url.path.rstrip("/") + path)
        reply = self._send(method, url, headers=headers, **options)
        is_json = "json" in reply.headers.get("content-type", "")
        if not is_json and method == "GET":
            raise self._not_the_api()
        return json_in(reply.content, "The server's reply") if is_json and reply.content else None

    def listing(self, path: str, **query: Any) -> Iterator[FieldReader]:
        seen: set[str | None] = set()
        for offset in count(0, _PAGE):
            page = self.call("GET", path, params=query | {"offset": offset, "limit": _PAGE})
            if not isinstance(page, list):
                raise self._not_the_api()
            for item in (FieldReader(each, "What the server lists") for each in page):
                if (identity := item.uuid("id")) in seen:
                    raise BadInput(f"{self.address} listed one item twice. Try again.")
                seen.add(identity)
                yield item
            if len(page) < _PAGE:
                return

    def named(self, path: str, name: str) -> FieldReader | None:
        found = self.listing(path, name=name)
        return next((each for each in found if each.text("name") == name), None)

    def upload(self, method: str, path: str, items: Iterable[Parts]) -> None:
        for body, content_type in bodies_of(items):
            self.call(method, path, content=body, headers={"content-type": content_type})

    def download(self, address: str) -> bytes:
        """Fetch an attachment, without the key. Its URL must be on this server or use HTTPS."""
        is_relative = address.startswith("/")
        url = httpx2.URL(self.address + address if is_relative else address)
        if url.scheme != "https" and (url.scheme, url.netloc) != ("http", self._url.netloc):
            raise BadInput(f"{self.address} keeps an attachment elsewhere, and not on HTTPS.")
        return self._send("GET", url).content

    def _send(self, method: str, url: httpx2.URL, **options: Any) -> httpx2.Response:
        def attempt() -> httpx2.Response:
            reply = self._client.request(method, url, **options)
            return reply.raise_for_status() if reply.status_code in _RETRIED else reply

        try:
            reply = retry(attempt, _delay)
        except httpx2.HTTPStatusError as error:
            reply = error.response
        except httpx2.HTTPError as error:
            raise BadInput(f"Can't reach {self.address}: {describe(error)}") from error
        if reply.is_success:
            return reply
        message = f"{self.address} answered {reply.status_code}: {_detail(reply)}"
        kind = _ERRORS.get(reply.status_code, BadInput)
        if kind is ProviderAccessError:
            message += " The key is read from LANGSMITH_API_KEY."
        raise kind(message)

    def _not_the_api(self) -> BadInput:
        return BadInput(f"{self.address} does not answer as LangSmith's API does. Check the URL.")


def _delay(error: Exception, tries: int) -> float | None:
    most = 2 if isinstance(error, httpx2.ConnectError) else _TRIES
    if not isinstance(error, httpx2.HTTPError) or tries >= most:
        return None
    headers = error.response.headers if isinstance(error, httpx2.HTTPStatusError) else {}
    return min(wait_in_headers(headers) or FIRST_WAIT * 2.0 ** (tries - 1), _LONGEST_WAIT)


def _setting(name: str) -> str:
    return (os.environ.get(f"LANGSMITH_{name}") or os.environ.get(f"LANGCHAIN_{name}", "")).strip()


def _detail(reply: httpx2.Response) -> str:
    if reply.is_redirect:
        return f"it redirects to {redact(reply.headers.get('location', ''))}. Use that address."
    try:
        return f"{reply.json()['detail']!s:.500}"
    except (ValueError, KeyError, TypeError):
        return reply.reason_phrase
