"""Builds a project's report from the store."""

import math
import time
from collections import defaultdict

import numpy as np

from gradewell.analysis.outcomes import outcomes_of
from gradewell.analysis.results import Column, GradingState, Numbers
from gradewell.analysis.traffic import ProjectReport, Trend, steps_between, traffic_in, trend_of
from gradewell.records.errors import BadInput
from gradewell.records.period import HOUR, MINUTE
from gradewell.records.project import ProjectRecord
from gradewell.records.score import Grader
from gradewell.records.trial import Status
from gradewell.store.annotations.verdicts import Verdicts
from gradewell.store.bulk import Row
from gradewell.store.database import Connection, Store
from gradewell.store.graders import newest_graders
from gradewell.store.rows import UNSURE, Form
from gradewell.store.traces import traffic
from gradewell.store.traces.rollups import read_entries

MOST_STEPS = 1000
_CLOCK_SLACK = 5 * MINUTE
"""A client's clock may be this far ahead, and its newest traces still show."""
_MOST_KEYS = 50


def read_report(
    store: Store, project: ProjectRecord, since: float | None, until: float | None, most_steps: int
) -> ProjectReport:
    now = time.time()
    if not 1 <= most_steps <= MOST_STEPS:
        raise BadInput(f"A report has from 1 to {MOST_STEPS:,} steps, not {most_steps}.")
    if since is not None and since >= (now if until is None else until):
        raise BadInput("The period is empty: it must start before it ends, and before now.")
    with store.read() as connection:
        last = now + _CLOCK_SLACK if until is None else until
        entries = read_entries(connection, project.pk, since or 0.0, last)
        starts = entries["start"]
        if until is None:
            until = max(now, math.nextafter(starts[-1], math.inf)) if len(starts) else now
        if since is None:
            since = float(starts[0]) if len(starts) else max(until - HOUR, 0.0)
        step, edges = steps_between(since, until, most_steps)
        total, steps = traffic_in(entries, edges)
        return ProjectReport(
            project.name,
            total,
            step,
            steps,
            error_kinds=traffic.error_kinds(connection, project.pk, since, until),
            scores=_scores(connection, project, edges),
            feedback=_feedback(connection, project, edges),
        )


def _scores(connection: Connection, project: ProjectRecord, edges: Numbers) -> dict[str, Trend]:
    trends, period = {}, (float(edges[0]), float(edges[-1]))
    for key, stored in newest_graders(connection, project).items():
        pks = {stored.pk, stored.whole_pk}
        if rows := [row for pk in pks for row in traffic.scores_between(connection, pk, *period)]:
            trends[key] = _trend(stored.grader, rows, edges)
    return trends


def _feedback(connection: Connection, project: ProjectRecord, edges: Numbers) -> dict[str, Trend]:
    by_key: defaultdict[str, list[Row]] = defaultdict(list)
    votes = traffic.feedback_between(connection, project.pk, float(edges[0]), float(edges[-1]))
    done, form = int(Status.DONE), int(Form.FLOAT)  # a vote counts even if its trace failed
    for start, key, number, name in votes:
        # A JSON object or list is not a class.
        if number is not None or (name is not None and not name.startswith(("{", '["', "[{"))):
            by_key[key].append((start, done, form, number, name))
    commonest = sorted(by_key, key=lambda key: (-len(by_key[key]), key))[:_MOST_KEYS]
    scale = Verdicts(connection, project).scale
    return {key: _trend(Grader(key, "", key, scale(key)), by_key[key], edges) for key in commonest}


def _trend(grader: Grader, rows: list[Row], edges: Numbers) -> Trend:
    starts, status, forms, values = (
        np.array([row[at] for row in rows], kind)[:, None]
        for at, kind in enumerate((np.float64, np.int8, np.int8, np.float64))
    )
    grading = np.full_like(forms, GradingState.GRADED)
    grading[forms == Form.ERROR] = GradingState.UNGRADED
    grading[forms == Form.NOT_APPLICABLE] = GradingState.NOT_APPLICABLE
    names = [row[4] for row in rows if row[4] is not None]
    is_class = names and np.isnan(values).all()
    column = Column(grader, grading, values, {(0, 0): names[0]} if is_class else {})
    column.guesses = (forms >= UNSURE).astype(np.int64)
    return trend_of(starts[:, 0], outcomes_of(status, column), names, edges)
