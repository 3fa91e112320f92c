"""The time zone in which times are shown and read: a page's reader's, or else this machine's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_zone: ContextVar[ZoneInfo | None] = ContextVar("gradewell_time_zone", default=None)


@contextmanager
def in_zone(name: str) -> Iterator[None]:
    """Use the zone with this IANA name. With any other name, this machine's is used."""
    zone = None
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        zone = ZoneInfo(name) if name else None
    token = _zone.set(zone)
    try:
        yield
    finally:
        _zone.reset(token)


def local_time(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC).astimezone(_zone.get())


def seconds_of(time: datetime) -> float:
    """Seconds since the epoch. A time with no zone is a local one."""
    return (time if time.tzinfo else time.replace(tzinfo=_zone.get())).timestamp()


def utc_offset(moment: float) -> int:
    """How many seconds the local clock is ahead of UTC at that moment."""
    offset = local_time(moment).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def zone_name(moment: float) -> str:
    """Such as `Asia/Seoul`. This machine's zone is given as its offset, such as `UTC+09:00`."""
    if zone := _zone.get():
        return zone.key
    offset = f"{local_time(moment):%z}"
    return f"UTC{offset[:3]}:{offset[3:5]}" if utc_offset(moment) else "UTC"
