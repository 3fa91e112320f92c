"""Spans in pieces, in any order, become one right trace."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import production

import gradewell as gw
from gradewell.records.annotation import Annotation
from gradewell.records.filter import AllOf, Compare, Mentions, Not, Related, SpanFilter
from gradewell.records.span import Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.store.database import open_store, store_in_memory
from gradewell.store.experiments.catalog import list_experiments
from gradewell.store.experiments.trials import read_traces
from gradewell.store.traces.projects import find_project
from gradewell.store.traces.search import find_spans
from gradewell.workspace.projects.ingest import ingest

ROOT, STEP, CALL, OTHER = (digit * 32 for digit in "1234")
LIKED = Annotation(STEP, True, "liked", id=OTHER, sender="code")


def pieces(trace_id):
    shared = {"project_name": "shop", "trace_id": trace_id}
    return [
        SpanUpdate(
            ROOT, name="agent", start=10.0, inputs={"q": "연차는 며칠?"}, tags=["vip"], **shared
        ),
        SpanUpdate(
            ROOT, True, end=14.0, outputs={"a": "15일"}, metadata={"user": "kim", "age": 31}
        ),
        SpanUpdate(STEP, parent_id=ROOT, name="step", start=11.0, end=13.0, **shared),
        SpanUpdate(
            CALL, parent_id=STEP, name="chat", kind="llm", start=12.0, model="gpt-4o", **shared
        ),
        SpanUpdate(CALL, True, name="reply", end=13.0, usage=Usage(1000, 100)),
    ]


def found(store, *where, **options):
    with store.read() as connection:
        return find_spans(connection, SpanFilter(where=where, **options), 100)[0]


@pytest.mark.parametrize("trace_id", [ROOT, OTHER, None])
@settings(max_examples=15)
@given(order=st.permutations([*range(5), 0, 3, 4]), size=st.integers(1, 8))
def test_any_order_and_any_repeats_give_the_same_trace(trace_id, order, size):
    store, sent = store_in_memory(), [pieces(trace_id)[index] for index in order]
    for first in range(0, len(sent), size):
        ingest(store, sent[first : first + size])
    [root] = found(store, roots=True)
    with store.read() as connection:
        spans = read_traces(connection, [ROOT])[ROOT]
    assert [span.name for span in spans] == ["agent", "step", "reply"]
    assert root.span.metadata == {"user": "kim", "age": 31, "tags": ["vip"]}
    assert (root.span.inputs, root.span.outputs) == ({"q": "연차는 며칠?"}, {"a": "15일"})
    assert (root.measures.latency, root.measures.tokens) == (4.0, 1100)
    assert root.measures.cost == pytest.approx(0.0035)
    assert len(found(store, project_pks=(find_project(store, "shop").pk,))) == 3


def test_concurrent_pieces_merge(any_store):
    store = open_store()
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda piece: ingest(store, [piece]), pieces(ROOT) * 3))
    [root] = found(store, roots=True)
    assert (root.span.name, root.measures.tokens) == ("agent", 1100)
    assert list_experiments(store) == []


def entry(key, operator, value, of="metadata", field="value"):
    return Related(of, AllOf((Compare("key", "eq", key), Compare(field, operator, value))))


@pytest.mark.parametrize(
    ("condition", "names"),
    [
        (Mentions("연차 15"), ["agent"]),
        (Mentions("%"), []),
        (Compare("tags", "has", "vip"), ["agent"]),
        (Compare("tags", "has", "vi"), []),
        (Not(Compare("model", "eq", "gpt-4o")), ["step", "agent"]),
        (Compare("tokens", "gt", 1000), ["reply", "agent"]),
        (Compare("latency", "lte", 2), ["reply", "step"]),
        (Compare("trace_id", "eq", ROOT), ["reply", "step", "agent"]),
        (entry("user", "eq", "kim"), ["agent"]),
        (entry("age", "eq", "kim"), []),
        (entry("age", "gt", 4), ["agent"]),
        (entry("liked", "eq", 1, "feedback", "score"), ["step"]),
        (Related("root", Compare("name", "eq", "step")), []),
        (Related("trace", Compare("kind", "eq", "llm")), ["reply", "step", "agent"]),
        (Related("trace", entry("liked", "lt", 1, "feedback", "score")), []),
    ],
)
def test_filters(any_store, condition, names):
    store = open_store()
    ingest(store, [], [LIKED])
    ingest(store, pieces(ROOT))
    assert [each.span.name for each in found(store, condition)] == names


@pytest.mark.parametrize(
    ("condition", "matches"),
    [
        (Mentions("연차"), True),
        (Mentions("reply"), False),
        (Compare("tags", "has", "vip"), True),
        (Compare("name", "eq", "step"), False),
        (Compare("status", "eq", "success"), True),
        (Compare("status", "eq", "error"), False),
        (Compare("status", "neq", "pending"), True),
        (Compare("tokens", "gt", 1000), True),
        (Compare("cost", "gt", 1), False),
        (entry("user", "eq", "kim"), True),
        (Not(entry("user", "eq", "kim")), False),
        (entry("liked", "eq", 1, "feedback", "score"), False),
        (Related("trace", entry("liked", "eq", 1, "feedback", "score")), True),
        (Related("trace", Compare("model", "eq", "gpt-4o")), True),
        (Related("trace", Compare("kind", "eq", "tool")), False),
    ],
)
def test_a_filter_on_root_spans(any_store, condition, matches):
    store, wanted = open_store(), SpanFilter(roots=True, where=(condition,))
    ingest(store, pieces(ROOT), [LIKED])
    with store.read() as connection:
        assert len(find_spans(connection, wanted, 10)[0]) == matches


@pytest.mark.parametrize("sort", ["start", "latency", "cost"])
@pytest.mark.parametrize("descending", [True, False])
def test_pages_cover_every_span_once_despite_ties(any_store, sort, descending):
    store = open_store()
    ingest(store, [SpanUpdate(f"{n:032x}", start=1.0 + n // 4, end=20.0) for n in range(23)])
    wanted, seen, after = SpanFilter(sort=sort, descending=descending), [], None
    with store.read() as connection:
        while after or not seen:
            page, after = find_spans(connection, wanted, 3, after)
            seen += [each.span.id for each in page]
        assert len(seen) == len(set(seen)) == 23


def test_a_very_long_thread_id_does_not_cost_its_batch(any_store):
    long = random.Random(0).randbytes(2_000).hex()
    sent = production.send(*(production.request(thread_id=long + end) for end in "aab"))
    threads = [gw.Project.load("shop").trace(each.id).spans[0].thread_id for each in sent]
    assert threads[0] == threads[1] != threads[2]
