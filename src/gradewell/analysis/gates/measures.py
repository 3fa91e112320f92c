"""Gates on latency, cost, tokens and errors."""

from dataclasses import dataclass
from math import ceil, inf

import numpy as np

from gradewell.analysis.comparisons.matchup import Matchup
from gradewell.analysis.gates.baseline import unpaired_among
from gradewell.analysis.gates.thresholds import ERRORS, ROUNDING, Check, Share, Thresholds
from gradewell.analysis.outcomes import Rows, count, taking_part, unanswered
from gradewell.analysis.results import Numbers, Results
from gradewell.records.trial import Status

_UNITS = {"latency": "{:.3g} s", "cost": "${:.3g}", "tokens": "{:,.0f}", ERRORS: "{:.1%}"}
_HOW_TO_MEASURE = {
    "latency": "Results from a file need a latency for each.",
    "cost": "Trace the target's model calls, and give each model a price.",
    "tokens": "Trace the target's model calls.",
}


@dataclass(frozen=True, slots=True)
class _Readings:
    """The least and the most that each trial's measure can be. NaN where there is no trial."""

    least: Numbers
    most: Numbers
    unmeasured: int
    unanswered: int
    not_run: int

    def figures(self, key: str) -> tuple[float, float]:
        return _figure(self.least, key), _figure(self.most, key)


def measure_check(results: Results, limits: Thresholds, key: str) -> Check:
    limit = limits.maximum[key]
    readings = _read(results, np.flatnonzero(taking_part(results.status)), key, limits)
    least, most = readings.figures(key)
    name, allowed = f"{key} ≤ {limit:g}", _shown(key, limit)
    if _is_within(most, limit):
        return Check(name, True, f"{_title(key)} is {_span(key, least, most)}: at most {allowed}.")
    said = f"{_title(key)} is {_span(key, least, most)}"
    if least > limit:
        return Check(name, False, f"{said}: over {allowed}.")
    message = f"{said}, and may be over {allowed}. {_what_is_lacking(key, readings, 'this run')}"
    return Check(name, False, message.strip(), decided=readings.unanswered > 0)


def increase_check(matchup: Matchup, limits: Thresholds, key: str) -> Check:
    name, limit = f"{key} against the baseline", limits.max_increase[key]
    olds, news = matchup.all_rows
    # Where the baseline never answered, there is no time or cost to hold against.
    crashed = unanswered(matchup.baseline.status[olds])
    kept = ~crashed.all(axis=1) | (olds < 0) | (key == ERRORS)
    kept &= (taking_part(matchup.baseline.status)[olds] & (olds >= 0)) | (
        taking_part(matchup.candidate.status)[news] & (news >= 0)
    )
    before = _read(matchup.baseline, olds[kept], key, None)
    after = _read(matchup.candidate, news[kept], key, limits)
    old, new = before.figures(key), after.figures(key)
    is_relative = isinstance(limit, Share) and key != ERRORS
    low, high = (each * (1 + limit) if is_relative else each + limit for each in old)
    allowed = f"{limit * 100:g}%" if is_relative else _shown(key, limit)
    said = f"{_title(key)} went from {_span(key, *old)} to {_span(key, *new)}"
    if _is_within(new[1], low):
        return Check(name, True, f"{said}: within the {allowed} more that is allowed.")
    if new[0] > high:
        return Check(name, False, f"{said}: beyond the {allowed} more that is allowed.")
    lacks = [
        *unpaired_among(matchup, np.flatnonzero(kept)),
        _what_is_lacking(key, before, "the baseline"),
        _what_is_lacking(key, after, "this run"),
    ]
    message = " ".join([f"{said}, and may have risen by over {allowed}.", *filter(None, lacks)])
    return Check(name, False, message, decided=after.unanswered > 0)


def _read(results: Results, rows: Rows, key: str, limits: Thresholds | None) -> _Readings:
    """It lacks row -1, and any that was skipped. Without `limits` it is a baseline."""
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
            # That gate bounds the crashes, so each need only be as bad as the worst answer.
            most[crashed] = np.maximum(least[crashed], most[status == Status.DONE].max(initial=0))
            crashed = np.zeros_like(crashed)
        else:
            most[crashed] = inf
    least[status == Status.SKIPPED] = most[status == Status.SKIPPED] = np.nan
    return _Readings(least, most, count(unknown), 0 if limits is None else count(crashed), not_run)


def _figure(values: Numbers, key: str) -> float:
    """The mean, or the percentile as the summary gives it, with infinite values allowed for."""
    values, percent = np.sort(values[~np.isnan(values)]), key.partition("_p")[2]
    if not len(values):
        return np.nan
    if not percent:
        return float(values.mean())
    place = int(percent) / 100 * (len(values) - 1)
    below, above = float(values[int(place)]), float(values[ceil(place)])
    return above if above == inf else below + (above - below) * (place % 1)


def _is_within(figure: float, limit: float) -> bool:
    return figure <= limit + ROUNDING * abs(limit)


def _what_is_lacking(key: str, readings: _Readings, side: str) -> str:
    measure, lacks = key.partition("_")[0], []
    if number := readings.unmeasured:
        lacks.append(
            f"Trials in {side} of unknown {measure}: {number:,}. {_HOW_TO_MEASURE[measure]}"
        )
    if number := readings.unanswered:
        lacks.append(
            f"Trials with no answer, which count as over any limit: {number:,}. To allow some, "
            "gate on `errors` too."
        )
    if readings.not_run:
        lacks.append(f"Trials that {side} did not run: {readings.not_run:,}. Resume it.")
    return " ".join(lacks)


def _title(key: str) -> str:
    if key == ERRORS:
        return "The share of trials with no answer"
    return key if "_" in key else f"Mean {key} a trial"


def _shown(key: str, value: float) -> str:
    return _UNITS[key.partition("_")[0]].format(value)


def _span(key: str, least: float, most: float) -> str:
    if least == most:
        return _shown(key, least)
    return f"at least {_shown(key, least)}" if least > 0 else "unknown"
