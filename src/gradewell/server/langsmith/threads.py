"""Routes that read threads: the traces that share a thread id."""

from dataclasses import replace

from gradewell.records.filter import Compare, SpanFilter
from gradewell.records.values import Fields
from gradewell.server.langsmith.client_runs import find_runs, run_stats
from gradewell.server.langsmith.routing import V2, ApiRequest, Routes, numbered_page
from gradewell.server.langsmith.runs import page_of_runs, recent, wanted_by
from gradewell.store.traces.search import find_threads, span_figures
from gradewell.wire.field_reader import dashed
from gradewell.wire.langsmith.runs import preview
from gradewell.wire.times import iso

route = Routes()

# A thread's name for each of the statistics of its root runs.
_STATS = {
    **dict.fromkeys(("turns", "count"), "run_count"),
    **dict.fromkeys(("last_start_time", "max_start_time"), "last_run_start_time"),
    "min_start_time": "first_start_time",
    "num_errored_turns": "error_count",
    "latency_p50_seconds": "latency_p50",
    "latency_p99_seconds": "latency_p99",
}


@route("POST", "/threads/query", V2, only_reads=True)
def search(call: ApiRequest) -> object:
    wanted = replace(recent(call), roots=True)

    def read(offset: int, limit: int) -> list[Fields]:
        with call.store.read() as connection:
            found = find_threads(connection, wanted, offset, limit)
        # A thread shows all its turns in the period, not only those that met the conditions.
        return [_thread(call, replace(wanted, where=()), thread_id) for thread_id in found]

    return numbered_page(call.body, read)


@route("GET", "/threads/{thread:path}/traces", V2)
def traces(call: ApiRequest) -> object:
    turns = _turns(wanted_by(call, call.query), call.request.path_params["thread"])
    page = page_of_runs(call, call.query, turns, always=("trace_id",))
    if "TURN_NUMBER" in (call.query.texts("selects") or ()):
        whole = _turns(SpanFilter(turns.project_pks), call.request.path_params["thread"])
        with call.store.read() as connection:
            starts = sorted((row.start, row.id) for row in span_figures(connection, whole))
        numbers = {dashed(identity): number for number, (_, identity) in enumerate(starts, 1)}
        for item in page["items"]:
            item["turn_number"] = numbers.get(item["id"])
    return page


@route("GET", "/threads/{thread:path}/stats", V2)
def stats(call: ApiRequest) -> object:
    return _stats(call, _turns(wanted_by(call, call.query), call.request.path_params["thread"]))


def _turns(wanted: SpanFilter, thread_id: str) -> SpanFilter:
    where = (*wanted.where, Compare("thread_id", "eq", thread_id))
    return replace(wanted, where=where, roots=True, descending=False)


def _stats(call: ApiRequest, turns: SpanFilter) -> Fields:
    found = run_stats(call.store, turns)
    return found | {name: found[source] for name, source in _STATS.items()}


def _thread(call: ApiRequest, wanted: SpanFilter, thread_id: str) -> Fields:
    turns = _turns(wanted, thread_id)
    thread = _stats(call, turns) | {"thread_id": thread_id}
    for run in find_runs(call.store, turns, 1)[0]:
        first = run.stored.span
        thread["first_trace_id"], thread["start_time"] = dashed(first.id), iso(first.start)
        thread["first_inputs"] = preview(first.inputs)
    for run in find_runs(call.store, replace(turns, descending=True), 1)[0]:
        last = run.stored.span
        thread["trace_id"] = thread["last_trace_id"] = dashed(last.id)
        thread["last_outputs"], thread["last_error"] = preview(last.outputs), last.error
    return thread
