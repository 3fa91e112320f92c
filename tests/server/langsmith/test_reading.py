"""Times, ids and filters in the SDK's present calls, and the calls that they replace."""

import random
import warnings
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest
from langsmith import RunTree
from langsmith.utils import LangSmithNotFoundError
from support.otlp import export, export_request, span
from support.sdk import project_id, runs_in

import gradewell as gw

MICROSECOND, LATENCY = timedelta(microseconds=1), timedelta(seconds=1.100001)
FIRST = datetime(2026, 3, 1, 9, 0, 0, 999_998, UTC)


@pytest.fixture
def turns(client):
    """Three turns of a thread, a microsecond apart. Their ids are in another order."""
    made = []
    for n in range(3):
        start, about = FIRST + n * MICROSECOND, {"metadata": {"thread_id": "t", "turn": n}}
        named = {
            "name": f"턴 {n}",
            "id": UUID(int=9 - n),
            "project_name": "shop",
            "tags": [f"v{n}"],
        }
        RunTree(**named, start_time=start, end_time=start + LATENCY, extra=about).post()
        made.append(str(named["id"]))
    client.flush()
    return made


async def test_times_are_exact_to_the_microsecond(client, turns):
    shop, selects = project_id(client, "shop"), ["START_TIME", "END_TIME", "LATENCY_SECONDS"]
    run = await client.runs.retrieve(turns[0], project_id=shop, selects=selects)
    assert (run.start_time, run.end_time, run.latency_seconds) == (FIRST, FIRST + LATENCY, 1.100001)
    window = {"min_start_time": FIRST + MICROSECOND, "max_start_time": FIRST + 2 * MICROSECOND}
    assert [x.id async for x in client.runs.query(project_ids=[shop], **window)] == [turns[1]]
    assert [x.root_run.id async for x in client.traces.query(project_id=shop, **window)] == [
        turns[1]
    ]
    [thread] = [x async for x in client.threads.query(project_id=shop, **window)]
    assert (thread.count, thread.min_start_time) == (1, FIRST + MICROSECOND)
    # These two calls include the upper bound.
    assert len((await client.traces.list_runs(turns[2], project_id=shop, **window)).items) == 1
    queue, items = str(client.create_annotation_queue(name="q").id), client.annotation_queues.items
    await items.create(queue, items=[{"item_type": "RUN", "run_id": each} for each in turns])
    found = [x async for x in items.list(queue, status="open", page_size=1, **window)]
    assert [(x.run_id, x.project_id) for x in found] == [(turns[1], shop), (turns[2], shop)]
    assert datetime.fromisoformat(found[0].start_time) == FIRST + MICROSECOND
    later = {"selects": ["TURN_NUMBER"], "filter": "metadata.turn:>0", "page_size": 1}
    listed = client.threads.list_traces("t", project_id=shop, **later)
    assert [(x.trace_id, x.turn_number) async for x in listed] == [(turns[1], 2), (turns[2], 3)]


async def test_a_time_or_id_that_was_read_finds_its_run(server, client):
    """OpenTelemetry and gradewell's own tracer have clocks that are finer than the API's."""
    draw, first = random.Random(0), int(FIRST.timestamp()) * 10**9
    starts = (str(first + n * 10**4 + draw.randrange(1000)) for n in range(6))
    sent = [span(n + 2, 1, startTimeUnixNano=x) for n, x in enumerate(starts)]
    sent += [span(n, 1) for n in range(100, 200)]
    export(server.url, export_request([span(1), *sent]))
    shop = project_id(client, "shop")
    inside = await client.traces.list_runs(
        str(UUID(int=1)), project_id=shop, selects=["START_TIME"]
    )
    assert len(inside.items) == 107
    for run in inside.items[-6:]:
        window = {"min_start_time": run.start_time, "max_start_time": run.start_time + MICROSECOND}
        same = {
            "filter": f'start_time:"{run.start_time.isoformat()}"',
            "trace_id": str(UUID(int=1)),
        }
        for query in (window, same):
            assert [x.id async for x in client.runs.query(project_ids=[shop], **query)] == [run.id]


async def test_an_experiments_runs_name_their_dataset_and_example(client, golden):
    experiment = gw.evaluate(dict, "golden", progress=False)
    selects = ["REFERENCE_DATASET_ID", "REFERENCE_EXAMPLE_ID"]
    query = client.datasets.experiment_runs.query
    rows = [x async for x in query(str(golden.id), experiment_ids=[experiment.id], selects=selects)]
    found = [(x.runs[0].reference_dataset_id, x.runs[0].reference_example_id) for x in rows]
    assert found == [(str(golden.id), x.id) for x in rows] and len(rows) == 3


def test_filters_of_fields_and_values(client, turns):
    def found(text):
        return "".join(sorted(run.name[-1] for run in runs_in(client, "shop", filter=text)))

    client.create_feedback(turns[0], "liked", score=1)
    client.create_feedback(turns[1], "liked", score=0)
    second = (FIRST + MICROSECOND).isoformat()
    cases = {
        "run_type:chain AND latency:>5 OR tags:v1": "1",
        "run_type:chain (tags:v0 OR tags:v2) -metadata.turn:0": "2",
        'name:"턴 2" OR status:error': "2",
        "NOT feedback.liked:*": "2",
        "feedback.liked:>0.5 metadata.thread_id:t metadata.turn:*": "0",
        "feedback.liked:* feedback.other:*": "",
        f'start_time:<"{second}"': "0",
        f"start_time:>={second} is_root:true": "12",
        f'neq(start_time, "{second}")': "02",
        f'trace_id:"{turns[1]}"': "1",
        "latency:1.100001 latency:<=1.100001 latency:>=1.100001": "012",
        "latency:>1.100001 OR error:*": "",
    }
    assert {text: found(text) for text in cases} == cases
    for text in (
        "colour:red",
        "name:a*",
        "name:a b",
        "(name:a",
        "name:a OR",
        "name:~a",
        "(" * 30 + "a:b",
    ):
        with pytest.raises(Exception, match=r"400.*filter"):
            found(text)


def test_the_retired_calls_still_work(client, turns, golden):
    warnings.simplefilter("ignore")
    ids, child = list(map(UUID, turns)), uuid4()
    client.create_run("step", {"q": 1}, "tool", id=child, parent_run_id=ids[0], project_name="shop")
    root = client.read_run(ids[0], load_child_runs=True)
    assert (root.start_time, [each.id for each in root.child_runs]) == (FIRST, [child])
    assert client.get_run_url(run=root, project_name="shop").count(turns[0]) == 1
    runs = client.list_runs(project_name="shop", is_root=True, start_time=FIRST + MICROSECOND)
    assert [run.id for run in runs] == [ids[2], ids[1]]
    assert [run.id for run in client.list_runs(trace_id=ids[0], query="STEP")] == [child]
    assert [run.id for run in client.read_thread(thread_id="t", project_name="shop")] == ids
    assert client.list_threads(project_name="shop", start_time=FIRST)[0]["count"] == 3
    queue = client.create_annotation_queue(name="review").id
    client.add_runs_to_annotation_queue(queue, run_ids=ids[:2])
    assert [run.id for run in client.list_runs_from_annotation_queue(queue)] == ids[:2]
    client.delete_run_from_annotation_queue(queue, run_id=ids[0])
    assert client.get_run_from_annotation_queue(queue, index=0).id == ids[1]
    with pytest.raises(LangSmithNotFoundError):
        client.get_run_from_annotation_queue(queue, index=1)
    experiment = gw.evaluate(dict, "golden", [lambda: True], progress=False)
    results = client.get_experiment_results(name=experiment.name)
    assert [each["avg"] for each in results["feedback_stats"].values()] == [1]
    assert [len(row.runs) for row in results["examples_with_runs"]] == [1, 1, 1]
