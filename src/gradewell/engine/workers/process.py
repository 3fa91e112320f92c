"""The parent's handle on one worker process."""

import asyncio
import contextlib
import itertools
import pickle
import queue
import subprocess
import sys
import threading
from concurrent.futures import Future
from typing import IO, Any

from gradewell.engine.attempt import Attempt, Replayed
from gradewell.engine.workers.payload import TargetPayload
from gradewell.engine.workers.worker import NOT_LOADED
from gradewell.records.errors import BadInput
from gradewell.records.example import Example

# With -P the working folder, where a user's `random.py` may lie, does not shadow our imports.
_COMMAND = [sys.executable, "-P", "-m", "gradewell.engine.workers.worker"]


class WorkerLost(Exception):
    """A worker died with attempts in flight."""


class WorkerProcess:
    """A worker on this machine. Its process starts when first used, and again after it dies."""

    def __init__(self, payload: TargetPayload) -> None:
        self._payload = payload
        self._lock = threading.Lock()
        self._child: _Child | None = None

    def submit(self, example: Example, repetition: int, replayed: Replayed) -> Future[Attempt]:
        with self._lock:
            while (
                self._child is None
                or (reply := self._child.ask(example, repetition, replayed)) is None
            ):
                self._child = _Child(self._payload)
            return reply

    async def attempt(self, example: Example, repetition: int, replayed: Replayed) -> Attempt:
        return await asyncio.wrap_future(self.submit(example, repetition, replayed))

    def close(self) -> None:
        with self._lock:
            if self._child is not None:
                self._child.end()


class _Child:
    """One process, with the requests that it has not answered."""

    def __init__(self, payload: TargetPayload) -> None:
        self._process = subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._seconds_to_end = payload.seconds_to_end
        self._numbers = itertools.count(NOT_LOADED + 1)
        self._waiting: dict[int, Future[Attempt]] | None = {}
        self._lock = threading.Lock()
        self._outbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._outbox.put(payload)
        for work, pipe in (
            (self._send, self._process.stdin),
            (self._receive, self._process.stdout),
        ):
            threading.Thread(target=work, args=[pipe], daemon=True).start()

    def ask(self, example: Example, repetition: int, replayed: Replayed) -> Future[Attempt] | None:
        """None once the process has ended."""
        reply: Future[Attempt] = Future()
        reply.set_running_or_notify_cancel()
        with self._lock:
            if self._waiting is None:
                return None
            self._waiting[number := next(self._numbers)] = reply
        self._outbox.put((number, example, repetition, replayed))
        return reply

    def end(self) -> None:
        self._outbox.put(None)
        try:
            self._process.wait(timeout=1 + self._seconds_to_end)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def _send(self, pipe: IO[bytes]) -> None:
        # On a thread, because a busy worker's pipe fills up, and the run must not wait for it.
        with contextlib.suppress(OSError), pipe:
            while (message := self._outbox.get()) is not None:
                pipe.write(pickle.dumps(message))
                pipe.flush()

    def _receive(self, pipe: IO[bytes]) -> None:
        assert self._waiting is not None
        ending: Exception | None = None
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError), pipe:
            while ending is None:
                number, reply = pickle.load(pipe)
                if number == NOT_LOADED:
                    ending = reply
                else:
                    _resolve(self._waiting.pop(number), reply)
        self.end()
        ending = ending or WorkerLost(f"The worker died (exit code {self._process.wait()}).")
        with self._lock:
            waiting, self._waiting = self._waiting, None
        for unanswered in waiting.values():
            _resolve(unanswered, ending)


def _resolve(future: Future[Attempt], reply: Any) -> None:
    if isinstance(reply, BadInput | WorkerLost):
        future.set_exception(reply)
    else:
        future.set_result(reply)
