"""The CPU time that gradewell and its peers add to a traced LangGraph agent, in one run.

The peers export to a sink in this process, whose CPU is not counted. gradewell's figure is a whole
experiment: tracing, measures, the transcript, one evaluator, and the store.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from statistics import median

import zstandard
from environments import offline_environment, python_with, version_of

SCRIPT = Path(__file__).parent / "tools" / "traced_agent.py"
OTLP = "opentelemetry-sdk", "opentelemetry-exporter-otlp-proto-http"
PEERS = {
    "langsmith": ("langsmith",),
    "braintrust": ("braintrust",),
    "openinference": ("openinference-instrumentation-langchain", *OTLP),
}
_ANSWER = re.compile(rb"Here is the answer to: What does policy (\d+) say")


class Sink(BaseHTTPRequestHandler):
    """Accepts anything, and notes whose answers came, so that no peer gains by dropping any."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "zstd":
            body = zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True).read()
        self.server.answered.update(_ANSWER.findall(body))
        url = f"http://127.0.0.1:{self.server.server_port}"
        reply = {  # what each client asks for before it sends
            "batch_ingest_config": {
                "use_multipart_endpoint": True,
                "size_limit": 100,
                "size_limit_bytes": 20 * 2**20,
                "scale_up_nthreads_limit": 16,
                "scale_up_qsize_trigger": 1000,
                "scale_down_nempty_trigger": 4,
            },
            "instance_flags": {"zstd_compression_enabled": True},
            "org_info": [{"id": "org", "name": "org", "api_url": url, "proxy_url": url}],
            "project": {"id": "project", "name": "benchmark"},
            "id": "project",
            "name": "benchmark",
        }
        content = b"" if self.path == "/v1/traces" else json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass


def start(stack, *command):
    """A function that has the process do one round, and gives its milliseconds for a run."""
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    log = stack.enter_context(Path(folder, "log").open("w+"))  # noqa: SIM115 (the stack closes it)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True}
    process = subprocess.Popen(command, cwd=folder, env=offline_environment(), **pipes)
    stack.enter_context(process)

    def one_round():
        print(file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            sys.exit(f"{command} failed:\n{Path(log.name).read_text()[-3000:]}")
        return float(answer) * 1e3

    return one_round


def measure(pythons, kind, runs, rounds, sink):
    """The processes take turns, so that a change in the machine's load reaches them all."""
    options = str(runs), kind, f"http://127.0.0.1:{sink.server_port}"
    with ExitStack() as stack:
        turns = {name: start(stack, path, SCRIPT, name, *options) for name, path in pythons.items()}
        figures = {name: [] for name in turns}
        for _ in range(rounds):
            for name, one_round in turns.items():
                sink.answered = set()
                figures[name].append(one_round())
                assert name not in PEERS or len(sink.answered) > runs, f"{name} lost traces"
    alone = figures.pop("untraced")
    print(f"\nCPU for each further run, {kind}. The graph alone takes {median(alone):.1f} ms.")
    added = {}
    for name, totals in figures.items():
        each = [total - base for total, base in zip(totals, alone, strict=True)]
        added[name] = median(each)
        print(f"  {name:16}{added[name]:+7.1f} ms  ({min(each):.1f} to {max(each):.1f})")
    ours = added.pop("gradewell")
    if added:
        print(f"  gradewell against the fastest peer: {ours / min(added.values()):.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--kinds", nargs="+", choices=("text", "image"), default=("text", "image"))
    parser.add_argument("--runs", type=int, default=40, help="a round; half with an image")
    parser.add_argument("--rounds", type=int, default=5)
    chosen = parser.parse_args()
    same_graph = [f"{name}=={version(name)}" for name in ("langgraph", "langchain-core")]
    pythons = dict.fromkeys(("untraced", "gradewell"), sys.executable)
    for name in chosen.peers:
        pythons[name] = python_with(f"tracing-{name}", *PEERS[name], *same_graph)
        print(PEERS[name][0], version_of(pythons[name], PEERS[name][0]))
    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        for kind in chosen.kinds:
            runs = chosen.runs // 2 if kind == "image" else chosen.runs
            measure(pythons, kind, runs, chosen.rounds, sink)


if __name__ == "__main__":
    main()
