"""Filters and sorts a comparison's examples in memory, and reads only those that are shown."""

from dataclasses import dataclass, replace

import numpy as np

from gradewell.analysis.outcomes import Mask, Rows, count
from gradewell.analysis.results import Cell, Numbers
from gradewell.records.errors import BadInput, NotFound, did_you_mean
from gradewell.records.filter import SCORE, OutcomeFilter
from gradewell.records.search import search_words
from gradewell.records.translation import _
from gradewell.records.trial import Trial
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.paging import Page
from gradewell.workspace.views.side_by_side import SideBySide
from gradewell.workspace.views.trial_filters import scope_of
from gradewell.workspace.views.trial_list import DATASET_ORDER

PAGE_SIZE = 20
BROKEN_FIRST = "broken"


@dataclass(frozen=True, slots=True)
class ChangeFilter:
    outcomes: OutcomeFilter
    """`show` and each of `scores` name a kind of change. Tools and errors may be any side's."""
    candidate: str = ""
    """The id of the only candidate whose changes count."""


@dataclass(frozen=True, slots=True)
class Side:
    """One experiment's result on an example."""

    trial: Trial
    means: dict[str, float]
    """Each key's mean over the repetitions."""
    broken: list[str]
    fixed: list[str]
    """The keys in which it is worse, and better, than the baseline."""


@dataclass(frozen=True, slots=True)
class ComparedExample:
    number: int
    """Its place in the baseline, from 1."""
    sides: list[Side | None]
    """The baseline first. None where an experiment did not run it."""

    @property
    def trials(self) -> list[Trial | None]:
        return [side.trial if side else None for side in self.sides]


@dataclass(frozen=True, slots=True)
class ComparedList:
    page: Page[ComparedExample]
    show: str
    counts: dict[str, int]
    """The number of examples that match each value of `show`."""
    pairs: int
    words: list[str]


def list_compared(
    found: SideBySide, query: ChangeFilter, number: int = 1, size: int = PAGE_SIZE
) -> ComparedList:
    """With no `show`, it lists the examples whose score changed, or all if none did."""
    wanted, chosen = query.outcomes, _chosen(found, query.candidate)
    gains = _gains(found, chosen, wanted.key)
    kinds, scope = _kinds(found, chosen, gains), _scope(found, chosen, wanted)
    counts = {name: count(mask & scope) for name, mask in kinds.items()}
    show = wanted.show or ("changed" if kinds["changed"].any() else "all")
    rows = _ordered(
        found, chosen, gains, np.flatnonzero(_of_kind(kinds, show) & scope), wanted.sort
    )
    shown = _examples(found, rows[(number - 1) * size : number * size].tolist(), wanted.key)
    page = Page([each for each in shown if any(each.sides)], number, size, len(rows))
    return ComparedList(page, show, counts, count(kinds["all"]), search_words(wanted.q))


def compared_example(found: SideBySide, number: int, key: str = "") -> ComparedExample:
    """One example, with its trials' whole traces."""
    if 1 <= number <= len(found.partners[0]):
        [example] = _examples(found, [number - 1], key, with_spans=True)
        if any(example.sides):
            return example
    raise NotFound(_("The comparison has no example number %(number)s.", number=number))


def _chosen(found: SideBySide, candidate: str) -> list[int]:
    ids = [each.record.id for each in found.overviews[1:]]
    if candidate and candidate not in ids:
        raise BadInput(_("`%(candidate)s` is not one of the candidates.", candidate=candidate))
    return [place for place, each in enumerate(ids) if candidate in ("", each)]


def _gains(found: SideBySide, chosen: list[int], key: str) -> tuple[Numbers, Numbers]:
    """Each example's worst and best change, among these candidates and in this key or any."""
    if key and key not in found.keys:
        raise BadInput(
            _(
                "They share no score `%(key)s`. %(hint)s",
                key=key,
                hint=did_you_mean(key, found.keys),
            )
        )
    own = (gain for n in chosen for name, gain in found.gains[n].items() if key in ("", name))
    table = np.array([np.zeros(len(found.partners[0])), *own])
    return table.min(axis=0), table.max(axis=0)


def _kinds(found: SideBySide, chosen: list[int], gains: tuple[Numbers, Numbers]) -> dict[str, Mask]:
    paired = np.any([found.partners[n] >= 0 for n in chosen], axis=0)
    broken, fixed = gains[0] < 0, gains[1] > 0
    changed = broken | fixed
    return {
        "changed": changed,
        "broken": broken,
        "fixed": fixed,
        "same": paired & ~changed,
        "all": paired,
    }


def _of_kind(kinds: dict[str, Mask], name: str) -> Mask:
    if name not in kinds:
        raise BadInput(
            _("There is no filter `%(name)s`. %(hint)s", name=name, hint=did_you_mean(name, kinds))
        )
    return kinds[name]


def _scope(found: SideBySide, chosen: list[int], query: OutcomeFilter) -> Mask:
    """The baseline's rows that match every filter except `show`."""
    baseline = found.overviews[0]
    scope = np.ones(len(found.partners[0]), np.bool_)
    if query.metadata:
        scope &= scope_of(baseline, OutcomeFilter(metadata=query.metadata)).any(axis=1)
    for key, kind in query.scores:
        scope &= _of_kind(_kinds(found, chosen, _gains(found, chosen, key)), kind)
    own = OutcomeFilter(
        q=query.q, tool=query.tool, failed_tool=query.failed_tool, error=query.error
    )
    if own != OutcomeFilter():
        matches = np.asarray(scope_of(baseline, own).any(axis=1))
        for n in chosen:
            partners = found.partners[n]
            theirs = np.asarray(scope_of(found.overviews[n + 1], own).any(axis=1))
            matches |= theirs[partners] & (partners >= 0)
        scope &= matches
    return scope


def _ordered(
    found: SideBySide, chosen: list[int], gains: tuple[Numbers, Numbers], rows: Rows, sort: str
) -> Rows:
    """Rising order is the largest loss first. Unless a score is named, the unchanged come last."""
    name = sort.removeprefix("-") or BROKEN_FIRST
    is_falling = sort.startswith("-")
    if name == DATASET_ORDER:
        return rows[::-1] if is_falling else rows
    if name.startswith(SCORE):
        gains = _gains(found, chosen, name.removeprefix(SCORE))
    elif name != BROKEN_FIRST:
        known = [BROKEN_FIRST, DATASET_ORDER, *(SCORE + key for key in found.keys)]
        raise BadInput(
            _("There is no order `%(name)s`. %(hint)s", name=name, hint=did_you_mean(name, known))
        )
    loss, gain = gains[0][rows], gains[1][rows]
    first, second = (-gain, -loss) if is_falling else (loss, gain)
    rank = np.where(first < 0, first, second)
    if name == BROKEN_FIRST:
        return rows[np.lexsort((-np.abs(rank), np.select([rank < 0, rank > 0], [0, 1], 2)))]
    return rows[np.argsort(rank, kind="stable")]


def _examples(
    found: SideBySide, rows: list[int], key: str, *, with_spans: bool = False
) -> list[ComparedExample]:
    """Of several repetitions, each side has the one that shows the change most clearly."""
    columns, leads = [], dict[int, tuple[str, int]]()
    for overview, partners, gains in zip(
        found.overviews[1:], found.partners, found.gains, strict=True
    ):
        cells = []
        for row in rows:
            changed = [(k, 1 if x[row] > 0 else -1) for k, x in gains.items() if x[row]]
            lead = min(changed, key=lambda each: (each[0] != key, each[1]), default=("", 0))
            if changed:
                leads.setdefault(row, (lead[0], -lead[1]))
            cells.append(_extreme(overview, int(partners[row]), *lead))
        columns.append(
            [
                side
                and replace(
                    side,
                    broken=[name for name, gain in gains.items() if gain[row] < 0],
                    fixed=[name for name, gain in gains.items() if gain[row] > 0],
                )
                for row, side in zip(rows, _sides(overview, cells, with_spans), strict=True)
            ]
        )
    cells = [_extreme(found.overviews[0], row, *leads.get(row, ("", 0))) for row in rows]
    first = _sides(found.overviews[0], cells, with_spans)
    return [ComparedExample(n + 1, sides) for n, *sides in zip(rows, first, *columns, strict=True)]


def _extreme(overview: Overview, row: int, key: str, sign: int) -> Cell:
    """The repetition that is best (+1) or worst (-1) in this key."""
    if row < 0 or key not in overview.results.columns:
        return row, 0
    outcomes = overview.outcomes(key)
    merits = outcomes.values[row] * (-sign if outcomes.scale.lower_is_better else sign)
    return row, int(np.nan_to_num(merits, nan=-np.inf).argmax())


def _sides(overview: Overview, cells: list[Cell], with_spans: bool) -> list[Side | None]:
    trials = overview.trials_at([cell for cell in cells if cell[0] >= 0], with_spans=with_spans)
    found, plan = {x.example.revision: x for x in trials if x.id}, overview.results.plan[0]
    return [
        Side(found[plan[row]], _means(overview, row), [], [])
        if row >= 0 and plan[row] in found
        else None
        for row, _ in cells
    ]


def _means(overview: Overview, row: int) -> dict[str, float]:
    values = {key: overview.outcomes(key).values[row] for key in overview.results.columns}
    graded = {key: each[~np.isnan(each)] for key, each in values.items()}
    return {key: float(each.mean()) for key, each in graded.items() if len(each)}
