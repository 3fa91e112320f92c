"""Times a project's report on a large store: python benchmarks/production.py [--spans N]"""

import argparse
import os
import random
import statistics
import tempfile
import time

import gradewell as gw
from gradewell.records.annotation import Annotation
from gradewell.records.ids import new_id
from gradewell.records.period import DAY
from gradewell.records.span import Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.store.database import open_store
from gradewell.workspace.projects.ingest import ingest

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=1_000_000)
    parser.add_argument("--spans-each", type=int, default=5, help="spans in a trace")
    parser.add_argument("--store", help="a folder or URL to keep, and to reuse if it is filled")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GRADEWELL_STORE"] = options.store or folder
        if gw.Project.find("shop") is None:
            fill(open_store(), options.spans // options.spans_each, options.spans_each)
        project = gw.Project.load("shop")
        for since in ("24h", "7d", None):
            walls, cpus = [], []
            for _ in range(5):
                wall, cpu = time.perf_counter(), time.process_time()
                report = project.report(since)
                walls.append(1000 * (time.perf_counter() - wall))
                cpus.append(1000 * (time.process_time() - cpu))
            print(
                f"{since or 'all':>4} {report.total.requests:>9,} traces  "
                f"{statistics.median(walls):4.0f} ms, {statistics.median(cpus):4.0f} ms of CPU"
            )


if __name__ == "__main__":
    main()
