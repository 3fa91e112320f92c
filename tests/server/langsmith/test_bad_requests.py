"""Whatever a request holds, the answer is a result or a refusal that says why."""

import json
import re
from uuid import uuid4

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from gradewell.server.langsmith import only_reads
from gradewell.server.langsmith.routing import PLATFORM

FIELDS = """
    id name run_type inputs outputs extra metadata tags events error start_time end_time trace_id
    parent_run_id dotted_order session_id session_name reference_example_id reference_dataset_id
    run_id key score value comment feedback_source feedback_config feedback_key dataset_id dataset
    split example_ids operations as_of tag filter trace_filter query limit offset cursor page_size
    session ids select selects post patch items status session_ids filters usage_metadata messages
    inputs_schema_definition source_run_id use_source_run_io attachments_operations
""".split()  # noqa: SIM905
ODD = [
    "",
    "\0",
    "\ud800",
    "llm",
    "latest",
    "2030-01-01T00:00:00",
    "9999-12-31T23:59:59",
    "eq(",
    "{}",
]
LEAVES = st.sampled_from([None, True, 0, -1, 1.5, 1e308, 10**30, "KNOWN", "KNOWN", "KNOWN", *ODD])
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3)
    ),
    max_leaves=4,
)


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.fixture
def known(server):
    """One id that a dataset, an example, an experiment, a run, feedback and a queue all have."""
    identity = str(uuid4())
    links = (
        "id",
        "dataset_id",
        "reference_dataset_id",
        "session_id",
        "reference_example_id",
        "run_id",
    )
    body = dict.fromkeys(links, identity) | {"name": "x", "key": "k", "end_time": "2030-01-01"}
    for path in ("datasets", "examples", "sessions", "runs", "feedback", "annotation-queues"):
        requests.post(f"{server.url}/{path}", json=body).raise_for_status()
    return body


@settings(max_examples=8)
@given(changes=st.dictionaries(st.sampled_from(FIELDS), VALUES, min_size=2, max_size=6))
def test_no_route_fails(server, known, changes):
    from gradewell.server.langsmith import _ROUTES

    fields = known | json.loads(json.dumps(changes).replace("KNOWN", known["id"]))
    query = {
        name: ascii(v) if v == "\ud800" else v
        for name, v in fields.items()
        if isinstance(v, str | int)
    }
    routes = {each.handler: (min(each.methods), each.path) for each in _ROUTES}
    with requests.Session() as session:
        for method, path in routes.values():
            identity = str(uuid4()) if method == "DELETE" else known["id"]
            url = server.url + re.sub(r"\{.*?\}", identity, path)
            body = [fields] if path.endswith(("bulk", "by-key")) else fields
            reply = session.request(method, url, params=query, json=body)
            assert reply.status_code < 500, (method, path)
            assert reply.ok or reply.json()["detail"]


@pytest.mark.parametrize("depth", [90, 253, 600, 5000])
@pytest.mark.parametrize("path", ["runs", "examples"])
def test_deep_nesting(server, known, path, depth):
    head = json.dumps(known | {"id": str(uuid4())})[:-1]
    reply = requests.post(f"{server.url}/{path}", data=f'{head}, "inputs": {nested(depth)}}}')
    assert reply.status_code < 500
    assert reply.ok or "nested" in reply.text


def test_a_cut_off_body_is_refused(server, known):
    url, kind = f"{server.url}{PLATFORM[0]}/datasets/{known['id']}/examples", "multipart/form-data"
    part = f'--b\r\nContent-Disposition: form-data; name="{uuid4()}"\r\n\r\n{{}}'
    headers = {"content-type": f"{kind}; boundary=b"}
    assert "cut short" in requests.post(url, data=part, headers=headers).json()["detail"]
    assert requests.post(url, data=part + "\r\n--b--\r\n", headers=headers).json()["count"] == 1


def test_queries_only_read():
    assert only_reads("POST", "/api/v2/runs/query")
    assert only_reads("POST", f"/api/v1/datasets/{uuid4()}/runs")
    assert not only_reads("POST", "/runs")
    assert not only_reads("POST", f"/annotation-queues/{uuid4()}/runs")
    assert not only_reads("DELETE", "/runs/query")
