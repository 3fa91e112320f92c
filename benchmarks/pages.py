"""How long each page takes on a large store, at its first load and after.

    python benchmarks/pages.py [--size 100000] [--store FOLDER]

The store has two experiments of SIZE trials and a project of SIZE traces, with ten spans for each
unit of SIZE between them. The agent, its scores and its traffic are scripted: only times are
measured. A folder that is given is kept, and filled only if it is empty.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2 as httpx

from gradewell.analysis.measures import measure
from gradewell.api.experiment import Experiment
from gradewell.records.annotation import Annotation
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.score import Grader, Score
from gradewell.records.span import Span, Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.records.trial import Status, Trial
from gradewell.store.annotations.queues import list_queues, read_items
from gradewell.store.bulk import pages
from gradewell.store.change_tokens import note_change
from gradewell.store.database import open_store
from gradewell.store.datasets.catalog import all_datasets
from gradewell.workspace.experiments.recorded import RecordedTrial, record_experiment
from gradewell.workspace.projects.ingest import ingest
from gradewell.workspace.review.queues import draw_queue
from gradewell.workspace.views.overview import Overview

SLOW_MS, REPEATS = 200, 5
AS_SCRIPT = {"x-gradewell-script": "1"}
TOPICS = ("leave", "pay", "travel", "remote work", "insurance", "hiring")
TOOLS = ("search", "search", "calendar", "payroll")
QUESTIONS = (
    "How many days of {} does employee {} have left this year?",
    "직원 {1}의 {0} 규정에 따르면 연차는 며칠 남았나요?",
    "员工{1}按照{0}规定还剩几天年假？",
)
ANSWER = "The handbook gives {} days a year, counted from the day of hire. Ask your manager first."
REASON = "The answer gives {} days, and the reference gives {}. The rest of it agrees."
GRADERS = Grader("correctness", "a", "correctness"), Grader("similarity", "b", "similarity")


def example_of(number):
    topic = TOPICS[number % 6]
    question = QUESTIONS[number // 6 % 3].format(topic, number)
    return Example({"question": question}, {"answer": f"{number % 30} days"}, {"topic": topic})


def trace_of(example, days, start, size, rng):
    root, answer, end = new_id(), ANSWER.format(days), start + rng.lognormvariate(0, 0.4)
    asked = {"messages": [{"role": "user", "content": example.inputs["question"]}]}
    spans = [
        Span(root, root, None, "agent", "chain", start, end, example.inputs, {"answer": answer})
    ]
    for step in range(1, size):
        span = Span(new_id(), root, root, rng.choice(TOOLS), "tool", start + step / 100, end)
        span.inputs, span.outputs = {"query": example.metadata["topic"]}, {"output": answer}
        if step % 2:
            span.name, span.kind, span.model = "chat", "llm", "gpt-4o-mini"
            span.inputs, span.outputs = asked, {"role": "assistant", "content": answer}
            span.usage = Usage(rng.randrange(400, 900), 40, cost=0.0002)
        spans.append(span)
    return spans


def entries(size, pass_rate):
    rng = random.Random(pass_rate)
    for number in range(size):
        example, passed = example_of(number), rng.random() < pass_rate
        days = number % 30 + (not passed)
        spans = trace_of(example, days, time.time(), 4, rng)
        spans[2].error = "ConnectionError: refused" if rng.random() < 0.02 else None
        trial = Trial(spans[0].id, example, 0, Status.DONE, spans[0].outputs, measure(spans))
        trial.spans = spans
        right = Score("correctness", passed, REASON.format(days, number % 30))
        gradings = [(GRADERS[0], [right]), (GRADERS[1], [Score("similarity", rng.random())])]
        labels = [Annotation(trial.id, float(rng.random() < 0.8), drawn="file")] * (
            number % 500 == 0
        )
        if rng.random() < 0.01:
            trial.status, trial.error_kind, gradings = Status.FAILED, "TimeoutError", []
            trial.error = spans[0].error = "TimeoutError: no reply"
        yield RecordedTrial(trial, gradings, labels)


def fill_experiments(store, size):
    for name, rate in (("before", 0.75), ("after", 0.8)):
        made = record_experiment(
            store,
            "golden",
            lambda rate=rate: entries(size, rate),
            target="agent",
            name=name,
            settings={"parameters": {"rate": rate}},
        )
    draw_queue(Overview.of(made), 200)


def fill_project(store, size):
    rng, now = random.Random(0), time.time()
    for numbers in pages(range(size), 2000):
        pieces, feedback = [], []
        for number in numbers:
            start = now - 30 * 86_400 * (1 - number / size)
            spans = trace_of(example_of(number), number % 30, start, 2, rng)
            spans[0].error = "TimeoutError: no reply" if rng.random() < 0.01 else None
            pieces += [SpanUpdate.of_span(span, "production") for span in spans]
            if rng.random() < 0.1:
                liked = rng.random() < 0.8
                feedback.append(
                    Annotation(spans[0].id, liked, "thumbs", id=new_id(), sender="code")
                )
        ingest(store, pieces, feedback)


@contextmanager
def served(folder):
    command = [sys.executable, "-m", "gradewell", "serve", "--port", "0"]
    environment = os.environ | {"GRADEWELL_STORE": str(folder)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            headers = {"accept": "text/html"}
            with httpx.Client(
                base_url=url, headers=headers, timeout=120, trust_env=False, follow_redirects=True
            ) as client:
                client.get("/health")
                yield client, server.pid
        finally:
            server.terminate()


def views(store):
    """By name, an address; or several, where each load must ask for something new."""
    before, after = (Experiment.load(name, store=store) for name in ("before", "after"))
    own, project = f"/experiments/{after.id}", "/projects/production"
    dataset, [queue] = f"/datasets/{all_datasets(store)[0].id}", list_queues(store)
    trial = read_items(store, queue)[0].span_id
    both = f"/compare?e={before.id}&e={after.id}"
    common = ("年假", "연차를", "handbook", "days", "규정", "员工")
    absent = ("病假", "출장비를", "sabbatical", "refund", "야근", "报销")
    linked = ("还剩", "며칠", "manager", "加班", "퇴직금", "overtime")
    typed = ("多少", "남았나요", "year", "hire", "employee", "按照")
    orders = ("score:similarity", "-score:correctness", "-cost", "tokens", "-steps", "-order")
    every_filter = (
        "score.correctness=failed&max.score:similarity=0.5&metadata.topic=pay&tool=search"
        "&failed_tool=search&error=TimeoutError&sort=-latency"
    )
    return {
        "experiments": "/",
        "experiments, by score and range": "/?sort=-score:correctness&min.score:similarity=0.1",
        "experiments that called a tool": "/?tool=payroll",
        "experiment": own,
        "experiment, page 1,000": f"{own}?page=1000",
        "experiment, failed, slowest first": f"{own}?show=failed&sort=-latency",
        "experiment, linked search, many hits": [f"{own}?q={word}" for word in linked[:3]],
        "experiment, linked search, no hit": [f"{own}?q={word}" for word in linked[3:]],
        "experiment, its search box gets the focus": f"{own}/searchable",
        "experiment, typed search, many hits": [f"{own}?q={word}" for word in common],
        "experiment, typed search, no hit": [f"{own}?q={word}" for word in absent],
        "experiment, its breakdown panel": f"{own}/breakdown?by=topic",
        "experiment, its diagnosis panel": f"{own}/diagnosis",
        "experiment, until its diagnosis is whole": f"{own}/diagnosis?whole=1",
        "experiment, its table of variants": f"{own}/variants",
        "experiment, one group": f"{own}?metadata.topic=pay",
        "experiment, a new order": [f"{own}?sort={each}" for each in orders],
        "experiment, a new range": [f"{own}?min.score:similarity=0.{n}" for n in range(6)],
        "experiment, one tool": f"{own}?tool=payroll",
        "experiment, every filter": f"{own}?{every_filter}",
        "experiment, its menu of tools": f"{own}/tools",
        "experiment, up from a trial": f"{own}?sort=-latency&at={trial}",
        "experiment, its side panel": f"/traces/{trial}/panel",
        "experiment, its prompts": f"{own}/prompts",
        "trial": f"/traces/{trial}",
        "compare": both,
        "compare, a new order": [f"{both}&show=all&sort={x}&page=1000" for x in orders[:2]],
        "compare, its search box gets the focus": f"/experiments/{before.id}/searchable",
        "compare, typed search, many hits": [f"{both}&q={word}" for word in typed],
        "compare, one tool": f"{both}&tool=payroll",
        "compare, its menu of tools": both.replace("?", "/tools?"),
        "compare, its prompts": both.replace("?", "/prompts?"),
        "compare, its table of variants": both.replace("?", "/variants?"),
        "compare, its side panel": both.replace("?", "/examples/500?"),
        "calibration": f"{own}/calibration",
        "disagreements": "/disagreements",
        "prompts": "/prompts",
        "queues": "/queues",
        "queue": f"/queues/{queue.id}",
        "item of a queue": f"/queues/{queue.id}/items/{trial}",
        "datasets": "/datasets",
        "dataset": dataset,
        "dataset, page 1,000": f"{dataset}?page=1000",
        "dataset, new search, many hits": [f"{dataset}?q={word}" for word in common],
        "dataset, new search, no hit": [f"{dataset}?q={word}" for word in absent],
        "dataset's experiments": f"{dataset}/experiments",
        "dataset's versions": f"{dataset}/history",
        "example": f"{dataset}/examples/1",
        "projects": "/projects",
        "project": project,
        "project, failed": f"{project}?show=failed",
        "project, slowest first": f"{project}?sort=-latency",
        "project, new search, many hits": [f"{project}?q={word}" for word in common],
        "project, new search, no hit": [f"{project}?q={word}" for word in absent],
    }


def cpu_seconds(pid):
    """The server's, to the nanosecond, on Linux."""
    return time.clock_gettime((~pid << 3) | 2)


def timed(client, pid, address, headers=None):
    """Milliseconds on the clock, and of the server's processor."""
    started, used = time.perf_counter(), cpu_seconds(pid)
    client.get(address, headers=headers).raise_for_status()
    return (time.perf_counter() - started) * 1000, (cpu_seconds(pid) - used) * 1000


def row(name, *loads):
    cells = "".join(f"{wall:>9,.0f} {f'({cpu:,.0f})':>8}" for wall, cpu in loads)
    print(f"{name:<44}{cells}{'  slow' * any(wall > SLOW_MS for wall, _ in loads)}")


def run(folder, size, only):
    store = open_store(folder)
    if not Experiment.all(store=store):
        fill_experiments(store, size)
        fill_project(store, size)
    every = views(store)
    addresses = {name: each for name, each in every.items() if only in name}
    print(f"{'ms on the clock (of the processor)':<44}{'first load':>18}{'later loads':>18}")
    for each in Experiment.all(store=store):
        each.summary()  # as `gradewell run` does at its end
    with served(folder) as server:
        for name, address in addresses.items():
            asked = [address] * (1 + REPEATS) if isinstance(address, str) else address
            first, *later = (timed(*server, each) for each in asked)
            row(name, first, [statistics.median(each) for each in zip(*later, strict=True)])
        form = f"{every['trial']}/label"
        for name in ("experiment", "trial", "item of a queue", "calibration", "compare"):
            if name in addresses:
                label = {"verdict": "pass", "name": "benchmark", "note": name}
                saved = server[0].post(form, data=label, follow_redirects=False)
                assert saved.is_redirect, saved.text
                row(f"{name}, just after a label", timed(*server, addresses[name]))
        if "experiment" in addresses:
            with store.write() as connection:
                note_change(connection, [Experiment.load("after", store=store).record.pk])
            own = addresses["experiment"]
            row("experiment, just after its trials changed", timed(*server, own))
            # The page's script asks for them as soon as the page is shown.
            row("experiment, until its new figures come", timed(*server, own, AS_SCRIPT))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--store", type=Path)
    parser.add_argument("--only", default="", help="the pages with this in their name")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(options.store or Path(scratch), options.size, options.only)


if __name__ == "__main__":
    main()
