import asyncio

import pytest

import gradewell as gw

SIZE = 600
DATA = [{"inputs": {"n": n}} for n in range(SIZE)]


def right(outputs) -> bool:
    return outputs["output"]


def run(passes, data=DATA, **options):
    async def target(inputs):
        return passes(inputs["n"])

    return gw.evaluate(target, data, [right], progress=False, **options)


def watching(baseline, **options):
    return gw.Gate(against=baseline, stop_early=True, **options)


def test_a_gain_stops_the_run_and_resume_finishes_it():
    # The fixes are all at the end of the file, so only a shuffled order finds them early.
    baseline = run(lambda n: n < 450)
    stopped = run(lambda n: True, gate=watching(baseline))
    summary = stopped.summary()
    assert (summary.state, summary.complete) == ("stopped_early", True)
    assert summary.trials < 150
    change = gw.compare(baseline, stopped).scores["right"]
    assert change.verdict == "better" and 0 < change.low < 0.25 < change.high
    finished = run(lambda n: True, experiment=stopped).summary()
    assert (finished.state, finished.trials) == ("finished", SIZE)


def test_a_target_that_always_raises_is_stopped_as_worse():
    with pytest.raises(gw.GateMissed, match="right is worse") as missed:
        run(lambda n: 1 / 0, gate=watching(run(lambda n: True)), num_repetitions=2)
    assert missed.value.experiment.summary().trials < 100


def test_fast_trials_do_not_decide_it():
    async def slow_where_it_broke(inputs):
        await asyncio.sleep(0.2 * (inputs["n"] % 2))
        return inputs["n"] % 2 == 0

    baseline = run(lambda n: n % 2 == 1)
    options = {"gate": watching(baseline), "max_concurrency": 150, "progress": False}
    equal = gw.evaluate(slow_where_it_broke, DATA, [right], **options)
    assert equal.summary().trials == SIZE
    assert gw.compare(baseline, equal).scores["right"].verdict == "undecided"


def test_one_slow_trial_does_not_keep_the_run_going():
    calls = []

    async def first_hangs(inputs):
        calls.append(inputs)
        await asyncio.sleep(1 if len(calls) == 1 else 0)
        return True

    baseline = run(lambda n: n % 2 == 1)
    stopped = gw.evaluate(first_hangs, DATA, [right], gate=watching(baseline), progress=False)
    assert len(calls) < 100
    assert gw.compare(baseline, stopped).scores["right"].verdict == "better"


def test_stopping_skips_no_single_case_that_is_guarded():
    data = [each | {"metadata": {"must_pass": each["inputs"]["n"] < 20}} for each in DATA]
    baseline = run(lambda n: n < 300, data)
    with pytest.raises(gw.GateMissed, match="19 of 20 passed") as missed:
        run(lambda n: n != 7, data, gate=watching(baseline))
    assert missed.value.experiment.summary().trials < 100
    assert run(lambda n: True, gate=watching(baseline, max_broken=0)).summary().trials == SIZE


def test_a_gain_on_one_key_waits_for_the_others():
    def polite(outputs) -> bool:
        return outputs["polite"]

    def evaluate(target, **options):
        return gw.evaluate(target, DATA, [right, polite], progress=False, **options)

    baseline = evaluate(lambda inputs: {"output": False, "polite": True})
    with pytest.raises(gw.GateMissed, match="polite is worse"):
        evaluate(lambda x: {"output": True, "polite": x["n"] % 6 > 0}, gate=watching(baseline))


def test_a_minimum_is_not_passed_on_a_lucky_start():
    baseline = run(lambda n: False)
    for offset in range(6):
        with pytest.raises(gw.GateMissed, match=r"right is 0\.85, below the minimum of 0\.9"):
            gate = watching(baseline, min={"right": 0.9})
            run(lambda n, offset=offset: (n + 3 * offset) % 20 > 2, gate=gate)
    stopped = run(lambda n: True, gate=watching(baseline, min={"right": 0.5}))
    assert stopped.summary().trials < 100
    assert not gw.Gate(min={"right": 0.99}).check(stopped).complete
