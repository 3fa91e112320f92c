"""Groups a project's traces by a facet, by thread or by kind of error."""

from collections.abc import Iterator

import numpy as np

from gradewell.analysis.outcomes import Rows
from gradewell.analysis.traffic_groups import ProjectBreakdown, TraceGroup, group_of
from gradewell.engine.options import require_count
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.facets import METADATA, PROMPT, USER
from gradewell.records.filter import SCORE
from gradewell.records.trace_filter import FIELDS, NO_VALUE, THREAD
from gradewell.records.translation import _
from gradewell.store.traces.slots import TraceIndex, slots_in
from gradewell.wire.client_metadata import THREAD_KEYS
from gradewell.wire.facets import USER_KEYS
from gradewell.workspace.projects.key_values import by_name, read_keys
from gradewell.workspace.projects.prompt_versions import by_number
from gradewell.workspace.projects.selection import Selection

GROUPS_SHOWN, MOST_GROUPS = 50, 2000


def break_down(found: Selection, by: str, most: int = GROUPS_SHOWN) -> ProjectBreakdown:
    """The largest groups. A trace with several values is in the group of each."""
    require_count("limit", most, MOST_GROUPS)
    field, edges = field_named(found.index, by), np.array([found.since, found.until])
    members, total = _largest_groups(found, field, most)
    keys = by_name(*read_keys(found.connection, found.rule, found.index, found.traces))
    failed, groups = found.showing("failed"), {}
    for value, rows in members.items():
        is_member = np.zeros(len(found), bool)
        is_member[rows] = True
        parts = {key: x.take(np.flatnonzero(is_member[x.rows])) for key, x in keys.items()}
        trends = {key: part.trend(edges) for key, part in parts.items()}
        groups[value] = group_of(found.traces.take(rows).entries(), failed[rows], trends)
    period = found.since, found.until
    return ProjectBreakdown(found.project.name, field, *period, len(found), total, groups)


def sorted_groups(found: ProjectBreakdown, sort: str) -> list[tuple[str, TraceGroup]]:
    """The groups by one of their figures, or by it in reverse after `-`."""
    name, sign = sort.removeprefix("-"), -1 if sort.startswith("-") else 1

    def place(named: tuple[str, TraceGroup]) -> float:
        group = named[1]
        figures = {
            "traces": group.traces,
            "failed": group.failed / group.traces,
            "errors": group.error_rate.mean,
            "latency": group.latency.p50 if group.latency else None,
            "cost": group.known_cost,
        } | {SCORE + key: trend.mean for key, trend in group.scores.items()}
        if name not in figures and not name.startswith(SCORE):
            raise BadInput(
                _(
                    "Groups can't be sorted by `%(name)s`. %(hint)s",
                    name=name,
                    hint=did_you_mean(name, figures),
                )
            )
        return np.inf if (value := figures.get(name)) is None else sign * value

    return sorted(found.groups.items(), key=place)


def field_named(index: TraceIndex, name: str) -> str:
    """One of `FIELDS`, or `metadata.KEY`. A key may be given alone."""
    if name in FIELDS:
        return name
    key = name.removeprefix(METADATA)
    if index.has(METADATA + key):
        return METADATA + key
    if field := USER if key in USER_KEYS else THREAD if key in THREAD_KEYS else None:
        return field
    known = [*FIELDS, *index.metadata_keys()]
    raise BadInput(
        _("No trace has the field `%(name)s`. %(hint)s", name=name, hint=did_you_mean(key, known))
    )


def _largest_groups(found: Selection, field: str, most: int) -> tuple[dict[str, Rows], int]:
    """The rows of each, and the number of all groups."""
    by_value = found.index.by_value(field)
    by_value = by_number(found.connection, by_value) if field == PROMPT else by_value
    values = sorted(by_value)
    rows = found.traces.rows_of(slots_in(",".join(map(by_value.__getitem__, values))))
    lengths = np.array([by_value[each].count(",") + 1 for each in values], np.intp)
    owners = np.repeat(np.arange(len(values)), lengths)[rows >= 0]
    rows = rows[rows >= 0]
    sizes = np.bincount(owners, minlength=len(values))
    has_none = np.ones(len(found), bool)
    has_none[rows] = False

    def largest() -> Iterator[tuple[str, Rows]]:
        for at in np.argsort(-sizes, kind="stable")[:most].tolist():
            if sizes[at]:
                yield values[at], np.unique(rows[slice(*owners.searchsorted([at, at + 1]))])
        if has_none.any():
            yield NO_VALUE, np.flatnonzero(has_none)

    return dict(largest()), int(np.count_nonzero(sizes) + has_none.any())
