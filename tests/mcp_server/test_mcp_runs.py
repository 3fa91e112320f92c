"""Runs in their own processes: edits, prints, replay, the cost limit and cancelling."""

import os
import sys
from pathlib import Path

import pytest
from mcp import MCPError, StdioServerParameters
from support.commands import gradewell, write
from support.provider_server import Say

import gradewell as gw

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
RUN = {
    "data": "golden.csv",
    "target": "agent.py:answer",
    "evaluators": ["exact_match"],
    "wait": 200,
}


@pytest.fixture(autouse=True)
def golden():
    write("golden.csv", "\n".join(["question,answer", *(f"q{n},yes" for n in range(10))]))


async def test_the_loop_over_standard_input_and_output(connect, provider, project):
    provider.script = lambda asked: Say("ok", input_tokens=100_000, output_tokens=0)  # $0.25
    agent = write("agent.py", ASKING % "nay")
    write("json.py", "raise SystemExit('A file of the project took the place of a module.')")
    command = ["-P", "-m", "gradewell", "mcp", str(project), "--max-cost", "3"]
    server = StdioServerParameters(
        command=sys.executable, args=command, env=dict(os.environ), cwd=project.parent
    )
    async with connect(server) as call:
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


def test_bad_options_are_refused():
    assert gradewell("mcp", "--max-cost", "0").refused("above 0")
    assert gradewell("mcp", str(Path("absent"))).refused("absent")
