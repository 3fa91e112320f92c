"""What the hook shares with the engine, which sends a request again after a rate limit."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from gradewell.records.errors import GradewellError

REPEATABLE = "gradewell_repeatable"
"""The extension that marks a request of our own to a target's URL."""


class HttpCall(NamedTuple):
    """A POST to a model, or to a target's URL. With an async client, await its functions."""

    host: str
    is_to_model: bool
    send: Callable[[], Any]
    """Sends it, and gives the client's own response. It can be called again."""
    read: Callable[[Any], Any]
    """Gives a response's body, which the client's caller can still read too."""


class Sender(Protocol):
    def send(self, call: HttpCall) -> Any:
        """The response for the client's caller."""

    async def asend(self, call: HttpCall) -> Any: ...


class HttpError(GradewellError):
    """An HTTP failure, with the attributes by which a 429 and its Retry-After are recognised."""

    def __init__(self, message: str, response: Any) -> None:
        super().__init__(message)
        self.status_code = status_of(response)
        self.headers = headers_of(response)


def status_of(response: Any) -> int:
    return int(getattr(response, "status_code", None) or response.status)


def headers_of(response: Any) -> Any:
    """A mapping that takes names in lower case."""
    headers = response.headers
    return {name.lower(): text for name, text in headers} if type(headers) is list else headers
