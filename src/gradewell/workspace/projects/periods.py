"""Compares a period of a project with an earlier one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gradewell.analysis.diagnosis.changes import FigureChange, PeriodChange, shifts_in
from gradewell.analysis.diagnosis.clusters import Clusters, difference_test
from gradewell.analysis.diagnosis.findings import FEW_PASSES, Design
from gradewell.analysis.results import Numbers
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.errors import BadInput
from gradewell.records.trace_filter import TraceFilter
from gradewell.records.trial import Status
from gradewell.store.traces.facets import read_labels
from gradewell.workspace.projects.key_values import by_name, read_keys
from gradewell.workspace.projects.profiles import ProfileReader, clusters_of, sample_of
from gradewell.workspace.projects.selection import Selection

TESTS = 2
"""The figures and the patterns each take a share of the budget of false findings."""
_MOST_TESTED = 20_000
_MOST_KEYS = 10
_LEAST_CHANGE = 0.01
"""With enough traces, a smaller change is significant, but still of no use."""


class _Figure(NamedTuple):
    values: Numbers
    """One for each trace. NaN is unknown."""
    lower_is_better: bool = True
    is_score: bool = False


def earlier_period(
    wanted: TraceFilter, until: float, start: float | None, end: float | None
) -> TraceFilter | None:
    """By default it is as long as the wanted period, and ends where that starts."""
    if wanted.since is None:
        if start is not None or end is not None:
            raise BadInput("To compare two periods, say when the later one starts, with `since`.")
        return None
    end = wanted.since if end is None else end
    start = max(end - (until - wanted.since), 0.0) if start is None else start
    if not start < end <= wanted.since:
        if not end:  # nothing can be earlier
            return None
        raise BadInput("The earlier period must start before it ends, and end by `since`.")
    return replace(wanted, since=start, until=end)


def compare_periods(
    before: Selection, after: Selection, reader: ProfileReader, most: int, tests: int
) -> PeriodChange:
    change = PeriodChange(before.since, before.until, len(before), len(after))
    ended = [np.flatnonzero(x.traces["status"] != Status.MISSING) for x in (before, after)]
    earlier, later = sample_of(ended[0], ended[1], most)
    if min(len(earlier), len(later)) < FEW_PASSES:
        return change
    change.figures = list(_changed_figures(before, after, tests))
    (old, old_labels), (new, new_labels) = ProfileReader(before).read(earlier), reader.read(later)
    profiles = old + [replace(each, failed=True) for each in new]
    change.shifts = shifts_in(
        profiles, Design(tests=tests, clusters=clusters_of(old_labels + new_labels))
    )
    return change


def _changed_figures(before: Selection, after: Selection, tests: int) -> Iterator[FigureChange]:
    old, new = _figures(before), _figures(after)
    shared = [
        name
        for name in new
        if name in old
        and all(np.isfinite(side[name].values).sum() >= FEW_PASSES for side in (old, new))
        and (new[name].is_score or np.nansum(old[name].values) + np.nansum(new[name].values) > 0)
    ]
    labels: dict[tuple[bytes, bytes], Clusters] = {}
    for name in shared:
        figure, every = new[name], (old[name].values, new[name].values)
        known = [np.flatnonzero(np.isfinite(each)) for each in every]
        rows = sample_of(known[0], known[1], _MOST_TESTED)
        if (sample := (rows[0].tobytes(), rows[1].tobytes())) not in labels:
            ids = before.ids(rows[0]) + after.ids(rows[1])
            by_id = read_labels(after.connection, ids)
            labels[sample] = clusters_of([by_id[each] for each in ids])
        values = np.concatenate([every[0][rows[0]], every[1][rows[1]]])
        is_median = name == "latency" and not figure.is_score
        if is_median:  # ranks, so that a few slow traces don't decide
            values = np.sort(values.round(4)).searchsorted(values.round(4)) / len(values)
        is_later = np.arange(len(values)) >= len(rows[0])
        p = min(1.0, difference_test(values, is_later, labels[sample]) * tests * len(shared))
        was, now = (float((np.nanmedian if is_median else np.nanmean)(each)) for each in every)
        verdict = "better" if (now < was) == figure.lower_is_better else "worse"
        is_clear = p < ALPHA and abs(now - was) > _LEAST_CHANGE * abs(was)
        yield FigureChange(name, figure.is_score, was, now, verdict if is_clear else "unclear", p)


def _figures(found: Selection) -> dict[str, _Figure]:
    status = found.traces["status"]
    ended = np.where(status == Status.MISSING, np.nan, 1.0)
    figures = {"error rate": _Figure(ended * (status == Status.FAILED))}
    figures |= {x: _Figure(ended * found.numbers(x)) for x in ("latency", "cost", "tokens")}
    keys = by_name(*read_keys(found.connection, found.rule, found.index, found.traces))
    for key, each in list(keys.items())[:_MOST_KEYS]:
        values, scale = each.of_each_trace(len(found)), each.outcomes.scale
        figures[f"{key} (score)" if key in figures else key] = _Figure(
            values, scale.lower_is_better, is_score=True
        )
    return figures
