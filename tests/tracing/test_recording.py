import asyncio
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.traced import all_text, named, path_to, transcript, trial_of, trials_of

import gradewell as gw
from gradewell.integrations.instrument import instrumented
from gradewell.tracing import recording, snapshots

NUMBERS = [{"n": n} for n in range(12)]


@gw.trace(kind="tool")
def note(n):
    print(f"note {n}")
    time.sleep(0.002)


def assert_apart(trials, each):
    assert len(trials) == len(NUMBERS)
    for trial in trials:
        assert [span.inputs for span in trial.spans[1:]] == [trial.inputs] * each
        assert trial.printed.split().count(str(trial.inputs["n"])) == each
        assert set(trial.printed.replace("note", " ").split()) <= {str(trial.inputs["n"])}


def test_concurrent_async_trials_stay_apart(capsys):
    async def target(inputs):
        note(inputs["n"])
        await asyncio.to_thread(note, inputs["n"])
        await asyncio.get_running_loop().run_in_executor(None, note, inputs["n"])

    assert_apart(trials_of(target, *NUMBERS, max_concurrency=6), each=3)
    assert "note" not in capsys.readouterr().out


def test_trials_that_share_a_thread_pool_stay_apart():
    def target(inputs):
        note(inputs["n"])
        pool.submit(note, inputs["n"]).result()
        own = threading.Thread(target=note, args=(inputs["n"],))
        own.start(), own.join()

    with ThreadPoolExecutor(2) as pool:
        assert_apart(trials_of(target, *NUMBERS, max_concurrency=6), each=3)


def test_a_worker_thread_that_serves_many_trials_belongs_to_none():
    jobs, once, all_served = queue.Queue(), threading.Lock(), threading.Barrier(len(NUMBERS))

    def serve():
        for n in iter(jobs.get, None):
            note(n), jobs.task_done()

    def target(inputs):
        if once.acquire(blocking=False):
            threading.Thread(target=serve).start()
        jobs.put(inputs["n"]), all_served.wait(), jobs.join()

    trials = trials_of(target, *NUMBERS, max_concurrency=len(NUMBERS))
    jobs.put(None)

    assert_apart(trials, each=0)


def test_a_thread_that_hands_over_its_result_need_not_be_joined():
    def target(inputs):
        results = queue.Queue()
        threading.Thread(target=lambda: results.put(note(1)) or time.sleep(0.001)).start()
        return results.get()

    assert named(trial_of(target), "note").inputs == {"n": 1}


def test_a_fault_in_tracing_does_not_cost_the_trial(monkeypatch):
    monkeypatch.setattr(snapshots.Snapshots, "fields", lambda *args, **kwargs: 1 / 0)

    trial = trial_of(lambda inputs: note(1) or "answered")

    assert (trial.outputs, trial.measures.tool_calls) == ({"output": "answered"}, 1)


def test_parallel_calls_share_a_step_and_their_parent():
    together = threading.Barrier(2)
    meet = gw.trace(kind="tool", name="meet")(lambda n: together.wait())

    @gw.trace
    def fan_out():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(meet, [1, 2]))
            pool.submit(note, 3).result()

    trial = trial_of(lambda inputs: fan_out())

    assert [call.step for call in transcript(trial).tool_calls] == [0, 0, 1]
    assert path_to(trial, "note") == ["fan_out", "note"]


def test_a_timed_out_trial_keeps_its_partial_trace_and_no_more(capsys):
    release, done = threading.Event(), threading.Event()
    hang = gw.trace(name="hang")(lambda: release.wait(5))

    def target(inputs):
        note(1), hang(), note(2), done.set()

    with instrumented():
        trial = trial_of(target, timeout=0.3)
        release.set(), done.wait(5)

    assert [span.name for span in trial.spans[1:]] == ["note", "hang"]
    assert named(trial, "hang").error == "The trial ended before this step did."
    assert trial.printed == "note 1\n"
    assert capsys.readouterr().out == ""


def test_all_is_put_back_after_the_last_run():
    def state():
        return sys.stdout, sys.stderr, list(sys.meta_path), threading.Thread.start

    before = state()
    with instrumented():
        with instrumented():
            pass
        assert state() != before
    assert state() == before


def test_limits_are_kept_and_said(monkeypatch):
    monkeypatch.setattr(recording, "MAX_OTHER_SPANS", 5)
    monkeypatch.setattr(snapshots, "MAX_TEXT_IN_TRIAL", 5_000)
    step = gw.trace(name="step")(lambda text: None)

    def target(inputs):
        print("x" * (recording.MAX_PRINTED + 9))
        step("y" * 5_007)
        for _ in range(8):
            step("")
        note(1)
        return {"answer": "z" * 5_007}

    trial = trial_of(target)

    assert trial.printed.endswith("x\n[17 more characters]")
    assert trial.spans[1].inputs["text"].endswith("y[4007 more characters]")
    assert trial.outputs == {"answer": "z" * 5_007}
    assert [span.name for span in trial.spans[6:]] == ["note", "4 more spans were not recorded"]


SECRET = "Zq81hvLw0c5Tn3Xb77"


@pytest.mark.parametrize(
    "value",
    [
        {"api_key": SECRET},
        {"config": {"headers": {"X-API-Key": SECRET}}},
        {"headers": {"Authorization": f"Basic {SECRET}"}},
        [("authorization", f"Token {SECRET}")],
        {"token": SECRET},
        f"Authorization: Bearer {SECRET}",
        f"https://example.test/v1?q=1&key={SECRET}",
        f"postgresql://app:{SECRET}@db/app",
        f'{{"client_secret": "{SECRET}"}}',
        f"Incorrect key provided: sk-proj-{SECRET}",
    ],
)
def test_secrets_reach_no_span(value):
    @gw.trace
    def call(value):
        print(value)
        raise PermissionError(f"refused {value!r}")

    def target(inputs):
        with pytest.raises(PermissionError):
            call(value)

    text = all_text(trial_of(target))

    assert SECRET not in text
    assert "refused" in text and "[hidden]" in text


def test_a_key_from_the_environment_is_hidden_under_any_name(monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", SECRET)

    assert SECRET not in all_text(trial_of(lambda inputs: note(SECRET)))


def test_ordinary_arguments_are_not_taken_for_secrets():
    arguments = {
        "key": "colour",
        "sort_key": "created_at_2024_01_01",
        "page_token": "CAoQAA8f7a6s5d4f3g2h1",
        "max_tokens": 100,
        "secretary": "Kim",
        "prior_authorization": "needed",
        "body": "Your password: reset it on the risk-assessment-and-management-page-2",
    }
    store = gw.trace(kind="tool")(lambda **fields: None)

    assert (
        transcript(trial_of(lambda inputs: store(**arguments))).tool_calls[0].arguments == arguments
    )
