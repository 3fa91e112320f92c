"""Tells an outage from a quiet hour, by the project's own traffic at the same time of day."""

from collections.abc import Callable

from gradewell.records.period import DAY, MINUTE

SHORTEST_SILENCE = 2 * MINUTE

_PARTS = 24
"""A period is busy if half of its parts have a trace. So one burst does not make it busy."""

HasTraces = Callable[[float, float], bool]


def is_unusual_silence(last_trace: float, now: float, first_trace: float, has: HasTraces) -> bool:
    """Whether the silence, or its last part, is usually busy."""
    length = float(SHORTEST_SILENCE)
    while length <= min(now - last_trace, DAY):
        ends = [end for days in range(1, 8) if (end := now - days * DAY) - length >= first_trace]
        # A project's first day has no earlier one, so the time before the silence stands in.
        busy = [_is_busy(end - length, length, has) for end in ends or [last_trace]]
        same_weekday_was_quiet = len(busy) == 7 and not busy[-1]
        if 2 * sum(busy) > len(busy) and not same_weekday_was_quiet:
            return True
        length *= 2
    return False


def _is_busy(start: float, length: float, has: HasTraces) -> bool:
    step = length / _PARTS
    parts = ((start + n * step, start + (n + 1) * step) for n in range(_PARTS))
    return has(start, start + length) and 2 * sum(has(*part) for part in parts) >= _PARTS
