import subprocess
import sys

from support.commands import write

import gradewell as gw
from gradewell.records.state import StateChange

SUITE = """
import asyncio, threading
from pathlib import Path
import pytest
import gradewell as gw
from gradewell.evaluators import final_state

class Counter:
    count = 0
    def state(self): return {"count": self.count}
    def add(self): self.count += 1

async def fresh():
    yield Counter()
    with Path("down").open("a") as log: log.write("x")

def broken():
    raise OSError("No disk.")

def broken_later():
    yield {}
    raise OSError("No disk.")

pytestmark = pytest.mark.gradewell(environment=fresh)

@pytest.mark.parametrize("times, expected_actions", [(1, ["add"]), (2, ["add"])])
def test_threads(trial, environment, times, expected_actions):
    for _ in range(times):
        (thread := threading.Thread(target=lambda: gw.environment().add())).start()
        thread.join()
    assert environment.count == times
    assert trial.score(final_state())

def test_logged_reference(trial):
    async def agent():
        await asyncio.to_thread(lambda: gw.environment().add())
    asyncio.run(agent())
    trial.log_reference_outputs({"expected_actions": ["add"]})
    def count(environment): return environment.count
    assert trial.score([final_state(), count])

def test_crash():
    gw.environment().add()
    raise RuntimeError

@pytest.mark.gradewell(environment=broken)
def test_set_up(): ...

@pytest.mark.gradewell(environment=broken_later)
def test_teardown(): ...

@pytest.mark.gradewell(environment="staging")
def test_metadata():
    assert gw.environment(None) is None
"""


def test_each_case_gets_its_own(project, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS")  # so that LangSmith's plugin is loaded beside ours
    write("test_it.py", SUITE)
    ran = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, encoding="utf-8")
    trials = gw.Experiment.load("latest").trials()
    by_name = {f"{x.metadata['test'][17:]}{x.inputs.get('times', '')}": x for x in trials}
    outcomes = {
        name: bool(each.scores["pass"]) if not each.error else (str(each.status), each.error_kind)
        for name, each in by_name.items()
    }
    assert outcomes == {
        "threads1": True,
        "threads2": False,
        "logged_reference": True,
        "crash": ("failed", "RuntimeError"),
        "set_up": ("missing", "environment"),
        "teardown": ("missing", "environment"),
        "metadata": True,
    }, ran.stdout
    assert "`count` is 2; expected 1." in ran.stdout
    assert (project / "down").read_text() == "x" * 7  # three of them for expected actions
    assert StateChange.in_spans(by_name["crash"].spans).after == {"count": 1}
    assert [x.metadata["environment"] for x in trials if "environment" in x.metadata] == ["staging"]
