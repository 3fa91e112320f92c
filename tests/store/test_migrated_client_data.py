"""Spans that clients sent to format 0001 read back whole, and still merge with late updates."""

import json
from uuid import UUID

import pytest
from support.released import restore
from support.server import http_client, serving

import gradewell as gw
from gradewell.records.span_update import SpanUpdate
from gradewell.store.database import open_store
from gradewell.store.traces.spans import read_spans
from gradewell.workspace.projects.ingest import ingest

CALL, ENTRY, REMOTE, OTEL_TRACE, TEST, EXAMPLE = (digit * 32 for digit in "abcdef")
SHOP = "(SELECT pk FROM experiments WHERE name = 'shop')"


def old_span(identity, extras, **columns):
    columns = {"name": "", "kind": "chain", "extras": extras} | columns
    values = (f"'{json.dumps(x) if isinstance(x, dict) else x}'" for x in columns.values())
    return (
        f"INSERT INTO spans (id, trace_id, experiment_pk, started_at, {', '.join(columns)}) "
        f"VALUES ('{identity}', '{identity}', {SHOP}, 10, {', '.join(values)});"
    )


def old_trace(identity, status, alias):
    return (
        "INSERT INTO traces (id, experiment_pk, started_at, status, alias) "
        f"VALUES ('{identity}', {SHOP}, 10, {status}, {alias});"
    )


@pytest.fixture
def store(any_store):
    call = {
        "extra": {"runtime": {"sdk": "langsmith-py"}},
        "guessed": ["trace_id", "name", "model", "thread_id"],
        "displaced": {"tags": None, "langgraph_step": 2},
    }
    metadata = {"ls_model_name": "gpt-4o", "thread_id": "t1", "tags": ["vip"]}
    rows = (
        old_span(CALL, call, kind="llm", model="gpt-4o", thread_id="t1", metadata=metadata),
        old_span(ENTRY, {"remote_parent": REMOTE, "trace_id": OTEL_TRACE}, name="service"),
        old_trace(ENTRY, 0, f"'{OTEL_TRACE}'"),
        old_span(TEST, {}, example_uuid=EXAMPLE, metadata={"example_version": "2027-01-01"}),
        old_trace(TEST, 4, "NULL"),
    )
    restore(changes="".join(rows) + "DELETE FROM keys;")
    return open_store()


def test_the_sdk_reads_what_it_sent(store):
    with serving(store) as served, http_client(served.url) as http:
        run = http.get(f"/runs/{UUID(CALL)}").json()
        [config] = http.get("/feedback-configs").json()
    metadata = {"ls_model_name": "gpt-4o", "thread_id": "t1", "langgraph_step": 2}
    assert run["extra"] == {"runtime": {"sdk": "langsmith-py"}, "metadata": metadata}
    assert run["tags"] == ["vip"]
    assert (config["feedback_key"], config["feedback_config"]) == ("thumb", {"type": "continuous"})


def test_late_updates_merge(store):
    late_start = SpanUpdate(CALL, name="chat", kind="tool")
    true_root = SpanUpdate(REMOTE, project_name="shop", trace_id=OTEL_TRACE, name="gateway")
    ingest(store, [late_start, true_root])

    [call] = gw.Project.load("shop").trace(CALL).spans
    assert (call.name, call.kind, call.model, call.thread_id) == ("chat", "llm", "gpt-4o", "t1")
    spans = gw.Project.load("shop").trace(OTEL_TRACE).spans
    assert [(each.name, each.parent_id) for each in spans] == [
        ("gateway", None),
        ("service", REMOTE),
    ]
    with store.read() as connection:
        test = read_spans(connection, [TEST])[TEST].as_update("")
    assert (test.skipped, test.example_as_of) == (True, 1_798_761_600)
