import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.commands import gradewell, write
from support.examples import run, same

import gradewell as gw
from gradewell.engine.options import RunOptions
from gradewell.engine.targets import as_target
from gradewell.engine.workers.payload import TargetPayload
from gradewell.engine.workers.process import WorkerProcess

AGENT = """
import os, signal, time
from pathlib import Path
import gradewell as gw

@gw.trace(kind="tool")
def look_up(text):
    print("looking up", text)
    return text

def answer(inputs):
    if inputs["question"] == "q3":
        raise ValueError("no")
    return {"answer": look_up(inputs["question"])}

def timed(inputs):
    start = time.time()
    time.sleep(0.1)
    return {"pid": os.getpid(), "start": start, "end": time.time()}

def killed_once(inputs, victim="self"):
    if inputs["question"] == "q5" and not Path("killed").exists():
        Path("killed").touch()
        os.kill(os.getpid() if victim == "self" else os.getppid(), signal.SIGTERM)
        time.sleep(30)
    return {"answer": inputs["question"]}

def crashes(inputs):
    if inputs["question"] == "q2":
        os._exit(7)
    time.sleep(0.05)
    return {"answer": inputs["question"]}
"""


@pytest.fixture(autouse=True)
def agent(monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    write("spread_agent.py", AGENT)
    yield
    sys.modules.pop("spread_agent", None)


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """A real scheduler and three worker processes on loopback, in a folder of their own."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", address.rpartition(":")[2], *local],
        *[["worker", address, "--nthreads", "1", "--no-nanny", *local]] * 3,
    ]
    options = {"cwd": tmp_path_factory.mktemp("cluster"), "stderr": subprocess.DEVNULL}
    started = [subprocess.Popen([sys.executable, "-m", "dask", *c], **options) for c in commands]
    try:
        from distributed import Client

        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(3, timeout=120)
        yield address
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.fixture(params=["workers", "cluster"])
def spread(request):
    if request.param == "workers":
        return {"workers": 2}
    return {"cluster": request.getfixturevalue("scheduler")}


def stored(experiment):
    return [
        (t.example_id, t.outputs, t.error, t.printed, t.scores["same"].value, len(t.spans))
        for t in experiment.trials()
    ]


def test_the_results_are_those_of_a_local_run(spread):
    local = run("spread_agent.py:answer", 40, [same])
    assert stored(run("spread_agent.py:answer", 40, [same], **spread)) == stored(local)


def test_the_ceiling_holds_across_workers(spread):
    calls = [t.outputs for t in run("spread_agent.py:timed", 24, max_concurrency=5, **spread)]
    at_once = [sum(c["start"] <= call["start"] < c["end"] for c in calls) for call in calls]
    assert 2 < max(at_once) <= 5
    assert len({call["pid"] for call in calls} - {os.getpid()}) >= 2


def test_a_killed_worker_loses_no_trial_and_stores_none_twice(spread):
    parameters = {"victim": "parent" if "cluster" in spread else "self"}
    experiment = run("spread_agent.py:killed_once", 20, [same], parameters=parameters, **spread)
    assert Path("killed").exists()
    assert [trial.outputs["answer"] for trial in experiment] == [f"q{n}" for n in range(20)]


def test_only_the_trial_that_crashes_its_worker_fails():
    trials = run("spread_agent.py:crashes", 6, workers=1).trials()
    assert [trial.error for trial in trials if trial.error] == ["The worker died (exit code 7)."]
    assert trials[2].error


def test_a_closure_travels_and_one_that_cannot_is_refused():
    suffix, lock = "!", threading.Lock()
    assert (
        run(lambda i: i["question"] + suffix, 1, workers=1).trials()[0].outputs["output"] == "q0!"
    )
    with pytest.raises(gw.BadInput, match="can't be sent to a worker"):
        run(lambda inputs: lock.locked(), 1, workers=1)


def test_a_worker_without_the_projects_files_gets_its_code():
    payload = TargetPayload.of(as_target("spread_agent.py:answer"), RunOptions(workers=1))
    Path("spread_agent.py").unlink()
    worker = WorkerProcess(payload)
    trial = worker.submit(gw.Example({"question": "q0"}), 0, {}).result(timeout=60).trial
    worker.close()
    assert trial.outputs == {"answer": "q0"}


def test_the_command_takes_workers_and_stops_on_a_misnamed_field():
    write("golden.csv", "query,answer\nq0,q0\n")
    ran = gradewell("run", "golden.csv", "spread_agent.py:answer", "--workers", 2)
    assert ran.refused('inputs["question"]', "`query`")
