"""Records the spans and printed text of one attempt of a target."""

import logging
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Protocol, TypeVar

from gradewell.records.errors import describe
from gradewell.records.ids import new_id
from gradewell.records.prompt import PromptVersion
from gradewell.records.span import Span, SpanKind
from gradewell.records.values import Fields, as_fields
from gradewell.tracing.interceptors import CallRefused, Interceptor
from gradewell.tracing.snapshots import SHORT_TEXT, Snapshots, cut
from gradewell.wire.trace import CONTROL_FLOW, INTERRUPT, INTERRUPTED

MAX_SPANS = 20_000
MAX_OTHER_SPANS = 5_000
"""Past this many spans, only the calls that scores and measures depend on are still recorded."""
MAX_PRINTED = 50_000

_SECONDS_TO_EXIT = 0.05
_COUNTED_KINDS = ("llm", "tool", "retriever", "embedding")

Held = list[Span | str]
"""The spans and text of a thread that the target started. They count only if it ends in time."""

Position = tuple["Recording", Span | None, Held | None]

position: ContextVar[Position | None] = ContextVar("position", default=None)
"""The recording that this code runs in, and the innermost span that we opened around it."""

Result = TypeVar("Result")


class Tracer(Protocol):
    """What records one framework's spans in one trial."""

    def current_span(self) -> Span | None:
        """Its innermost span around the running code."""


class TooManySteps(BaseException):
    """Not an `Exception`, so that an agent which catches its tools' errors is stopped too."""


def active() -> "Recording | None":
    here = position.get()
    return None if here is None or here[0].closed else here[0]


def guarded(function: Callable[..., Result]) -> Callable[..., Result | None]:
    """A decorator that logs an exception in tracing code, so that it never reaches the target."""

    def call(*args: Any, **kwargs: Any) -> Result | None:
        try:
            return function(*args, **kwargs)
        except Exception:
            logging.getLogger("gradewell").debug("A span was not recorded in full.", exc_info=True)
            return None

    return call


class Recording:
    """The spans and printed text of a trial. Most trials have none, so parts are made on demand."""

    closed = False
    closed_at: float | None = None
    """On the monotonic clock, once `close` has finished."""
    is_trial = False
    was_cut_short = False
    """Whether the trial ended with an error or a timeout."""
    task: object = None
    """The engine's task, in which an async target runs."""
    living_threads: frozenset[threading.Thread] = frozenset()
    """Those that the target started and that outlived it."""
    target: object = None
    prompts: Any = None
    """The run's `PromptScope`."""
    filled_prompts: dict[str, PromptVersion] | None = None
    """The stored prompts that the target filled in, by hash."""
    refused: CallRefused | None = None
    """The first refusal of a model call by an interceptor."""
    requests = 0
    """The model calls that the hook saw. A framework may report the same ones."""
    requested_tools = 0
    """The tool calls in their replies. They may have spans too."""
    before_traced_model: Callable[[], None] | None = None
    """Runs before a model call that a framework or a decorator reports. It may refuse the call."""
    _models = 0
    _tools = 0
    _dropped = 0
    _printed_size = 0
    _threads: dict[threading.Thread, Held] | None = None

    def __init__(self, root_id: str, thread_id: str, max_steps: int | None = None) -> None:
        self._max_steps = max_steps
        self.root_id = root_id
        self.thread_id = thread_id
        self.spans: list[Span] = []
        self.tracers: dict[str, Tracer] = {}
        """By framework. Each is added when the trial first uses that framework."""
        self.interceptors: list[Interceptor] = []
        self.unfinished: dict[object, Callable[[], None]] = {}
        """How to end each model call whose reply has been neither read to its end nor closed."""
        self._printed: list[str] = []

    def activate(self) -> None:
        position.set((self, None, None))

    def close(self, end: float) -> None:
        """Ends the spans that are still open, and ignores any later ones."""
        self.closed = True
        for finish in tuple(self.unfinished.values()) if self.unfinished else ():
            finish()
        self.before_traced_model = None
        self.tracers.clear()  # they refer back, which would keep the spans until a collection
        if self._threads:
            self._drop_living_threads(self._threads)
        if self.spans:
            # A copy, since a thread that outlived its trial may be about to append.
            self.spans = self.spans[:]
            for span in self.spans:
                if span.end is None:
                    span.end = max(end, span.start)
                    span.error = "The trial ended before this step did."
        if self._dropped:
            name = f"{self._dropped} more spans were not recorded"
            self.spans.append(Span(new_id(), self.root_id, self.root_id, name, "chain", end, end))
        self.closed_at = time.monotonic()

    @cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots()

    @property
    def printed(self) -> str:
        if not self._printed:
            return ""
        text = "".join(self._printed)
        size = self._printed_size if len(text) > MAX_PRINTED else len(text)
        return cut(text, MAX_PRINTED, size, "\n")

    def write(self, text: str) -> None:
        if self._printed_size <= MAX_PRINTED:
            held = self._held()
            (self._printed if held is None else held).append(text)
        self._printed_size += len(text)

    def innermost(self, known: Span | None = None) -> Span | None:
        """The newest span around the running code. Each framework knows only its own spans."""
        here = position.get()
        around = [tracer.current_span() for tracer in tuple(self.tracers.values())]
        for span in (*around, here[1] if here and here[0] is self else None):
            if span and (known is None or span.id > known.id):
                known = span
        return known

    def open(
        self, name: str, kind: SpanKind, parent: Span | None, *, is_request: bool = False
    ) -> Span | None:
        """A new span, or None when the recording is closed or full."""
        if self.closed:
            return None
        if kind == "llm" and not is_request and self.before_traced_model:
            self.before_traced_model()
        if is_request:
            self.requests += kind == "llm"
        elif not (parent and parent.kind == kind and (kind == "llm" or parent.name == name)):
            self._models += kind == "llm"
            self._tools += kind == "tool"
        steps = max(self._tools, self.requested_tools) + max(self._models, self.requests)
        if self._max_steps is not None and steps > self._max_steps:
            raise TooManySteps(f"Stopped after {self._max_steps:,} model and tool calls.")
        if len(self.spans) >= (MAX_SPANS if kind in _COUNTED_KINDS else MAX_OTHER_SPANS):
            self._dropped += 1
            return None
        parent_id = parent.id if parent else self.root_id
        name = cut(name, SHORT_TEXT, len(name))
        span = Span(new_id(), self.root_id, parent_id, name, kind, time.time())
        span.thread_id = self.thread_id
        self.spans.append(span)
        if (held := self._held()) is not None:
            held.append(span)
        return span

    def finish(self, span: Span, error: BaseException | None = None) -> bool:
        """Ends a span. False when it is too late to change it."""
        if self.closed:
            return False
        span.end = time.time()
        if error is not None:
            _note_error(span, error)
        return True

    def outputs(self, result: object) -> Fields:
        """A target's result as `as_fields` gives it. It shares its messages with the spans."""
        if self.spans and type(result) is dict:
            copy = self.snapshots.fields(result, "output")
            if not self.snapshots.has_cut:
                return copy
        return as_fields(result)

    def inside(self, span: Span | None) -> Position:
        return self, span, self._held()

    def adopt(self, thread: threading.Thread) -> Position:
        """The position for a thread that the target starts."""
        held: Held = []
        self.__dict__.setdefault("_threads", {})[thread] = held
        return self, self.innermost(), held

    def thread_of(self, held: Held | None) -> threading.Thread | None:
        threads = tuple(self._threads.items()) if self._threads and held is not None else ()
        return next((thread for thread, its in reversed(threads) if its is held), None)

    def drop(self, foreign: set[str]) -> None:
        """Remove the spans with these ids, and those under them."""
        for span in self.spans[:]:
            if span.parent_id in foreign:
                foreign.add(span.id)
        self.spans = [span for span in self.spans if span.id not in foreign]

    def _held(self) -> Held | None:
        here = position.get()
        return here[2] if here and here[0] is self else None

    def _drop_living_threads(self, threads: dict[threading.Thread, Held]) -> None:
        """A thread that outlives the trial may be a worker that serves other trials too."""
        foreign: set[str] = set()
        for thread, held in tuple(threads.items()):
            if held and thread is not threading.current_thread():
                thread.join(_SECONDS_TO_EXIT)  # it may have handed over its result a moment ago
            if thread.is_alive():
                self.living_threads |= {thread}
                foreign.update(item.id for item in held if isinstance(item, Span))
            else:
                self._printed += [item for item in held if isinstance(item, str)]
        self.drop(foreign)


def _note_error(span: Span, error: BaseException) -> None:
    """An exception for control flow, such as a graph's interrupt, is not an error."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if INTERRUPT in kinds:
        span.metadata = {**(span.metadata or {}), INTERRUPTED: True}
    elif kinds.isdisjoint(CONTROL_FLOW):
        span.error = describe(error)
