from dataclasses import replace

import pytest
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint
from support.results import ERROR, UNGRADED, results_of

from gradewell.analysis.calibration import calibrate
from gradewell.records.annotation import Annotation

VERDICTS = [1] * 700 + [0] * 300
# 63 true passes, 7 false passes, 6 false fails and 24 true fails.
LABELS = {row: row >= 7 for row in range(70)} | {700 + row: row < 6 for row in range(30)}


def labelled(labels, drawn="file", verdicts=VERDICTS):
    results = results_of(ok=verdicts)
    results.labels = [
        ((row, 0), Annotation("", value, drawn=drawn)) for row, value in labels.items()
    ]
    return results


def test_the_figures_match_statsmodels():
    report = calibrate(labelled(LABELS)).scores["ok"]
    oracle = cohens_kappa([[63, 6], [7, 24]])
    assert (report.labelled, report.agreement) == (100, 0.87)
    assert report.kappa == pytest.approx(oracle.kappa)
    assert (report.kappa_low, report.kappa_high) == pytest.approx(
        (oracle.kappa_low, oracle.kappa_upp), abs=0.04
    )
    rate = report.false_pass_rate
    assert (rate.low, rate.high) == pytest.approx(proportion_confint(7, 31, method="beta"))
    assert [case.example_id for case in report.false_fails] == [f"e70{row}" for row in range(6)]
    assert report.corrected.mean == pytest.approx(0.7 * 63 / 70 + 0.3 * 6 / 30)
    assert "assumed to be a random sample" in report.sample


@pytest.mark.parametrize(
    ("results", "picked"),
    [
        (labelled(LABELS, "picked"), False),
        (labelled(LABELS), True),
        (labelled({700 + row: row % 2 for row in range(8)}), False),
        (labelled({640 + row: 1 for row in range(160)}), False),
    ],
)
def test_labels_that_are_no_random_sample_correct_nothing(results, picked):
    report = calibrate(results, picked=picked).scores["ok"]
    assert report.agreement is not None and report.corrected.mean is None


def test_picked_labels_do_not_tilt_a_random_sample():
    results = labelled(LABELS, "random")
    alone = calibrate(results).scores["ok"]
    results.labels += labelled(dict.fromkeys(range(800, 900), 1), "picked").labels
    report = calibrate(results).scores["ok"]
    assert (report.corrected, report.labelled, report.random_labels) == (alone.corrected, 200, 100)


def test_errors_stay_fails_and_the_ungraded_widen_the_interval():
    plain, crashed, unsure = (
        calibrate(labelled(LABELS, verdicts=VERDICTS + rest)).scores["ok"].corrected
        for rest in ([], [ERROR] * 1000, [UNGRADED] * 1000)
    )
    assert crashed.mean == pytest.approx(plain.mean / 2)
    assert (unsure.low, unsure.high) == pytest.approx((plain.low / 2, plain.high / 2 + 0.5))


def test_labellers_are_put_to_a_vote_and_kappa_may_be_undefined():
    results = labelled({0: 1, 1: 1}, verdicts=[1, 1])
    results.labels += [((1, 0), Annotation("", value, drawn="file")) for value in (0, 1)]
    report = calibrate(results).scores["ok"]
    assert (report.labelled, report.disputed, report.agreement, report.kappa) == (2, 1, 1, None)


def test_reviewers_who_disagree_do_not_raise_agreement():
    results = labelled(LABELS, "random")
    alone = calibrate(results).scores["ok"]
    # A second reviewer sides with the judge on its 7 false passes, and against it on 3 others.
    results.labels += [((row, 0), Annotation("", row < 7, drawn="random")) for row in range(10)]
    report = calibrate(results).scores["ok"]
    assert (report.labelled, report.disputed, report.tied) == (100, 10, 10)
    assert report.agreement == pytest.approx(alone.agreement - 0.03)
    assert report.corrected.mean == pytest.approx(0.7 * 65 / 70 + 0.3 * 6 / 30)


def test_outdated_labels_are_not_counted_and_do_not_flatter_the_judge():
    whole = calibrate(labelled(LABELS, "random")).scores["ok"]
    results = labelled(LABELS, "random")
    # The worst case: a reference is corrected wherever the judge was wrong.
    errors = [x for x in results.labels if x[1].value != VERDICTS[x[0][0]]]
    results.labels = [x for x in results.labels if x not in errors]
    results.outdated_labels = [(cell, replace(x, outdated=True)) for cell, x in errors]
    report = calibrate(results).scores["ok"]
    assert (report.random_labels, report.outdated, report.outdated_in_sample) == (87, 13, 13)
    assert report.agreement_low == pytest.approx(whole.agreement_low)
    assert report.corrected.low < whole.corrected.low < whole.corrected.high < report.corrected.high

    # A later label fills the place, whoever chose to give it.
    results.labels += [(cell, replace(x, drawn="picked")) for cell, x in errors]
    assert calibrate(results).scores["ok"].corrected == whole.corrected
