import asyncio
import contextvars
import copy
import signal
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from sqlite3 import connect

import pytest
from support.commands import start_gradewell, write
from support.shop import CANCEL, Shop, actor, task

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.evaluators import final_state
from gradewell.records.trial import Status

TASKS = [task(CANCEL, expected_actions=[CANCEL])]


def run(target, environment, evaluators=(final_state,), data=TASKS, **options):
    options = {"environment": environment, "progress": False} | options
    return gw.evaluate(target, data, evaluators, **options)


def values(experiment, key="final_state"):
    return [trial.scores[key].value for trial in experiment.trials()]


def each_form(log):
    def generator():
        log.append("up")
        yield Shop()
        log.append("down")

    async def async_generator():
        log.append("up")
        task = asyncio.current_task()
        yield Shop()
        log.append("down" if asyncio.current_task() is task else "in another task")

    class Manager(Shop):
        def __enter__(self):
            log.append("up")

        def __exit__(self, *error):
            log.append("down")

    managers = contextmanager(generator), asynccontextmanager(async_generator)
    return [generator, async_generator, Manager, *managers]


@pytest.mark.parametrize("form", range(5))
def test_it_is_torn_down_however_the_trial_ends(form):
    async def agent(question, environment):
        environment.cancel("A1")
        await asyncio.sleep(60 * (question == "hang"))
        return 1 / (question != "crash")

    log = []
    data = [{"inputs": {"question": each}} for each in ("work", "crash", "hang")]
    trials = run(agent, each_form(log)[form], (), data, timeout=0.7).trials()
    assert [trial.error_kind for trial in trials] == [None, "ZeroDivisionError", "timeout"]
    assert sorted(log) == ["down"] * 3 + ["up"] * 3


@pytest.mark.parametrize("concurrency", [1, 4])
def test_each_trial_reaches_its_own_from_any_thread_or_task(concurrency):
    pool = ThreadPoolExecutor(1)

    async def fresh(inputs):
        return {"owner": inputs["n"], "visits": []}

    def visit():
        gw.environment()["visits"].append(gw.environment()["owner"])

    async def in_task():
        visit()

    async def agent(inputs):
        await asyncio.gather(in_task(), asyncio.to_thread(visit))
        await asyncio.wrap_future(pool.submit(visit))
        (thread := threading.Thread(target=visit)).start()
        thread.join()

    data = [
        {"inputs": {"n": n}, "outputs": {"expected_changes": {"visits": [n] * 4}}} for n in range(6)
    ]
    with pool:
        assert values(run(agent, fresh, data=data, max_concurrency=concurrency)) == [True] * 6


@pytest.mark.parametrize(
    "opener", [lambda: sqlite3.connect(":memory:"), lambda: connect(":memory:")]
)
def test_an_sqlite_connection_serves_tools_on_other_threads(opener):
    def database():
        connection = opener()
        connection.executescript(
            "CREATE TABLE 订单 (id PRIMARY KEY, paid); INSERT INTO 订单 VALUES (7, 0)"
        )
        yield connection
        connection.close()

    def pay():
        gw.environment().execute("UPDATE 订单 SET paid = 1")

    def agent(inputs):
        with ThreadPoolExecutor() as pool:
            pool.submit(pay).result()

    def is_paid(environment):
        return environment.execute("SELECT paid FROM 订单").fetchone() == (1,)

    data = [task(expected_state={"订单": {"7": {"id": 7, "paid": 1}}})]
    experiment = run(agent, database, [final_state, is_paid], data)
    assert values(experiment) == values(experiment, "is_paid") == [True]
    assert sqlite3.connect is connect


def test_a_context_variable_of_the_set_up_reaches_the_target():
    variable = contextvars.ContextVar("database")

    def fresh():
        token = variable.set("mine")
        yield {}
        variable.reset(token)

    [trial] = run(lambda inputs: variable.get(), fresh, ()).trials()
    assert trial.outputs == {"output": "mine"}


def test_set_up_and_expected_actions_are_not_the_agents():
    class Slow(Shop):
        def __init__(self):
            super().__init__()
            time.sleep(0.5)

        cancel = gw.trace(kind="tool")(Shop.cancel)

    [trial] = run(actor, Slow).trials()
    assert (trial.scores["final_state"].value, trial.measures.tool_calls) == (True, 1)
    assert trial.measures.latency < 0.5


@pytest.mark.parametrize("step", ["set-up", "state", "teardown"])
def test_its_fault_leaves_the_trial_missing_until_it_is_resumed(step):
    def fail(now):
        if now == step and not Path("mended").exists():
            raise OSError("The disk is gone.")

    class Fragile(Shop):
        def state(self):
            fail("state")
            return self.orders

    def fresh():
        fail("set-up")
        yield Fragile()
        fail("teardown")

    experiment = run(actor, fresh)
    [trial] = experiment.trials()
    assert (trial.status, trial.error_kind, trial.scores) == (Status.MISSING, "environment", {})
    assert f"environment's {step} failed. OSError: The disk is gone." in trial.error
    assert "in fail" in trial.spans[0].metadata["traceback"]
    write("mended", "")
    with pytest.raises(gw.BadInput, match="`environment` has changed"):
        run(actor, Shop, experiment=experiment)
    assert values(run(actor, fresh, experiment=experiment)) == [True]


def test_a_set_up_that_ends_too_late_is_still_torn_down():
    log = []

    def slow():
        time.sleep(0.5)
        yield Shop()
        log.append("down")

    [trial] = run(actor, slow, (), [task()], timeout=0.1).trials()
    assert (trial.status, log) == (Status.MISSING, ["down"])
    assert "set-up did not end within 0.1 s" in trial.error


def test_one_object_for_several_trials_is_a_fault_once_it_changes():
    shop, both = Shop(), threading.Barrier(2)

    def agent(inputs):
        both.wait(30)
        return actor(inputs)

    for does, status in (((), Status.DONE), ((CANCEL,), Status.MISSING)):
        barrier = run(agent, lambda: shop, (), [task(*does)], num_repetitions=2)
        assert status in [trial.status for trial in barrier.trials()]


@pytest.mark.parametrize(
    "environment, words",
    [
        (None, "`final_state` reads the trial's environment"),
        (Shop(), "all trials would share"),
        (contextmanager(lambda: (yield))(), "without calling it"),
        (lambda seed: {}, "the parameter `seed`"),
    ],
)
def test_a_run_that_cannot_work_is_refused_at_once(environment, words):
    with pytest.raises(gw.BadInput, match=words):
        run(actor, environment)
    assert gw.Experiment.all() == []


def test_a_shallow_copy_stops_the_run_before_it_passes_an_idle_agent():
    first = Shop()
    with pytest.raises(gw.BadInput, match="trials would share"):
        run(lambda inputs: "Done.", lambda: copy.copy(first))


def test_an_async_state_is_awaited():
    class Remote(Shop):
        async def state(self):
            return {"open": [name for name, x in self.orders.items() if x["status"] == "pending"]}

    data = [task(CANCEL, expected_state={"open": ["A2"]}), task(expected_actions=[CANCEL])]
    assert values(run(actor, Remote, data=data)) == [True, False]


def test_without_one_the_name_is_an_ordinary_input_or_option():
    def agent(question, environment):
        return f"{question} {environment} {gw.environment('real')}"

    def check(outputs, environment="prod"):
        return outputs["output"] == f"Up? {environment} real"

    data = [{"inputs": {"question": "Up?", "environment": "prod"}}]
    assert values(run(agent, None, [check], data), "check") == [True]
    with pytest.raises(gw.BadInput, match="no environment here"):
        run(actor, None, ())


def test_grading_again_needs_no_environment():
    def is_cancelled(environment):
        return environment.orders["A1"]["status"] == "cancelled"

    def calls_it(environment):
        return environment.cancel("A2") is None

    def changed(state_change):
        return state_change.after == {"orders": {"A1": {"status": "cancelled"}}}

    experiment = run(actor, Shop, ())
    again = gw.score(experiment, [final_state, is_cancelled, calls_it, changed], progress=False)
    scores = again.trials()[0].scores
    assert [scores[key].value for key in ("final_state", "is_cancelled", "changed")] == [True] * 3
    assert "The environment is gone" in scores["calls_it"].error


def test_grading_again_keeps_a_verdict_that_needed_the_environment():
    def can_cancel(environment):
        return environment.cancel("A2") is None

    again = gw.score(run(actor, Shop, [can_cancel]), [can_cancel, final_state], progress=False)
    assert values(again, "can_cancel") == values(again) == [True]


def test_a_corrected_reference_is_graded_where_it_needs_no_environment():
    ran = run(actor, Shop, data=[task(CANCEL, expected_actions=[])])
    changes = {"orders": {"A1": {"status": "cancelled"}}}
    for reference, value in (({"expected_changes": changes}, True), (TASKS[0]["outputs"], None)):
        again = gw.score(ran, [final_state], data=[task(CANCEL, **reference)], progress=False)
        assert values(ran) + values(again) == [False, value]


def test_of_a_large_state_only_the_change_is_stored():
    def large():
        shop = Shop()
        shop.orders |= {f"B{n}": {"status": "shipped"} for n in range(5000)}
        return shop

    def count(environment):
        return len(environment.orders)

    experiment = run(actor, large, [count])
    assert values(experiment, "count") == [5002]
    assert len(repr(experiment.trials()[0].spans)) < 3000
    again = gw.score(experiment, [final_state, gw.evaluator(count, key="later")], progress=False)
    assert values(again) == [True]
    assert "too large" in again.trials()[0].scores["later"].error


def test_a_conversation_is_graded_once_on_its_end():
    def agent(question):
        if question == "Yes.":
            gw.environment().cancel("A1")
        return "Shall I?"

    def only_then(environment, state_change):
        return environment.orders["A1"]["status"] == "cancelled" and state_change.turns == [2]

    data = [{"inputs": {"turns": ["Cancel.", "Yes.", "Bye."]}, "outputs": TASKS[0]["outputs"]}]
    [trial] = run(agent, Shop, [final_state, only_then], data).trials()
    assert {key: each.value for key, each in trial.scores.items()} == {
        "final_state": True,
        "only_then": True,
    }


WORLD = """
import os, sqlite3, time
from pathlib import Path
import gradewell as gw

def fresh(inputs):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE notes (text)")
    yield database
    time.sleep(1.5 * Path("hang").exists())
    Path("down-" + inputs["question"]).touch()

def agent(question, environment):
    environment.execute("INSERT INTO notes VALUES (?)", [question])
    Path("up-" + question).touch()
    time.sleep(60 * Path("hang").exists())

def noted(environment, inputs):
    return environment.execute("SELECT * FROM notes").fetchall() == [(inputs["question"],)]
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("spread", [[], ["--workers", "1"]])
def test_ctrl_c_waits_for_teardown_and_resume_finds_the_environment(spread, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.delitem(sys.modules, "world", raising=False)
    write("world.py", WORLD)
    write("cases.csv", "question\na\nb")
    hang = write("hang", "")
    options = "--environment", "world.py:fresh", "-e", "world.py:noted", *spread
    with start_gradewell("run", "cases.csv", "world.py:agent", *options) as process:
        while len(list(Path().glob("up-*"))) < 2:
            assert process.poll() is None, process.communicate()
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert sorted(path.name for path in Path().glob("down-*")) == ["down-a", "down-b"]
    hang.unlink()
    assert run_command(["resume", "latest", *spread]) == 0
    assert values(gw.Experiment.load("latest"), "noted") == [True, True]
