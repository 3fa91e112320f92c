"""A clock that counts only the time of one call of users' code."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

_NOTICEABLE_SECONDS = 0.002


class Clock:
    """It stops while the call is ready to continue, but other code or a rate limit delays it."""

    __slots__ = ("held", "ran_until", "served", "start", "waits")

    def __init__(self) -> None:
        self.start = self.ran_until = monotonic()
        self.waits: list[tuple[float, float]] = []
        self.served: dict[float, float] = {}
        self.held = 0
        """How many waits are in progress. The call can't time out during one."""

    def excuse(self, since: float, until: float) -> None:
        """Leave this time out."""
        if until - since > _NOTICEABLE_SECONDS:
            self.waits.append((since, until))

    @contextmanager
    def paused(self) -> Iterator[None]:
        since = monotonic()
        self.held += 1
        try:
            yield
        finally:
            self.excuse(since, monotonic())
            self.held -= 1

    def note_service(self, asked: float, answered: float) -> None:
        """A service was working on its request. That time always counts."""
        self.served[asked] = answered

    def at(self, moment: float) -> float:
        """Its own seconds up to that moment."""
        served = list(self.served.items())
        excused = _covered(self.waits + served, self.start, moment)
        return moment - self.start - excused + _covered(served, self.start, moment)


def _covered(intervals: list[tuple[float, float]], start: float, end: float) -> float:
    """The seconds between `start` and `end` that the intervals cover. Overlaps count once."""
    seconds, reached = 0.0, start
    for since, until in sorted(intervals):
        until = min(until, end)
        seconds += max(0.0, until - max(since, reached))
        reached = max(reached, until)
    return seconds


current_clock: ContextVar[Clock | None] = ContextVar("clock", default=None)
