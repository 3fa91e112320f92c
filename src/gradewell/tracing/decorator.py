"""`@gw.trace`: makes each call of a function a span of the trial that it runs in."""

import contextlib
import functools
import inspect
import time
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from typing import Any, TypeVar, cast, get_args, overload

from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.span import Span, SpanKind
from gradewell.records.values import Fields
from gradewell.tracing.recording import Position, Recording, active, guarded, position
from gradewell.wire.shapes import text_of
from gradewell.wire.streams import has_content, join_chunks
from gradewell.wire.trace import CALL_ID, SEEN_BY
from gradewell.wire.usage import response_info

MAX_CHUNKS = 100_000
"""How many of the values that a generator yields are kept."""

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def trace(function: Function, /) -> Function: ...
@overload
def trace(
    *, kind: SpanKind = "chain", name: str | None = None
) -> Callable[[Function], Function]: ...
def trace(function: Any = None, /, *, kind: SpanKind = "chain", name: str | None = None) -> Any:
    """Records a function's arguments, result, error and time. Outside a trial it only calls it.

    A `tool` counts as a tool call, a `retriever` returns documents, and an `llm` returns a model's
    response, from which the model and the tokens are read.
    """
    if kind not in get_args(SpanKind):
        raise BadInput(
            f"`{kind}` is no kind of span. {did_you_mean(str(kind), get_args(SpanKind))}"
        )
    if function is None:
        return functools.partial(trace, kind=kind, name=name)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(trace(kind=kind, name=name)(function.__func__))
    if not callable(function) or isinstance(function, type):
        raise BadInput(
            f"@trace goes directly above a function, and was given a `{type(function).__name__}`. "
            'Its options are keywords: @trace(kind="tool", name="search").'
        )
    name = name or str(getattr(function, "__name__", type(function).__name__))
    if inspect.isasyncgenfunction(function):
        wrap = _async_generator
    elif inspect.isgeneratorfunction(function):
        wrap = _generator
    else:
        wrap = _coroutine if inspect.iscoroutinefunction(function) else _function
    return functools.wraps(function)(wrap(TracedFunction(function, name, kind)))


class TracedFunction:
    """A function under `@trace`, with the name and kind of its spans."""

    def __init__(self, function: Callable[..., Any], name: str, kind: SpanKind) -> None:
        self.function, self.name, self.kind = function, name, kind

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @guarded
    def begin(self, args: tuple[Any, ...], kwargs: Fields) -> "_TracedCall | None":
        """None outside a trial, or if the trial has no room for another span."""
        recording = active()
        if recording and (span := recording.open(self.name, self.kind, recording.innermost())):
            span.metadata = {SEEN_BY: "gradewell"}
            span.inputs = self._inputs(recording, args, kwargs)
            return _TracedCall(recording, span)
        return None

    @guarded
    def _inputs(self, recording: Recording, args: tuple[Any, ...], kwargs: Fields) -> Fields:
        named: Fields = {}
        for name, value in self._signature.bind_partial(*args, **kwargs).arguments.items():
            if self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                named |= value
            elif name not in ("self", "cls"):
                named[name] = value
        return recording.snapshots.fields(named, "input")


class _TracedCall:
    """One call of a traced function, and its span."""

    def __init__(self, recording: Recording, span: Span) -> None:
        self.recording, self.span = recording, span
        self.chunks: list[object] = []
        self._position: Position | None = recording.inside(span)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Enter the span. A generator is inside it only while it runs, and not between chunks."""
        outside = position.get()
        position.set(self._position)
        try:
            yield
        except (StopIteration, StopAsyncIteration):
            raise
        except BaseException as error:
            self.end(None, error)
            raise
        finally:
            self._position = position.get()
            position.set(outside)

    @guarded
    def yielded(self, chunk: object) -> None:
        if self.span.first_token is None and has_content(chunk):
            self.span.first_token = time.time()
        if len(self.chunks) < MAX_CHUNKS:
            is_plain = type(chunk) in (dict, list)  # the generator may change it and yield it again
            self.chunks.append(self.recording.snapshots.copy(chunk) if is_plain else chunk)

    @guarded
    def end(self, result: object, error: BaseException | None = None) -> None:
        span = self.span
        if span.end is not None or not self.recording.finish(span, error):
            return
        if self.chunks:
            result = self.chunks if span.kind == "retriever" else join_chunks(self.chunks)
        elif error is not None:
            return
        bare = "documents" if span.kind == "retriever" else "output"
        span.outputs = self.recording.snapshots.fields(result, bare)
        if span.kind in ("llm", "embedding"):
            info = response_info(span.outputs)
            span.usage, span.provider = info.usage, info.provider
            span.model = info.model or text_of(span.inputs or {}, "model", "model_name")
            if info.response_id:
                cast(Fields, span.metadata)[CALL_ID] = info.response_id


def _function(traced: TracedFunction) -> Callable[..., Any]:
    function = traced.function

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if position.get() is None or (call := traced.begin(args, kwargs)) is None:
            return function(*args, **kwargs)
        with call.running():
            result = function(*args, **kwargs)
        if inspect.iscoroutine(result):  # an async function under another decorator
            return _awaited(call, result)
        call.end(result)
        return result

    return wrapper


def _coroutine(traced: TracedFunction) -> Callable[..., Any]:
    function = traced.function

    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        coroutine = function(*args, **kwargs)
        if position.get() is None or (call := traced.begin(args, kwargs)) is None:
            return await coroutine
        return await _awaited(call, coroutine)

    return wrapper


async def _awaited(call: _TracedCall, coroutine: Any) -> Any:
    with call.running():
        result = await coroutine
    call.end(result)
    return result


def _generator(traced: TracedFunction) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = traced.function(*args, **kwargs)
        if (call := traced.begin(args, kwargs)) is None:
            return (yield from inner)
        resume, given = inner.send, None
        while True:
            try:
                with call.running():
                    chunk = resume(given)
            except StopIteration as stop:
                call.end(stop.value)
                return stop.value
            call.yielded(chunk)
            try:
                resume, given = inner.send, (yield chunk)
            except BaseException as error:
                resume, given = inner.throw, error

    return wrapper


def _async_generator(traced: TracedFunction) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = traced.function(*args, **kwargs)
        call = traced.begin(args, kwargs)
        resume, given = inner.asend, None
        while True:
            try:
                with call.running() if call else contextlib.nullcontext():
                    chunk = await resume(given)
            except StopAsyncIteration:
                if call:
                    call.end(None)
                return
            if call:
                call.yielded(chunk)
            try:
                resume, given = inner.asend, (yield chunk)
            except BaseException as error:
                resume, given = inner.athrow, error

    return wrapper
