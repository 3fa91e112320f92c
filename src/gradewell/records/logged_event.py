"""An event that an instrumentation sent as a log record, apart from its span."""

from typing import NamedTuple

from gradewell.records.values import Fields


class LoggedEvent(NamedTuple):
    span_id: str
    name: str
    time: int
    """In nanoseconds. It gives the order of a span's messages."""
    digest: str
    """The same for a record that is sent again, and different for any other of its span."""
    fields: Fields
