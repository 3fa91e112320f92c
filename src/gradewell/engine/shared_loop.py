"""Runs users' code on the event loop, each call with its own context, clock and timeout."""

import asyncio
import threading
import types
from collections.abc import Callable, Coroutine, Generator, Iterator
from contextlib import contextmanager
from contextvars import Context
from functools import partial
from time import monotonic
from typing import Any

from gradewell.engine.threads import Threads
from gradewell.engine.timing.clock import Clock, current_clock
from gradewell.engine.timing.loop import LoopWatch
from gradewell.tracing.patching import Patches


class TimedOut(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"No result after {seconds:g} s.")


class SharedLoop:
    """An event loop with the threads and delay measurement that all runs on it share."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._patches, self._stop = Patches(), threading.Event()
        self._watch = LoopWatch.install(loop, self._patches, self._stop)
        self.threads = Threads(self._watch)
        self.users = 0
        in_executor = loop.run_in_executor

        # LangGraph runs sync nodes on the loop's executor. Its few threads would limit the
        # concurrency, and Python would wait at exit for one that hangs.
        def run_in_executor(executor: Any, function: Callable[..., Any], *arguments: Any) -> Any:
            if executor is None:
                return self.threads.call(partial(function, *arguments))
            return in_executor(executor, function, *arguments)

        with self._patches.fitting("asyncio", "a graph's sync nodes share a few threads"):
            self._patches.replace(loop, "run_in_executor", run_in_executor)

    def close(self) -> None:
        self._patches.undo()
        self._stop.set()
        self.threads.close()

    @types.coroutine
    def run(
        self, work: Coroutine[Any, Any, Any], context: Context, clock: Clock, timeout: float
    ) -> Generator[Any, Any, Any]:
        """Await `work` inside `context`. Raises `TimedOut` if it is late, however it then ends.

        It runs in the caller's task. A new task would add a third to the cost of a quick trial.
        """
        context.run(current_clock.set, clock)
        deadline, watch = None, self._watch
        step, value = work.send, None
        watch.late = 0.0  # what came before the call did not delay it
        try:
            while True:
                awaited = context.run(step, value)
                clock.ran_until = monotonic()
                deadline = deadline or _Deadline(watch, clock, timeout)
                try:
                    step, value = work.send, (yield awaited)
                except BaseException as error:
                    step, value = work.throw, error
                watch.wake(clock)
        except BaseException as ending:
            expired, now = deadline is not None and deadline.end(), monotonic()
            is_late = expired or (now - clock.start > timeout and clock.at(now) > timeout)
            if is_late and not isinstance(ending, KeyboardInterrupt):
                raise TimedOut(timeout) from None
            if isinstance(ending, StopIteration):
                return ending.value
            if isinstance(ending, asyncio.CancelledError):
                raise RuntimeError("It was cancelled from within.") from ending
            raise


class _Deadline:
    """Like `asyncio.timeout`, but it reads the call's own clock, and it cancels again and again,
    since a bare `except:` swallows a cancellation."""

    def __init__(self, watch: LoopWatch, clock: Clock, seconds: float) -> None:
        self._watch, self._clock, self._seconds = watch, clock, seconds
        self._task: Any = asyncio.current_task()
        self._busy_before, self._cancellations = watch.busy, 0
        self._check_after(clock.start + seconds - monotonic())

    def end(self) -> bool:
        """Whether it expired. Raises a cancellation from outside, even if the call swallowed it."""
        self._timer.cancel()
        for _ in range(self._cancellations):
            self._task.uncancel()
        if self._task.cancelling():
            raise asyncio.CancelledError from None
        return self._cancellations > 0

    def _check_after(self, seconds: float) -> None:
        self._timer = self._task.get_loop().call_later(seconds, self._check, context=Context())

    def _check(self) -> None:
        clock, now = self._clock, monotonic()
        # Its result may be waiting behind whatever has kept the loop busy since it last ran.
        doubt = min(self._watch.busy - self._busy_before, now - clock.ran_until)
        if not clock.held and clock.at(now) - doubt > self._seconds:
            self._cancellations += self._task.cancel()
        self._check_after(min(self._seconds / 10, 0.25))


_shared: dict[asyncio.AbstractEventLoop, SharedLoop] = {}


def current_loop() -> SharedLoop:
    """For code inside `shared_loop`."""
    return _shared[asyncio.get_running_loop()]


@contextmanager
def shared_loop() -> Iterator[SharedLoop]:
    """The running loop. It is left as it was when its last user is done."""
    loop = asyncio.get_running_loop()
    shared = _shared[loop] = _shared.get(loop) or SharedLoop(loop)
    shared.users += 1
    try:
        yield shared
    finally:
        shared.users -= 1
        if not shared.users:
            _shared.pop(loop).close()
