"""Times the LangSmith SDK's calls on a small store and a large one, to show which grow with it.

python benchmarks/sdk_calls.py [--sizes 1000 20000]

A size is the number of examples in a dataset, of trials in an experiment, and of traces of five
spans in a project. Each figure is the server's CPU milliseconds for one call. It needs Linux.
"""

import argparse
import asyncio
import os
import random
import time
import warnings
from functools import partial
from itertools import islice
from uuid import uuid4

from ingest import cpu_seconds, gradewell_server, started
from langsmith import Client

import gradewell as gw
from gradewell.records.annotation import Annotation
from gradewell.records.ids import new_id
from gradewell.records.period import DAY
from gradewell.records.span import Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.store.database import open_store
from gradewell.workspace.projects.ingest import ingest

LEAST_SECONDS, MOST_CALLS = 0.6, 40

DAYS, BATCH, SHARE_RATED = 30, 1000, 0.1


def fill(store, traces, spans_each):
    """A month of traffic. A tenth of it has a user's thumb, and a tenth a score."""
    draw, first = random.Random(0), time.time() - DAYS * DAY
    for done in range(0, traces, BATCH):
        pieces, feedback = [], []
        for number in range(done, min(done + BATCH, traces)):
            start = first + DAYS * DAY * number / traces
            common = {"project_name": "shop", "start": start, "end": start + draw.expovariate(1)}
            root = SpanUpdate(
                new_id(), name="agent", inputs={"question": f"Order {number}?"}, **common
            )
            if draw.random() < 0.02:
                root.error = draw.choice(["TimeoutError: no reply", "KeyError: 'order'"])
            else:
                root.outputs = {"answer": "It ships today."}
            common |= {"trace_id": root.id, "parent_id": root.id}
            pieces += [root, *(SpanUpdate(new_id(), **common) for _ in range(spans_each - 1))]
            pieces[-1].kind, pieces[-1].model, pieces[-1].usage = "llm", "gpt-4o", Usage(900, 60)
            for key, sender in (("thumb", "code"), ("relevance", "evaluator")):
                if draw.random() < SHARE_RATED:
                    liked = draw.random() < 0.8
                    feedback.append(Annotation(root.id, liked, key, id=new_id(), sender=sender))
        ingest(store, pieces, feedback)


def examples(size):
    return [{"inputs": {"question": f"q{n}"}, "outputs": {"answer": "a"}} for n in range(size)]


def calls_on(client, size):
    fill(open_store(), size, 5)
    dataset = client.create_dataset("golden").id
    client.create_examples(dataset_id=dataset, examples=examples(size))
    ran = gw.evaluate(dict, "golden", [lambda: True], progress=False).id
    shop = str(client.read_project(project_name="shop").id)
    wait = asyncio.new_event_loop().run_until_complete
    fields = {"selects": ["NAME", "INPUTS", "OUTPUTS", "FEEDBACK_STATS", "TOTAL_COST"]}
    query = partial(client.runs.query, min_start_time="2000-01-01T00:00:00Z", **fields)

    def runs(project=shop, **given):
        return wait(query(project_ids=[str(project)], **given)).items

    [root] = runs(is_root=True, page_size=1)
    [example] = client.list_examples(dataset_id=dataset, limit=1)
    results = partial(client.datasets.experiment_runs.query, str(dataset), page_size=100, **fields)
    listed = partial(client.list_examples, dataset_id=dataset)
    graded = client.create_project("graded", reference_dataset_id=dataset).id
    own = list(listed())

    def trials(count):
        made = [_trial(graded, each.id) for each in own[:count]]
        client.batch_ingest_runs(create=made)
        return made

    trial = trials(size)[0]
    score = partial(client.create_feedback, key="right", score=1, feedback_source_type="model")
    return {
        "create_run": lambda: client.create_run("agent", {}, "chain", project_name="shop"),
        "a trial's run": lambda: trials(1) and own.append(own.pop(0)),
        "create_feedback, project": lambda: client.create_feedback(root.id, "thumb", score=1),
        "create_feedback, trial": lambda: score(trial["id"]),
        "runs.retrieve": lambda: wait(client.runs.retrieve(root.id, project_id=shop, **fields)),
        "runs.query, 100 roots": lambda: runs(is_root=True),
        "runs.query, 10 errors": lambda: runs(has_error=True, page_size=10),
        "runs.query of a trace": lambda: runs(trace_id=root.id),
        "runs.query of an example": lambda: runs(graded, reference_examples=[str(example.id)]),
        "runs.query of a thread": lambda: runs(filter="thread_id:none"),
        "list_feedback of a run": lambda: list(client.list_feedback(run_ids=[example.id])),
        "read_project": lambda: client.read_project(project_name="shop"),
        "read_project with stats": lambda: client.read_project(project_id=shop, include_stats=True),
        "experiment results, 100": lambda: wait(results(experiment_ids=[ran])),
        "read_dataset": lambda: client.read_dataset(dataset_name="golden"),
        "read_example": lambda: client.read_example(example.id),
        "list_examples, last 100": lambda: list(islice(listed(offset=size - 100), 100)),
        "create_examples, one": lambda: client.create_examples(
            dataset_id=dataset, examples=examples(1)
        ),
        "update_example": lambda: client.update_example(example.id, outputs={"a": str(uuid4())}),
    }


def _trial(project, example):
    identity = uuid4()
    return {
        "id": identity,
        "trace_id": identity,
        "dotted_order": f"20240101T000000000000Z{identity}",
        "session_id": project,
        "reference_example_id": example,
        "name": "target",
        "run_type": "chain",
        **dict.fromkeys(("start_time", "end_time"), "2024-01-01T00:00:00Z"),
    }


def milliseconds(size):
    with started(gradewell_server) as (http, pid, database):
        os.environ |= {"GRADEWELL_STORE": str(database.parent), "NO_PROXY": "127.0.0.1"}
        client = Client(str(http.base_url), api_key="unused", auto_batch_tracing=False)
        for name, call in calls_on(client, size).items():
            call()
            start, cpu, calls = time.perf_counter(), cpu_seconds(pid), 0
            while calls < MOST_CALLS and time.perf_counter() - start < LEAST_SECONDS:
                call()
                calls += 1
            yield name, 1000 * (cpu_seconds(pid) - cpu) / calls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 20_000])
    sizes = parser.parse_args().sizes
    warnings.simplefilter("ignore")
    found = [dict(milliseconds(size)) for size in sizes]
    print(f"{'':28}" + "".join(f"{size:>10,}" for size in sizes))
    for name in found[0]:
        print(f"{name:28}" + "".join(f"{each[name]:10.1f}" for each in found))


if __name__ == "__main__":
    main()
