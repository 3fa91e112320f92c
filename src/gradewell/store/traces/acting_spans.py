"""Reads only the spans that show what an agent did, so that a list need not read whole traces."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, null, select

from gradewell.records.hiding import shown_spans
from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.bulk import Row, pages, raw_rows
from gradewell.store.schema import spans
from gradewell.store.traces.span_rows import SPAN_COLUMNS, cells_of, span_from
from gradewell.store.transactions import Store
from gradewell.wire.messages import messages_in

_C, _TURN = spans.c, "turn "
_WHOLE = select(*(_C[name] for name in SPAN_COLUMNS))
_BARE = select(*(null() if x in ("inputs", "outputs") else _C[x] for x in SPAN_COLUMNS))
_OF_TRIAL = (_C.parent_id == _C.trace_id) & ((_C.name == "environment") | _C.name.startswith(_TURN))
_KIND = SPAN_COLUMNS.index("kind")


def add_acting_spans(connection: Connection, trials: Iterable[Trial]) -> None:
    """Give each trial that has no trace yet its tool calls, turns and change of state.

    Tools' spans are read only if its outputs lack calls, and models' only if those lack some too.
    """
    waiting = {each.id: each for each in trials if each.id and not each.spans[1:]}
    rows = _children(connection, waiting, _OF_TRIAL & (_C.kind != "tool"))
    unseen = [x for x, trial in waiting.items() if _results_in(trial) != trial.measures.tool_calls]
    for identity, tools in _children(connection, unseen, _C.kind == "tool").items():
        rows[identity] += tools
    unseen = [x for x in unseen if _needs_models(waiting[x], rows.get(x, []))]
    for identity, models in _children(connection, unseen, _C.kind == "llm").items():
        rows[identity] += models
    blobs = BlobReader(connection)
    for page in pages(identity for identity in rows if not waiting[identity].spans):
        for row in raw_rows(connection, _BARE.where(_C.id.in_(page))):
            waiting[row[0]].spans = [span_from(row, blobs)]
    blobs.fetch(cell for own in rows.values() for row in own for cell in cells_of(row))
    for identity, own in rows.items():
        blobs.start(identity)
        if root := waiting[identity].spans[:1]:
            found = sorted((span_from(row, blobs) for row in own), key=lambda each: each.start)
            waiting[identity].spans = [*root, *shown_spans(_attached(root[0], found))]


def with_acting_spans(store: Store, trials: list[Trial]) -> list[Trial]:
    with store.read() as connection:
        add_acting_spans(connection, trials)
    return trials


def _children(
    connection: Connection, ids: Iterable[str], wanted: ColumnElement[bool]
) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for page in pages(ids):
        query = _WHOLE.where(_C.trace_id.in_(page), _C.parent_id.is_not(None), wanted)
        for row in raw_rows(connection, query):
            found[row[2]].append(row)
    return found


def _results_in(trial: Trial) -> int:
    """The number of tool messages in its outputs, counted without reading them."""
    lists = (value for value in (trial.outputs or {}).values() if isinstance(value, list))
    items = (item for each in lists for item in each if isinstance(item, dict))
    return sum(item.get("role", item.get("type")) == "tool" for item in items)


def _needs_models(trial: Trial, rows: list[Row]) -> bool:
    tools = sum(row[_KIND] == "tool" for row in rows)
    if tools >= trial.measures.tool_calls:
        return False
    return not any(message.tool_calls for message in messages_in(trial.outputs) or ())


def _attached(root: Span, found: list[Span]) -> list[Span]:
    """A span whose parent was not read goes under the turn in which it began, or the root."""
    known, parent, placed = {root.id, *(each.id for each in found)}, root.id, []
    for span in found:
        if span.parent_id == root.id and span.name.startswith(_TURN):
            parent = span.id
        placed.append(span if span.parent_id in known else replace(span, parent_id=parent))
    return placed
