"""Any filter gives runs or a refusal, and one within the limits can be run."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradewell.records.errors import BadInput
from gradewell.records.filter import Compare, Related, SpanFilter
from gradewell.records.span_update import SpanUpdate
from gradewell.store.database import open_store
from gradewell.store.traces.search import find_spans
from gradewell.wire.langsmith.filter_syntax import MAX_CALLS, MAX_DEPTH, MAX_LENGTH
from gradewell.wire.langsmith.filters import parse_filter
from gradewell.workspace.projects.ingest import ingest

FIELDS = st.sampled_from(
    [
        *("id", "name", "error", "status", "tags", "metadata", "latency", "start_time", "is_root"),
        *("metadata_key", "metadata_value", "feedback_key", "feedback_score", "feedback_value"),
        *("total_tokens", "reference_example_id", "trace_id"),
    ]
)
VALUES = st.sampled_from(
    ["null", "true", "1", "-2.5e9", '"a"', "'{\"a\": null}'", "[]", "[1, 'a']", '"\0"']
)
NAMES = st.sampled_from(["eq", "neq", "gt", "in", "has", "exists", "search", "and"])
FILTERS = st.recursive(
    st.builds("{}({}, {})".format, NAMES, FIELDS, VALUES),
    lambda inner: st.builds(
        "{}({})".format,
        st.sampled_from(["and", "or", "not"]),
        st.lists(inner, max_size=3).map(",".join),
    ),
    max_leaves=3,
)


@pytest.fixture
def count():
    store = open_store()
    ingest(store, [SpanUpdate("1" * 32, name="a", metadata={"a": 1, "b": "\0"})])

    def count(text):
        with store.read() as connection:
            wanted = SpanFilter(where=(Related("trace", parse_filter(text)),))
            return len(find_spans(connection, wanted, 10)[0])

    return count


@settings(max_examples=300)
@given(text=FILTERS | st.text("eq(),'\"\\[] 1", max_size=12))
def test_a_filter_and_its_opposite_share_out_the_runs(count, text):
    with suppress(BadInput):
        assert count(text) + count(f"not({text})") == 1


@pytest.mark.parametrize("test", ['eq(feedback_key, "a")', "gt(total_tokens, 1)", 'search("z y")'])
def test_the_largest_filters_run(count, test):
    deepest = test
    for level in range(MAX_DEPTH - 1):
        deepest = f'{("or", "and")[level % 2]}(eq(name, "z"), {deepest})'
    assert count(deepest) == 0
    assert count("not(" * (MAX_DEPTH - 1) + test + ")" * (MAX_DEPTH - 1)) == 1
    assert count(f"or({','.join([test] * (MAX_CALLS - 1))})") == 0


@pytest.mark.parametrize(
    "text",
    [
        "not(" * 11 + ")" * 11,
        "or(" + "eq(name, 'a')," * MAX_CALLS + ")",
        "search('" + "a" * MAX_LENGTH,
    ],
    ids=["deep", "wide", "long"],
)
def test_limits(text):
    with pytest.raises(BadInput, match="at most"):
        parse_filter(text)


def test_quotes():
    assert parse_filter(r'eq(name, "\uc5f0 \"a\", (b)")') == Compare("name", "eq", '연 "a", (b)')
    assert parse_filter(r"eq(name, 'it\'s')") == Compare("name", "eq", "it's")
