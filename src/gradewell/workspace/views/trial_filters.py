"""The filters on an experiment's trials, each as a mask over its results."""

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.diagnosis.findings import Finding
from gradewell.analysis.outcomes import Mask, in_error, is_pass_fail, not_run
from gradewell.analysis.results import Numbers
from gradewell.analysis.summaries.breakdown import rows_by_value
from gradewell.analysis.summaries.classes import predictions
from gradewell.analysis.summaries.repetitions import flaky_rows
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.filter import SCORE, OutcomeFilter
from gradewell.records.search import search_words
from gradewell.records.translation import _
from gradewell.records.trial import Status
from gradewell.store.experiments.facets import ERROR, trials_by_facet
from gradewell.store.experiments.search import Hits, find_in_comments, find_word
from gradewell.workspace.views.overview import Overview

MEASURES = {
    "latency": ("latency",),
    "tokens": ("input_tokens", "output_tokens"),
    "cost": ("cost",),
    "steps": ("model_calls", "tool_calls"),
}


def kinds(overview: Overview, key: str = "") -> dict[str, Mask]:
    """The trials for each value of `show`, by this score or by all."""
    found = overview.cached(("kinds", key), lambda: _kinds_by_outcome(overview, key))
    found = found | {"labelled": overview.labelled}
    rows = np.isin(overview.revisions, list(overview.corrected()))
    return found | {"corrected": found["all"] & rows[:, None]}


def of_kind(overview: Overview, key: str, name: str) -> Mask:
    if name not in (found := kinds(overview, key)):
        raise BadInput(
            _("There is no filter `%(name)s`. %(hint)s", name=name, hint=did_you_mean(name, found))
        )
    return found[name]


def scope_of(overview: Overview, query: OutcomeFilter) -> Mask:
    """The trials that match every filter except `show`."""
    results = overview.results
    scope: Mask = (results.status != Status.SKIPPED) & ~not_run(results)
    for word in search_words(query.q):
        scope &= _mentioning(overview, word)
    for field, value in (*query.metadata, (query.by, query.group)):
        if field and value:
            scope &= _with_metadata(overview, field, value)
    for key, value in query.scores:
        scope &= _with_score(overview, key, value)
    for limits in query.ranges:
        values = values_of(overview, limits.name)
        scope &= (values >= limits.least) & (values <= limits.most)
    for facet, value in (*query.tools.items(), (ERROR, query.error)):
        if value:
            scope &= _with_facet(overview, facet, value)
    if query.finding:
        cells = overview.diagnosis(query.of).failed_cells
        found = chosen_findings(overview, query)
        scope &= overview.marked(cells[i] for x in found for i in x.trial_ids)
    if query.expected is not None or query.predicted is not None:
        cell = query.matrix, query.expected, query.predicted
        scope &= overview.cached(("cell", *cell), lambda: _in_matrix(overview, *cell))
    return scope


def chosen_findings(overview: Overview, query: OutcomeFilter) -> list[Finding]:
    """Those that the filter names. It names them in English, so that a URL suits every reader."""
    if not query.finding:
        return []
    diagnosis = overview.diagnosis(query.of)
    return [x for x in diagnosis.findings + diagnosis.observations if x.pattern == query.finding]


def values_of(overview: Overview, name: str) -> Numbers:
    """Each trial's value of a measure or `score:KEY`. It is NaN where it is not known."""
    results = overview.results
    if name in MEASURES:
        values: Numbers = np.sum([results.measures[each] for each in MEASURES[name]], axis=0)
        if name == "cost":  # a part of the cost is not the cost
            values[results.measures["unpriced_calls"] > 0] = np.nan
        return values
    if name.startswith(SCORE):
        return overview.outcomes(overview.score_key(name.removeprefix(SCORE))).values
    known = [*MEASURES, *(SCORE + key for key in results.columns)]
    raise BadInput(
        _("Trials have no figure `%(name)s`. %(hint)s", name=name, hint=did_you_mean(name, known))
    )


def class_names(overview: Overview, key: str) -> NDArray[np.object_]:
    """Each trial's class as the summary counts it, or "" if it has none."""

    def names() -> NDArray[np.object_]:
        column = overview.results.columns[key]
        found = np.full(column.values.shape, "", object)
        numbers = ~np.isnan(column.values)
        found[numbers] = [f"{value:g}" for value in column.values[numbers].tolist()]
        for cell, name in column.classes.items():
            found[cell] = name
        found[overview.results.status != Status.DONE] = ""
        return found

    return overview.cached(("classes", key), names)


def facet_counts(overview: Overview, facet: str) -> dict[str, int]:
    """The number of trials with each value of a facet, the commonest first."""
    found = _by_facet(overview).get(facet, {})
    return dict(sorted(((x, len(its)) for x, its in found.items()), key=lambda x: (-x[1], x[0])))


def _kinds_by_outcome(overview: Overview, key: str) -> dict[str, Mask]:
    results, status = overview.results, overview.results.status
    done = status == Status.DONE
    wrong, right, ungraded, waiting, unsure, flaky = (np.zeros_like(done) for _ in range(6))
    for each in overview.score_keys(key):
        outcomes, waits = overview.outcomes(each), results.columns[each].waits(status)
        ungraded |= outcomes.unknown & done & ~waits
        waiting |= waits
        unsure |= outcomes.unsure
        if is_pass_fail(outcomes.scale):
            wrong |= outcomes.failing()
            right |= ~np.isnan(outcomes.values)
            flaky[flaky_rows(outcomes)] = True
    return {
        "all": np.ones_like(done),
        "failed": wrong,
        "passed": right & ~wrong & ~ungraded & ~waiting,
        "unsure": unsure,
        "errors": in_error(results),
        "tool_errors": results.measures["tool_errors"] > 0,
        "ungraded": ungraded,
        "waiting": waiting,
        "flaky": flaky,
        "changed": results.measures["diverged"] > 0,
    }


def _with_score(overview: Overview, key: str, value: str) -> Mask:
    if overview.outcomes(overview.score_key(key)).scale.kind != "class":
        return of_kind(overview, key, value)
    mask: Mask = class_names(overview, key) == value
    return mask


def _with_metadata(overview: Overview, field: str, value: str) -> Mask:
    groups = overview.cached(("groups", field), lambda: rows_by_value(overview.results, field))
    mask = np.zeros(overview.results.status.shape, np.bool_)
    mask[groups.get(value, [])] = True
    return mask


def _by_facet(overview: Overview) -> dict[str, dict[str, NDArray[np.int64]]]:
    return overview.cached("facets", lambda: trials_by_facet(overview.store, overview.record))


def _with_facet(overview: Overview, facet: str, value: str) -> Mask:
    repetitions = overview.record.repetitions
    places = overview.revisions[:, None] * repetitions + np.arange(repetitions)
    return np.isin(places, _by_facet(overview).get(facet, {}).get(value, []))


def _in_matrix(overview: Overview, key: str, expected: str | None, predicted: str | None) -> Mask:
    column = overview.results.columns[overview.score_key(key)]
    if column.grader.scale.kind != "classification":
        raise BadInput(_("The score `%(key)s` has no confusion matrix.", key=key))
    return overview.marked(
        cell
        for cell, name in predictions(column, overview.results.status).items()
        if predicted in (None, name) and expected in (None, column.expected_classes[cell])
    )


def _mentioning(overview: Overview, word: str) -> Mask:
    store, record = overview.store, overview.record
    found = overview.cached(
        ("search", word), lambda: _mask_of(overview, find_word(store, record, word))
    )
    return found | _mask_of(overview, find_in_comments(store, record, word))


def _mask_of(overview: Overview, hits: Hits) -> Mask:
    plan, repetitions = overview.revisions, overview.results.status.shape[1]
    own = [np.isin(plan, hits.revisions[hits.repetitions == each]) for each in range(repetitions)]
    mask: Mask = np.isin(plan, hits.examples)[:, None] | np.column_stack(own)
    return mask
