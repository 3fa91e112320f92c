"""The one rule for whether a production trace failed, passed or was disliked.

A trace failed if its root has an error, or if a current verdict on any of its spans is bad. A
verdict is a pass/fail score from its key's newest grader, a reviewer's label, or an end user's
latest feedback on a known scale. A number with no scale is neither good nor bad.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Select,
    false,
    func,
    or_,
    select,
    union_all,
)

from gradewell.records.annotation import Annotation, Source
from gradewell.records.period import DAY
from gradewell.records.project import ProjectRecord
from gradewell.records.score import Scale
from gradewell.records.trial import Status
from gradewell.store.annotations.rows import FULL_ROWS, annotation_from
from gradewell.store.annotations.scales import declared_scale
from gradewell.store.bulk import Lookup, raw_rows
from gradewell.store.graders import StoredGrader, newest_graders, scale_from
from gradewell.store.rows import UNSURE, Form
from gradewell.store.schema import annotations, spans, traces
from gradewell.store.word_search import is_among

LABEL_SCALE = Scale("pass_fail", (0.0, 1.0))

_A = annotations.c
_VALUES_READ = 1000
"""This many of a key's latest values decide whether it is pass/fail."""
_MOST_KEYS = 200
_FROM_USER = int(Source.END_USER)
_Sql = ColumnElement[bool]
_OTHER = annotations.alias().c
_IS_SETTLED = (
    select(_OTHER.pk)
    .where(_OTHER.span_id == _A.span_id, _OTHER["key"] == _A["key"], _OTHER.settles)
    .where(_OTHER.number.is_not(None), ~_A.settles | (_OTHER.modified_at > _A.modified_at))
    .correlate(annotations)
    .exists()
)
_IS_LABEL = (_A.source == int(Source.REVIEWER)) & _A.comparison_id.is_(None) & ~_IS_SETTLED
_CURRENT = Lookup(FULL_ROWS.where(_IS_LABEL | _A.traced_at.is_not(None)), _A.span_id)
_CHILDREN = Lookup(
    select(spans.c.id, spans.c.trace_id).where(spans.c.parent_id.is_not(None)), spans.c.trace_id
)


class Verdicts:
    """The rule for one project. Its conditions are on the table `traces`.

    `since` and `until` only make a query quicker: the caller still limits the traces' starts.
    """

    def __init__(self, connection: Connection, project: ProjectRecord) -> None:
        self._connection, self._project = connection, project
        self._scales: dict[str, Scale] = {}
        self._among: Collection[str] | None = None

    def about(self, ids: Collection[str]) -> "Verdicts":
        """The same rule for a few traces. It looks them up, in place of reading a period."""
        narrowed = copy(self)
        narrowed._among = ids
        return narrowed

    def failed(self, since: float = 0, until: float = math.inf, key: str = "") -> _Sql:
        bad = self.judged(good=False, since=since, until=until, key=key)
        return traces.c.error_kind.is_not(None) | traces.c.id.in_(bad)

    def passed(self, since: float = 0, until: float = math.inf, key: str = "") -> _Sql:
        good, bad = (self.judged(good=x, since=since, until=until, key=key) for x in (True, False))
        ended_well = traces.c.status == int(Status.DONE)
        return ended_well & traces.c.id.in_(good) & traces.c.id.not_in(bad)

    def disliked(self, since: float = 0, until: float = math.inf, key: str = "") -> _Sql:
        users = (Source.END_USER,)
        bad = self.judged(good=False, since=since, until=until, key=key, sources=users)
        return traces.c.id.in_(bad)

    def judged(
        self,
        *,
        good: bool,
        since: float = 0,
        until: float = math.inf,
        key: str = "",
        sources: Collection[Source] = tuple(Source),
    ) -> CompoundSelect[str]:
        """The ids of the traces that have a good, or a bad, verdict. An id may repeat."""
        # A verdict has the start of its own span, which may be later than the trace's.
        period = [_A.traced_at >= since, _A.traced_at < until + DAY]
        ours = _A.experiment_pk == self._project.pk
        if self._among is not None:  # `+ 0` keeps SQLite off the indexes of periods
            theirs = _A.span_id.in_(spans_of_traces(self._connection, self._among))
            period = [theirs, (_A.traced_at + 0).is_not(None)]
            ours = (_A.experiment_pk + 0 == self._project.pk) & _A["key"].is_not(None) & theirs
        parts = [_traces_of(false())]
        if Source.EVALUATOR in sources:
            parts += [
                _traces_of(_A.grader_pk == self.graders[name].pk, *period, _rates(scale, good))
                for name, scale in self.score_scales.items()
                if key in ("", name) and scale.kind == "pass_fail"
            ]
        if Source.REVIEWER in sources:
            keyed = [_A["key"] == key] if key else []
            parts.append(_traces_of(ours, _IS_LABEL, *keyed, _rates(LABEL_SCALE, good)))
        if Source.END_USER in sources:
            keys = [key] if key else self.feedback_keys()
            rated = ((_A["key"] == each) & _rates(self.scale(each), good) for each in keys)
            parts.append(_traces_of(ours, _A.source == _FROM_USER, *period, or_(false(), *rated)))
        return union_all(*parts)

    @cached_property
    def graders(self) -> dict[str, StoredGrader]:
        return newest_graders(self._connection, self._project)

    @cached_property
    def score_scales(self) -> dict[str, Scale]:
        """The scale of each evaluator's key. Only a pass/fail score is a verdict."""
        scales = {}
        for key, stored in self.graders.items():
            its = _A.grader_pk == stored.pk, _A.traced_at.is_not(None)
            scales[key] = self._with_kind(stored.grader.scale, _A.traced_at, *its)
        return scales

    def scale(self, key: str) -> Scale:
        """The scale of end users' feedback: as declared, or else as the feedback last stated it."""
        if key not in self._scales:
            its = _A.experiment_pk == self._project.pk, _A["key"] == key
            scale = declared_scale(self._connection, key)
            query = select(_A.scale).where(*its, _A.scale.is_not(None)).order_by(_A.pk.desc())
            if scale.range is None and (stated := self._connection.scalar(query.limit(1))):
                scale = replace(scale, range=scale_from(stated).range)
            self._scales[key] = self._with_kind(scale, _A.pk, *its, _A.sender.is_not(None))
        return self._scales[key]

    def _with_kind(self, scale: Scale, order: ColumnElement[Any], *its: _Sql) -> Scale:
        """The scale with its kind, which the latest values decide if it is not declared."""
        is_pass_fail = scale.kind in ("pass_fail", "classification")
        if scale.kind is None and scale.range in (None, (0, 1)):
            query = select(_A.form, _A.number).where(*its).order_by(order.desc())
            rows = raw_rows(self._connection, query.limit(_VALUES_READ))
            seen = {(form % UNSURE, number) for form, number in rows if number is not None}
            # If every value is the number 1, it may be a pass or the lowest rating.
            is_told = scale.range or any(form == Form.BOOL or number == 0 for form, number in seen)
            is_pass_fail = bool(is_told) and all(number in (0, 1) for _, number in seen)
        if is_pass_fail:
            return replace(LABEL_SCALE, lower_is_better=scale.lower_is_better)
        return replace(scale, kind=scale.kind or "number")

    def feedback_keys(self) -> Iterator[str]:
        """One look into the index for each key, in place of a scan of all feedback."""
        sent = _A.experiment_pk == self._project.pk, _A.sender.is_not(None)
        key: str | None = ""
        for _ in range(_MOST_KEYS):
            following = select(func.min(_A["key"])).where(*sent, _A["key"] > key)
            if (key := self._connection.scalar(following)) is None:
                return
            yield key


def spans_of_traces(connection: Connection, ids: Collection[str]) -> CompoundSelect[str]:
    """The ids of all the spans of these traces."""
    root, step = traces.alias().c, spans.alias().c
    steps = is_among(connection, step.trace_id, ids), step.parent_id.is_not(None)
    roots = select(root.id).where(is_among(connection, root.id, ids))
    return union_all(roots, select(step.id).where(*steps))


def current_on_traces(connection: Connection, ids: Sequence[str]) -> list[tuple[str, Annotation]]:
    """What counts on any span of these traces, oldest first, each after its trace's id.

    That is the labels, the users' latest feedback, and what a client's evaluator said of a step.
    """
    homes = dict(_CHILDREN(connection, ids)) | {each: each for each in ids}
    current = [annotation_from(row) for row in _CURRENT(connection, homes)]
    return [
        (homes[str(each.span_id)], each)
        for each in sorted(current, key=attrgetter("modified_at", "id"))
        if each.source is not Source.EVALUATOR or homes[str(each.span_id)] != each.span_id
    ]


def about_threads(
    connection: Connection, project: ProjectRecord, thread_ids: Sequence[str]
) -> list[Annotation]:
    """What clients said of these threads without naming a run, oldest first."""
    query = FULL_ROWS.where(_A.span_id == project.id, _A.thread_id.in_(thread_ids))
    return list(map(annotation_from, raw_rows(connection, query.order_by(_A.modified_at))))


def _traces_of(*where: _Sql) -> Select[str]:
    span = spans.alias()
    joined = select(span.c.trace_id).join_from(annotations, span, span.c.id == _A.span_id)
    return joined.where(*where).correlate(None)


def _rates(scale: Scale, good: bool) -> _Sql:
    """`Scale.is_good` in SQL."""
    if scale.range is None:
        return false()
    low, high = scale.range
    if good != scale.lower_is_better:
        return (_A.number > (low + high) / 2) & (_A.number <= high)
    return (_A.number < (low + high) / 2) & (_A.number >= low)
