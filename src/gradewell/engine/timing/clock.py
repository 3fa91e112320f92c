"""A clock that counts only the time of one call of users' code."""

from bisect import bisect
from collections.abc import Callable, Iterator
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
        return self.reader()(moment) if self.waits else moment - self.start

    def reader(self) -> Callable[[float], float]:
        """The same as `at`, and quicker for many moments. It does not see later waits."""
        served, start = list(self.served.items()), self.start
        excused, counted = _coverage(self.waits + served, start), _coverage(served, start)
        return lambda moment: moment - start - excused(moment) + counted(moment)


def _coverage(intervals: list[tuple[float, float]], start: float) -> Callable[[float], float]:
    """Gives the seconds from `start` to a moment that the intervals cover. Overlaps count once."""
    starts, ends, before = [start], [start], [0.0]
    for since, until in sorted(intervals):
        if until > (since := max(since, ends[-1])):
            before.append(before[-1] + ends[-1] - starts[-1])
            starts.append(since)
            ends.append(until)

    def up_to(moment: float) -> float:
        index = bisect(starts, moment) - 1
        return 0.0 if index < 0 else before[index] + min(moment, ends[index]) - starts[index]

    return up_to


current_clock: ContextVar[Clock | None] = ContextVar("clock", default=None)
