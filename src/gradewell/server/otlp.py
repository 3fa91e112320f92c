"""OTLP over HTTP, for any OpenTelemetry exporter."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import ModuleType
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from gradewell.records.errors import NotFound
from gradewell.server.errors import RequestError, media_type_of, partly_refused
from gradewell.wire.field_reader import FieldReader
from gradewell.wire.otlp.encodings import ENCODINGS
from gradewell.wire.otlp.logs import events_of
from gradewell.wire.otlp.spans import updates_of
from gradewell.workspace.projects.ingest import ingest, ingest_events

_BASES = ("", "/otel", "/api/otel", "/api/v1/otel")
_PROJECT = "Langsmith-Project"


def add_otlp(app: Starlette) -> None:
    for base in _BASES:
        for signal, store in (("traces", _store_spans), ("logs", _store_logs)):
            app.add_route(f"{base}/v1/{signal}", partial(_export, store), methods=["POST"])
        app.add_route(f"{base}/v1/metrics", _refuse_metrics, methods=["POST"])


async def _export(
    store: Callable[[Request, ModuleType, bytes], bytes], request: Request
) -> Response:
    """A bad item gives a partial success: after an error, an exporter drops the whole batch."""
    media_type = media_type_of(request)
    if (encoding := ENCODINGS.get(media_type)) is None:
        raise RequestError(415, f"Content-Type must be {' or '.join(ENCODINGS)}.")
    reply = await run_in_threadpool(store, request, encoding, await request.body())
    return Response(reply, media_type=media_type)


def _store_spans(request: Request, encoding: ModuleType, body: bytes) -> bytes:
    updates, refused = updates_of(encoding.spans_in(body), _project_of(request))
    ingest(request.app.state.store, updates)
    request.app.state.metrics.count("otlp_span", accepted=len(updates), refused=len(refused))
    return bytes(encoding.reply(len(refused), partly_refused(len(updates), refused)))


def _store_logs(request: Request, encoding: ModuleType, body: bytes) -> bytes:
    events, dropped, refused = events_of(encoding.logs_in(body))
    if events:
        ingest_events(request.app.state.store, events)
    outcomes = {"accepted": len(events), "dropped": dropped, "refused": len(refused)}
    request.app.state.metrics.count("otlp_log", **outcomes)
    return bytes(encoding.reply(len(refused), partly_refused(len(events), refused), of_logs=True))


async def _refuse_metrics(request: Request) -> Response:
    raise NotFound(
        "gradewell accepts only traces and logs. Set OTEL_METRICS_EXPORTER to `none`, or send "
        "metrics to another server."
    )


def _project_of(request: Request) -> str | None:
    """The project in the header. It is read as Latin-1, but may be UTF-8 or percent-encoded."""
    name = request.headers.get(_PROJECT, "")
    with suppress(UnicodeError):
        name = name.encode("latin-1").decode()
    with suppress(UnicodeError):
        name = unquote(name, errors="strict")
    return FieldReader({_PROJECT: name}).short(_PROJECT)
