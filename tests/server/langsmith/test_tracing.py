"""Runs by every path in, and every way of reading them."""

from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest
import requests
from langsmith import BadRequestError, Client, NotFoundError, RunTree, trace, traceable
from langsmith.utils import LangSmithError
from support.sdk import run_with, runs_in

import gradewell as gw
from gradewell.store.database import open_store
from gradewell.workspace.projects.examples import add_traces

USAGE = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}


@traceable(run_type="llm", metadata={"ls_model_name": "gpt-4o", "ls_provider": "openai"})
def model(prompt):
    return {"role": "assistant", "content": prompt, "usage_metadata": USAGE}


@traceable(run_type="tool")
def look_up(word):
    if word == "missing":
        raise KeyError(word)
    return word


@traceable
def agent(question):
    return model(look_up(question))["content"]


def ask(client, question, **extra):
    run_id = uuid4()
    about = {"client": client, "project_name": "shop", "run_id": run_id, **extra}
    try:
        agent(question, langsmith_extra=about)
    except KeyError:
        assert question == "missing"
    client.flush()
    return run_id


@pytest.fixture
def shop(client):
    good = ask(client, "연차는?", tags=["vip"], metadata={"user": "kim", "thread_id": "t/1"})
    bad = ask(client, "missing", metadata={"user": "lee", "plan": "kim", "thread_id": "t/1"})
    client.create_feedback(good, "liked", score=1)
    client.create_feedback(bad, "liked", score=0)
    client.create_feedback(bad, "fast", score=1)
    return good, bad


def sizes(**flags):
    limits = ("scale_up_nthreads_limit", "scale_up_qsize_trigger", "scale_down_nempty_trigger")
    config = dict.fromkeys(limits, 4) | {"size_limit": 100, "size_limit_bytes": None}
    return {"info": {"version": "0.18.15", "batch_ingest_config": config | flags}}


@pytest.mark.parametrize(
    "options",
    [{}, sizes(), sizes(use_multipart_endpoint=False), {"auto_batch_tracing": False}],
    ids=["zstd", "multipart", "batch", "single"],
)
def test_every_path_gives_the_same_trace(client, options):
    run_id = ask(Client(**options), "연차는?", tags=["vip"])
    *children, root = runs_in(client, "shop", trace_id=str(run_id))
    assert (root.inputs, root.outputs) == ({"question": "연차는?"}, {"output": "연차는?"})
    assert (root.status, root.tags, root.total_tokens) == ("SUCCESS", ["vip"], 1100)
    assert float(root.total_cost) == pytest.approx(0.0035)
    assert [(each.name, each.parent_run_ids) for each in reversed(children)] == [
        ("look_up", [root.id]),
        ("model", [root.id]),
    ]
    assert "tags" not in root.metadata
    assert root.extra["runtime"]["sdk"] == "langsmith-py"


def test_runs_made_by_hand_find_their_trace_and_a_late_start_erases_nothing(client):
    root, child, leaf = uuid4(), uuid4(), uuid4()
    client.create_run("leaf", {}, "tool", id=leaf, parent_run_id=child)
    client.update_run(child, outputs={"done": True})
    client.create_run("root", {}, "chain", id=root)
    client.create_run("child", {"q": 1}, "chain", id=child, parent_run_id=root, outputs={})
    runs = {run.name: run for run in runs_in(client, "default", trace_id=str(root))}
    assert runs["leaf"].parent_run_ids == [str(root), str(child)]
    assert (runs["child"].inputs, runs["child"].outputs) == ({"q": 1}, {"done": True})
    assert sorted(runs, key=lambda name: runs[name].dotted_order) == ["root", "child", "leaf"]
    assert [run.status for run in runs_in(client, "default", is_root=True)] == ["PENDING"]


def test_a_traced_run_keeps_its_tier_and_its_files(client):
    @traceable(run_type="llm", metadata={"ls_model_name": "gpt-5-mini"})
    def flex():
        return {"service_tier": "flex", "usage_metadata": USAGE}

    scan = {"scan": ("application/pdf", b"%PDF")}
    with trace("priced", inputs={"question": "?"}, attachments=scan) as run:
        flex()
    client.flush()
    assert float(run_with(client, run.id).total_cost) == pytest.approx(0.000225)
    [example] = add_traces(open_store(), "kept", [str(run.id)])
    assert example.attachments == {"scan": "data:application/pdf;base64,JVBERg=="}


def test_attachments_and_feedback_travel_with_runs(client):
    with trace("upload", attachments={"scan": ("application/pdf", b"%PDF\xff\r\n")}) as run:
        sent = client.create_feedback(
            run.id, "tone", value={"kind": "warm"}, trace_id=run.id, comment="ok"
        )
    client.flush()
    file = requests.get(run_with(client, run.id).attachments["scan"])
    assert (file.content, file.headers["content-type"]) == (b"%PDF\xff\r\n", "application/pdf")
    client.update_feedback(sent.id, score=0.5, comment=None)
    client.create_feedback(run.id, "tone", feedback_id=sent.id, comment="a retry")
    read = client.read_feedback(sent.id)
    assert (read.score, read.value, read.comment) == (0.5, {"kind": "warm"}, None)


def test_a_bad_run_costs_its_batch_nothing(server, client):
    good = {"id": str(uuid4()), "name": "good\0", "run_type": "chain", "inputs": {"a": "\ud83d"}}
    bad = [good | {"id": str(uuid4()), "run_type": "foo"}, good | {"id": "7"}, "run"]
    reply = requests.post(f"{server.url}/runs/batch", json={"post": [*bad, good, good]})
    assert reply.status_code == 422
    assert "3 refused" in reply.json()["detail"]
    assert "run_type" in reply.json()["detail"]
    assert [str(run.id) for run in runs_in(client, "default")] == [good["id"]]


def test_filters(client, shop):
    def found(**query):
        """A letter for each run found: g for one of the good trace, b for one of the bad."""
        runs = runs_in(client, "shop", **{"is_root": True} | query)
        return "".join("gb"[shop.index(UUID(run.trace_id))] for run in runs)

    soon = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    cases = {
        'has(tags, "vip")': "g",
        "neq(error, null)": "b",
        'eq(status, "success")': "g",
        "gt(total_tokens, 1000)": "g",
        'lt(latency, "60s")': "bg",
        f'gt(start_time, "{soon}")': "",
        f'in(id, ["{shop[1]}"])': "b",
        'search("연차")': "g",
        'and(eq(metadata_key, "user"), eq(metadata_value, "kim"))': "g",
        "and(in(metadata_key, ['user', 'plan']), eq(metadata_value, 'kim'))": "bg",
        'not(eq(metadata_key, "plan"))': "g",
        'has(metadata, \'{"user": "lee", "plan": "kim"}\')': "b",
        'and(eq(feedback_key, "liked"), gt(feedback_score, 0.5))': "g",
        'and(eq(feedback_key, "liked"), eq(feedback_score, 0), eq(feedback_key, "fast"))': "b",
        'or(eq(name, "x"), and(eq(thread_id, "t/1"), not(has(tags, "vip"))))': "b",
    }
    assert {text: found(filter=text) for text in cases} == cases
    assert found(has_error=True) == found(filter='search("MISSING")') == "b"
    assert found(is_root=False, run_type="TOOL", trace_filter='has(tags, "vip")') == "g"
    assert found(tree_filter='eq(run_type, "llm")') == "g"
    assert found(is_root=False) == "bgg"
    stats = client.get_run_stats(project_names=["shop"])
    assert (stats["run_count"], stats["total_tokens"]) == (5, 1100)
    assert stats["feedback_stats"]["liked"]["avg"] == 0.5
    for text in ('eq(colour, "red")', 'like(name, "a%")', "eq(name", "not(" * 40 + ")" * 40):
        with pytest.raises(BadRequestError, match="filter"):
            found(filter=text)


def test_paging_loses_no_run(client):
    start = datetime.now(UTC)
    for n in range(230):
        RunTree(name=str(n), start_time=start, project_name="busy").post()
    client.flush()
    assert sorted(int(run.name) for run in runs_in(client, "busy")) == [*range(230)]


async def test_the_second_version(server, client, shop):
    project, (good, bad) = str(client.read_project(project_name="shop").id), map(str, shop)
    selects = ["NAME", "RUN_TYPE", "STATUS", "METADATA", "PARENT_RUN_IDS", "TOTAL_TOKENS"]
    runs = [r async for r in client.runs.query(project_ids=[project], selects=selects, page_size=2)]
    assert [run.run_type for run in runs] == ["TOOL", "CHAIN", "LLM", "TOOL", "CHAIN"]
    assert (runs[0].status, runs[0].parent_run_ids, runs[0].inputs) == ("ERROR", [bad], None)
    run = await client.runs.retrieve(good, project_id=project, selects=selects)
    assert (run.metadata["user"], run.total_tokens) == ("kim", 1100)
    link = await client.runs.get_url(good, project_id=project, trace_id=good)
    assert link.url == f"{server.url}/projects/p/{project}/r/{good}"
    traces = client.traces.query(project_id=project, tree_filter='eq(name, "model")')
    assert [(t.root_run.id, t.trace_aggregates.total_tokens) async for t in traces] == [
        (good, 1100)
    ]
    inside = client.traces.list_runs(good, project_id=project, selects=["NAME"])
    assert [run.name async for run in inside] == ["agent", "look_up", "model"]
    [thread] = [each async for each in client.threads.query(project_id=project)]
    assert (thread.thread_id, thread.count, thread.last_trace_id) == ("t/1", 2, bad)
    turns = client.threads.list_traces("t/1", project_id=project)
    assert [turn.trace_id async for turn in turns] == [good, bad]
    assert (await client.threads.stats("t/1", session_id=project, selects=["TURNS"])).turns == 2


def test_projects(client, shop):
    project = client.create_project("shop", upsert=True)
    client.update_project(project.id, metadata={"team": "a"}, description="Orders")
    client.update_project(project.id, end_time=datetime.now(UTC))
    [read] = client.list_projects(metadata={"team": "a"}, reference_free=True, include_stats=True)
    assert (read.description, read.run_count, read.error_rate) == ("Orders", 2, 0.5)
    client.delete_project(project_name="shop")
    assert not client.has_project("shop")
    assert list(client.list_feedback(run_ids=shop)) == []
    with pytest.raises(NotFoundError):
        run_with(client, shop[0])


async def test_queues(client, shop):
    queue = client.create_annotation_queue(name="review", rubric_instructions="Be fair")
    client.update_annotation_queue(queue.id, description="Weekly")
    read = client.read_annotation_queue(queue.id)
    assert (read.name, read.description, read.rubric_instructions) == (
        "review",
        "Weekly",
        "Be fair",
    )
    items = client.annotation_queues.items
    added = [{"item_type": "RUN", "run_id": str(each)} for each in (*shop, shop[0])]
    await items.create(str(queue.id), items=added)
    assert [UUID(i.run_id) async for i in items.list(str(queue.id), status="open")] == [*shop]
    await items.delete_all(str(queue.id), run_ids=[str(shop[1])])
    assert [i.run_id async for i in items.list(str(queue.id), status="open")] == [str(shop[0])]
    client.delete_annotation_queue(queue.id)
    assert list(client.list_annotation_queues(name_contains="rev")) == []


def test_feedback_configs(client):
    scale = {"type": "continuous", "min": 0, "max": 5}
    client.create_feedback_config("stars", feedback_config=scale)
    client.create_feedback_config("stars", feedback_config=scale)
    client.update_feedback_config("stars", is_lower_score_better=True)
    [config] = client.list_feedback_configs(feedback_key=["stars"])
    assert (config.feedback_config, config.is_lower_score_better) == (scale, True)
    client.delete_feedback_config("stars")
    assert list(client.list_feedback_configs()) == []


def test_an_unsupported_call_says_so(client):
    with pytest.raises(LangSmithError, match="gradewell does not support GET /public"):
        client.read_shared_dataset(str(uuid4()))


@pytest.mark.parametrize("start_first", [True, False])
def test_what_was_sent_reads_back_and_what_was_inferred_does_not(server, client, start_first):
    identity = str(uuid4())
    metadata = {"ls_model_name": "gpt-4o", "langgraph_step": 2, "tags": ["mine"], "session_id": 7}
    extra = {"metadata": metadata, "runtime": {"sdk": "x"}, "invocation_params": {"model": "m"}}
    start = {"name": "chat", "run_type": "llm", "tags": ["vip"], "serialized": {"id": ["a"]}}
    reply = {"id": "chatcmpl-1", "model": "gpt-4o-mini", "usage": USAGE}
    end = {"outputs": reply, "end_time": "2030-01-01", "events": [{"name": "end"}]}
    messages = [{"post": [{"id": identity, "extra": extra} | start]}]
    messages.insert(start_first, {"patch": [{"id": identity} | end]})
    for message in messages:
        requests.post(f"{server.url}/runs/batch", json=message).raise_for_status()

    run = requests.get(f"{server.url}/runs/{identity}").json()
    assert {name: run[name] for name in start} == start
    assert (run["extra"], run["outputs"], run["events"]) == (extra, reply, end["events"])
    [span] = gw.Project.load("default").trace(identity).spans
    assert (span.model, span.thread_id, span.metadata["tags"]) == ("gpt-4o-mini", "7", ["vip"])
    assert (span.metadata["call_id"], "langgraph_step" in span.metadata) == ("chatcmpl-1", False)
    assert span.usage.cost == pytest.approx(0.00021)


def test_runs_that_are_each_others_parents_can_be_read(client):
    first, second = uuid4(), uuid4()
    client.create_run("first", {}, "chain", id=first, parent_run_id=second)
    client.create_run("second", {}, "chain", id=second, parent_run_id=first)
    assert run_with(client, first).parent_run_ids == [str(second)]
