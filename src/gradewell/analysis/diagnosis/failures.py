"""Splits trials into failures and passes, and samples the ones to read."""

from dataclasses import dataclass

import numpy as np

from gradewell.analysis.labels import with_settlements
from gradewell.analysis.outcomes import (
    Mask,
    Rows,
    counted_status,
    is_pass_fail,
    outcomes_of,
    scale_of,
    unanswered,
)
from gradewell.analysis.results import Numbers, Results
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.score import Scale
from gradewell.records.translation import _
from gradewell.records.trial import Status

LABEL, ERROR = "label", "error"
"""Special keys: human labels, and whether the target gave an answer."""


@dataclass(frozen=True, slots=True)
class FailureSplit:
    """The failed and the passed trials of one key. Ungraded and missing trials are in neither."""

    key: str
    rule: str
    failed: Mask
    passed: Mask
    unsure: Mask
    """The unsure verdicts, which are placed by the judge's best guess."""


def split_trials(results: Results, key: str | None = None) -> FailureSplit:
    """Split the trials by a key. The default is the first pass/fail score with a failure."""
    key = _default_key(results) if key is None else key
    if key in results.columns:
        return _by_score(results, key)
    if key == LABEL and results.labels:
        return _by_label(results)
    if key == ERROR:
        answered = results.status == Status.DONE
        failed = unanswered(results.status)
        return FailureSplit(ERROR, _("gave no answer"), failed, answered, np.zeros_like(failed))
    known = [*results.columns, *[LABEL] * bool(results.labels), ERROR]
    raise BadInput(
        _(
            "`%(name)s` has no score `%(key)s`. %(hint)s",
            name=results.experiment.name,
            key=key,
            hint=did_you_mean(key, known),
        )
    )


def failing_keys(results: Results) -> list[str]:
    """The pass/fail scores that some trial failed."""
    status = counted_status(results)
    every = ((key, outcomes_of(status, column)) for key, column in results.columns.items())
    return [key for key, each in every if is_pass_fail(each.scale) and each.failing().any()]


def rows_to_read(split: FailureSplit, most_trials: int) -> Rows:
    """Sample whole examples, half of them with a failure if there are enough.

    The sample depends only on outcomes, so it can't create a false pattern.
    """
    failing = split.failed.any(axis=1)
    sides = np.flatnonzero(failing), np.flatnonzero(split.passed.any(axis=1) & ~failing)
    counts = (split.failed | split.passed).sum(axis=1)
    if counts.sum() <= most_trials:
        return np.flatnonzero(counts)
    random = np.random.default_rng(0)
    chosen = []
    for side, other in (sides, sides[::-1]):
        room = max(most_trials // 2, most_trials - int(counts[other].sum()))
        shuffled = random.permutation(side)
        chosen.append(shuffled[: max(1, int((counts[shuffled].cumsum() <= room).sum()))])
    return np.sort(np.concatenate(chosen))


def _default_key(results: Results) -> str:
    if failing := failing_keys(results):
        return failing[0]
    scales = {key: scale_of(column) for key, column in results.columns.items()}
    keys = [key for key, scale in scales.items() if is_pass_fail(scale)]
    keys += [key for key, scale in scales.items() if scale.kind == "number"]
    return keys[0] if keys else LABEL if results.labels else ERROR


def _by_score(results: Results, key: str) -> FailureSplit:
    status = counted_status(results)
    outcomes = outcomes_of(status, results.columns[key])
    scale, values = outcomes.scale, outcomes.values
    graded = ~np.isnan(values)
    if scale.kind == "class":
        raise BadInput(
            _(
                "The values of `%(key)s` are names, so none is a failure. Choose a score "
                "that passes or fails, such as `classification`.",
                key=key,
            )
        )
    if is_pass_fail(scale) or not graded.any():
        failed = outcomes.failing()
        return FailureSplit(
            key, _("failed `%(key)s`", key=key), failed, graded & ~failed, outcomes.unsure
        )
    worse, rule = worse_half(values, scale, key)
    worse |= unanswered(status)
    return FailureSplit(key, rule, worse, graded & ~worse, outcomes.unsure)


def worse_half(values: Numbers, scale: Scale, key: str) -> tuple[Mask, str]:
    """The values in the worse half of the scale, or else of the values; and that rule in words."""
    sign = -1 if scale.lower_is_better else 1
    signed = sign * values[~np.isnan(values)]
    if not len(signed):
        return np.zeros(values.shape, bool), _("failed `%(key)s`", key=key)
    cutoff = sign * sum(scale.range) / 2 if scale.range else float(np.median(signed))
    if not scale.range and cutoff == signed.min() < signed.max():
        cutoff = float(signed[signed > cutoff].min())
    limit = f"{sign * cutoff:g}"
    if scale.lower_is_better:
        rule = _("scored over %(limit)s on `%(key)s`", limit=limit, key=key)
    else:
        rule = _("scored under %(limit)s on `%(key)s`", limit=limit, key=key)
    return sign * values < cutoff, rule


def _by_label(results: Results) -> FailureSplit:
    votes = np.zeros(results.status.shape)
    for cell, label in with_settlements(results.labels):
        votes[cell] += 1 if (label.value or 0) >= 0.5 else -1
    return FailureSplit(
        LABEL, _("were labelled wrong"), votes < 0, votes > 0, np.zeros(votes.shape, bool)
    )
