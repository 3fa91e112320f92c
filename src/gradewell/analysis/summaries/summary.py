"""The summary statistics of one experiment."""

from dataclasses import asdict, dataclass, field, replace

import numpy as np

from gradewell.analysis.outcomes import (
    Mask,
    Outcomes,
    count,
    counted_columns,
    counted_status,
    extremes,
    in_error,
    incomplete,
    is_pass_fail,
    not_run,
    outcomes_of,
    unanswered,
)
from gradewell.analysis.results import Cell, Codes, Column, GradingState, Results
from gradewell.analysis.statistics.intervals import Estimate, Range, mean_interval
from gradewell.analysis.statistics.sequential import confidence_sequence
from gradewell.analysis.summaries import classes, metrics
from gradewell.analysis.summaries.repetitions import flaky_rows, pass_rates
from gradewell.analysis.summaries.replay import (
    ReplayCounts,
    Savings,
    paid_for,
    replay_counts,
    savings_of,
)
from gradewell.analysis.summaries.user import total_of, user_usage
from gradewell.records.score import ScoreKind
from gradewell.records.span import Usage
from gradewell.records.trial import Status
from gradewell.records.values import Fields


@dataclass(slots=True)
class ScoreSummary:
    """The statistics of one key.

    The mean is over graded trials, and uses an unsure verdict's best guess. The interval covers
    every possible value of the unsure, ungraded and missing trials.
    """

    mean: float | None
    low: float | None
    high: float | None
    graded: int
    """Includes failed and paused trials, which get the worst score."""
    unsure: int
    """How many of the graded verdicts are only the judge's best guess."""
    ungraded: int
    not_applicable: int
    left_out: int
    """Failed and paused trials, if the key does not give them its worst score. If it has none, it
    has no mean."""
    kind: ScoreKind | None
    range: tuple[float, float] | None
    lower_is_better: bool
    approximate: bool
    """True if the score has no declared range, so the interval's coverage is not guaranteed."""
    judge: str | None
    judges: dict[str, int]
    """How many scores each judge gave."""
    waiting: int = 0
    """How many of the ungraded trials a run that is going on has yet to grade."""
    mean_of_answers: float | None = None
    """For a numeric score: the mean of the answered trials, if some have no answer."""
    passed: int | None = None
    pass_all: list[float] | None = None
    pass_any: list[float] | None = None
    flaky: list[str] = field(default_factory=list)
    """The ids of the examples that both passed and failed."""
    counts: dict[str, int] | None = None
    per_class: dict[str, classes.ClassFigures] | None = None
    confusion: dict[str, dict[str, int]] | None = None


@dataclass(slots=True)
class Summary:
    name: str
    id: str
    state: str
    complete: bool
    trials: int
    """The number of trials that were started."""
    planned: int
    errors: int
    paused: int
    missing: int
    skipped: int
    examples: int
    unreviewed: int
    """The number of examples that a model wrote and nobody had accepted."""
    repetitions: int
    scores: dict[str, ScoreSummary]
    summary_scores: dict[str, Fields]
    efficiency: metrics.Efficiency
    quality: metrics.Quality
    stability: metrics.Stability
    judge_usage: Usage | None
    user_usage: Usage | None
    """What the simulated user spent."""
    out_of_turns: int
    """The conversations that the limit on turns ended."""
    target: str
    dataset: str
    dataset_version: int
    git: Fields
    tags: list[str]
    metadata: Fields
    replay: ReplayCounts | None
    savings: Savings | None
    """Both are None unless the run replayed a baseline. Then `efficiency` has the cost paid."""

    def as_dict(self) -> Fields:
        return asdict(self)


def summarize(results: Results) -> Summary:
    record, status = results.experiment, counted_status(results)
    columns = counted_columns(results)
    scores = {key: _summarize_key(results, status, each) for key, each in columns.items()}
    planned = results.status != Status.SKIPPED
    efficiency = metrics.efficiency_of(results, metrics.ran(results))
    replay = replay_counts(results)
    savings = savings_of(results, metrics.ran(results), efficiency.cost) if replay else None
    if replay and replay.replayed_calls:
        paid, unpriced = paid_for(results, metrics.ran(results))
        cost = None if unpriced else paid
        efficiency = replace(efficiency, cost=cost, known_cost=paid, unpriced_calls=unpriced)
    return Summary(
        name=record.name,
        id=record.id,
        state=record.state,
        complete=not incomplete(results),
        trials=count(planned & ~not_run(results)),
        planned=count(planned),
        errors=count(results.status == Status.FAILED),
        paused=count(results.status == Status.PAUSED),
        missing=count(status == Status.MISSING),
        skipped=count(~planned.any(axis=1)),
        examples=count(planned.any(axis=1)),
        unreviewed=results.unreviewed,
        repetitions=status.shape[1],
        scores=scores,
        summary_scores={
            score.key: {"value": score.value, "comment": score.comment, "error": score.error}
            for score in results.summary_scores
        },
        efficiency=efficiency,
        quality=metrics.quality_of(results),
        stability=metrics.stability_of(results),
        judge_usage=results.judge_usage,
        user_usage=user_usage(results),
        out_of_turns=int(total_of(results, "out_of_turns")),
        target=record.target,
        dataset=record.dataset,
        dataset_version=record.dataset_version,
        git=record.git,
        tags=list(record.tags),
        metadata=record.metadata,
        replay=replay,
        savings=savings,
    )


def estimate_mean(outcomes: Outcomes, *, anytime: bool = False) -> Estimate:
    """The mean over graded trials. With `anytime`, its interval is a confidence sequence."""
    graded = outcomes.values[~np.isnan(outcomes.values)]
    if not len(graded) or outcomes.unscored.any():
        return Estimate()
    mean, seen = float(graded.mean()), extremes(outcomes)
    bounds = outcomes.scale.range or _likely_range(*seen, len(graded))
    least, most = bounds or seen
    weights = outcomes.counts()
    counted = weights > 0
    lowest, highest = outcomes.means(least)[counted], outcomes.means(most)[counted]
    if anytime and bounds:
        low, high = confidence_sequence(lowest, highest, bounds)
    elif interval := mean_interval(lowest, highest, weights[counted], bounds):
        low, high = interval
    else:
        return Estimate(mean)
    if least >= 0:
        low = max(low, 0.0)
    return Estimate(mean, min(low, mean), max(high, mean))


def _likely_range(least: float, most: float, size: int) -> Range | None:
    """A range to assume if none is declared. It widens the interval for rare bad cases."""
    if least >= 0 and 0.1 <= most <= 1:
        return 0.0, 1.0
    return (0.0, most) if least == most > 0 and size > 1 else None


def _summarize_key(results: Results, status: Codes, column: Column) -> ScoreSummary:
    outcomes = outcomes_of(status, column)
    scale, graded = outcomes.scale, column.in_state(GradingState.GRADED, status)
    without_answer = count(unanswered(status))
    left_out = without_answer if column.needs_answer else count(outcomes.unscored)
    estimate = Estimate()
    if scale.kind != "class":
        estimate = estimate_mean(outcomes, anytime=results.stopped_early)
    summary = ScoreSummary(
        mean=estimate.mean,
        low=estimate.low,
        high=estimate.high,
        graded=count(graded) + without_answer - left_out,
        unsure=count(outcomes.unsure),
        ungraded=count(column.in_state(GradingState.UNGRADED, status)),
        not_applicable=count(column.in_state(GradingState.NOT_APPLICABLE, status)),
        left_out=left_out,
        kind=scale.kind,
        range=scale.range,
        lower_is_better=scale.lower_is_better,
        approximate=scale.kind == "number" and scale.range is None,
        judge=column.judge,
        judges=column.judges,
        waiting=count(column.waits(status)),
    )
    if is_pass_fail(scale) and summary.graded:
        summary.passed = summary.graded - count(outcomes.failing())
        summary.pass_all, summary.pass_any = pass_rates(outcomes)
        if len(flaky := flaky_rows(outcomes)):
            ids = results.example_keys().ids
            summary.flaky = [ids[row] for row in flaky.tolist()]
    if scale.kind == "number" and without_answer and graded.any():
        summary.mean_of_answers = float(outcomes.values[graded].mean())
    if scale.kind == "class":
        summary.counts = classes.class_counts(column, graded)
    if scale.kind == "classification":
        summary.confusion = classes.confusion_matrix(column, status)
        summary.per_class = classes.per_class(summary.confusion)
    return summary


def failing_trials(results: Results) -> Mask:
    """The trials that failed a score or are ungraded, and those that crashed, paused or were
    refused."""
    status = results.status
    failing = in_error(results)
    for column in results.columns.values():
        outcomes = outcomes_of(status, column)
        failing |= outcomes.unknown & (status == Status.DONE)
        if is_pass_fail(outcomes.scale):
            failing |= outcomes.failing()
    return failing


def unsure_trials(results: Results) -> Mask:
    """The trials with an unsure verdict for any key."""
    unsure = np.zeros(results.status.shape, dtype=np.bool_)
    for column in results.columns.values():
        if column.guesses is not None:
            unsure |= (column.guesses != 0) & (results.status == Status.DONE)
    return unsure


def failing_cells(results: Results, most: int) -> list[Cell]:
    """The first failing trials, one for each example."""
    failing = failing_trials(results)
    rows = np.flatnonzero(failing.any(axis=1))[:most].tolist()
    return [(row, int(failing[row].argmax())) for row in rows]
