"""Sorts an experiment's filtered trials in memory, and reads only those that are shown."""

from dataclasses import dataclass

import numpy as np

from gradewell.analysis.outcomes import Mask, Rows, count, unanswered
from gradewell.analysis.results import Cell, Numbers
from gradewell.records.filter import SCORE, OutcomeFilter
from gradewell.records.search import search_words
from gradewell.records.trial import Trial
from gradewell.store.experiments.search import place_of
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.paging import Page
from gradewell.workspace.views.trial_filters import (
    class_names,
    kinds,
    of_kind,
    scope_of,
    values_of,
)

PAGE_SIZE = 50
FAILURES_FIRST, DATASET_ORDER = "failures", "order"


@dataclass(frozen=True, slots=True)
class TrialList:
    page: Page[Trial]
    counts: dict[str, int]
    """The number of trials that match each value of `show`."""
    words: list[str]
    numbers: dict[int, int]
    """By revision, each listed example's number in the experiment, from 1."""


def list_trials(
    overview: Overview,
    query: OutcomeFilter,
    number: int = 1,
    size: int = PAGE_SIZE,
    *,
    with_spans: bool = False,
) -> TrialList:
    scope = scope_of(overview, query)
    counts = {name: count(scope & mask) for name, mask in kinds(overview, query.key).items()}
    places = _ordered(overview, query, scope)
    cells = _cells(overview, places[(number - 1) * size : number * size])
    page = Page(overview.trials_at(cells, with_spans=with_spans), number, size, len(places))
    numbers = {overview.results.plan[0][row]: row + 1 for row, _ in cells}
    return TrialList(page, counts, search_words(query.q), numbers)


def whole_counts(overview: Overview) -> dict[str, int]:
    """The number of trials for each value of `show`, with no other filter."""
    return {name: count(mask) for name, mask in kinds(overview).items()}


def listed_ids(overview: Overview, query: OutcomeFilter, most: int) -> list[str]:
    places = _ordered(overview, query, scope_of(overview, query))
    return overview.ids_at(_cells(overview, places[:most]))


def neighbour(overview: Overview, query: OutcomeFilter, trial: Trial, step: int) -> str | None:
    """The id of the trial that is `step` places after this one in the list."""
    places = _ordered(overview, query, scope_of(overview, query))
    wanted = _find(overview, places, trial.example.revision, trial.repetition) + step
    wanted = wanted[(wanted >= 0) & (wanted < len(places))]
    return next(iter(overview.ids_at(_cells(overview, places[wanted]))), None)


def page_holding(overview: Overview, query: OutcomeFilter, trial_id: str) -> int | None:
    """The number of the page that lists this trial, if the filters leave it."""
    with overview.store.read() as connection:
        own = place_of(connection, trial_id)
    if own is None or own.experiment_pk != overview.record.pk:
        return None
    places = _ordered(overview, query, scope_of(overview, query))
    found = _find(overview, places, own.revision, own.repetition)
    return int(found[0]) // PAGE_SIZE + 1 if len(found) else None


def _find(overview: Overview, places: Rows, revision: int, repetition: int) -> Rows:
    rows = np.flatnonzero(overview.revisions == revision)
    return np.flatnonzero(np.isin(places, rows * overview.results.status.shape[1] + repetition))


def _cells(overview: Overview, places: Rows) -> list[Cell]:
    return [divmod(place, overview.results.status.shape[1]) for place in places.tolist()]


def _ordered(overview: Overview, query: OutcomeFilter, scope: Mask) -> Rows:
    shown = scope & of_kind(overview, query.key, query.show or "all")
    sort = query.sort or FAILURES_FIRST
    order = overview.cached(("order", sort, query.key), lambda: _order(overview, sort, query.key))
    places: Rows = order[shown.ravel()[order]]
    return places


def _order(overview: Overview, sort: str, key: str) -> Rows:
    """Trials with no value come last in both directions."""
    name = sort.removeprefix("-")
    sign = 1 if sort == name else -1
    if name == DATASET_ORDER:
        return np.arange(overview.results.status.size)[::sign]
    if name == FAILURES_FIRST:
        return _worst_first(overview, key)[::sign]
    values, score = values_of(overview, name), name.removeprefix(SCORE)
    if score != name and overview.outcomes(score).scale.kind == "class":
        names = class_names(overview, score).ravel().tolist()
        ranks = {each: rank for rank, each in enumerate(sorted(set(names) - {""}))}
        values = np.array([ranks.get(each, np.nan) for each in names], np.float64)
    return np.argsort(sign * values.ravel(), kind="stable")


def _worst_first(overview: Overview, key: str) -> Rows:
    """Wrong answers, then errors, then the rest. Within each, the worst scores come first."""
    wrong = kinds(overview, key)["failed"] & ~unanswered(overview.results.status)
    whole = kinds(overview)
    rank = np.select([wrong, whole["failed"] | whole["errors"] | whole["ungraded"]], [0, 1], 2)
    merits = [_merit(overview, each).ravel() for each in reversed(overview.score_keys(key))]
    return np.lexsort([*merits, rank.ravel()])


def _merit(overview: Overview, key: str) -> Numbers:
    """The key's values, negated if lower is better."""
    outcomes = overview.outcomes(key)
    return -outcomes.values if outcomes.scale.lower_is_better else outcomes.values
