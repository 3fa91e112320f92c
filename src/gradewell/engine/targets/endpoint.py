"""An HTTP endpoint as a target: the inputs go in a POST as JSON, and its JSON is the outputs."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gradewell.integrations.model_calls.sending import REPEATABLE, HttpError
from gradewell.integrations.target import Conversation, Target, with_history
from gradewell.records.conventions import ANSWER, OUTPUT, named
from gradewell.records.errors import BadInput, GradewellError
from gradewell.records.secrets import keep_secret, redact
from gradewell.records.values import Fields, dumps, is_blank, loads

if TYPE_CHECKING:
    import httpx2

MOST_REPLY_BYTES = 64 * 2**20
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_PAYLOADS = ("messages", "choices", "content", "text", "data")
_FIXES = {
    401: "Check the key that --header sends.",
    402: "Add credit to the account behind it.",
    403: "Check the key that --header sends.",
    404: "Check the URL.",
    405: "It must accept POST.",
}


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class Endpoint:
    """An agent behind a URL. `${NAME}` in the URL or a header stands for that variable."""

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


class EndpointTarget(Target):
    def __init__(self, endpoint: Endpoint) -> None:
        import httpx2

        try:
            self._url = httpx2.URL(_expanded(endpoint.url))
        except httpx2.InvalidURL as error:
            raise BadInput(f"The target's URL is not valid: {error}") from None
        if not self._url.host:
            raise BadInput("The target's URL has no host. Write it as http://HOST:PORT/PATH.")
        # The user part or the query may hold a key, so neither is shown or stored.
        self.name = str(self._url.copy_with(userinfo=b"", query=None))
        self._headers = {name: _expanded(value) for name, value in endpoint.headers.items()}
        for name, value in self._headers.items():
            if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
                raise BadInput(f"The header {name!r} can't be sent. Write it as `Name: value`.")
        keep_secret(self._headers | dict(self._url.params) | {"password": self._url.password})
        self._parameters: Fields = {}
        self._client: httpx2.AsyncClient | None = None

    def with_parameters(self, parameters: Fields) -> Target:
        """They are extra fields of each request."""
        target = copy(self)
        target._parameters = parameters
        return target

    async def call(self, inputs: Fields, conversation: Conversation) -> object:
        import httpx2

        if self._client is None:
            headers = httpx2.Headers({"Content-Type": "application/json"}, encoding="utf-8")
            headers.update(httpx2.Headers(self._headers, encoding="utf-8"))
            unlimited = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
            self._client = httpx2.AsyncClient(headers=headers, timeout=None, limits=unlimited)
        request = dumps(with_history(inputs, conversation) | self._parameters)
        body = bytearray()
        try:
            async with self._client.stream(
                "POST", self._url, content=request, extensions={REPEATABLE: True}
            ) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MOST_REPLY_BYTES:
                        raise HttpError("The reply is longer than 64 MB.", response)
        except httpx2.ConnectError as error:
            raise BadInput(f"Can't reach {self.name}: {error}. Is it running?") from None
        text = body.decode(response.encoding or "utf-8", errors="replace")
        if not response.is_success:
            raise self._refusal(response, text)
        reply = _parsed(text, response.headers.get("Content-Type", ""))
        if _is_error(reply):
            raise HttpError(f"{self.name} answered with an error: {_quoted(text)}", response)
        return reply

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.aclose()
            self._client = None

    def _refusal(self, response: "httpx2.Response", text: str) -> GradewellError:
        status = response.status_code
        said = f"{self.name} answered {status} {response.reason_phrase}: {_quoted(text)}"
        if status in _FIXES:
            return BadInput(f"{said} {_FIXES[status]}")
        if 300 <= status < 400:
            return BadInput(f"{said} Use the URL that it points to, as redirects are not followed.")
        if status == 422 and re.search(r'"type":\s*"missing"', text):
            return BadInput(f"{said} Name the examples' input fields as the endpoint does.")
        return HttpError(said, response)


def _quoted(text: str) -> str:
    return redact(text[:10_000])[:500].strip()


def _parsed(text: str, content_type: str) -> object:
    """An object or list is parsed even if it is sent as plain text. `3.10` stays text."""
    if "json" in content_type.lower() or text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return loads(text)
    return text


def _is_error(reply: object) -> bool:
    """Whether it reports an error and no answer. With an answer, the error is only a field."""
    if not isinstance(reply, dict):
        return False
    status = str(reply.get("status")).lower()
    if not (reply.get("error") or reply.get("errors") or status == "error"):
        return False
    return all(is_blank(reply[name]) for name in named(reply, ANSWER + OUTPUT + _PAYLOADS))


def _expanded(text: str) -> str:
    def value_of(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise BadInput(f"The target needs the variable {found[1]}. Set it, or put it in .env.")
        return os.environ[found[1]]

    return _VARIABLE.sub(value_of, text)
