"""The checks on latency, cost, tokens and errors."""

from dataclasses import dataclass
from math import inf

import numpy as np

from gradewell.analysis.comparisons.paired import PairedExperiments
from gradewell.analysis.gates.baseline import unpaired_among
from gradewell.analysis.gates.result import Check
from gradewell.analysis.gates.thresholds import ERRORS, Limit, Percentage, Thresholds
from gradewell.analysis.outcomes import Rows, count, taking_part, unanswered
from gradewell.analysis.results import Numbers, Results
from gradewell.analysis.summaries.metrics import percentile
from gradewell.records.trial import Status

_UNITS = {"latency": "{:.3g} s", "cost": "${:.3g}", "tokens": "{:,.0f}", ERRORS: "{:.1%}"}
_HOW_TO_MEASURE = {
    "latency": "Each result in a file needs a latency, and a replayed trial has none.",
    "cost": "Trace the target's model calls, and give each model a price.",
    "tokens": "Trace the target's model calls.",
}


@dataclass(frozen=True, slots=True)
class _Bounds:
    """The lowest and highest possible value of a measure in each trial. NaN if there is no
    trial."""

    least: Numbers
    most: Numbers
    unmeasured: int
    unanswered: int
    not_run: int

    def aggregate(self, key: str) -> tuple[float, float]:
        return _aggregate(self.least, key), _aggregate(self.most, key)


def measure_check(results: Results, limits: Thresholds, limit: Limit) -> Check:
    """Check a measure against `--max`."""
    key = limit.key
    bounds = _bounds_of(results, np.flatnonzero(taking_part(results.status)), key, limits)
    least, most = bounds.aggregate(key)
    found, allowed = f"{_title(key)} is {_shown_range(key, least, most)}", _shown(key, limit.value)
    if (passed := limit.is_met_by(most)) or least > limit.value:
        return Check(limit.name, passed, f"{found}, {limit.relation(passed)} {allowed}.")
    message = f"{found}, and may be above {allowed}. {_what_is_missing(key, bounds, 'this run')}"
    return Check(limit.name, False, message.strip(), decided=bounds.unanswered > 0)


def increase_check(paired: PairedExperiments, limits: Thresholds, key: str) -> Check:
    """Check a measure against `--max-increase`."""
    name, limit = f"{key} against the baseline", limits.max_increase[key]
    olds, news = paired.all_rows
    # Where the baseline gave no answer, it has no latency or cost to compare with.
    crashed = unanswered(paired.baseline.status[olds])
    kept = ~crashed.all(axis=1) | (olds < 0) | (key == ERRORS)
    kept &= (taking_part(paired.baseline.status)[olds] & (olds >= 0)) | (
        taking_part(paired.candidate.status)[news] & (news >= 0)
    )
    before = _bounds_of(paired.baseline, olds[kept], key, None)
    after = _bounds_of(paired.candidate, news[kept], key, limits)
    old, new = before.aggregate(key), after.aggregate(key)
    is_relative = isinstance(limit, Percentage) and key != ERRORS
    low, high = (each * (1 + limit) if is_relative else each + limit for each in old)
    allowed = f"{limit * 100:g}%" if is_relative else _shown(key, limit)
    change = f"{_title(key)} went from {_shown_range(key, *old)} to {_shown_range(key, *new)}"
    if Limit(key, -1, low).is_met_by(new[1]):
        return Check(name, True, f"{change}, within the allowed rise of {allowed}.")
    if new[0] > high:
        return Check(name, False, f"{change}, more than the allowed rise of {allowed}.")
    missing = [
        *unpaired_among(paired, np.flatnonzero(kept)),
        _what_is_missing(key, before, "the baseline"),
        _what_is_missing(key, after, "this run"),
    ]
    message = " ".join(
        [f"{change}, and may have risen by more than {allowed}.", *filter(None, missing)]
    )
    return Check(name, False, message, decided=after.unanswered > 0)


def _bounds_of(results: Results, rows: Rows, key: str, limits: Thresholds | None) -> _Bounds:
    """Read a measure. Row -1 and skipped rows count as missing. `limits` is None for a baseline."""
    measure, status = key.partition("_")[0], results.status[rows]
    status[(rows < 0) | (status == Status.SKIPPED).all(axis=1)] = Status.MISSING

    def of(name: str) -> Numbers:
        return results.measures.get(name, np.full(results.status.shape, np.nan))[rows]

    crashed, missing = unanswered(status), status == Status.MISSING
    not_run = count(missing[rows >= 0])
    if measure == ERRORS:
        least, most = crashed.astype(float), (crashed | missing).astype(float)
        crashed = unknown = np.zeros_like(crashed)
    else:
        values = of("input_tokens") + of("output_tokens") if measure == "tokens" else of(measure)
        unknown = np.isnan(values) | (values == 0 if measure == "tokens" else False)
        unknown |= of("unpriced_calls") > 0 if measure == "cost" else False
        least = np.where(missing, 0.0, np.nan_to_num(values))
        most = np.where(unknown | missing, inf, values)
        unknown &= status == Status.DONE
        if limits is None:
            least[crashed] = most[crashed] = np.nan
        elif ERRORS in (*limits.maximum, *limits.max_increase) and not crashed.all():
            # `errors` is checked too, so a crash only counts as much as the worst answer.
            most[crashed] = np.maximum(least[crashed], most[status == Status.DONE].max(initial=0))
            crashed = np.zeros_like(crashed)
        else:
            most[crashed] = inf
    least[status == Status.SKIPPED] = most[status == Status.SKIPPED] = np.nan
    return _Bounds(least, most, count(unknown), 0 if limits is None else count(crashed), not_run)


def _aggregate(values: Numbers, key: str) -> float:
    """The mean, or the percentile that the key names."""
    values, percent = np.sort(values[~np.isnan(values)]), key.partition("_p")[2]
    if not len(values):
        return np.nan
    return percentile(values, int(percent)) if percent else float(values.mean())


def _what_is_missing(key: str, bounds: _Bounds, side: str) -> str:
    measure, missing = key.partition("_")[0], []
    if number := bounds.unmeasured:
        missing.append(
            f"Trials in {side} with unknown {measure}: {number:,}. {_HOW_TO_MEASURE[measure]}"
        )
    if number := bounds.unanswered:
        missing.append(
            f"Trials with no answer count as above any limit: {number:,}. To allow some, set a "
            "limit on `errors` too."
        )
    if bounds.not_run:
        missing.append(f"Trials that {side} did not run: {bounds.not_run:,}. Resume it.")
    return " ".join(missing)


def _title(key: str) -> str:
    if key == ERRORS:
        return "The rate of trials with no answer"
    return key if "_" in key else f"Mean {key} per trial"


def _shown(key: str, value: float) -> str:
    return _UNITS[key.partition("_")[0]].format(value)


def _shown_range(key: str, least: float, most: float) -> str:
    low, high = _shown(key, least), _shown(key, most)
    if most < inf:
        return low if low == high else f"between {low} and {high}"
    return f"at least {low}" if least > 0 else "unknown"
