"""The server's own load, for Prometheus. No label takes its value from a client."""

import os
import re
import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gradewell.server.auth import HEALTH
from gradewell.server.langsmith import only_reads

METRICS = "/metrics"
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""With this variable set, each process keeps its figures in a file there, and any adds them up."""

_INGEST = re.compile(r"(/api|/api/v1)?((/otel)?/v1/(traces|logs)|/runs(/[^/]+)?)")
_KINDS = ("ingest", "write", "read", "probe")
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 5, 10, 30)
_NO_REPLY = 499  # nginx's code for a client that left


class Metrics:
    """The metrics of one application."""

    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "gradewell", registry=own)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(name, meaning, (), "gradewell", registry=own, multiprocess_mode="livesum")

        self.requests = counter("requests", "Requests that ended.", "kind", "status")
        self.seconds = Histogram(
            "gradewell_request_duration_seconds",
            "The time to answer a request, with its wait in the queue.",
            ["kind"],
            registry=own,
            buckets=_SECONDS,
        )
        self.in_progress = gauge("requests_in_progress", "Requests that have not ended.")
        self.waiting = gauge("requests_waiting", "Requests in the queue.")
        self.held = gauge("held_body_bytes", "The size of the request bodies in memory.")
        self.cpu = counter("cpu_seconds", "The processor time of the server's processes.")
        self._items = counter("ingested", "What clients sent.", "item", "outcome")
        gauge("workers", "Server processes.").set(1)
        self._cpu_so_far = 0.0
        # A rate misses the first increase of a series that was absent before.
        for kind in _KINDS:
            self.seconds.labels(kind)
            for status in ("200", "429", "500", "503"):
                self.requests.labels(kind, status)
        for item in ("otlp_span", "otlp_log", "sdk_item"):
            self.count(item, accepted=0, refused=0)

    def count(self, item: str, **outcomes: int) -> None:
        for outcome, number in outcomes.items():
            self._items.labels(item, outcome).inc(number)

    def note_cpu(self) -> None:
        before, self._cpu_so_far = self._cpu_so_far, time.process_time()
        self.cpu.inc(self._cpu_so_far - before)

    def page(self, request: Request) -> Response:
        registry = self._registry
        if SHARED_FOLDER in os.environ:
            MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class MetricsMiddleware:
    """Counts and times every request, also one that is refused."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        metrics, start, status = self._metrics, time.perf_counter(), _NO_REPLY

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with metrics.in_progress.track_inprogress():
                await self._app(scope, receive, noting)
        except Exception:
            status = 500
            raise
        finally:
            kind = _kind_of(scope["method"], scope["path"])
            metrics.requests.labels(kind, status).inc()
            metrics.seconds.labels(kind).observe(time.perf_counter() - start)
            metrics.note_cpu()


def _kind_of(method: str, path: str) -> str:
    if path in (METRICS, HEALTH):
        return "probe"
    if only_reads(method, path):
        return "read"
    return "ingest" if _INGEST.fullmatch(path) else "write"
