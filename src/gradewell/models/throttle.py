"""Slows calls down when a service refuses them, and speeds up again when it stops."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from gradewell.models.rate_limit import ConcurrencyLimit, RateLimit
from gradewell.records.errors import RateLimitedError

T = TypeVar("T")

MAX_ATTEMPTS = 20
"""How often one call may be refused."""

MAX_RETRY_AFTER = 120.0
"""Seconds. A service that asks for a longer wait is given up on."""

_PATIENCE = 15.0
_PATIENCE_FOR_A_MINUTE = 70.0
"""For a service whose limit may be by the minute: it has served a call, or it says so."""

_BY_THE_MINUTE = re.compile(r"per.?min|/ ?min|\b[RT]PM\b|minute|分钟|분당|#token-limit", re.I)
_FIRST_CROWD = 12
_SECONDS_TO_WIDEN = 0.015
_SHORTEST_BACK_OFF = 0.005
_LONG_OUTAGE = 5.0
_OUTAGE_HALF_LIFE = 120.0
_PROBE_GAP = 0.5
_TIMER_SLACK = 0.03


class Throttle:
    """The rate limiter in front of one service. It costs nothing until a call is refused.

    Use `call`. A caller that can't pass its work as a function uses `enter`, then `leave` exactly
    once, and enters again from the same task while `allows_retry`.
    """

    def __init__(self, ceiling: int, *, warm_up: bool = False) -> None:
        """With `warm_up` the calls at once rise slowly, so that a low limit refuses few."""
        self.spent = False
        """Whether everything has been refused for too long. Nothing waits until a call succeeds."""
        self._ceiling = ceiling
        self._was_refused = False
        self.is_watching = warm_up
        """Whether calls must wait for their turn. If not, `take_ticket` can replace `enter`."""
        self._in_flight = 0
        self._widest = _FIRST_CROWD
        self._widened_at = 0.0
        self._tickets = 0.0
        self._patience = _PATIENCE
        self._rate: RateLimit | None = None
        self._crowd = ConcurrencyLimit()
        self._crowd_when_sent: dict[float, int] = {}
        self._next_call = 0.0
        self._closed_until = 0.0
        self._backed_off_until = 0.0
        self._retry_at: WeakKeyDictionary[object, float] = WeakKeyDictionary()
        self._rounds = 0
        """Refusals since the last success, where calls that were in flight together count once."""
        self._round_ticket = 0.0
        self._refusing_since = 0.0
        self._outage = 0.0
        """The longest recent time of nothing but refusals. Quick retries would be wasted on it."""
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()

    async def call(
        self,
        work: Callable[[], Awaitable[T]],
        fault_of: Callable[[T], object],
        *,
        retry: bool = True,
    ) -> list[T]:
        """Every result of `work`, which is repeated while its fault is a `RateLimitedError`."""
        results: list[T] = []
        while True:
            ticket, refusal = await self.enter(), None
            try:
                results.append(await work())
                if isinstance(fault := fault_of(results[-1]), RateLimitedError):
                    refusal = fault
            finally:
                self.leave(ticket, refusal)
            if refusal is None or not retry or not self.allows_retry(len(results)):
                return results

    def allows_retry(self, refusals: int) -> bool:
        return refusals < MAX_ATTEMPTS and not self.spent

    async def enter(self) -> float:
        """Wait for a turn. Returns the ticket to leave with."""
        if self.is_watching:
            await self._wait_for_turn()
            self._crowd_when_sent[self._tickets + 1] = self._in_flight
        return self.take_ticket()

    def take_ticket(self) -> float:
        self._in_flight += 1
        self._tickets += 1
        return self._tickets

    def leave(self, ticket: float, refusal: RateLimitedError | None = None) -> None:
        self._in_flight -= 1
        if refusal is not None:
            if _BY_THE_MINUTE.search(str(refusal)):
                self._patience = _PATIENCE_FOR_A_MINUTE
            self._note_refusal(ticket, refusal.retry_after)
        else:
            self._patience = _PATIENCE_FOR_A_MINUTE
            if self.is_watching:
                self._note_success(ticket)

    async def _wait_for_turn(self) -> None:
        clock = asyncio.get_running_loop().time
        if retry_at := self._retry_at.pop(asyncio.current_task(), None):
            await asyncio.sleep(retry_at - clock())
        async with self._queue:
            while (delay := self._delay(clock())) > 0:
                self._changed.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(delay):
                        await self._changed.wait()
        now = clock()
        self._rate = self._rate or RateLimit(now)
        self._rate.sent()
        if self._in_flight >= self._widest:
            self._widest, self._widened_at = self._in_flight + 1, now
        # A timer that fires late is made up for, but not while calls are being refused.
        slack = 0.0 if self._rounds else _TIMER_SLACK
        # In a long outage one call at a time finds out whether it has ended.
        is_probe = self._rounds and self._outage > _LONG_OUTAGE
        gap = max(self._rate.gap(now), _PROBE_GAP if is_probe else 0.0)
        self._next_call = min(now, max(self._next_call, now - slack)) + gap

    def _delay(self, now: float) -> float:
        if self._in_flight >= self._ceiling or not self._crowd.has_room(self._in_flight):
            return MAX_RETRY_AFTER  # until a call leaves
        if self.spent:
            return 0.0
        if not self._was_refused:
            is_wider = self._in_flight >= self._widest
            return self._widened_at + _SECONDS_TO_WIDEN - now if is_wider else 0.0
        return max(self._next_call, self._closed_until, self._backed_off_until) - now

    def _note_success(self, ticket: float) -> None:
        self.spent, self._rounds, self._backed_off_until = False, 0, 0.0
        self._crowd_when_sent.pop(ticket, None)
        self._crowd.taken()
        self._changed.set()

    def _note_refusal(self, ticket: float, retry_after: float | None) -> None:
        now = asyncio.get_running_loop().time()
        rate = self._rate = self._rate or RateLimit(now)
        after_success = self._rounds == 0
        new_round = ticket > self._round_ticket
        if new_round or after_success:
            self._back_off(now, retry_after)
        # A call that is still in flight may be one that the service has taken.
        if self._rounds > 3 and not self._in_flight:
            self.spent = self.spent or now - self._refusing_since > self._patience
        if retry_after:
            self._obey(now, retry_after)
        if not self._crowd.explains_refusal(self._crowd_when_sent.pop(ticket, 0), self._in_flight):
            rate.refused(now, self._closed_until, new_round=new_round, after_success=after_success)
        self.is_watching = self._was_refused = True
        self._changed.set()

    def _obey(self, now: float, retry_after: float) -> None:
        self.spent = self.spent or retry_after > MAX_RETRY_AFTER
        if not self.spent:
            self._retry_at[asyncio.current_task()] = now + retry_after
            # One second is the least that the header can say, so it also stands for "very soon".
            # Holding every call for it each time would waste most of the limit.
            if retry_after > 1 or not self._was_refused:
                self._closed_until = max(self._closed_until, now + retry_after)

    def _back_off(self, now: float, retry_after: float | None) -> None:
        if self._rounds == 0:
            self._outage *= 0.5 ** ((now - self._refusing_since) / _OUTAGE_HALF_LIFE)
            self._refusing_since = now
        self._rounds += 1
        self._round_ticket = self._tickets
        refusing_for = now - self._refusing_since
        self._outage = max(self._outage, refusing_for)
        longest = self._patience / 4 if retry_after is None else 1.0
        shortest = self._outage / 8 if self._outage > _LONG_OUTAGE else _SHORTEST_BACK_OFF
        if refusing_for < 1 and self._outage <= _LONG_OUTAGE:
            longest = 0.2  # a limit by the second is about to open again
        self._backed_off_until = now + min(max(refusing_for, shortest), longest)
