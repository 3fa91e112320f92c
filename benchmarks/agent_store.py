"""The store's size and each command's peak memory, on the agent of agent_loop.py.

`--trials 10000` needs about 40 GB in the temporary folder with images.
"""

import argparse
import json
import shlex
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from agent_loop import examples
from environments import ROOT, offline_environment
from measuring import cost_of

SENDER = Path(__file__).parent / "tools" / "traced_agent.py"
GRADEWELL = sys.executable, "-c", f"""
import runpy, sys
sys.path.insert(0, {str(ROOT / "src")!r})
runpy.run_module("gradewell", run_name="__main__")
"""  # fmt: skip
AGENT = f"""
import sys
sys.path.insert(0, {str(ROOT / "benchmarks")!r})
from agent_loop import graph

def searched(transcript, outputs):
    return len(transcript.tool_calls) == 10 and "7 say" not in outputs["messages"][-1]["content"]

def cited(transcript):
    return len(transcript.context) == 10
"""
EXPORTS = "jsonl", "json", "csv", "xlsx", "parquet", "html", "md", "xml"


def distinct_kilobytes(has_image):
    """The size of one trial's messages as JSON, each once."""
    script = (
        "import asyncio, json, agent_loop as a\n"
        f"[case] = a.examples(1, {has_image})\n"
        "messages = asyncio.run(a.graph.ainvoke(case['inputs']))['messages']\n"
        "print(sum(len(each.model_dump_json().encode()) for each in messages))"
    )
    run = {"cwd": ROOT / "benchmarks", "env": offline_environment()}
    return int(subprocess.check_output([sys.executable, "-c", script], **run)) / 1000


def store_kilobytes(folder):
    return sum(file.stat().st_size for file in Path(folder, ".gradewell").glob("store.db*")) / 1000


def commands():
    yield "run cases.jsonl agent.py:graph -e agent.py:searched --name A"
    yield "run cases.jsonl agent.py:graph -e agent.py:searched --name B"
    yield from ("show A", "score A -e agent.py:cited", "diagnose A", "compare A B")
    for suffix in EXPORTS:
        yield f"export A out.{suffix}"
    yield from ("delete A --yes", "delete B --yes", "dataset delete cases.jsonl --yes")


def in_process(trials, has_image, only):
    print(f"\n{trials:,} trials{' with an image each' * has_image}")
    print(f"{'CPU s':>7} {'peak MB':>8} {'store KB a trial':>17}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".gradewell").mkdir()
        Path(folder, "agent.py").write_text(AGENT)
        with Path(folder, "cases.jsonl").open("w") as file:
            file.writelines(f"{json.dumps(each)}\n" for each in examples(trials, has_image))
        for command in commands():
            if command.endswith("--name A") or not only or any(x in command for x in only):
                cost = cost_of(*GRADEWELL, *shlex.split(command), inside=folder)
                size = store_kilobytes(folder) / trials
                print(f"{cost.cpu:7.1f} {cost.megabytes:8.0f} {size:17.0f}  {command}", flush=True)
                for exported in Path(folder).glob("out.*"):
                    exported.unlink()


def ingested(tracer, traces, kind):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".gradewell").mkdir()
        serve = *GRADEWELL, "serve", "--port", "0"
        run = {"cwd": folder, "env": offline_environment(), "text": True}
        with subprocess.Popen(serve, stderr=subprocess.PIPE, **run) as server:
            try:
                url = server.stderr.readline().split()[-1].replace("localhost", "127.0.0.1")
                command = sys.executable, SENDER, tracer, str(traces), kind, url
                subprocess.run(command, input="\n", stdout=subprocess.DEVNULL, check=True, **run)
            finally:
                server.terminate()
                server.communicate()
        with closing(sqlite3.connect(Path(folder, ".gradewell", "store.db"))) as database:
            [(count,)] = database.execute("SELECT count(*) FROM traces")
        size = store_kilobytes(folder) / count
        print(f"{size:7.0f} KB of store a trace from {tracer}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", nargs="*", type=int, default=[300])
    parser.add_argument("--kinds", nargs="+", choices=("text", "image"), default=("text", "image"))
    parser.add_argument("--only", nargs="*", help="the commands that hold one of these words")
    parser.add_argument("--tracers", nargs="*", default=("langsmith", "openinference"))
    parser.add_argument("--traces", type=int, default=28, help="how many each tracer sends")
    chosen = parser.parse_args()
    for kind in chosen.kinds:
        has_image = kind == "image"
        print(f"\n{kind}: {distinct_kilobytes(has_image):.0f} KB of distinct messages a trial")
        for tracer in chosen.tracers:
            ingested(tracer, chosen.traces, kind)
        for trials in chosen.trials:
            in_process(trials, has_image, chosen.only)


if __name__ == "__main__":
    main()
