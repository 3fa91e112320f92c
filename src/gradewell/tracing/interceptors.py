"""The interface by which a part of gradewell sees, changes, answers or refuses a model call."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gradewell.records.span import Span
from gradewell.records.values import Fields
from gradewell.wire.model_requests import Api


@dataclass(slots=True)
class ModelCall:
    """One request to a model. Its URL is without credentials."""

    url: str
    api: Api
    request: Fields
    """The JSON body. Spans share it, so to change what is sent, assign a new dict."""
    model: str | None
    provider: str | None
    """Who made the protocol. Another server may speak it."""
    headers: Mapping[str, Any] = field(repr=False)
    """The client's own object, keys and all. Never store or log it."""
    span: Span | None = None
    failed: bool = False
    """Whether the server or the network failed. False if the agent closed the stream."""

    @property
    def is_signed(self) -> bool:
        """AWS signs the body, so a new `request` is ignored."""
        return "X-Amz-Date" in self.headers


class Reply(NamedTuple):
    body: bytes
    """Decompressed. For a stream, all its events as they were sent."""
    content_type: str


class Interceptor:
    """A step around each model call of a recording. It must be quick, and may run in any thread."""

    order = 0
    """Interceptors with a lower number come first."""

    def before(self, call: ModelCall) -> Reply | None:
        """A reply answers the call, which then reaches no later interceptor and no network."""
        return None

    def after(self, call: ModelCall, reply: Reply | None) -> None:
        """Runs once for each `before`. The reply is None if it is incomplete or an error."""


class CallRefused(BaseException):
    """Raised by an interceptor. It leaves the trial missing, even if the agent catches it.

    It is not an `Exception`, since an SDK would take that for a lost connection and try again.
    """

    def __init__(self, message: str, kind: str = "refused") -> None:
        super().__init__(message)
        self.kind = kind


untraced: ContextVar[Callable[[], Interceptor] | None] = ContextVar("untraced", default=None)
"""Gives the interceptor for code that runs under no recording, such as an evaluator."""

untraced_meter: ContextVar[Interceptor | None] = ContextVar("untraced_meter", default=None)
"""A second interceptor for that code, which charges its calls to the run's limit on cost."""

outside: list[Callable[[str], None]] = []
"""Each is given the URL of a model call that has no interceptor, and may raise `CallRefused`."""
