"""Monitors, each of which reads what is new in a project and says when to alert.

What a monitor knows is in its state, which is stored together with the alerts that it gave.
"""

import math
import time
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field

from gradewell.analysis.gates.thresholds import ERRORS, MEASURES, Limit, Thresholds
from gradewell.analysis.monitoring.alarm import Alarm
from gradewell.analysis.monitoring.silence import is_unusual_silence
from gradewell.analysis.statistics.cusum import Streak
from gradewell.records.alert import SAVED_EVERY, TRAFFIC, Alert, AlertKind
from gradewell.records.project import ProjectRecord
from gradewell.store.annotations.verdicts import Verdicts
from gradewell.store.database import Connection
from gradewell.store.traces import latest
from gradewell.store.traces.catalog import last_change
from gradewell.workspace.projects.key_values import AS_FEEDBACK
from gradewell.workspace.projects.scoring import LOOK_BACK, POLL_SECONDS
from gradewell.workspace.watching.readings import Gauge, Reading, measure_reading, score_reading

MOST_UNKNOWN = 0.5
"""The share of unknown values above which a limit can't be checked."""

_TRACES_LINKED, _TRACES_REMEMBERED = 3, 100_000


def _change_at(seconds_ago: float) -> int:
    return int((time.time() - seconds_ago) * 1e6)


@dataclass(slots=True)
class State:
    floor: int = field(default_factory=lambda: _change_at(LOOK_BACK))
    """Traces whose last change is below this came before the watch."""
    last_trace: tuple[int, str] = (0, "")
    last_score: int = 0
    values: int = 0
    alarms: dict[AlertKind, Alarm] = field(default_factory=dict)
    bad_traces: dict[AlertKind, list[str]] = field(default_factory=dict)
    silent_since: int | None = None
    """The project's last change, while its silence is an open incident."""


class LimitMonitor:
    def __init__(self, limit: Limit, thresholds: Thresholds) -> None:
        self.name, self._limit, self._thresholds = limit.name, limit, thresholds
        self._counted: OrderedDict[str, None] = OrderedDict()
        self._scores_before = 0
        self.is_behind = False

    def check(self, connection: Connection, project: ProjectRecord, state: State) -> list[Alert]:
        """Test the next page of values."""
        rule, alerts = Verdicts(connection, project), list[Alert]()
        if self._limit.key in MEASURES and self._limit.key not in rule.graders:
            gauge, readings = self._measures(connection, project, state)
        else:
            gauge, readings = self._scores(connection, project, state, rule)
        self.is_behind = bool(readings)
        for each in readings:
            if each.value is not None and self._is_new(each.trace_id):
                alerts += self._test(state, gauge, each, gauge.distance(each.value))
        return alerts

    def forget(self) -> None:
        """Called if a check was not stored, so that its traces count when they are read again."""
        self._counted.clear()

    def _measures(
        self, connection: Connection, project: ProjectRecord, state: State
    ) -> tuple[Gauge, list[Reading]]:
        after = max(state.last_trace, (state.floor, ""))
        if page := latest.traces_after(connection, project.pk, after, _change_at(POLL_SECONDS)):
            state.last_trace = page[-1].change, page[-1].id
        return Gauge.of_measure(self._limit), [measure_reading(x, self._limit) for x in page]

    def _scores(
        self, connection: Connection, project: ProjectRecord, state: State, rule: Verdicts
    ) -> tuple[Gauge, list[Reading]]:
        stored, feedback = (
            rule.graders.get(self._limit.key),
            self._limit.key.removesuffix(AS_FEEDBACK),
        )
        source = (stored.pk, stored.whole_pk) if stored else feedback
        page = latest.scores_after(connection, project.pk, state.last_score, source, state.floor)
        # Other keys' rows are passed over one check later, as an earlier row may commit after them.
        newest = latest.last_annotation(connection)
        passed = page[-1].pk if page else max(state.last_score, self._scores_before)
        state.last_score, self._scores_before = min(passed, newest), newest
        if not page:  # and so perhaps no scale yet
            return Gauge(self._limit.value), []
        scale = stored.grader.scale if stored else rule.scale(feedback)
        self._thresholds.check_scale(self._limit.key, scale)
        gauge = Gauge.of_score(self._limit, scale)
        # With a limit on errors, an outage is that limit's incident alone.
        crashes_count = self._limit.sign > 0 and ERRORS not in self._thresholds.maximum
        return gauge, [score_reading(x, gauge.worst if crashes_count else None) for x in page]

    def _is_new(self, trace_id: str) -> bool:
        """A trace counts once, even if a late span or another vote brings it back."""
        is_new = trace_id not in self._counted
        self._counted[trace_id] = None
        if len(self._counted) > _TRACES_REMEMBERED:
            self._counted.popitem(last=False)
        return is_new

    def _test(
        self, state: State, gauge: Gauge, reading: Reading, distance: float
    ) -> Iterator[Alert]:
        is_unknown = math.isnan(distance)
        if found := _add(state, "unknown", reading, float(is_unknown), MOST_UNKNOWN, is_share=True):
            yield self._alert(state, "unknown", gauge, found, found.mean)
        if not is_unknown:
            state.values += 1
            limit = gauge.distance(gauge.limit)
            if found := _add(state, "limit", reading, distance, limit, is_share=gauge.is_bounded):
                yield self._alert(state, "limit", gauge, found, gauge.value_at(found.mean))

    def _alert(
        self, state: State, kind: AlertKind, gauge: Gauge, found: Streak, mean: float
    ) -> Alert:
        key, is_on = self._limit.key, state.alarms[kind].is_on
        bad_traces = state.bad_traces.pop(kind, [])
        return Alert(
            self.name,
            kind,
            is_recovery=not is_on,
            at=time.time(),
            since=found.since,
            key=key,
            limit=float(self._limit.value if key in MEASURES else gauge.limit),
            is_minimum=self._limit.sign > 0,
            count=found.count,
            mean=mean,
            trace_ids=bad_traces[-found.count :] if is_on else [],
        )


def _add(
    state: State, kind: AlertKind, reading: Reading, value: float, limit: float, *, is_share: bool
) -> Streak | None:
    if value > limit:
        earlier = state.bad_traces.get(kind, [])
        state.bad_traces[kind] = [*earlier, reading.trace_id][-_TRACES_LINKED:]
    if kind not in state.alarms:
        state.alarms[kind] = Alarm()
    return state.alarms[kind].add(value, reading.started_at, limit, is_share=is_share)


class TrafficMonitor:
    name, is_behind = TRAFFIC, False

    def __init__(self, longest_silence: float | None) -> None:
        """With no `longest_silence`, the project's usual traffic decides."""
        self._longest, self._next_look = longest_silence, 0.0

    def check(self, connection: Connection, project: ProjectRecord, state: State) -> list[Alert]:
        change, now = last_change(connection, project.pk), time.time()
        if (since := state.silent_since) is not None:
            if change <= since:
                return []
            state.silent_since = None
            return [Alert(TRAFFIC, "silence", is_recovery=True, at=now, since=since / 1e6)]
        if change < state.floor or not self._is_too_long(connection, project, change / 1e6, now):
            return []
        state.silent_since = change
        return [Alert(TRAFFIC, "silence", is_recovery=False, at=now, since=change / 1e6)]

    def forget(self) -> None:
        self._next_look = 0.0

    def _is_too_long(
        self, connection: Connection, project: ProjectRecord, last: float, now: float
    ) -> bool:
        if self._longest is not None:
            return now - last > self._longest
        if now < self._next_look:
            return False
        self._next_look = now + SAVED_EVERY

        def has_traces(start: float, end: float) -> bool:
            return (latest.first_start(connection, project.pk, start) or end) < end

        first = latest.first_start(connection, project.pk)
        return first is not None and is_unusual_silence(last, now, first, has_traces)
