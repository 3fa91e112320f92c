import numpy as np
import pytest
from support.results import (
    ERROR,
    MISSING,
    NOT_APPLICABLE,
    PAUSED,
    SKIPPED,
    UNGRADED,
    Unsure,
    results_of,
)

from gradewell.analysis.comparisons.comparison import compare
from gradewell.analysis.gates.checks import check_gates
from gradewell.analysis.gates.thresholds import Percentage, Thresholds
from gradewell.analysis.summaries.summary import summarize
from gradewell.records.errors import BadInput
from gradewell.records.score import Scale, Score

RUBRIC = Scale("number", (1, 5))


def failing(broken, size):
    return results_of(ok=[0] * broken + [1] * (size - broken))


def test_a_minimum_is_met_exactly():
    assert check_gates(failing(1, 10), Thresholds({"ok": 0.9}))
    assert "ok is 0.8, below the minimum of 0.9" in repr(
        check_gates(failing(2, 10), Thresholds({"ok": 0.9}))
    )


@pytest.mark.parametrize("gap", [UNGRADED, MISSING])
def test_an_incomplete_run_never_passes(gap):
    gate = check_gates(results_of(ok=[1] * 99 + [gap]), Thresholds({"ok": 0.1}))
    assert not gate.passed and not gate.complete


@pytest.mark.parametrize(
    ("results", "limits", "message"),
    [
        (failing(0, 3), {"minimum": {"okk": 0.5}}, "Did you mean `ok`"),
        (failing(0, 3), {"minimum": {"ok": 90}}, "ranges from 0 to 1"),
        (failing(0, 3), {"minimum": {"ok": float("nan")}}, "needs a number"),
        (failing(0, 3), {"tolerance": 10}, "from 0 to 1"),
        (results_of(ok=["a"]), {"minimum": {"ok": 1}}, "class names"),
        (results_of(ok=[3], scale=Scale(lower_is_better=True)), {"minimum": {"ok": 1}}, "max="),
    ],
)
def test_a_gate_that_makes_no_sense_is_bad_input(results, limits, message):
    with pytest.raises(BadInput, match=message):
        check_gates(results, Thresholds(**limits))


def test_crashing_on_the_hard_examples_does_not_pass_a_numeric_gate():
    crashing, steady = (results_of(tone=[5, *[x] * 9], scale=RUBRIC) for x in (ERROR, 4))
    assert not check_gates(crashing, Thresholds({"tone": 4}))
    assert not check_gates(crashing, Thresholds(), steady)


@pytest.mark.parametrize(
    ("broken", "size", "tolerance", "passes"),
    [
        (1, 14, 0.1, True),
        (1, 10, 0.1, True),
        (3, 14, 0.1, False),  # Undecided, but more than the tolerance.
        (3, 14, 0.3, True),
        (10, 500, 0.1, False),  # Within the tolerance, but worse.
    ],
)
def test_against_a_baseline(broken, size, tolerance, passes):
    gate = check_gates(failing(broken, size), Thresholds(tolerance=tolerance), failing(0, size))
    assert gate.passed == passes


def test_the_gate_says_what_it_could_have_detected():
    [check] = check_gates(failing(0, 14), Thresholds(), failing(0, 14)).checks
    assert "smallest detectable drop is 0.43" in check.message


def test_gaps_in_the_baseline_cannot_hide_a_drop():
    gate = check_gates(failing(8, 20), Thresholds(), results_of(ok=[UNGRADED] * 8 + [1] * 12))
    assert not gate.passed and not gate.complete
    assert check_gates(failing(0, 20), Thresholds(), results_of(ok=[UNGRADED] * 8 + [1] * 12))


def test_fixes_do_not_make_up_for_broken_or_must_pass_examples():
    baseline, candidate = results_of(ok=[1, 0, 0, 1]), results_of(ok=[0, 1, 1, 1])
    assert check_gates(candidate, Thresholds(max_broken=1), baseline, must_pass=["e3"])
    assert not check_gates(candidate, Thresholds(max_broken=0), baseline)
    assert check_gates(candidate, Thresholds(), must_pass=["e0", "e3"]).checks[0].example_ids == [
        "e0"
    ]


def test_a_baseline_with_other_scores_is_bad_input():
    with pytest.raises(BadInput, match="no score to compare with"):
        check_gates(results_of(new=[1]), Thresholds(), results_of(old=[1]))


def named(size, values, start=0, **options):
    return results_of(ok=values, contents=[f"q{n}" for n in range(start, start + size)], **options)


def lacks_evidence(gate, *words):
    assert not gate.passed and not gate.complete
    assert all(word in gate.why_missed() for word in words), gate.why_missed()
    return True


def test_a_minimum_is_not_decided_by_unsure_verdicts():
    results = results_of(ok=[1] * 6 + [Unsure(1), Unsure(1), Unsure(0), 0])
    assert check_gates(results, Thresholds({"ok": 0.6}))
    for limit in (0.7, 0.9):
        assert lacks_evidence(
            check_gates(results, Thresholds({"ok": limit})), "between 0.6 and 0.9"
        )
    missed = check_gates(results, Thresholds({"ok": 0.95}))
    assert not missed and missed.complete


def test_an_unchanged_agent_passes_whatever_the_judge_is_unsure_of():
    def answering(answer):
        return results_of(ok=[1] * 12 + [Unsure(1, answer)] * 8)

    assert check_gates(answering("a"), Thresholds(max_broken=0), answering("a"))
    assert lacks_evidence(check_gates(answering("b"), Thresholds(), answering("a")), "Unsure")


@pytest.mark.parametrize(
    ("candidate", "baseline", "words"),
    [
        (named(20, [1] + [0] * 19), named(1, [1]), "not in the baseline: 19"),
        (named(1, [1]), named(20, [1] * 20), "only the baseline has"),
        (named(20, [1] + [NOT_APPLICABLE] * 19), named(20, [1] * 20), "not applicable only in"),
        (
            named(20, [1] + [0] * 19),
            named(20, [1] + [NOT_APPLICABLE] * 19),
            "not applicable only in",
        ),
        (named(20, [1] + [SKIPPED] * 19), named(20, [1] * 20), "skipped"),
        (results_of(ok=[1] * 9), results_of(ok=[1] * 9, old=[1] * 9), "Only the baseline has"),
        (
            results_of(ok=[1] * 9, new=[0] * 9),
            results_of(ok=[1] * 9),
            "The baseline does not have this score",
        ),
        (results_of(ok=[1] * 9, c=["b"] * 9), results_of(ok=[1] * 9, c=["a"] * 9), "class"),
    ],
)
def test_what_one_side_lacks_hides_no_drop(candidate, baseline, words):
    assert lacks_evidence(check_gates(candidate, Thresholds(), baseline), words)


@pytest.mark.parametrize(
    ("candidate", "baseline"),
    [
        (named(40, [1] * 40), named(20, [1] * 20)),
        (named(19, [1] * 19), named(20, [1] * 20)),
        (named(19, [0.5] * 19), named(20, [0.5] * 20)),
        (named(9, [1] + [NOT_APPLICABLE] * 8), named(9, [1] + [NOT_APPLICABLE] * 8)),
        (results_of(ok=[1] * 9, c=["a"] * 9), results_of(ok=[1] * 9, c=["a"] * 9)),
        (results_of(ok=[1, 1], c=["pass", "half"]), results_of(ok=[1, 1], c=["half", "fail"])),
    ],
)
def test_a_gap_that_can_hide_nothing_does_not_count(candidate, baseline):
    assert check_gates(candidate, Thresholds(), baseline)


def test_easy_new_examples_do_not_thin_out_a_drop():
    gate = check_gates(named(60, [0] * 3 + [1] * 57), Thresholds(), named(14, [1] * 14))
    assert not gate and gate.complete


def test_words_for_pass_and_fail_are_gated():
    good, bad = results_of(ok=["PASS"] * 20), results_of(ok=["pass"] + ["fail"] * 19)
    assert "ok is worse" in repr(check_gates(bad, Thresholds(), good))
    assert check_gates(good, Thresholds({"ok": 0.9})) and not check_gates(
        bad, Thresholds({"ok": 0.9})
    )
    assert not check_gates(results_of(a=[1, 1], ok=["fail", "half"]), Thresholds(), None, ["e0"])


@pytest.mark.parametrize("verdict", [NOT_APPLICABLE, SKIPPED, Unsure(1), Unsure(0), 0.5])
def test_a_must_pass_example_needs_a_sure_verdict(verdict):
    gate = check_gates(results_of(ok=[verdict, 1]), Thresholds(), must_pass=["e0"])
    assert lacks_evidence(gate, "0 of 1 passed")


def test_a_crash_counts_against_the_way_that_the_gate_points():
    assert not check_gates(results_of(leak=[0, ERROR, ERROR]), Thresholds(maximum={"leak": 0.1}))


@pytest.mark.parametrize("scale", [Scale(), Scale(range=(0, 1)), Scale(lower_is_better=True)])
@pytest.mark.parametrize("gap", [ERROR, PAUSED])
def test_crashing_on_hard_examples_is_never_better(scale, gap):
    easy, hard = (0.1, 0.9) if scale.lower_is_better else (0.9, 0.1)
    steady = results_of(near=[0.5] * 10 + [hard] * 10, scale=scale)
    crashing = results_of(near=[0.5] * 10 + [gap] * 10, scale=scale)
    mean = summarize(crashing).scores["near"].mean
    assert mean is None if scale.lower_is_better else mean == 0.25
    assert compare(steady, crashing).scores["near"].fixed == 0
    assert not check_gates(
        results_of(near=[easy] * 10 + [gap] * 10, scale=scale), Thresholds(), steady
    )


def test_a_percentage_is_a_share_of_the_range():
    ninety = Thresholds({"pct": Percentage(0.9)})
    assert not check_gates(results_of(pct=[12], scale=Scale(range=(0, 100))), ninety)
    assert check_gates(results_of(pct=[92], scale=Scale(range=(0, 100))), ninety)
    with pytest.raises(BadInput, match="no declared range"):
        check_gates(results_of(pct=[12]), ninety)


def spending(costs, ok=None, unpriced=0):
    results = results_of(ok=ok or [1] * len(costs))
    results.measures["cost"] = results.measures["latency"] = np.array(costs, float)[:, None]
    results.measures["unpriced_calls"] = np.full((len(costs), 1), unpriced)
    return results


def test_gates_on_cost_and_latency():
    cheap, tail = Thresholds(maximum={"cost": 2}), Thresholds(maximum={"latency_p95": 2})
    assert check_gates(spending([1, 3]), cheap) and not check_gates(spending([1, 4]), cheap)
    assert check_gates(spending([1] * 99 + [50]), tail) and not check_gates(spending([1, 3]), tail)
    for unknown in (spending([1, np.nan]), spending([1, 1], unpriced=1)):
        assert lacks_evidence(check_gates(unknown, cheap), "unknown cost")
    rise = Thresholds(max_increase={"cost": Percentage(0.2)})
    assert check_gates(spending([1.2, 1.2]), rise, spending([1, 1]))
    assert not check_gates(spending([1.2, 1.3]), rise, spending([1, 1]))
    assert lacks_evidence(check_gates(spending([1, 1]), rise, spending([1, np.nan])), "baseline")


def test_a_quick_crash_saves_nothing_unless_errors_have_their_own_gate():
    crashing = spending([1] * 9 + [0], [1] * 9 + [ERROR])
    assert not check_gates(crashing, Thresholds(maximum={"cost": 2}))
    assert check_gates(crashing, Thresholds(maximum={"cost": 1, "errors": 0.1}))
    assert not check_gates(crashing, Thresholds(maximum={"cost": 0.95, "errors": 0.1}))
    assert not check_gates(crashing, Thresholds(maximum={"errors": 0.05}))
    assert not check_gates(crashing, Thresholds(max_increase={"errors": 0}), spending([1] * 10))


def test_a_summary_score_is_held_against_the_baseline():
    before, after = failing(0, 9), failing(0, 9)
    before.summary_scores = [Score("f1", 0.9)]
    assert lacks_evidence(check_gates(after, Thresholds(), before), "f1")
    after.summary_scores = [Score("f1", 0.5)]
    assert "more than the tolerance" in repr(check_gates(after, Thresholds(), before))
    before.summary_scores = []
    assert lacks_evidence(
        check_gates(after, Thresholds(), before), "the baseline has no such score"
    )


@pytest.mark.parametrize(
    ("graded", "apart", "passes"), [(1, 19, False), (4, 16, False), (5, 15, True), (10, 990, True)]
)
def test_a_few_trials_do_not_speak_for_a_run(graded, apart, passes):
    results = results_of(ok=[1] * graded + [NOT_APPLICABLE] * apart)
    gate = check_gates(results, Thresholds({"ok": 0.9}))
    assert gate.passed if passes else lacks_evidence(gate, f"only {graded} of 20")


def test_a_mean_that_ungraded_trials_could_sink_is_not_shown_as_met():
    gate = check_gates(results_of(ok=[1] + [UNGRADED] * 9), Thresholds({"ok": 0.9}))
    assert [check.decided for check in gate.checks] == [False, False]
