"""The statistics' promises, by seeded simulation: python benchmarks/simulations.py [PART...]

Exits 1 if a promise is broken. The parts that need ../shared/data are skipped without it.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support import simulations as sim  # noqa: E402
from support.results import results_of  # noqa: E402

import gradewell as gw  # noqa: E402
from gradewell.analysis.comparisons.comparison import compare  # noqa: E402
from gradewell.analysis.summaries.summary import summarize  # noqa: E402

DATA = ROOT.parent / "shared" / "data"
SIZES = (14, 50, 500)
RATES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
DRAWS = 1000


def by_size(name, figure, holds):
    figures = [figure(size) for size in SIZES]
    shown = ", ".join(f"{each:.1%} at {size}" for each, size in zip(figures, SIZES, strict=True))
    return name, shown, all(map(holds, figures))


def least_coverage(name, populations, scale=None, least=0.93):
    return by_size(
        name,
        lambda size: min(sim.coverage(each, size, DRAWS, scale) for each in populations),
        lambda share: share >= least,
    )


def intervals():
    yield least_coverage("pass/fail, worst rate", [sim.passes(rate) for rate in RATES])
    for correlation in (0.1, 0.5, 0.9):
        populations = [sim.passes(rate, 5, correlation) for rate in (0.5, 0.8, 0.95, 0.99)]
        yield least_coverage(f"5 repetitions, correlation {correlation}, worst rate", populations)
    yield least_coverage("5 repetitions, rare hard examples", [sim.rare_hard_examples()])
    shapes = sim.BOUNDED_SCORES.values()
    yield least_coverage("numbers with a range, worst shape", shapes, sim.UNIT)
    yield least_coverage("the same with no range (approximate, no promise)", shapes, least=0)


def differences():
    rubric = sim.BOUNDED_SCORES["five-point rubric"]
    for name, pairs, scale in (
        (
            "pass/fail",
            [(sim.passes(a), sim.passes(b)) for a, b in ((0.5, 0.5), (0.5, 0.8), (0.9, 0.99))],
            None,
        ),
        ("5 repetitions", [(sim.passes(0.7, 5, 0.5), sim.passes(0.9, 5, 0.5))], None),
        (
            "numbers with a range",
            [(sim.beta_scores(2, 2), rubric), (rubric, sim.beta_scores(9, 1))],
            sim.UNIT,
        ),
    ):
        yield by_size(
            f"coverage of a difference, {name}, worst case",
            lambda size, pairs=pairs, scale=scale: min(
                sim.difference_coverage(*pair, size, DRAWS, scale) for pair in pairs
            ),
            lambda share: share >= 0.93,
        )


def verdicts():
    for name, population, options in (
        ("pass/fail at 0.5", sim.passes(0.5), {}),
        ("pass/fail at 0.9", sim.passes(0.9), {}),
        ("5 repetitions", sim.passes(0.8, 5, 0.5), {}),
        ("1 repetition against 20", sim.passes(0.95, 20), {"baseline_tries": 1}),
        ("numbers", sim.beta_scores(9, 1), {}),
        ("5 keys and 3 candidates", sim.passes(0.7), {"keys": 5, "candidates": 3}),
    ):
        draws = DRAWS if "keys" in options else 4 * DRAWS
        # An exact test sits at 5%, so the simulation's own noise is allowed for.
        limit = 0.05 + 2 * (0.05 * 0.95 / draws) ** 0.5
        yield by_size(
            f"equal agents get a verdict, {name}",
            lambda size, p=population, o=options, n=draws: sim.false_verdicts(p, size, n, **o),
            lambda share, limit=limit: share <= limit,
        )


def replay():
    for name, options in (
        ("a tenth of the trials touched", {}),
        ("half touched", {"touched": 0.5}),
        ("all touched", {"touched": 1}),
        ("half touched, 5 repetitions", {"touched": 0.5, "repetitions": 5}),
        ("half touched, and errors end 10% of trials", {"touched": 0.5, "errors": 0.1}),
    ):
        draws = 2 * DRAWS
        limit = 0.05 + 2 * (0.05 * 0.95 / draws) ** 0.5  # as in `verdicts`
        yield by_size(
            f"equal agents get a verdict from a replay, {name}",
            lambda size, o=options, n=draws: 1 - sim.replay_verdicts(size, n, **o)["undecided"] / n,
            lambda share, limit=limit: share <= limit,
        )
    for size, touched in ((200, 0.1), (1000, 0.1), (1000, 0.5)):
        drops = [sim.smallest_drop(size, DRAWS // 2, touched, each) for each in (False, True)]
        fresh, replayed = (f"{100 * drop:.1f} points" if drop else "none" for drop in drops)
        name = f"smallest drop found 80% of the time, {size:,} examples, {touched:.0%} touched"
        yield name, f"{fresh} fresh, {replayed} replayed", (drops[1] or 1) < (drops[0] or 1)


def stopping():
    used, found, covered = zip(*sim.watched_runs(0.15, 0.05, 1000, 2 * DRAWS), strict=True)
    median = np.median(used)
    yield "15% fixed, 5% broken: median examples of 1,000", f"{median:.0f}", median <= 200
    yield "  called better", f"{found.count('better') / len(found):.1%}", "worse" not in found
    yield "  the interval covers", f"{np.mean(covered):.1%}", np.mean(covered) >= 0.93
    for noise in (0.05, 0.1, 0.25):
        runs = sim.watched_runs(noise, noise, 1000, 2 * DRAWS)
        share = np.mean([verdict != "undecided" for _, verdict, _ in runs])
        yield f"equal agents, {noise:.0%} each way: a verdict", f"{share:.1%}", share <= 0.05


def calibration():
    for name in ("nq301", "evouna_nq", "evouna_tq") if DATA.is_dir() else ():
        covered, width, alone = sim.corrections(*sim.judged_answers(DATA, name), 2 * DRAWS)
        shown = f"covers {covered:.1%}, width {width:.3f} against {alone:.3f} from labels alone"
        yield f"{name}, 100 labels among 2,000", shown, covered >= 0.93 and width < alone
    rng = np.random.default_rng(0)
    labels, coin = rng.random(20_000) < 0.7, rng.random(20_000) < 0.5
    for labelled in (30, 100):
        covered = sim.corrections(coin, labels, 2 * DRAWS, labelled=labelled)[0]
        yield f"a judge that tosses a coin, {labelled} labels", f"{covered:.1%}", covered >= 0.93


def reliability():
    if DATA.is_dir():
        rates = summarize(sim.recorded_trials(DATA)).scores["reward"].pass_all
        shown = ", ".join(f"{rate:.3f}" for rate in rates)
        yield "pass^1..4 of the airline runs", shown, shown == "0.420, 0.273, 0.220, 0.200"


def speed():
    rng = np.random.default_rng(0)

    def experiment(size):
        results = results_of(passed=rng.random((size, 1)) < 0.8, number=rng.random((size, 1)))
        for measure in ("latency", "input_tokens", "output_tokens", "cost"):
            results.measures[measure] = rng.random((size, 1))
        return results

    million, pair = experiment(1_000_000), (experiment(100_000), experiment(100_000))
    for name, work, budget in (
        ("summary of a million trials", lambda: summarize(million), 3),
        ("comparison of 100,000 pairs", lambda: compare(*pair), 2),
    ):
        start = time.process_time()
        work()
        spent = time.process_time() - start
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        yield name, f"{spent:.2f} s of CPU, {peak:.0f} MB", spent < budget


def command():
    async def target(inputs):
        return random.random() < 0.8

    def passed(outputs) -> bool:
        return outputs["output"]

    random.seed(0)
    data = [{"inputs": {"question": f"question {n}"}} for n in range(100_000)]
    with tempfile.TemporaryDirectory() as os.environ["GRADEWELL_STORE"]:
        for name in "AB":
            gw.evaluate(target, data, [passed], name=name, progress=False)
        start = os.times()
        line = [sys.executable, "-m", "gradewell", "compare", "A", "B"]
        subprocess.run(line, check=True, capture_output=True)
        spent = sum(os.times()[2:4]) - sum(start[2:4])
    yield "`gradewell compare` on 100,000 trials a side", f"{spent:.2f} s of CPU", spent < 2


PARTS = (
    intervals,
    differences,
    verdicts,
    replay,
    stopping,
    calibration,
    reliability,
    speed,
    command,
)

if __name__ == "__main__":
    kept = True
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for name, shown, holds in part():
                print(f"{'ok  ' if holds else 'MISS'} {name}: {shown}", flush=True)
                kept &= bool(holds)
    sys.exit(not kept)
