"""Sends a target's model call again when a rate limit refuses it.

A refused request did nothing, so repeating it is safe. Repeating the trial is not: the agent may
have sent an e-mail by then, and its trace may not show that.
"""

import asyncio
import threading
import time
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, cast

from gradewell.engine.file_reads import FilesRead
from gradewell.engine.options import MOST_CONCURRENCY
from gradewell.engine.timing.clock import Clock
from gradewell.integrations.model_calls.sending import HttpCall, HttpError, status_of
from gradewell.models.errors import classify
from gradewell.models.throttle import Throttle
from gradewell.records.errors import RateLimitedError
from gradewell.tracing.recording import Recording, position

_BUSY = (429, 503, 529)


class PacedRecording(Recording):
    """A recording with what the engine's hooks need, since it reaches the target's threads too."""

    is_trial = True
    pacer: "Pacer"
    clock: Clock
    files: FilesRead
    refusals: tuple[tuple[float, str], ...] = ()
    """When each request was refused, and the message."""


class Pacer:
    """A throttle for each host, on a loop of its own, since the caller may block the run's."""

    def __init__(self) -> None:
        self.throttles: dict[str, Throttle] = defaultdict(lambda: Throttle(MOST_CONCURRENCY))
        self.loop = asyncio.new_event_loop()
        self.lock = threading.Lock()
        """Until a host refuses a call, callers use its throttle from their own threads."""

    def __enter__(self) -> "Pacer":
        threading.Thread(target=self._serve, name="gradewell-pacer", daemon=True).start()
        return self

    def __exit__(self, *ending: object) -> None:
        self.loop.call_soon_threadsafe(self.loop.stop)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.get_loop().run_forever()

    def send(self, call: HttpCall) -> Any:
        with _PacedCall(call) as paced:
            response = refusal = None
            while paced.goes_at_once() or paced.turn(refusal).result():
                if status_of(response := call.send()) not in _BUSY:
                    break
                if not (refusal := paced.refusal_in(response, call.read(response))):
                    break
            return response

    async def asend(self, call: HttpCall) -> Any:
        with _PacedCall(call) as paced:
            response = refusal = None
            while paced.goes_at_once() or await asyncio.wrap_future(paced.turn(refusal)):
                if status_of(response := await call.send()) not in _BUSY:
                    break
                if not (refusal := paced.refusal_in(response, await call.read(response))):
                    break
            return response


class _PacedCall:
    """One call's turns at its host's throttle."""

    def __init__(self, call: HttpCall) -> None:
        self._is_to_model = call.is_to_model
        self._recording = recording = cast("tuple[PacedRecording]", position.get())[0]
        self._loop, self._lock = recording.pacer.loop, recording.pacer.lock
        with self._lock:
            self._throttle = recording.pacer.throttles[call.host]
        self._ticket: float | None = None
        self._refused = 0
        self._sent_at = time.monotonic()

    def __enter__(self) -> "_PacedCall":
        return self

    def __exit__(self, *ending: object) -> None:
        with self._lock:
            if self._ticket is not None and not self._throttle.is_watching:
                self._throttle.leave(self._ticket)
                self._ticket = None
                return
        with suppress(RuntimeError):  # the run is over
            self._loop.call_soon_threadsafe(self._leave, None)

    def goes_at_once(self) -> bool:
        """True for a first try at a host that has refused nothing. It saves two thread switches."""
        with self._lock:
            if self._ticket is not None or self._throttle.is_watching:
                return False
            self._ticket = self._throttle.take_ticket()
            return True

    def refusal_in(self, response: Any, body: bytes) -> RateLimitedError | None:
        """None if waiting would not help. The agent then gets the response as it is."""
        said = f"{status_of(response)} {body.decode(errors='replace')}"
        fault = classify(HttpError(said, response), from_model=self._is_to_model)
        return fault if isinstance(fault, RateLimitedError) and not self._recording.closed else None

    def turn(self, refusal: RateLimitedError | None) -> Future[bool]:
        """Resolves when the call's turn has come: True to send it, False to give up."""
        return asyncio.run_coroutine_threadsafe(self._wait(refusal), self._loop)

    async def _wait(self, refusal: RateLimitedError | None) -> bool:
        clock = self._recording.clock
        if refusal is not None:
            self._leave(refusal)
            self._refused += 1
            if not self._throttle.allows_retry(self._refused):
                return False
            self._recording.refusals += ((time.time(), str(refusal)),)
        clock.held += 1
        try:
            self._ticket = await self._throttle.enter()
        finally:
            clock.excuse(self._sent_at, now := time.monotonic())
            clock.held -= 1
        self._sent_at = now
        return True

    def _leave(self, refusal: RateLimitedError | None) -> None:
        with self._lock:
            if self._ticket is not None:
                self._throttle.leave(self._ticket, refusal)
                self._ticket = None
