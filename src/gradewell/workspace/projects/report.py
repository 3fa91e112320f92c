"""Builds a project's report from the store."""

from collections import Counter

from gradewell.analysis.outcomes import count
from gradewell.analysis.traffic import ProjectReport, steps_between, traffic_in
from gradewell.records.errors import BadInput
from gradewell.records.trace_filter import ERROR
from gradewell.store.traces import traffic
from gradewell.store.traces.slots import slots_in
from gradewell.workspace.projects.key_values import read_keys
from gradewell.workspace.projects.selection import Selection

MOST_STEPS = 1000


def report_on(found: Selection, most_steps: int) -> ProjectReport:
    if not 1 <= most_steps <= MOST_STEPS:
        raise BadInput(f"A report has from 1 to {MOST_STEPS:,} steps, not {most_steps}.")
    step, edges = steps_between(found.since, found.until, most_steps)
    total, steps = traffic_in(found.traces.entries(), edges)
    among = None if found.is_whole else found.traces
    scores, feedback = (
        {key: values.trend(edges) for key, values in by_key.items()}
        for by_key in read_keys(found.connection, found.rule, found.index, among)
    )
    kinds = _error_kinds(found) if total.errors else {}
    return ProjectReport(found.project.name, total, step, steps, kinds, scores, feedback)


def _error_kinds(found: Selection) -> dict[str, int]:
    """The number of traces with each kind of error, the most common first."""
    if found.is_whole:
        return traffic.error_kinds(found.connection, found.project.pk, found.since, found.until)
    by_kind = sorted(found.index.by_value(ERROR).items())
    counts = Counter({x: count(found.traces.rows_of(slots_in(its)) >= 0) for x, its in by_kind})
    return dict((+counts).most_common())
