"""Notices stray model calls: those of a long-lived worker, which can't be given to one trial.

A worker is a thread that is older than the run, or a thread or task that outlives the trial that
started it. It may serve any trial, so the totals of all the trials in progress become unknown.
"""

import asyncio
import threading
from dataclasses import dataclass, field
from math import inf
from time import monotonic
from typing import Any

from gradewell.tracing.interceptors import ModelCall
from gradewell.tracing.recording import Recording, position

_SECONDS_TO_FINISH = 0.5
"""A task may still be cleaning up when its trial ends."""
_POLL_SECONDS = 0.01


@dataclass(slots=True)
class _Caller:
    """A thread or task that a trial started, and that has called a model."""

    recording: Recording
    code: str
    first_call: float
    last_call: float = 0.0
    calls: list[ModelCall] = field(default_factory=list)


class StrayCalls:
    """The stray calls of this process."""

    def __init__(self) -> None:
        self._latest = -inf
        self._lock = threading.Lock()
        self._callers: dict[threading.Thread | asyncio.Task[Any], _Caller] = {}
        self._short_lived: set[str] = set()
        """The code of the callers that have ended with their trial."""

    def note(self, call: ModelCall) -> None:
        """Take each model call that is not an evaluator's, in the context that makes it."""
        now, here = monotonic(), position.get(False)
        if here is False:  # None would say that this code is known to be no trial's
            self._latest = now
        if not isinstance(here, tuple) or not here[0].is_trial:
            return
        recording, runner = here[0], here[0].thread_of(here[2]) or _own_task(here[0])
        if recording.closed:
            # What is left of a trial that failed or timed out works only for that trial.
            if here[2] is not None or not recording.was_cut_short:
                self._latest = now
        elif runner is not None:
            with self._lock:
                caller = self._callers.setdefault(runner, _Caller(recording, _code_of(runner), now))
                caller.last_call = now
                caller.calls.append(call)

    def came_since(self, moment: float) -> bool:
        if self._callers:
            self._review()
        return self._latest >= moment

    async def wait_until_known(self, recording: Recording, start: float, timeout: float) -> None:
        """After a trial, wait until each caller that may have served it is a worker or is not."""
        end = monotonic()
        while self._callers and monotonic() < end + timeout:
            if not any(
                each.recording is recording
                or (
                    each.code not in self._short_lived
                    and each.first_call <= end
                    and each.last_call >= start
                )
                for each in self._review()
            ):
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _review(self) -> list[_Caller]:
        """Forget the callers that are now known to be workers or not, and return the others."""
        with self._lock:
            for runner, caller in tuple(self._callers.items()):
                if (is_worker := _is_worker(runner, caller.recording)) is None:
                    continue
                del self._callers[runner]
                if is_worker:
                    self._latest = max(self._latest, caller.last_call)
                    caller.recording.drop({call.span.id for call in caller.calls if call.span})
                elif not caller.recording.was_cut_short:
                    self._short_lived.add(caller.code)
            return list(self._callers.values())


def _is_worker(runner: "threading.Thread | asyncio.Task[Any]", recording: Recording) -> bool | None:
    """None if it is too early to tell."""
    if isinstance(runner, threading.Thread):
        if recording.closed_at is not None:
            return runner in recording.living_threads
        return None if runner.is_alive() or recording.closed else False
    if runner.done() or not runner.get_loop().is_running() or recording.was_cut_short:
        return False
    return True if monotonic() > (recording.closed_at or inf) + _SECONDS_TO_FINISH else None


def _own_task(recording: Recording) -> "asyncio.Task[Any] | None":
    """The running task, if the trial started it."""
    task = asyncio.current_task() if recording.task and asyncio._get_running_loop() else None
    return None if task is recording.task else task


def _code_of(runner: "threading.Thread | asyncio.Task[Any]") -> str:
    code: object = (
        vars(runner).get("_target") if isinstance(runner, threading.Thread) else runner.get_coro()
    )
    return str(getattr(code, "__qualname__", type(runner).__qualname__))


strays = StrayCalls()
