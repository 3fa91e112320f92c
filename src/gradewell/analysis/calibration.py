"""Measures a judge against human labels, and corrects the score for its bias."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from gradewell.analysis.labels import by_trial, deciding, is_split
from gradewell.analysis.outcomes import Mask, Outcomes, count, is_pass_fail, outcomes_of
from gradewell.analysis.results import Cell, Column, Numbers, Results
from gradewell.analysis.statistics.distributions import beta_quantile, binomial_cdf
from gradewell.analysis.statistics.intervals import ALPHA, Estimate, mean_interval
from gradewell.records.annotation import DRAWN_AT_RANDOM, Annotation
from gradewell.records.translation import _
from gradewell.records.trial import Status
from gradewell.records.values import Fields

_NOT_RANDOM_P = 0.001
"""Labels are not a random sample if their split of verdicts is less likely than this."""
_ONLY_FAILURES_P = 0.05
"""The same limit, if every labelled trial is one that the judge failed."""
_TIE = 0.5
_CONFUSION = ("true_passes", "false_fails", "false_passes", "true_fails")


@dataclass(frozen=True, slots=True)
class Disagreement:
    """A trial on which the judge and people disagree."""

    example_id: str
    repetition: int


@dataclass(slots=True)
class JudgeReport:
    """The judge's accuracy on one pass/fail key, measured on the random sample if there is one."""

    judge: str | None
    labelled: int
    """Trials with both a verdict and a label."""
    random_labels: int
    agreement: float | None
    agreement_low: float | None
    agreement_high: float | None
    kappa: float | None
    kappa_low: float | None
    kappa_high: float | None
    confusion: dict[str, int]
    """`true_passes`, `false_passes`, `true_fails` and `false_fails`."""
    false_pass_rate: Estimate
    """Of the answers that people failed, the share that the judge passed."""
    false_fail_rate: Estimate
    """Of the answers that people passed, the share that the judge failed."""
    uncorrected: float | None
    labels_alone: Estimate
    corrected: Estimate
    sample: str
    """Which labels count as random, and why."""
    false_passes: list[Disagreement]
    false_fails: list[Disagreement]
    disputed: int
    """Trials on which reviewers disagree, and that nobody has settled."""
    tied: int
    """Disputed trials with no majority. They count as judge errors, and as half a pass in a
    score."""
    not_blind: int
    """Labels of the random draw that were given or changed after the judge's verdict was shown."""
    unsure: int
    """The labelled trials on which the judge was unsure."""
    sure_agreement: Estimate
    unsure_agreement: Estimate
    settled: int = 0
    """Trials whose label is the settlement of a disagreement."""
    outdated: int = 0
    """Trials whose labels were all given against another reference, and are not counted."""
    outdated_in_sample: int = 0
    """Those of them that are in the random sample. The intervals allow for any label on them."""


@dataclass(slots=True)
class CalibrationResult:
    name: str
    scores: dict[str, JudgeReport]

    def as_dict(self) -> Fields:
        return {"name": self.name, "scores": {k: asdict(each) for k, each in self.scores.items()}}


def calibrate(results: Results, *, picked: bool = False) -> CalibrationResult:
    """Report on each pass/fail key with labels. With `picked`, a file's labels are not random."""
    reports = {key: _report(results, each, picked) for key, each in results.columns.items()}
    return CalibrationResult(
        results.experiment.name, {k: each for k, each in reports.items() if each}
    )


def _report(results: Results, column: Column, picked: bool) -> JudgeReport | None:
    outcomes = outcomes_of(results.status, column)
    if not is_pass_fail(outcomes.scale):
        return None
    judged = (results.status == Status.DONE) & ~np.isnan(outcomes.values)
    passed = judged & ~outcomes.failing()
    key = column.grader.key
    labels, outdated = (
        [each for each in some if each[1].key in ("", key)]
        for some in (results.labels, results.outdated_labels)
    )
    votes = {cell: deciding(own, key) for cell, own in by_trial(labels).items() if judged[cell]}
    everyone = _majority([(cell, x) for cell, own in votes.items() for x in own], judged)
    if np.isnan(everyone).all():
        return None
    drawn, about = _random_sample([*labels, *outdated], judged, passed, picked)
    sample, lacking = _sample_labels(drawn, votes, judged)
    truth = everyone if sample is None else sample

    def widened(figure: Callable[[Numbers], Estimate]) -> Estimate:
        return _widened(figure, truth, lacking, passed)

    def agreeing(among: Mask) -> Estimate:
        return widened(lambda x: _share(among & ~np.isnan(x), _sides(x, passed)[0] == passed))

    right, wrong = _sides(truth, passed)
    all_right, all_wrong = _sides(everyone, passed)
    table, agreement = _table(truth, passed), agreeing(judged)
    kappa = widened(lambda x: _kappa(_table(x, passed)))
    counted = outcomes.values[~np.isnan(outcomes.values)]
    corrected = alone = Estimate()
    if sample is not None:
        corrected = _on_scale(widened(partial(_corrected, outcomes, judged, passed)), outcomes)
        alone = _on_scale(widened(lambda x: _share(~np.isnan(x), x)), outcomes)
    return JudgeReport(
        judge=column.judge,
        labelled=count(~np.isnan(everyone) | right | wrong),
        random_labels=0 if sample is None else int(table.sum()),
        agreement=agreement.mean,
        agreement_low=agreement.low,
        agreement_high=agreement.high,
        kappa=kappa.mean,
        kappa_low=kappa.low,
        kappa_high=kappa.high,
        confusion=dict(zip(_CONFUSION, table.tolist(), strict=True)),
        false_pass_rate=widened(lambda x: _share(_sides(x, passed)[1], passed)),
        false_fail_rate=widened(lambda x: _share(_sides(x, passed)[0], ~passed)),
        uncorrected=float(counted.mean()),
        labels_alone=alone,
        corrected=corrected,
        sample=about,
        false_passes=_cases(results, all_wrong & passed),
        false_fails=_cases(results, all_right & ~passed),
        disputed=sum(is_split(own) for own in votes.values() if own[1:]),
        tied=count(truth == _TIE),
        not_blind=sum(label.drawn in DRAWN_AT_RANDOM[1:] for _, label in labels),
        unsure=count((right | wrong) & outcomes.unsure),
        sure_agreement=agreeing(~outcomes.unsure),
        unsure_agreement=agreeing(outcomes.unsure),
        settled=sum(any(each.settles for each in own) for own in votes.values()),
        outdated=len({cell for cell, _ in outdated if judged[cell] and cell not in votes}),
        outdated_in_sample=count(lacking),
    )


def _table(truth: Numbers, passed: Mask) -> Numbers:
    """The counts of `_CONFUSION`."""
    return np.array([count(a & b) for a in _sides(truth, passed) for b in (passed, ~passed)])


def _sample_labels(
    drawn: list[tuple[Cell, Annotation]], votes: dict[Cell, list[Annotation]], judged: Mask
) -> tuple[Numbers | None, Mask]:
    """What people said of the random sample, and its trials that have no label which holds.

    The draw decides which trials are in it, and nothing that happens later does. A trial's value
    is that of its blind labels, unless a settlement or a newer label has taken their place.
    """
    labels, lacking = [], np.zeros_like(judged)
    for cell, own in by_trial(drawn).items():
        blind, later = [each for each in own if not each.outdated], votes.get(cell, [])
        if not blind or any(each.settles for each in later):
            blind = later
        labels += [(cell, replace(each, value=each.first_value)) for each in blind]
        lacking[cell] = judged[cell] and not blind
    truth = _majority(labels, judged)
    return (None, np.zeros_like(judged)) if np.isnan(truth).all() else (truth, lacking)


def _widened(
    figure: Callable[[Numbers], Estimate], truth: Numbers, lacking: Mask, passed: Mask
) -> Estimate:
    """A figure, with an interval that holds whatever people would say of the lacking trials.

    References get corrected where the judge looks wrong, so those trials are no random part of the
    sample. Leaving them out would flatter the judge.
    """
    estimate = figure(truth)
    if estimate.mean is None or not lacking.any():
        return estimate
    extremes = (figure(np.where(lacking, x, truth)) for x in (0.0, 1.0, passed, ~passed))
    ends = [x for each in (estimate, *extremes) for x in (each.low, each.high) if x is not None]
    return Estimate(estimate.mean, min(ends, default=None), max(ends, default=None))


def _sides(truth: Numbers, passed: Mask) -> tuple[Mask, Mask]:
    """The trials that people passed, and failed. A tie counts as a judge error, to be safe."""
    tied = truth == _TIE
    return (truth == 1) | (tied & ~passed), (truth == 0) | (tied & passed)


def _majority(labels: list[tuple[Cell, Annotation]], judged: Mask) -> Numbers:
    """For each judged trial, 1 or 0 as most labellers said, `_TIE`, or NaN with no label."""
    votes: defaultdict[Cell, int] = defaultdict(int)
    for cell, label in labels:
        if label.value in (0, 1):
            votes[cell] += 1 if label.value else -1
    truth = np.full(judged.shape, np.nan)
    for cell, lead in votes.items():
        if judged[cell]:
            truth[cell] = lead > 0 if lead else _TIE
    return truth


def _random_sample(
    labels: list[tuple[Cell, Annotation]], judged: Mask, passed: Mask, picked: bool
) -> tuple[list[tuple[Cell, Annotation]], str]:
    """The labels that are a random sample, and sentences that explain the choice."""
    kept, sentences = [], []
    for kinds, source in ((DRAWN_AT_RANDOM, _("the blind sample")), (("file",), _("the file"))):
        drawn = kinds[0]
        group = [(cell, x) for cell, x in labels if x.drawn in kinds and x.value in (0, 1)]
        labelled = ~np.isnan(_majority(group, judged))
        if not (size := count(labelled)):
            continue
        passes, rate = count(labelled & passed), count(passed) / count(judged)
        if size == count(judged):
            sentences.append(_("Every graded trial has a label from %(source)s.", source=source))
        elif drawn == "file" and picked:
            sentences.append(
                _("The labels from the file were picked (--picked), so they are not random.")
            )
            continue
        elif _looks_picked(passes, size, rate):
            sentences.append(
                _(
                    "The labels from %(source)s don't look random: the judge passed %(passes)s "
                    "of those %(size)s, but %(rate)s of all trials.",
                    source=source,
                    passes=f"{passes:,}",
                    size=f"{size:,}",
                    rate=f"{rate:.0%}",
                )
            )
            continue
        elif drawn == "file":
            sentences.append(
                _(
                    "The labels from the file are assumed to be a random sample. If someone "
                    "chose which rows to label, add --picked."
                )
            )
        else:
            sentences.append(_("The labels from the blind sample are random."))
        kept += group
    if any(label.drawn == "picked" and not label.settles for _, label in labels):
        sentences.append(_("Labels on trials that a reviewer chose are not a random sample."))
    return kept, " ".join(sentences)


def _looks_picked(passes: int, size: int, rate: float) -> bool:
    tail = min(binomial_cdf(passes, size, rate), 1 - binomial_cdf(passes - 1, size, rate))
    # People often label only the failures, so that case needs less evidence.
    return tail < (_ONLY_FAILURES_P if passes == 0 else _NOT_RANDOM_P / 2)


def _corrected(outcomes: Outcomes, judged: Mask, passed: Mask, truth: Numbers) -> Estimate:
    """Estimate the true pass rate from the judge's verdicts and a random sample of labels.

    For each verdict, multiply its fraction of the trials by how often people pass those trials.
    This is prediction-powered inference with the best weight for each verdict. The intervals of the
    two parts are combined by MOVER, which adds their squares.
    """
    counted = ~np.isnan(outcomes.values)
    expected = np.where(counted, 0.0, np.nan)  # A trial with no answer is a known fail.
    below = above = 0.0
    for verdict in (passed, judged & ~passed):
        if verdict.any():
            share = count(verdict) / count(counted)
            rate, low, high = _rate_among(verdict & ~np.isnan(truth), truth)
            if math.isnan(rate):  # No trial with this verdict has a label, so trust the judge.
                rate = float(verdict is passed)
            expected[verdict] = rate
            below += (share * (rate - low)) ** 2
            above += (share * (high - rate)) ** 2
    mean = float(expected[counted].mean())
    # Add the sampling error of the examples themselves.
    by_example = np.where(counted, expected - mean, 0.0).sum(axis=1)
    sampling = 1.96**2 * float(np.square(by_example).sum()) / count(counted) ** 2
    low, high = mean - math.sqrt(below + sampling), mean + math.sqrt(above + sampling)
    unknown = count(outcomes.unknown) / (count(counted) + count(outcomes.unknown))
    low, high = max(low, 0.0) * (1 - unknown), min(high, 1.0) * (1 - unknown) + unknown
    return Estimate(mean, low, high)


def _rate_among(among: Mask, hits: Numbers) -> tuple[float, float, float]:
    """A rate with its Jeffreys interval. Several labels on one example count about as one."""
    sizes = among.sum(axis=1)
    if not sizes.any():
        return math.nan, 0.0, 1.0
    rate = float(hits[among].mean())
    size = float(sizes.sum() ** 2 / np.square(sizes).sum())
    a, b = rate * size + 0.5, (1 - rate) * size + 0.5
    low, high = beta_quantile(ALPHA / 2, a, b), beta_quantile(1 - ALPHA / 2, a, b)
    return rate, min(low, rate), max(high, rate)


def _share(among: Mask, hits: Mask | Numbers) -> Estimate:
    sizes = among.sum(axis=1, dtype=np.float64)
    rates = np.where(among, hits, 0).sum(axis=1)[sizes > 0] / sizes[sizes > 0]
    interval = mean_interval(rates, rates, sizes[sizes > 0], (0.0, 1.0))
    return Estimate(float(hits[among].mean()), *interval) if interval else Estimate()


def _kappa(table: Numbers) -> Estimate:
    """Cohen's kappa, with an interval from the table's Jeffreys posterior."""

    def kappa(a: Numbers, b: Numbers, c: Numbers, d: Numbers) -> Numbers:
        return 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))

    if table.sum() in (table[0], table[3]):
        return Estimate()  # Kappa is undefined if all verdicts and labels are the same.
    value = float(kappa(*table.astype(np.float64)))
    draws = kappa(*np.random.default_rng(0).dirichlet(table + 0.5, 4000).T)
    low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2]).tolist()
    return Estimate(value, min(low, value), max(high, value))


def _on_scale(rate: Estimate, outcomes: Outcomes) -> Estimate:
    if not outcomes.scale.lower_is_better:
        return rate
    return Estimate(*(None if x is None else 1 - x for x in (rate.mean, rate.high, rate.low)))


def _cases(results: Results, mask: Mask) -> list[Disagreement]:
    ids = results.example_keys().ids
    return [Disagreement(ids[row], repetition) for row, repetition in np.argwhere(mask).tolist()]
