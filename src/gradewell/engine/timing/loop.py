"""Measures event loop delays, so that they are left out of a call's latency.

All async code shares one loop, because users' clients and locks are bound to it. So code that
blocks makes the others late. Here each callback carries the moment at which it was due, and passes
its delay on to the callbacks that it schedules. The clock of the call that it wakes skips that.
"""

import asyncio
import os
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

from gradewell.engine.timing.clock import Clock, current_clock
from gradewell.tracing.patching import Patches

_LOSS = "latency includes time in which other code blocked the event loop"
_watches: WeakKeyDictionary[asyncio.AbstractEventLoop, "LoopWatch"] = WeakKeyDictionary()


class LoopWatch:
    """Measures one loop's delays. It outlives a run, since the next may use the same sockets."""

    def __init__(self) -> None:
        self.late = 0.0
        """How long after its due time the running callback started."""
        self.busy = 0.0
        """Seconds that the loop has spent in callbacks."""
        self._sockets: Any = None

    @classmethod
    def install(cls, loop: Any, patches: Patches, stop: threading.Event) -> "LoopWatch":
        self = _watches.setdefault(loop, cls())
        soon, from_thread, at = loop.call_soon, loop.call_soon_threadsafe, loop.call_at
        later, run = loop.call_later, self._run

        def call_soon(*call: Any, context: Any = None) -> Any:
            return soon(run, monotonic() - self.late, *call, context=context)

        def call_soon_threadsafe(*call: Any, context: Any = None) -> Any:
            return from_thread(run, monotonic(), *call, context=context)

        def call_at(when: float, *call: Any, context: Any = None) -> Any:
            return at(when, run, monotonic() + max(0.0, when - loop.time()), *call, context=context)

        def call_later(delay: float, *call: Any, context: Any = None) -> Any:
            return later(delay, run, monotonic() + max(0.0, delay), *call, context=context)

        # asyncio's `call_later` goes through `call_at`. In uvloop it is the other way round.
        timer = call_at if isinstance(loop, asyncio.BaseEventLoop) else call_later
        with patches.fitting("asyncio", _LOSS):
            for replacement in (call_soon, call_soon_threadsafe, timer):
                patches.replace(loop, replacement.__name__, replacement)
        if os.name == "posix" and isinstance(loop, asyncio.SelectorEventLoop):
            from gradewell.engine.timing.sockets import Sockets

            self._sockets = self._sockets or Sockets(run)
            with patches.fitting("asyncio", _LOSS):
                self._sockets.install(loop, patches, stop)
        return self

    def wake(self, clock: Clock) -> None:
        """This clock's call continues now. Leave out the delay that other code caused."""
        now = monotonic()
        self.late = min(self.late, now - clock.ran_until)
        clock.excuse(now - self.late, now)

    def _run(self, due: float, callback: Callable[..., object], *arguments: Any) -> None:
        start, clock = monotonic(), current_clock.get()
        self.late = max(0.0, start - due)
        if clock is not None:
            self.wake(clock)
        try:
            callback(*arguments)
        finally:
            end, self.late = monotonic(), 0.0
            self.busy += end - start
            if clock is not None:
                clock.ran_until = end
