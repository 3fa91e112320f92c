"""Selects the traces that a filter describes. Lists, reports and diagnoses all start here."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from gradewell.analysis.outcomes import Mask, Rows
from gradewell.analysis.results import Numbers
from gradewell.records.annotation import Source
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.facets import METADATA, PROMPT
from gradewell.records.filter import SCORE
from gradewell.records.period import HOUR, MINUTE
from gradewell.records.project import ProjectRecord
from gradewell.records.trace_filter import MEASURES, NO_VALUE, TraceFilter
from gradewell.records.translation import _
from gradewell.records.trial import Status
from gradewell.store.annotations.verdicts import Verdicts
from gradewell.store.database import Connection
from gradewell.store.traces.rollups import Slots, TraceSet, read_entries
from gradewell.store.traces.slots import TraceIndex
from gradewell.workspace.projects.key_values import KeyValues, read_key
from gradewell.workspace.projects.prompt_versions import spellings_of
from gradewell.workspace.projects.searching import WHOLE, Effort, pasted_traces, search_in

NEWEST_FIRST = "-start"
_CLOCK_SLACK = 5 * MINUTE
"""A client's clock may be this far ahead, and its newest traces still show."""


@dataclass(frozen=True)
class Selection:
    """Some of a project's traces. Use it only within the transaction that made it."""

    connection: Connection
    project: ProjectRecord
    rule: Verdicts
    traces: TraceSet
    since: float
    until: float
    is_whole: bool
    """Whether it has every trace of the period."""
    is_named: bool = False
    """Whether the search was only pasted ids."""
    unsearched: int = 0
    """How many of the oldest traces a search did not read."""
    searched_from: float | None = None
    is_indexed: bool = False
    """Whether it has older traces too, in which the words are whole values of facets."""

    def __len__(self) -> int:
        return len(self.traces)

    @property
    def index(self) -> TraceIndex:
        return TraceIndex(self.connection, self.project.pk, self.since, self.until)

    def take(self, chosen: Mask | Rows) -> "Selection":
        return replace(self, traces=self.traces.take(chosen), is_whole=False)

    def ids(self, rows: Rows) -> list[str]:
        return self.index.ids(self.traces.take(rows))

    def showing(self, show: str, key: str = "") -> Mask:
        """Which traces have one of the outcomes in `SHOWS`."""
        index, period = self.index, (self.since, self.until)
        match show:
            case "errors":
                errors: Mask = self.traces["status"] == Status.FAILED
                return errors
            case "failed":
                return self.showing("errors") | self.judged(good=False, key=key)
            case "passed":
                return self.traces.has(index.meeting(self._own_rule.passed(*period, key)))
            case "disliked":
                return self.traces.has(index.meeting(self._own_rule.disliked(*period, key)))
            case "labelled":
                return self.traces.has(index.labelled())
        return np.ones(len(self), bool)

    def judged(self, *, good: bool, key: str = "", source: Source | None = None) -> Mask:
        sources = tuple(Source) if source is None else (source,)
        ids = self._own_rule.judged(
            good=good, since=self.since, until=self.until, key=key, sources=sources
        )
        return self.traces.has(self.index.named(ids))

    @cached_property
    def _own_rule(self) -> Verdicts:
        ids = None if self.is_whole else self.index.ids_if_sparse(self.traces)
        return self.rule if ids is None else self.rule.about(ids)

    def key_values(self, key: str) -> KeyValues:
        return read_key(self.connection, self.rule, self.index, self.traces, key)

    def numbers(self, name: str) -> Numbers:
        """Each trace's start, measure or `score:KEY`. NaN is unknown."""
        traces = self.traces
        match name:
            case "start" | "latency":
                return traces[name]
            case "cost":
                return np.where(traces["unpriced_calls"] > 0, np.nan, traces["cost"])
            case "tokens":
                tokens = _sum_of(traces, "input_tokens", "output_tokens")
                return np.where(tokens > 0, tokens, np.nan)  # none were reported
            case "steps":
                return _sum_of(traces, "model_calls", "tool_calls")
        if name.startswith(SCORE):
            return self.key_values(name.removeprefix(SCORE)).of_each_trace(len(self))
        known = ["start", *MEASURES, f"{SCORE}KEY"]
        raise BadInput(
            _(
                "Traces have no number `%(name)s`. %(hint)s",
                name=name,
                hint=did_you_mean(name, known),
            )
        )

    def ordered(self, sort: str, most: int | None = None) -> Rows:
        """The first rows by a number, or by it in reverse after `-`. Unknown ones come last."""
        rows = np.arange(len(self))
        if sort.removeprefix("-") == "start":
            return (rows if sort == "start" else rows[::-1])[:most]
        values = self.numbers(sort.removeprefix("-"))
        values = np.nan_to_num(-values if sort.startswith("-") else values, nan=np.inf)
        if most is not None and 0 < most < len(rows):
            rows = rows[values <= np.partition(values, most - 1)[most - 1]]
        rows = rows[::-1]  # of equal ones, the newest is first
        return rows[values[rows].argsort(kind="stable")][:most]


def select_traces(
    connection: Connection, project: ProjectRecord, wanted: TraceFilter, effort: Effort = WHOLE
) -> Selection:
    now = time.time()
    if wanted.since is not None and wanted.since >= (now if wanted.until is None else wanted.until):
        raise BadInput(_("The period is empty: it must start before it ends, and before now."))
    period = wanted.since or 0.0, now + _CLOCK_SLACK if wanted.until is None else wanted.until
    index = TraceIndex(connection, project.pk, *period)
    named = [
        _with_value(connection, index, name, values)
        for name, values in wanted.fields.items()
        if NO_VALUE not in values
    ]
    if (pasted := pasted_traces(connection, index, wanted.search)) is not None:
        named.append(pasted)
    among = reduce(lambda one, other: one[np.isin(one, other)], named) if named else None
    traces = read_entries(connection, project.pk, *period, among)
    first, last = (traces.start_of(0), traces.start_of(-1)) if len(traces) else (now, now)
    until = max(now, math.nextafter(last, math.inf)) if wanted.until is None else wanted.until
    if (since := wanted.since) is None:
        since = first if len(traces) else max(until - HOUR, 0.0)
    rule = Verdicts(connection, project)
    found = Selection(
        connection, project, rule, traces, since, until, among is None, pasted is not None
    )
    found = _narrowed(found, wanted)
    if wanted.search.strip() and pasted is None:
        hits, unread, is_indexed = search_in(connection, index, found.traces, wanted.search, effort)
        edge = found.traces.start_of(unread) if unread else None
        found = replace(
            found.take(hits), unsearched=unread, searched_from=edge, is_indexed=is_indexed
        )
    return found


def _sum_of(traces: TraceSet, one: str, other: str) -> Numbers:
    total: Numbers = traces[one].astype(float) + traces[other]
    return total


def _with_value(
    connection: Connection, index: TraceIndex, name: str, values: tuple[str, ...]
) -> Slots:
    if name == PROMPT:
        values = spellings_of(connection, index, values)
    if name.startswith(METADATA) and not index.has(name):
        return index.with_root_entry(name.removeprefix(METADATA), values)
    return index.with_value(name, values)


def _narrowed(found: Selection, wanted: TraceFilter) -> Selection:
    for name, values in wanted.fields.items():
        if NO_VALUE in values:
            has_none = ~found.traces.has(found.index.with_any_value(name))
            others = _with_value(found.connection, found.index, name, values)
            found = found.take(has_none | found.traces.has(others))
    if wanted.show != "all":
        found = found.take(found.showing(wanted.show, wanted.key))
    for each in wanted.ranges:
        numbers = found.numbers(each.name)
        found = found.take((numbers >= each.least) & (numbers <= each.most))
    for key, value in wanted.scores.items():
        if value in ("passed", "failed"):
            bad = found.judged(good=False, key=key)
            found = found.take(
                bad if value == "failed" else found.judged(good=True, key=key) & ~bad
            )
        else:
            found = found.take(found.key_values(key).rows_named(value))
    return found
