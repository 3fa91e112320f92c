"""Converts errors to HTTP responses."""

import logging
import math

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from gradewell.records.errors import (
    BadInput,
    Conflict,
    GradewellError,
    NotFound,
    RateLimitedError,
    describe,
)
from gradewell.wire.otlp.encodings import ENCODINGS, JSON

_OTLP_PATHS = ("/v1/traces", "/v1/metrics", "/v1/logs")
_STATUSES = ((NotFound, 404), (Conflict, 409), (BadInput, 400), (RateLimitedError, 429))
_RETRY_SECONDS = 1
_REASONS_SHOWN = 5


class RequestError(GradewellError):
    """An error in the request itself, with its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def reply_to(error: Exception, request: Request | None = None) -> Response:
    status = next((code for kind, code in _STATUSES if isinstance(error, kind)), 503)
    status = error.status if isinstance(error, RequestError) else status
    detail, headers = describe(error), {}
    if status == 401:
        headers["www-authenticate"] = "Bearer"
    if status in (429, 503):
        wait = error.retry_after if isinstance(error, RateLimitedError) else None
        headers["retry-after"] = str(math.ceil(wait or _RETRY_SECONDS))
    if status == 503:
        # The cause names the store's address, and the caller may have no key.
        logging.getLogger("gradewell.server").error(detail)
        detail = "The server can't use its store just now. Its log says why."
    if request is not None and request.scope["path"].endswith(_OTLP_PATHS):
        # OTLP asks for a `Status` in the encoding of the request.
        media_type = media_type_of(request) if media_type_of(request) in ENCODINGS else JSON
        return Response(ENCODINGS[media_type].refusal(detail), status, headers, media_type)
    return JSONResponse({"detail": detail}, status, headers)


def media_type_of(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def partly_refused(stored: int, reasons: list[str]) -> str:
    """The message for a batch of which some items were refused."""
    return f"{stored} stored, {len(reasons)} refused. {' '.join(reasons[:_REASONS_SHOWN])}"
