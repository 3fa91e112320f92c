"""Finds the spans that feedback names by their OpenTelemetry span id.

That id has 8 bytes, and is the second half of the stored id. A client makes a UUID of it by
putting zeros before it. LangSmith's SDK takes it from the start of its run's UUID.
"""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, Text, func, literal, select

from gradewell.store.bulk import Lookup, raw_rows
from gradewell.store.schema import annotations, spans
from gradewell.store.traces.catalog import roots_by_alias

PADDING = "0" * 16

_NAMED = annotations.c.span_id
_OTEL_ID = func.substr(spans.c.id, 17, type_=Text)
_PAIRS = select(_NAMED, spans.c.id).where(annotations.c["key"].is_not(None))
_PADDED = Lookup(_PAIRS.where(literal(PADDING) + _OTEL_ID == _NAMED), spans.c.id)
_STARTING = Lookup(_PAIRS.where(_NAMED > _OTEL_ID, _NAMED < _OTEL_ID + "g"), spans.c.id)
_EXISTING = Lookup(select(spans.c.id), spans.c.id)


def names_in_feedback(connection: Connection, span_ids: Collection[str]) -> dict[str, str]:
    """By the id that stored feedback has for it, each of these spans that came by OTLP."""
    return dict((*_PADDED(connection, span_ids), *_STARTING(connection, span_ids)))


def spans_named(connection: Connection, traces_by_name: Mapping[str, str | None]) -> dict[str, str]:
    """The stored span of each name. A name maps to its client's trace id, if that is known.

    Without the trace it reads every span's id. An index would slow the ingest of all spans.
    """
    names = _unknown(connection, traces_by_name)
    roots = roots_by_alias(connection, filter(None, map(traces_by_name.get, names)))
    guesses = {
        name: root[:16] + _otel_id(name)
        for name in names
        if (root := roots.get(traces_by_name[name] or ""))
    }
    wrong = _unknown(connection, guesses.values())
    found = {name: guess for name, guess in guesses.items() if guess not in wrong}
    padded = (name for name in names if PADDING in (name[:16], name[16:]))
    if sought := {_otel_id(name): name for name in padded if not traces_by_name[name]}:
        query = select(spans.c.id).where(_OTEL_ID.in_(sought))
        found |= {sought[each[16:]]: each for (each,) in raw_rows(connection, query)}
    return found


def _unknown(connection: Connection, ids: Iterable[str]) -> set[str]:
    wanted = set(ids)
    return wanted - {each for (each,) in _EXISTING(connection, wanted)}


def _otel_id(name: str) -> str:
    return name.removeprefix(PADDING)[:16]
