"""Threads for users' sync code."""

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Any

from gradewell.engine.options import MOST_CONCURRENCY
from gradewell.engine.timing.clock import current_clock
from gradewell.engine.timing.loop import LoopWatch

_Job = tuple[contextvars.Context, Callable[[], Any], "asyncio.Future[Any]", float]


class Threads:
    """A pool with a thread for each call in progress. Unlike in the standard pool, a call that
    hangs blocks neither the other trials nor the process's exit."""

    def __init__(self, watch: LoopWatch) -> None:
        self._loop = asyncio.get_running_loop()
        self._watch = watch
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._finished: deque[tuple[asyncio.Future[Any], Any, BaseException | None, float]] = (
            deque()
        )
        self._delivery_is_due = False
        self._started = 0
        self._idle = 0

    def call(self, function: Callable[[], Any]) -> "asyncio.Future[Any]":
        """Call it in a copy of the current context."""
        future = self._loop.create_future()
        job = contextvars.copy_context(), function, future, monotonic()
        if self._idle > 0 or self._started >= MOST_CONCURRENCY:
            self._idle -= 1
        else:
            self._started += 1
            thread = threading.Thread(target=self._work, name="gradewell-call", daemon=True)
            contextvars.Context().run(thread.start)  # it belongs to no trial
        self._jobs.put(job)
        return future

    def close(self) -> None:
        for _ in range(self._started):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            context, function, future, asked_at = job
            if (clock := context.get(current_clock)) is not None:
                clock.excuse(asked_at, monotonic())
            try:
                self._finished.append((future, context.run(function), None, monotonic()))
            except BaseException as error:
                self._finished.append((future, None, error, monotonic()))
            # One wake-up of the loop delivers every result that is ready by then.
            if not self._delivery_is_due:
                self._delivery_is_due = True
                with contextlib.suppress(RuntimeError):  # the loop has closed
                    self._loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._delivery_is_due = False
        while self._finished:
            future, result, error, ended_at = self._finished.popleft()
            self._idle += 1
            self._watch.late = monotonic() - ended_at
            if future.done():
                continue
            if error is None:
                future.set_result(result)
            elif isinstance(error, StopIteration):  # a future can't hold this one
                future.set_exception(RuntimeError("The function raised StopIteration."))
            else:
                future.set_exception(error)
