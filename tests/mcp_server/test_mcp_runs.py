"""Runs in their own processes: edits, prints, replay, the cost limit and cancelling."""

import asyncio
import fcntl
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from mcp import MCPError, StdioServerParameters
from support.commands import gradewell, write
from support.provider_server import Say

import gradewell as gw
from gradewell.cli.app import run_command

ASKING = """
import os, sys, httpx2

print('{"jsonrpc": "2.0", "id": 1, "result": {}}', os.environ["OPENAI_API_KEY"])
assert sys.stdin.read() == ""

def answer(question):
    os.write(1, b"not JSON")
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": question}]}
    httpx2.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body)
    return "%s"
"""
STALLING = """
import asyncio

async def answer(question):
    await asyncio.sleep(0 if question < "q2" else 600)
    return "yes"
"""
# It and its child share a lock, which is free only when both have ended.
WITH_A_CHILD = """
import fcntl, os, subprocess, sys, time
from pathlib import Path

lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"], pass_fds=[lock.fileno()])

def answer(question):
    Path("running").touch()
    time.sleep(%d)
    return os.environ["ANSWER"]
"""
RUN = {
    "data": "golden.csv",
    "target": "agent.py:answer",
    "evaluators": ["exact_match"],
    "wait": 200,
}


@pytest.fixture(autouse=True)
def golden():
    write("golden.csv", "\n".join(["question,answer", *(f"q{n},yes" for n in range(10))]))


def over_stdio(project, *options):
    """The command, started from another folder. It writes its process id to `pid`."""
    command = [sys.executable, "-P", "-m", "gradewell", "mcp", str(project), *options]
    return StdioServerParameters(
        command="sh",
        args=["-c", 'echo $$ > pid; exec "$@"', "sh", *command],
        env=os.environ | {"TMPDIR": str(project.parent)},
        cwd=project.parent,
    )


async def until_no_process_is_left():
    """Nor any job's folder."""
    async with asyncio.timeout(60):
        while any(Path("..").glob("gradewell-*")):
            await asyncio.sleep(0.05)
        with Path("lock").open() as lock:
            while True:
                with suppress(BlockingIOError):
                    return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                await asyncio.sleep(0.05)


async def test_the_loop_over_standard_input_and_output(connect, provider, project):
    provider.script = lambda asked: Say("ok", input_tokens=100_000, output_tokens=0)  # $0.25
    agent = write("agent.py", ASKING % "nay")
    write("json.py", "raise SystemExit('A file of the project took the place of a module.')")
    async with connect(over_stdio(project, "--max-cost", "3")) as call:
        first = await call("run", **RUN, name="before")
        assert "0 of 10 passed" in first
        assert '"jsonrpc"' in first
        assert "sk-scripted" not in first
        assert first.endswith("Spent so far: $2.5 of $3.")

        written = agent.stat()
        write("agent.py", ASKING % "yes")  # the same size and time, which fools Python's cache
        os.utime(agent, ns=(written.st_atime_ns, written.st_mtime_ns))
        second = await call("run", **RUN, name="after", baseline="before")
        assert second.splitlines()[5].startswith("exact_match | 0.00 | 1.00 | +1.00 | +0.")
        assert second.splitlines()[5].endswith("| 10 | 0 | better")
        assert second.index("Fixed in exact_match") < second.index('+    return "yes"')
        assert len(provider.requests) == 10

        assert "--max-cost is $0.5" in "".join(await call.pages("run", **RUN, fresh=True))
        assert len(provider.requests) < 17
        assert "its limit is $3" in await call("run", **RUN, fails=True)
        worse = await call("compare", baseline="after", candidate="before")
        assert "exact_match is worse" in worse
        assert "answer: nay" in worse


async def test_a_run_outlasts_a_timeout_reports_progress_and_can_be_cancelled(connect):
    write("agent.py", STALLING)
    progress = []

    async def note(ended, planned, message):
        progress.append((ended, planned))

    async with connect() as call:
        with pytest.raises(MCPError):
            await call.client.call_tool("run", RUN, read_timeout_seconds=0.2)
        assert "still going on" in await call("run", **RUN, fails=True)
        while (2, 10) not in progress:
            waited = await call.client.call_tool("wait", {"seconds": 0.2}, progress_callback=note)
            assert "Still running" in waited.content[0].text
        assert "Cancelled. The trials that ended are kept." in await call("wait", cancel=True)
    summary = gw.Experiment.load("latest").summary()
    assert (summary.state, summary.trials) == ("interrupted", 2)


async def test_the_projects_dotenv_is_followed_and_a_run_leaves_no_process(connect, project):
    write("agent.py", WITH_A_CHILD % 0)
    write("../.env", "ANSWER=of another project")
    write(".env", "ANSWER=nay")
    async with connect(over_stdio(project)) as call:
        assert "answer: nay" in await call("run", **RUN)
        await until_no_process_is_left()
        write(".env", "ANSWER=yes")
        assert "10 of 10 passed" in await call("run", **RUN)


async def test_a_worker_is_confined_to_the_project(connect):
    write("../away.py", "answer = lambda question: 'yes'")
    async with connect() as call:
        refusal = await call("run", **RUN | {"target": "../away.py:answer"}, fails=True)
    assert "outside the project" in refusal


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
async def test_a_run_and_its_children_end_with_the_server(connect, project, ending):
    write("agent.py", WITH_A_CHILD % 300)
    async with connect(over_stdio(project)) as call:
        await call("run", **RUN | {"wait": 0})
        while not Path("running").exists():
            assert "Still running" in await call("wait", seconds=0.1)
        if ending:
            os.kill(int(Path("../pid").read_text()), ending)
            await until_no_process_is_left()
    await until_no_process_is_left()
    assert gw.Experiment.load("latest").summary().state == "interrupted"


async def test_a_process_that_dies_is_reported(connect):
    write("agent.py", "import os; os.write(2, '메모리 부족\\n'.encode() * 9999); os._exit(7)")
    async with connect() as call:
        text = await call("run", **RUN, fails=True)
    assert "ended with code 7" in text
    assert "메모리 부족" in text


def test_a_comparison_with_nothing_to_spend_asks_no_judge(provider):
    write("agent.py", "old = lambda question: 'maybe'\nnew = lambda question: 'surely'")
    options = {"data": "golden.csv", "evaluators": ["correctness"], "limit": 2, "progress": False}
    before = gw.evaluate("agent.py:old", judge="openai:first", **options)
    after = gw.evaluate("agent.py:new", judge="openai:second", **options)
    asked = len(provider.requests)
    [contrast] = gw.compare(before, after, max_cost=0).candidates
    assert (len(provider.requests), contrast.scores["correctness"].verdict) == (asked, "undecided")
    gw.compare(before, after)
    assert len(provider.requests) > asked


def test_without_the_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert run_command(["mcp"]) == 2
    assert 'pip install ".[mcp]"' in " ".join(capsys.readouterr().err.split())


def test_bad_options_are_refused():
    assert gradewell("mcp", "--max-cost", "0").refused("above 0")
    assert gradewell("mcp", str(Path("absent"))).refused("absent")
