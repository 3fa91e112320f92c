"""Records OpenTelemetry's spans, and leaves the user's own setup as it is.

Spans that the SDK records are read as they end. Where nothing would record a span, because there is
no provider or its sampler said no, a stand-in takes the attributes for the trial alone.
"""

import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace as api

from gradewell.records.errors import describe
from gradewell.records.span import Span
from gradewell.records.values import Fields, plain, storable
from gradewell.tracing.patching import Patches
from gradewell.tracing.recording import Recording, active, guarded
from gradewell.wire.otel import describe_span, kind_of

_LINK = "_gradewell_span"
"""The attribute in which an OpenTelemetry span holds its recording, its span and its scope."""


def hook_api(module: Any, patches: Patches) -> None:
    chosen = module.ProxyTracer._tracer.fget

    def tracer(proxy: Any) -> Any:
        found = chosen(proxy)
        if isinstance(found, api.NoOpTracer) and active():
            return _StandInTracer(getattr(proxy, "_instrumenting_module_name", ""))
        return found

    patches.replace(module.ProxyTracer, "_tracer", property(tracer))


def hook_sdk(module: Any, patches: Patches) -> None:
    start, end = module.Tracer.start_span, module.Span.end

    @functools.wraps(start)
    def start_span(tracer: Any, *args: Any, **kwargs: Any) -> Any:
        started = start(tracer, *args, **kwargs)
        scope = getattr(getattr(tracer, "_instrumentation_scope", None), "name", "")
        return _follow(started, scope, *args, **kwargs) or started

    @functools.wraps(end)
    def end_span(span: Any, *args: Any, **kwargs: Any) -> None:
        try:
            end(span, *args, **kwargs)
        finally:
            if hasattr(span, _LINK):
                _ended(span, [(event.name, event.attributes) for event in span.events])

    patches.replace(module.Tracer, "start_span", start_span)
    patches.replace(module.Span, "end", end_span)


class _OtelRecorder:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def current_span(self, context: Any = None) -> Span | None:
        link = getattr(api.get_current_span(context), _LINK, None)
        return link[1] if link and link[0] is self._recording else None


@guarded
def _follow(
    started: Any,
    scope: str,
    name: str,
    context: Any = None,
    kind: Any = None,
    attributes: Any = None,
    links: Any = None,
    start_time: int | None = None,
    *_: Any,
    **__: Any,
) -> Any:
    """Open our span for a new one. Returns the one for the caller, or None outside trials."""
    if (recording := active()) is None:
        return None
    recorder = recording.tracers["opentelemetry"] = _OtelRecorder(recording)
    parent = recording.innermost(recorder.current_span(context))
    span = recording.open(str(name), kind_of(dict(attributes or {})), parent)
    if span is None:
        return None
    if start_time is not None:
        span.start = start_time / 1e9
    if not started.is_recording():
        started = _StandIn(started.get_span_context(), name, attributes)
    setattr(started, _LINK, (recording, span, scope))
    return started


@guarded
def _ended(source: Any, events: list[tuple[str, Any]]) -> None:
    recording, span, scope = getattr(source, _LINK)
    if span.end is not None or not recording.finish(span):
        return
    span.end = source.end_time / 1e9
    failed = source.status.status_code is api.StatusCode.ERROR
    span.name = str(source.name)
    describe_span(
        span,
        plain(dict(source.attributes)),
        [(name, plain(dict(attributes or {}))) for name, attributes in events],
        failure=(source.status.description or "") if failed else None,
        scope=scope,
    )
    parts = span.inputs, span.outputs, span.metadata
    span.inputs, span.outputs, span.metadata = map(recording.snapshots.copy, parts)
    span.name, span.error = storable(span.name), span.error and storable(span.error)


class _StandIn(api.NonRecordingSpan):
    """A span that records for the trial alone. Nothing new is sampled or propagated."""

    def __init__(self, context: api.SpanContext, name: str, attributes: Any) -> None:
        super().__init__(context)
        self.name = name
        self.attributes: Fields = dict(attributes or {})
        self.status = api.Status()
        self.end_time: int | None = None
        self._events: list[tuple[str, Any]] = []

    def is_recording(self) -> bool:
        return self.end_time is None

    def update_name(self, name: str) -> None:
        self.name = name

    def set_attribute(self, key: str, value: Any) -> None:
        self.attributes[key] = value

    def set_attributes(self, attributes: Any) -> None:
        self.attributes.update(attributes)

    def add_event(self, name: str, attributes: Any = None, *_: Any, **__: Any) -> None:
        self._events.append((name, attributes))

    def set_status(self, status: Any, description: str | None = None) -> None:
        self.status = status if isinstance(status, api.Status) else api.Status(status, description)

    def record_exception(self, exception: BaseException, *_: Any, **__: Any) -> None:
        self.add_event("exception", {"exception.message": describe(exception)})

    def end(self, end_time: int | None = None) -> None:
        self.end_time = end_time or time.time_ns()
        _ended(self, self._events)


class _StandInTracer:
    def __init__(self, scope: str) -> None:
        self._scope = scope

    def start_span(self, name: str, context: Any = None, *args: Any, **kwargs: Any) -> Any:
        idle = api.NonRecordingSpan(api.get_current_span(context).get_span_context())
        return _follow(idle, self._scope, name, context, *args, **kwargs) or idle

    @contextmanager
    def start_as_current_span(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        names = ("end_on_exit", "record_exception", "set_status_on_exception")
        options = {name: kwargs.get(name, True) for name in names}
        with api.use_span(self.start_span(*args, **kwargs), **options) as span:
            yield span
