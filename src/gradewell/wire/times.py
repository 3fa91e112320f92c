"""Parses the timestamps that clients send."""

from datetime import UTC, datetime

from gradewell.records.errors import BadInput

_LAST_SECOND = 253_402_000_000  # in the year 9999


def seconds_of(value: object) -> float | None:
    """From ISO 8601, in UTC unless it says otherwise, or from JavaScript's milliseconds."""
    if value is None:
        return None
    seconds = -1.0
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except (ValueError, OverflowError):
            pass
    elif isinstance(value, int | float):
        seconds = value / 1000
    if not 0 <= seconds <= _LAST_SECOND:
        raise BadInput(f"{value!r:.80} is not a time since 1970. Write 2030-01-31T12:00:00Z.")
    return seconds


def iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


def microsecond_at(seconds: float) -> tuple[float, float]:
    """The first and the last stored time that `iso` shows as it shows this one."""
    shown = iso(seconds)

    def edge(inside: float, outside: float) -> float:
        while (middle := (inside + outside) / 2) not in (inside, outside):
            inside, outside = (middle, outside) if iso(middle) == shown else (inside, middle)
        return inside

    return edge(seconds, max(seconds - 2e-6, 0)), edge(seconds, seconds + 2e-6)
