"""Parses times and periods as users write them."""

import math
import re
import time
from datetime import datetime, timedelta

from gradewell.records.errors import BadInput
from gradewell.records.time_zone import seconds_of
from gradewell.records.translation import _

Moment = str | float | datetime | timedelta
"""An age such as `7d` or a timedelta, a date or time, or seconds since the epoch."""

MINUTE, HOUR, DAY = 60, 3600, 86_400

_UNITS = {"s": 1, "min": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_AGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(s|min|h|d|w)")
_MINUTES_OR_MONTHS = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?[mM]")
_LAST_SECOND = 253_402_000_000  # in the year 9999


def duration_of(given: str | float | timedelta) -> float:
    """Seconds, from a number of them or from a length such as `10min`."""
    seconds = given.total_seconds() if isinstance(given, timedelta) else given
    if isinstance(seconds, str):
        length = _AGE.fullmatch("0s" if seconds.strip() == "0" else seconds.strip())
        seconds = float(length[1]) * _UNITS[length[2]] if length else math.nan
    if not 0 <= seconds < math.inf:
        raise BadInput(f"`{given!s:.60}` is not a length of time. Write 30s, 10min, 2h or 1d.")
    return seconds


def moment_of(given: Moment) -> float:
    """Seconds since the epoch. A date or time with no zone is a local one."""
    if isinstance(given, str) and (unclear := _MINUTES_OR_MONTHS.fullmatch(given.strip())):
        raise BadInput(
            _(
                "`%(text)s` could be minutes or months. Write %(number)smin for minutes, or "
                "%(value)sd for months.",
                text=unclear[0],
                number=unclear[1],
                value=f"{float(unclear[1]) * 30:g}",
            )
        )
    seconds = math.nan
    try:
        if isinstance(given, str) and (age := _AGE.fullmatch(given.strip())):
            seconds = time.time() - float(age[1]) * _UNITS[age[2]]
        elif isinstance(given, str):
            seconds = seconds_of(datetime.fromisoformat(given.strip()))
        elif isinstance(given, timedelta):
            seconds = time.time() - given.total_seconds()
        else:
            seconds = seconds_of(given) if isinstance(given, datetime) else float(given)
    except (ValueError, TypeError, OverflowError, OSError):
        pass
    if not seconds <= _LAST_SECOND:
        raise BadInput(
            _(
                "`%(text)s` is not an age or a time. Write 30min, 24h, 7d or 2w, or a date "
                "such as 2030-01-31 or 2030-01-31T09:00.",
                text=f"{given!s:.60}",
            )
        )
    return max(seconds, 0.0)
