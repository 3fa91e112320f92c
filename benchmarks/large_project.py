"""Builds a project with a month of traffic, by ingesting some traces and copying their rows.

Each copy has its own ids, times, threads and users. Its texts are the same, so blobs are shared.
"""

import random
import sqlite3
import time
from contextlib import closing

import numpy as np
from traffic import MODEL, TOKENS_IN, TOKENS_OUT, steps_of

from gradewell.records.annotation import Annotation
from gradewell.records.ids import new_id
from gradewell.records.period import DAY
from gradewell.records.span import Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.store.traces.rollups import ENTRY
from gradewell.workspace.projects.ingest import ingest

DAYS, INGESTED, USER_SETS = 30, 2048, 100
COMMON_TOOL, RARE_TOOL = "balance", "close_account"
_TOOLS = {COMMON_TOOL: 50, "request_leave": 25, "payslip": 15, "holidays": 9.8, RARE_TOOL: 0.2}


def build(store, path, traces):
    copies = -(-traces // INGESTED)
    length = DAYS * DAY / copies
    ingest(store, *_traffic(time.time() - DAYS * DAY, length))
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000")
        statements = [_copying(database, *each) for each in _changes().items()]
        pages = database.execute("SELECT experiment_pk, entries FROM rollups").fetchall()
        for copy in range(1, copies):
            given = {"copy": copy, "later": copy * length, "ms": int(time.time() * 1000) + copy}
            database.execute("BEGIN") if not database.in_transaction else None
            for statement in statements:
                database.execute(statement, given)
            for project, packed in pages:
                entries = np.frombuffer(packed, ENTRY).copy()
                starts = entries["start"] = entries["start"] + given["later"]
                row = project, starts.min(), starts.max(), entries.tobytes()
                database.execute("INSERT INTO rollups VALUES (NULL, ?, ?, ?, ?)", row)
            if copy % 50 == 0 or copy == copies - 1:
                database.execute("COMMIT")


def _changes():
    """By table, the columns that differ in a copy."""

    def ids(*names):
        return {name: f"printf('%012x', :ms) || substr({name}, 13)" for name in names}

    def times(*names):
        return {name: f"{name} + :later" for name in names}

    def users(name):
        return {name: f"replace({name}, 'user-0-', 'user-' || (:copy % {USER_SETS}) || '-')"}

    thread = {"thread_id": "thread_id || '-' || :copy"}
    place = times("started_at") | {"slot": f"slot + :copy * {INGESTED}"}
    of_spans = ids("id", "trace_id", "parent_id") | times("started_at", "ended_at")
    return {
        "spans": of_spans | thread | users("metadata"),
        "traces": ids("id") | place | thread | users("facets"),
        "trace_facets": place | users("value"),
        "annotations": ids("id", "span_id") | times("traced_at") | {"pk": "NULL"},
    }


def _copying(database, table, changed):
    database.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}")
    names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
    values = ", ".join(changed.get(name, f'"{name}"') for name in names)
    return f"INSERT INTO {table} SELECT {values} FROM first_{table}"


def _traffic(first, length):
    """Threads of 1 to 8 turns, and one of 200. A tenth have a thumb, and a tenth a score."""
    draw, spans, feedback, thread, turns_left = random.Random(0), [], [], 0, 200
    for number in range(INGESTED):
        if not turns_left:
            thread, turns_left = thread + 1, draw.randint(1, 8)
        turns_left -= 1
        start = first + length * number / INGESTED
        spans += (trace := _trace(draw, number, start, thread))
        for key, sender in (("thumb", "code"), ("relevance", "evaluator")):
            if draw.random() < 0.1:
                liked = draw.random() < 0.8
                feedback.append(Annotation(trace[0].id, liked, key, id=new_id(), sender=sender))
    return spans, feedback


def _trace(draw, number, start, thread):
    question, answer, steps = steps_of(number)
    [tool] = draw.choices(list(_TOOLS), list(_TOOLS.values()))
    common = {"project_name": "shop", "start": start, "end": start + draw.expovariate(1)}
    common["thread_id"] = f"chat-{thread}"
    root = SpanUpdate(new_id(), name="agent", inputs={"question": question}, **common)
    root.metadata = {"user_id": f"user-0-{thread % 200}", "plan": ("free", "pro")[thread % 2]}
    root.tags = [("web", "web", "mobile")[thread % 3]]
    if draw.random() < 0.02:
        root.error = draw.choice(["TimeoutError: no reply", "KeyError: 'order'"])
    else:
        root.outputs = {"answer": answer}
    steps[1][3]["tool_calls"][0]["function"]["name"] = tool
    trace = [root]
    for name, kind, given, got in steps:
        span = SpanUpdate(new_id(), kind=kind, trace_id=root.id, parent_id=root.id, **common)
        span.name = tool if kind == "tool" else name
        span.inputs, span.outputs = {"input": given}, {"output": got}
        if kind == "llm":
            span.model, span.usage = MODEL, Usage(TOKENS_IN, TOKENS_OUT)
            span.inputs, span.outputs = {"messages": given}, {"choices": [{"message": got}]}
            span.metadata = {"gradewell_prompt": f"leave@{1 + thread % 2}"}
        trace.append(span)
    return trace
