"""Reads the scores and the users' feedback of some traces, as arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gradewell.analysis.outcomes import Outcomes, Rows, outcomes_of
from gradewell.analysis.results import Column, GradingState, Numbers
from gradewell.analysis.traffic import Trend, trend_of
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.score import Grader
from gradewell.records.translation import _
from gradewell.records.trial import Status
from gradewell.store.annotations.verdicts import Verdicts
from gradewell.store.bulk import Row
from gradewell.store.database import Connection
from gradewell.store.rows import UNSURE, Form
from gradewell.store.traces.rollups import TraceSet
from gradewell.store.traces.slots import TraceIndex
from gradewell.store.traces.traffic import Scope, feedback_between, scores_between

AS_FEEDBACK = " (feedback)"
"""Ends the name of feedback whose key is also a score's."""
_MOST_KEYS = 50


@dataclass(frozen=True, slots=True)
class KeyValues:
    """What was said under one key. A trace may have several values, or none."""

    starts: Numbers
    rows: Rows
    """Each value's trace, as its row among those that were given."""
    outcomes: Outcomes
    names: list[str | None]

    def take(self, chosen: Rows) -> "KeyValues":
        names = [self.names[at] for at in chosen.tolist()] if any(self.names) else []
        return KeyValues(self.starts[chosen], self.rows[chosen], self.outcomes.take(chosen), names)

    def trend(self, edges: Numbers) -> Trend:
        starts = self.starts.clip(edges[0], np.nextafter(edges[-1], -np.inf))
        return trend_of(starts, self.outcomes, self.names, edges)

    def of_each_trace(self, size: int) -> Numbers:
        """Each trace's mean, or NaN."""
        values = self.outcomes.values[:, 0]
        rows, values = self.rows[~np.isnan(values)], values[~np.isnan(values)]
        counts = np.bincount(rows, minlength=size)
        means: Numbers = np.bincount(rows, values, size) / np.where(counts, counts, np.nan)
        return means

    def rows_named(self, name: str) -> Rows:
        return np.unique(self.rows[np.array([each == name for each in self.names], bool)])


def read_keys(
    connection: Connection, rule: Verdicts, index: TraceIndex, traces: TraceSet | None
) -> tuple[dict[str, KeyValues], dict[str, KeyValues]]:
    """The scores and the feedback, by key. With no `traces`, all in the period: that is faster."""
    scope = _scope(index, traces)
    scores = {key: _scores(connection, rule, scope, traces, key) for key in rule.graders}
    by_key = _votes(connection, scope)
    commonest = sorted(by_key, key=lambda key: (-len(by_key[key]), key))[:_MOST_KEYS]
    feedback = {
        key: _values(Grader(key, "", key, rule.scale(key)), by_key[key], traces)
        for key in commonest
    }
    return _not_empty(scores), _not_empty(feedback)


def read_key(
    connection: Connection, rule: Verdicts, index: TraceIndex, traces: TraceSet, key: str
) -> KeyValues:
    """The score with this key, or else the feedback."""
    scope = _scope(index, traces)
    if key in rule.graders:
        return _scores(connection, rule, scope, traces, key)
    known = [*rule.graders, *rule.feedback_keys()]
    if (key := key.removesuffix(AS_FEEDBACK)) not in known:
        raise BadInput(
            _(
                "The project has no score or feedback `%(key)s`. %(hint)s",
                key=key,
                hint=did_you_mean(key, known),
            )
        )
    votes = _votes(connection, scope, key)[key]
    return _values(Grader(key, "", key, rule.scale(key)), votes, traces)


def by_name(scores: dict[str, KeyValues], feedback: dict[str, KeyValues]) -> dict[str, KeyValues]:
    return scores | {key + AS_FEEDBACK * (key in scores): x for key, x in feedback.items()}


def _scope(index: TraceIndex, traces: TraceSet | None) -> Scope:
    ids = None if traces is None else index.ids_if_sparse(traces)
    return Scope(index.project_pk, index.since, index.until, traces is not None, ids)


def _scores(
    connection: Connection, rule: Verdicts, scope: Scope, traces: TraceSet | None, key: str
) -> KeyValues:
    stored = rule.graders[key]
    pks = {stored.pk, stored.whole_pk}
    rows = [row for pk in pks for row in scores_between(connection, pk, scope)]
    return _values(stored.grader, rows, traces)


def _votes(
    connection: Connection, scope: Scope, only: str | None = None
) -> defaultdict[str, list[Row]]:
    by_key: defaultdict[str, list[Row]] = defaultdict(list)
    done, form = int(Status.DONE), int(Form.FLOAT)  # a vote counts even if its trace failed
    for start, key, number, name, slot in feedback_between(connection, scope, only):
        # A JSON object or list is not a class.
        if number is not None or (name is not None and not name.startswith(("{", '["', "[{"))):
            by_key[key].append((start, done, form, number, name, slot))
    return by_key


def _values(grader: Grader, rows: Sequence[Row], traces: TraceSet | None) -> KeyValues:
    starts, status, forms, values = (
        np.array([row[at] for row in rows], kind)[:, None]
        for at, kind in enumerate((np.float64, np.int8, np.int8, np.float64))
    )
    grading = np.full_like(forms, GradingState.GRADED)
    grading[forms == Form.ERROR] = GradingState.UNGRADED
    grading[forms == Form.NOT_APPLICABLE] = GradingState.NOT_APPLICABLE
    names = [row[4] for row in rows]
    is_class = (name := next(filter(None, names), None)) and np.isnan(values).all()
    column = Column(grader, grading, values, {(0, 0): str(name)} if is_class else {})
    column.guesses = (forms >= UNSURE).astype(np.int64)
    outcomes = outcomes_of(status, column)
    if traces is None:
        return KeyValues(starts[:, 0], np.zeros(len(rows), np.intp), outcomes, names)
    places = traces.rows_of(np.array([row[5] for row in rows], np.int64))
    return KeyValues(starts[:, 0], places, outcomes, names).take(np.flatnonzero(places >= 0))


def _not_empty(by_key: dict[str, KeyValues]) -> dict[str, KeyValues]:
    return {key: each for key, each in by_key.items() if len(each.starts)}
