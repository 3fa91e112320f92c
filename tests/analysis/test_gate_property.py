"""Taking evidence away, or making the agent worse, never turns a miss into a pass."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from math import nan

import numpy as np
from hypothesis import event, given, settings
from hypothesis import strategies as st
from support.results import ERROR, MISSING, NOT_APPLICABLE, PAUSED, UNGRADED, Unsure, results_of

from gradewell.analysis.gates.checks import check_gates
from gradewell.analysis.gates.thresholds import Percentage, Thresholds
from gradewell.analysis.outcomes import incomplete
from gradewell.analysis.results import ExampleKeys
from gradewell.records.errors import BadInput
from gradewell.records.score import Scale
from gradewell.records.trial import Status

# Each key's scale, and its values from the worst to the best.
KEYS = {
    "ok": (Scale(), [0, 1]),
    "leak": (Scale("pass_fail", lower_is_better=True), [1, 0]),
    "tone": (Scale("number", (1, 5)), [1, 2, 4, 5]),
    "near": (Scale("number"), [0, 0.3, 0.9]),
}
LIMITS = {"ok": 0.8, "leak": 0.2, "tone": 4, "near": 0.7, "cost": 1.3, "latency_p95": 1.5}
LIMITS |= {"errors": 0.1}
RISES = {"cost": Percentage(0.2), "latency_p50": 0.2, "errors": Percentage(0.05)}


@dataclass
class Side:
    """By example, a list of trials: each a status, or its scores and measures by name."""

    rows: dict[str, list]
    keys: list[str]
    graders: dict[str, str] = field(default_factory=dict)

    def results(self):
        def cells(key):
            return [[t if isinstance(t, Status) else t[key] for t in r] for r in self.rows.values()]

        results = results_of(**{key: cells(key) for key in self.keys})
        for key, column in results.columns.items():
            identity = self.graders.get(key, key)
            column.grader = replace(column.grader, scale=KEYS[key][0], fingerprint=identity)
        for name in ("cost", "latency"):
            spent = [[0 if isinstance(x, Status) else x for x in row] for row in cells(name)]
            results.measures[name] = np.array(spent, dtype=float)
        names = [*self.rows]
        return replace(results, example_keys=lambda: ExampleKeys(names, names))


def harm(side, random, other=None):
    """Takes some evidence from a side, or makes it worse. `other` is the candidate's baseline."""
    name, key = random.choice([*side.rows]), random.choice(side.keys)
    trials = side.rows[name]
    trial = trials[at := random.randrange(len(trials))]
    losses = ["ungraded", "missing", "unsure", "unpriced", "row", "key", "grader", "apart"]
    how = random.choice(losses + ["worse", "worse", "worse", "crash", "dear"] * bool(other))
    if isinstance(trial, Status):
        return "nothing"
    if how == "row" and len(side.rows) > 1:
        del side.rows[name]
    elif how == "key" and len(side.keys) > 1:
        side.keys.remove(key)
    elif how == "grader" and not other:
        side.graders[key] = "another"
    elif how in ("missing", "crash"):
        trials[at] = MISSING if how == "missing" else random.choice([ERROR, PAUSED])
    elif how in ("unpriced", "dear"):
        trial[random.choice(["cost", "latency"])] += nan if how == "unpriced" else 5
    elif type(trial[key]) in (int, float):
        values = KEYS[key][1]
        trial[key] = {
            "ungraded": UNGRADED,
            "apart": NOT_APPLICABLE,
            "unsure": Unsure(random.choice(values), answer=str(random.random())),
            "worse": random.choice(values[: values.index(trial[key]) + 1]),
        }.get(how, trial[key])
    return how


def experiments(random):
    keys = random.sample([*KEYS], random.randint(1, 3))
    size, share = random.choice([3, 8, 20, 40]), random.choice([0, 0.05, 0.3])

    def trial():
        scores = {
            k: random.choice(v) if random.random() < share else v[-1] for k, (_, v) in KEYS.items()
        }
        return scores | {"cost": 1 + 4 * (random.random() < share), "latency": 1}

    def side(repetitions):
        return Side({f"e{n}": [trial() for _ in range(repetitions)] for n in range(size)}, keys[:])

    repetitions = random.choice([1, 1, 3])
    return side(repetitions), side(repetitions)


def gate_of(random, keys):
    """One gate at a time, so that no other can cover for it."""
    kind = random.choice(["limit", "against", "against", "broken", "rise", "must"])
    key = random.choice([*keys, *keys, "cost", "latency_p95", "errors"])
    if kind == "limit":
        is_least = key in ("ok", "tone", "near")
        return kind, Thresholds(**{"minimum" if is_least else "maximum": {key: LIMITS[key]}})
    if kind == "rise":
        return kind, Thresholds(tolerance=1, max_increase=dict([random.choice([*RISES.items()])]))
    if kind == "broken":
        return kind, Thresholds(tolerance=1, max_broken=random.randint(0, 2))
    return kind, Thresholds(tolerance=random.choice([0, 0.1, 0.3]))


def passes(kind, limits, baseline, candidate):
    against = None if kind in ("limit", "must") else baseline.results()
    try:
        return bool(check_gates(candidate.results(), limits, against, ["e0"] * (kind == "must")))
    except BadInput:
        return False


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_no_harm_turns_a_miss_into_a_pass(random):
    baseline, candidate = experiments(random)
    kind, limits = gate_of(random, candidate.keys)
    passed = passes(kind, limits, baseline, candidate)
    event(f"{kind}: {'passes' if passed else 'misses'} at first")
    # What neither side has is no part of the test, so only one side loses anything for good.
    loser = random.choice([baseline, candidate])
    for _ in range(8):
        side = random.choice([baseline, candidate])
        harmed = deepcopy(side)
        how = harm(harmed, random, baseline if side is candidate else None)
        # With no baseline, nothing says that the example or score should have been there.
        if how in ("row", "key", "apart") and (side is not loser or kind in ("limit", "must")):
            continue
        vars(side).update(vars(harmed))
        now = passes(kind, limits, baseline, candidate)
        assert passed or not now, (how, kind, limits, baseline, candidate)
        passed = now
        if side is candidate and incomplete(candidate.results()):
            assert not passed
            break
