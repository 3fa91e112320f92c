"""How fast spans become readable, beside Arize Phoenix: python benchmarks/ingest.py [--spans N]

Each server is one process on SQLite. The same traces go to each in requests that were encoded
beforehand, by OpenTelemetry's messages or the LangSmith SDK itself. The clock stops when another
process can read the last span in the database. It needs Linux, for the servers' CPU time.
"""

import argparse
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx2
import psycopg
import traffic
from environments import ROOT, offline_environment, python_with, version_of

SENDERS, PATIENCE = 2, 1800
# By name: the spans in a trace, the traces in a request, and the requests of OTLP and of the SDK.
WORKLOADS = {
    "short": (traffic.SPANS_EACH, 100, traffic.otlp_requests, traffic.sdk_requests),
    "agent": (traffic.AGENT_SPANS, 4, traffic.agent_otlp_requests, traffic.agent_sdk_requests),
}
PHOENIX = "arize-phoenix==20.26.*", "opentelemetry-sdk==1.45.*"
PHOENIX_SETTINGS = {
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
}
# Its gRPC port would be open on every address, whatever PHOENIX_HOST says.
START_PHOENIX = """
from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main
usual = GrpcServer.__init__
GrpcServer.__init__ = lambda *given, **named: usual(*given, **named | {"disabled": True})
main()
"""


def gradewell_server(folder, port, url=None):
    command = [sys.executable, "-m", "gradewell", "serve", "--port", str(port)]
    settings = {"GRADEWELL_STORE": url or str(folder), "PYTHONPATH": str(ROOT / "src")}
    return command, settings, url or folder / "store.db", "/health"


def phoenix_server(folder, port):
    command = [python_with("phoenix", *PHOENIX), "-c", START_PHOENIX, "serve"]
    settings = PHOENIX_SETTINGS | {"PHOENIX_WORKING_DIR": str(folder), "PHOENIX_PORT": str(port)}
    return command, settings, folder / "phoenix.db", "/healthz"


@contextmanager
def started(server):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        command, settings, database, health = server(Path(folder), port)
        options = {"env": offline_environment() | settings, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, cwd=folder, **options)
        http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=PATIENCE)
        try:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    if http.get(health).is_success:
                        break
                time.sleep(0.2)
            else:
                log.seek(0)
                sys.exit(f"The server did not start:\n{log.read().decode()[-3000:]}")
            yield http, process.pid, database
        finally:
            process.kill()
            process.wait()


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def deliver(http, requests, database, expected):
    def send(request):
        path, headers, body = request
        while (reply := http.post(path, headers=headers, content=body)).status_code in (429, 503):
            time.sleep(0.2)
        reply.raise_for_status()

    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(send, requests))
    deadline = time.monotonic() + PATIENCE
    while (count := spans_in(database)) < expected:
        if time.monotonic() > deadline:
            sys.exit(f"Only {count:,} of {expected:,} spans became readable.")
        time.sleep(0.05)


def spans_in(database):
    """A file of SQLite's, or a URL of PostgreSQL's."""
    if isinstance(database, Path):
        reader = sqlite3.connect(f"file:{database}?mode=ro", uri=True, timeout=60)
    else:
        reader = psycopg.connect(database)
    with closing(reader):
        return reader.execute("SELECT count(*) FROM spans").fetchone()[0]


def rates(server, warm_up, timed):
    """Spans a second, and spans for each second of the server's CPU.

    The last two arguments are each some requests, and the number of spans in them.
    """
    with started(server) as (http, pid, database):
        before = spans_in(database) + warm_up[1]
        deliver(http, warm_up[0], database, before)
        wall, cpu = time.perf_counter(), cpu_seconds(pid)
        deliver(http, timed[0], database, before + timed[1])
        took = time.perf_counter() - wall, cpu_seconds(pid) - cpu
    return [timed[1] / seconds for seconds in took]


def compare(workload, options):
    spans_each, per_request, *encoders = WORKLOADS[workload]
    counts = max(100 // spans_each, 2), options.spans // spans_each
    otlp, sdk = (
        [(encode(count, per_request), count * spans_each) for count in counts]
        for encode in encoders
    )
    cases = {
        "gradewell, OTLP": (gradewell_server, *otlp),
        "gradewell, SDK multipart": (gradewell_server, *sdk),
    }
    if options.postgres:
        server = partial(gradewell_server, url=options.postgres)
        cases["gradewell, OTLP, Postgres"] = server, *otlp
    if not options.alone:
        version = version_of(python_with("phoenix", *PHOENIX), "arize-phoenix")
        cases = {f"Phoenix {version}, OTLP": (phoenix_server, *otlp), **cases}
    size = sum(len(body) for *_, body in otlp[1][0]) / otlp[1][1] / 1000
    print(
        f"{f'{workload}: {size:.1f} KB a span':26}{'spans a second':>24}{'for each CPU second':>24}"
    )
    peer = None
    for name, case in cases.items():
        found = rates(*case)
        peer = peer or found
        cells = (
            f"{rate:,.0f}" + ("" if options.alone else f" ({rate / base:.1f}x)")
            for rate, base in zip(found, peer, strict=True)
        )
        print(f"{name:26}" + "".join(f"{cell:>24}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=5_000, help="for each server")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--alone", action="store_true", help="leave Phoenix out")
    parser.add_argument("--postgres", help="the URL of a scratch database, to time as well")
    options = parser.parse_args()
    for workload in options.workloads:
        compare(workload, options)


if __name__ == "__main__":
    main()
