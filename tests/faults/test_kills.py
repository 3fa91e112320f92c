"""`kill -9` at random moments."""

import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest
from support.commands import gradewell, write
from support.faults import (
    IS_LONG_RUN,
    assert_intact,
    at_random_moments,
    kill_after,
    posix_only,
    started,
    wait_until,
    write_questions,
)

import gradewell as gw

pytestmark = posix_only

AGENT = """
import asyncio, os, time
import gradewell as gw

LOG = os.open("calls", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

@gw.trace(kind="tool")
async def look_up(question):
    await asyncio.sleep(0.01)
    return "A" + question[1:]

async def answer(inputs):
    found = await look_up(inputs["question"])
    os.write(LOG, f"{inputs['question']} {time.time()}\\n".encode())
    return found

async def slowly(outputs):
    await asyncio.sleep(0.015)
    return True
"""
RUN = "run", "golden.csv", "agent.py:answer", "-e", "exact_match", "-e", "agent.py:slowly"
# The promise is a quarter second. Only a machine with nothing else to do can be held to it.
MOST_SECONDS_LOST = 0.25 if IS_LONG_RUN else 5


@at_random_moments
def test_a_killed_run_resumes_to_every_trial_exactly_once(moment):
    write("agent.py", AGENT)
    write_questions(150)
    killed_at = kill_after(1.2 * moment, *RUN, "--name", "night")
    assert_intact()
    left = gw.Experiment.all()
    assert all(each.record.state != "running" for each in left)

    again = gradewell("resume", "night") if left else gradewell(*RUN, "--name", "night")
    assert again.code == 0, again

    trials = gw.Experiment.load("night").trials()
    assert [trial.inputs["question"] for trial in trials] == [f"Q{n}" for n in range(150)]
    assert all(len(trial.spans) == 2 for trial in trials)
    assert all(trial.scores["exact_match"] and trial.scores["slowly"] for trial in trials)
    calls = defaultdict(list)
    for line in Path("calls").read_text().splitlines():
        calls[line.split()[0]].append(float(line.split()[1]))
    repeated = [times for times in calls.values() if len(times) > 1]
    assert all(len(times) == 2 for times in repeated)
    assert all(killed_at - times[0] < MOST_SECONDS_LOST for times in repeated)


def test_a_run_killed_before_it_stored_anything_resumes():
    write("agent.py", "import time\nNOW = time.time()\ndef answer(question): return NOW")
    write_questions(3)
    dies = "on_start=lambda experiment: os._exit(9)"
    script = f"import os, gradewell; gradewell.evaluate('agent.py:answer', 'golden.csv', {dies})"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    again = gradewell("resume", "latest")
    assert again.code == 0, again
    assert [bool(trial.outputs) for trial in gw.Experiment.load("latest").trials()] == [True] * 3


@at_random_moments
def test_a_killed_import_leaves_the_old_version_or_the_new(moment):
    write_questions(8_000, "old")
    start = time.monotonic()
    gw.Dataset.save("golden.csv", name="golden")
    took = time.monotonic() - start
    write_questions(9_000, "new")
    kill_after(2 * took * moment, "dataset", "import", "golden.csv", "--name", "golden")
    assert_intact()

    dataset = gw.Dataset.load("golden")
    answers = [example.outputs["answer"] for example in dataset]
    word, count = {1: ("old", 8_000), 2: ("new", 9_000)}[dataset.version]
    assert answers == [f"{word}{n}" for n in range(count)]
    assert gw.Dataset.save("golden.csv", name="golden").version == 2


@at_random_moments
def test_a_store_killed_while_its_tables_are_made_opens(moment):
    write_questions(3)
    with started("dataset", "import", "golden.csv", "--name", "golden") as process:
        wait_until(Path(".gradewell/store.db").exists, process)
        time.sleep(0.04 * moment)
    assert_intact()
    assert gw.Experiment.all() == []
    assert len(gw.Dataset.save("golden.csv", name="golden")) == 3


@pytest.mark.parametrize("fault", ["time.sleep(600)", "sys.exit(1)", "while True: pass"])
def test_a_sync_target_that_hangs_or_exits_costs_one_trial(fault):
    write(
        "agent.py",
        f"""
        import sys, time
        def answer(inputs):
            if inputs["question"] == "Q1":
                {fault}
            return "A" + inputs["question"][1:]
        """,
    )
    write_questions(5)
    ran = gradewell(*RUN[:5], "--timeout", 1, "--json")
    assert (ran.code, ran.json["errors"], ran.json["scores"]["exact_match"]["mean"]) == (0, 1, 0.8)
