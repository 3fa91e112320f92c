"""OTLP over HTTP, for any OpenTelemetry exporter."""

from contextlib import suppress
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from gradewell.records.errors import NotFound
from gradewell.server.errors import RequestError, media_type_of, partly_refused
from gradewell.wire.field_reader import FieldReader
from gradewell.wire.otlp.encodings import ENCODINGS
from gradewell.wire.otlp.spans import updates_of
from gradewell.workspace.projects.ingest import ingest

_BASES = ("", "/otel", "/api/otel", "/api/v1/otel")
_PROJECT = "Langsmith-Project"


def add_otlp(app: Starlette) -> None:
    for base in _BASES:
        app.add_route(f"{base}/v1/traces", _export, methods=["POST"])
        for signal in ("metrics", "logs"):
            app.add_route(f"{base}/v1/{signal}", _refuse_signal, methods=["POST"])


async def _export(request: Request) -> Response:
    return await run_in_threadpool(_store_spans, request, await request.body())


def _store_spans(request: Request, body: bytes) -> Response:
    """A bad span gives a partial success: after an error, an exporter drops the whole batch."""
    media_type = media_type_of(request)
    if (encoding := ENCODINGS.get(media_type)) is None:
        raise RequestError(415, f"Content-Type must be {' or '.join(ENCODINGS)}.")
    updates, refused = updates_of(encoding.spans_in(body), _project_of(request))
    ingest(request.app.state.store, updates)
    reply = encoding.reply(len(refused), partly_refused(len(updates), refused))
    return Response(reply, media_type=media_type)


async def _refuse_signal(request: Request) -> Response:
    raise NotFound(
        "gradewell accepts only traces. Set OTEL_METRICS_EXPORTER and OTEL_LOGS_EXPORTER to "
        "`none`, or send those to another server."
    )


def _project_of(request: Request) -> str | None:
    """The project in the header. It is read as Latin-1, but may be UTF-8 or percent-encoded."""
    name = request.headers.get(_PROJECT, "")
    with suppress(UnicodeError):
        name = name.encode("latin-1").decode()
    with suppress(UnicodeError):
        name = unquote(name, errors="strict")
    return FieldReader({_PROJECT: name}).short(_PROJECT)
