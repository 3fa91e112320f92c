"""Routes that read runs and traces, in both versions of the API."""

import time
from dataclasses import replace

from gradewell.records.filter import Compare, Condition, SpanFilter
from gradewell.records.period import DAY
from gradewell.records.values import Fields
from gradewell.server.langsmith.client_projects import require_projects
from gradewell.server.langsmith.client_runs import find_runs, require_run, run_stats
from gradewell.server.langsmith.routing import PAGE, V2, ApiRequest, Routes, page_size
from gradewell.store.datasets.catalog import require_dataset
from gradewell.store.traces.catalog import roots_by_alias
from gradewell.store.traces.projects import experiments_on
from gradewell.wire.field_reader import FieldReader
from gradewell.wire.langsmith.queries import cursor_of, filter_in, position_in
from gradewell.wire.langsmith.runs import path_of, run_out, run_out_v2, selected

route = Routes()

_PROJECT_FIELDS = ("session", "session_id", "project_id", "project_ids")
_TRACE_TOTALS = ("total_tokens", "total_cost", "first_token_time")


@route("POST", "/runs/query", only_reads=True)
def search(call: ApiRequest) -> object:
    given, names = call.body, call.body.texts("select")
    limit = given.count("limit", most=PAGE) or PAGE
    runs, last = find_runs(call.store, wanted_by(call, given), limit, position_in(given))
    shown = [selected(run_out(run, call.files_at), names) for run in runs]
    return {"runs": shown, "cursors": {"next": cursor_of(last)}}


@route("POST", "/runs/stats", only_reads=True)
def stats(call: ApiRequest) -> object:
    return run_stats(call.store, wanted_by(call, call.body))


@route("GET", "/runs/{id}")
def read(call: ApiRequest) -> object:
    return run_out(require_run(call.store, call.id), call.files_at)


@route("POST", "/runs/query", V2, only_reads=True)
def search_v2(call: ApiRequest) -> object:
    return page_of_runs(call, call.body, recent(call))


@route("GET", "/runs/{id}", V2)
def read_v2(call: ApiRequest) -> object:
    return run_out_v2(require_run(call.store, call.id), call.files_at, call.query.texts("selects"))


@route("GET", "/runs/{id}/url", V2)
def link(call: ApiRequest) -> object:
    return {"url": call.origin + path_of(require_run(call.store, call.id))}


@route("POST", "/traces/query", V2, only_reads=True)
def search_traces(call: ApiRequest) -> object:
    page = page_of_runs(call, call.body, replace(recent(call), roots=True), _TRACE_TOTALS)
    page["items"] = [
        {"root_run": run, "trace_aggregates": {name: run[name] for name in _TRACE_TOTALS}}
        for run in page["items"]
    ]
    return page


@route("GET", "/traces/{id}/runs", V2)
def read_trace(call: ApiRequest) -> object:
    """All of the trace's runs, unless the client asks for pages."""
    given = FieldReader(call.query.fields | {"trace_id": call.id})
    wanted = replace(wanted_by(call, given, closed=True), descending=False)
    page = page_of_runs(call, given, wanted)
    while page["next_cursor"] and not given.fields.keys() & {"page_size", "cursor"}:
        more = page_of_runs(
            call, FieldReader(given.fields | {"cursor": page["next_cursor"]}), wanted
        )
        page["items"] += more["items"]
        page["next_cursor"] = more["next_cursor"]
    return page


def wanted_by(call: ApiRequest, given: FieldReader, *, closed: bool = False) -> SpanFilter:
    # To read a run's children, the SDK sends the root's project. A child may be in another.
    names = _PROJECT_FIELDS[:1] if given.uuid("trace") else _PROJECT_FIELDS
    ids = [identity for name in names for identity in given.uuids(name) or ()]
    pks = [project.pk for project in require_projects(call.store, ids)]
    if dataset_id := given.uuid("reference_dataset_id"):
        with call.store.read() as connection:
            theirs = experiments_on(connection, require_dataset(connection, dataset_id).pk)
        pks = [each.pk for each in theirs if not ids or each.pk in pks] or [0]
    wanted = filter_in(given, tuple(pks), closed=closed)
    return replace(wanted, where=tuple(_by_root(call, each) for each in wanted.where))


def _by_root(call: ApiRequest, condition: Condition) -> Condition:
    """A client may name a trace by its own id for it, such as OpenTelemetry's."""
    match condition:
        case Compare("trace_id", "in", tuple(ids)):
            with call.store.read() as connection:
                roots = roots_by_alias(connection, ids)
            return Compare("trace_id", "in", (*ids, *roots.values()))
    return condition


def recent(call: ApiRequest) -> SpanFilter:
    """The filter of a v2 query, which covers one day unless it gives a start time or ids."""
    wanted = wanted_by(call, call.body)
    exact = ("ids", "trace_id", "trace_ids", "reference_dataset_id", "min_start_time")
    if any(call.body.fields.get(name) for name in exact):
        return wanted
    return replace(wanted, since=(wanted.until or time.time()) - DAY)


def page_of_runs(
    call: ApiRequest, given: FieldReader, wanted: SpanFilter, always: tuple[str, ...] = ()
) -> Fields:
    """A v2 page of runs, with the fields that the client selected and those in `always`."""
    runs, last = find_runs(call.store, wanted, page_size(given), position_in(given))
    selects = [*always, *(given.texts("selects") or ())]
    items = [run_out_v2(run, call.files_at, selects) for run in runs]
    return {"items": items, "next_cursor": cursor_of(last)}
