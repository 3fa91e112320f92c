"""Filters and sorts an experiment's trials in memory, and reads only those that are shown."""

from dataclasses import dataclass

import numpy as np

from gradewell.analysis.outcomes import (
    Mask,
    Rows,
    count,
    in_error,
    is_pass_fail,
    not_run,
    unanswered,
)
from gradewell.analysis.results import Cell, Numbers
from gradewell.analysis.summaries.breakdown import rows_by_value
from gradewell.analysis.summaries.classes import predictions
from gradewell.analysis.summaries.repetitions import flaky_rows
from gradewell.analysis.summaries.summary import failing_trials
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.filter import OutcomeFilter
from gradewell.records.search import search_words
from gradewell.records.trial import Status, Trial
from gradewell.store.experiments.search import find_words
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.paging import Page

PAGE_SIZE = 50
FAILURES_FIRST, DATASET_ORDER = "failures", "order"
SCORE = "score:"
_MEASURES = {
    "latency": ("latency",),
    "cost": ("cost",),
    "tokens": ("input_tokens", "output_tokens"),
    "steps": ("model_calls", "tool_calls"),
}


@dataclass(frozen=True, slots=True)
class TrialList:
    page: Page[Trial]
    counts: dict[str, int]
    """The number of trials that match each value of `show`."""
    words: list[str]


def list_trials(
    overview: Overview,
    query: OutcomeFilter,
    number: int = 1,
    size: int = PAGE_SIZE,
    *,
    with_spans: bool = False,
) -> TrialList:
    scope = _scope(overview, query)
    counts = {name: count(scope & mask) for name, mask in _kinds(overview, query.key).items()}
    places = _ordered(overview, query, scope)
    cells = _cells(overview, places[(number - 1) * size : number * size])
    page = Page(overview.trials_at(cells, with_spans=with_spans), number, size, len(places))
    return TrialList(page, counts, search_words(query.q))


def whole_counts(overview: Overview) -> dict[str, int]:
    """The number of trials for each value of `show`, with no other filter."""
    return {name: count(mask) for name, mask in _kinds(overview, "").items()}


def listed_ids(overview: Overview, query: OutcomeFilter, most: int) -> list[str]:
    places = _ordered(overview, query, _scope(overview, query))
    return overview.ids_at(_cells(overview, places[:most]))


def neighbour(overview: Overview, query: OutcomeFilter, trial: Trial, step: int) -> str | None:
    """The id of the trial that is `step` places after this one in the list."""
    places = _ordered(overview, query, _scope(overview, query))
    rows = np.flatnonzero(np.asarray(overview.results.plan[0]) == trial.example.revision)
    own = rows * overview.results.status.shape[1] + trial.repetition
    wanted = np.flatnonzero(np.isin(places, own)) + step
    wanted = wanted[(wanted >= 0) & (wanted < len(places))]
    return next(iter(overview.ids_at(_cells(overview, places[wanted]))), None)


def _cells(overview: Overview, places: Rows) -> list[Cell]:
    return [divmod(place, overview.results.status.shape[1]) for place in places.tolist()]


def _ordered(overview: Overview, query: OutcomeFilter, scope: Mask) -> Rows:
    kinds = _kinds(overview, query.key)
    if (show := query.show or "all") not in kinds:
        raise BadInput(f"There is no filter `{show}`. {did_you_mean(show, kinds)}")
    sort = query.sort or FAILURES_FIRST
    order = overview.cached(("order", sort, query.key), lambda: _order(overview, sort, query.key))
    places: Rows = order[(scope & kinds[show]).ravel()[order]]
    return places


def _kinds(overview: Overview, key: str) -> dict[str, Mask]:
    kinds = overview.cached(("kinds", key), lambda: _kinds_by_outcome(overview, key))
    return kinds | {"labelled": overview.labelled}


def _kinds_by_outcome(overview: Overview, key: str) -> dict[str, Mask]:
    results, status = overview.results, overview.results.status
    done = status == Status.DONE
    wrong, right, ungraded, unsure, flaky = (np.zeros_like(done) for _ in range(5))
    for outcomes in map(overview.outcomes, overview.score_keys(key)):
        ungraded |= outcomes.unknown & done
        unsure |= outcomes.unsure
        if is_pass_fail(outcomes.scale):
            wrong |= outcomes.failing()
            right |= ~np.isnan(outcomes.values)
            flaky[flaky_rows(outcomes)] = True
    return {
        "all": np.ones_like(done),
        "failed": wrong,
        "passed": right & ~wrong & ~ungraded,
        "unsure": unsure,
        "errors": in_error(results),
        "ungraded": ungraded,
        "flaky": flaky,
    }


def _scope(overview: Overview, query: OutcomeFilter) -> Mask:
    """The trials that match every filter except `show`."""
    results = overview.results
    scope: Mask = (results.status != Status.SKIPPED) & ~not_run(results)

    if words := search_words(query.q):
        scope &= overview.cached(("search", *words), lambda: _mentioning(overview, words))
    if query.by and query.group:
        groups = overview.cached(("groups", query.by), lambda: rows_by_value(results, query.by))
        scope &= np.isin(np.arange(len(scope)), groups.get(query.group, []))[:, None]
    if query.finding:
        diagnosis = overview.diagnosis(query.of)
        found = (
            x for x in diagnosis.findings + diagnosis.observations if x.pattern == query.finding
        )
        scope &= overview.marked(diagnosis.failed_cells[i] for x in found for i in x.trial_ids)
    if query.key:
        column = results.columns[overview.score_keys(query.key)[0]]
        for names, wanted in (
            (column.expected_classes, query.expected),
            (column.classes | predictions(column, results.status), query.predicted),
        ):
            if wanted is not None:
                scope &= overview.marked((cell for cell, x in names.items() if x == wanted))
    return scope


def _mentioning(overview: Overview, words: list[str]) -> Mask:
    plan = np.asarray(overview.results.plan[0])
    mask: Mask = np.ones(overview.results.status.shape, np.bool_)
    for hits in find_words(overview.store, overview.record, words):
        asked = np.isin(plan, hits.examples)
        for repetition in range(overview.results.status.shape[1]):
            own = hits.revisions[hits.repetitions == repetition]
            mask[:, repetition] &= asked | np.isin(plan, own)
    return mask


def _order(overview: Overview, sort: str, key: str) -> Rows:
    results = overview.results
    if sort == DATASET_ORDER:
        return np.arange(results.status.size)
    if sort == FAILURES_FIRST:
        failed = _kinds(overview, key)["failed"]
        # Wrong answers come first, then errors. Within each, the worst scores come first.
        rank = np.select([failed & ~unanswered(results.status), failing_trials(results)], [0, 1], 2)
        merits = [_merit(overview, each).ravel() for each in reversed(overview.score_keys(key))]
        return np.lexsort([*merits, rank.ravel()])
    name = sort.removeprefix("-")
    if name in _MEASURES:
        values = np.sum([results.measures[each] for each in _MEASURES[name]], axis=0)
    elif name.startswith(SCORE) and name.removeprefix(SCORE) in results.columns:
        values = overview.outcomes(name.removeprefix(SCORE)).values
    else:
        known = [FAILURES_FIRST, DATASET_ORDER, *_MEASURES, *(SCORE + k for k in results.columns)]
        raise BadInput(f"Trials can't be sorted by `{name}`. {did_you_mean(name, known)}")
    return np.argsort((-values if sort != name else values).ravel(), kind="stable")


def _merit(overview: Overview, key: str) -> Numbers:
    """The key's values, negated if lower is better."""
    outcomes = overview.outcomes(key)
    return -outcomes.values if outcomes.scale.lower_is_better else outcomes.values
