"""Finds traces and trials by any of their ids."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from gradewell.records.pasted_ids import SPAN_ID
from gradewell.store.schema import spans, traces

_MOST = 1000
_PAST_EVERY_DIGIT = "g"


def roots_named(connection: Connection, ids: Sequence[str]) -> set[str]:
    """The roots of the traces that have one of these ids, or a span that has.

    An id may be the client's own for the trace, the start of an id, or OpenTelemetry's for a span.
    """
    found: set[str] = set()
    for digits in ids:
        for column, root in ((spans.c.id, spans.c.trace_id), (traces.c.alias, traces.c.id)):
            starts_so = column >= digits, column < digits + _PAST_EVERY_DIGIT
            found.update(connection.scalars(select(root).where(*starts_so).limit(_MOST)))
    if not found and (short := [digits for digits in ids if len(digits) == SPAN_ID]):
        # This reads the whole index of ids. An index of their ends would slow every write.
        ending = select(spans.c.id).where(func.substr(spans.c.id, SPAN_ID + 1).in_(short))
        roots = select(spans.c.trace_id).where(spans.c.id.in_(ending.correlate(None)))
        found.update(connection.scalars(roots))
    return found
