"""The CPU time that the server needs for the page of a long trace, a span of it, and a search.

The trace is the recorded airline conversations of τ-bench, one after another. Each step and each
model call holds the 6 KB system prompt and the whole conversation so far.
"""

import argparse
import gzip
import json
import statistics
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from starlette.testclient import TestClient

from gradewell.records.ids import new_id
from gradewell.records.span import Span, Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.server.app import create_app
from gradewell.store.database import open_store
from gradewell.workspace.projects.ingest import ingest

RUNS = Path(__file__).parents[2] / "shared" / "data" / "trajectories" / "gpt-4o-airline.json.gz"


def spans_under(root, runs):
    at = time.time() - 86_400
    for run in cycle(runs):
        for number, message in enumerate(run["traj"]):
            at, own = at + 1, new_id()
            sent = {"messages": run["traj"][:number]}, {"messages": [message]}
            if message["role"] == "assistant":
                yield Span(own, root, root, "agent", "chain", at, at + 0.9, *sent)
                used = {"model": "gpt-4o", "usage": Usage(2000, 50)}
                yield Span(new_id(), root, own, "chat", "llm", at, at + 0.8, *sent, **used)
            elif message["role"] == "tool":
                result = {"output": message["content"]}
                yield Span(own, root, root, message["name"], "tool", at, at + 0.2, {}, result)


def cpu_of(client, path):
    times = []
    for _ in range(3):
        start = time.process_time()
        client.get(path).raise_for_status()
        times.append(time.process_time() - start)
    return f"{statistics.median(times) * 1000:,.0f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=RUNS)
    runs = json.loads(gzip.decompress(parser.parse_args().runs.read_bytes()))
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(folder)
        client = TestClient(create_app(store), "http://localhost", client=("127.0.0.1", 1))
        for count in (500, 5000):
            root = new_id()
            spans = list(islice(spans_under(root, runs), count - 1))
            spans.insert(0, Span(root, root, None, "shift", "chain", spans[0].start, spans[-1].end))
            ingest(store, [SpanUpdate.of_span(span, "long") for span in spans])
            call = max(
                (x for x in spans if x.kind == "llm"), key=lambda x: len(x.inputs["messages"])
            )
            print(
                f"{count:,} spans: page {cpu_of(client, f'/traces/{root}')},",
                f"longest model call {cpu_of(client, f'/traces/{call.id}/span')},",
                f"search {cpu_of(client, f'/traces/{root}/matches?find=refund')}",
            )


if __name__ == "__main__":
    main()
