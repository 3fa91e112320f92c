"""The list of experiments, and the pages of one."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import Response

from gradewell.analysis.comparisons.perturbed import perturbation_result
from gradewell.records.facets import FAILED_TOOL, METADATA, TOOL
from gradewell.records.filter import OutcomeFilter
from gradewell.records.perturbation import GRADED_BY
from gradewell.records.search import search_words
from gradewell.records.translation import ENGLISH, _, in_language
from gradewell.server.web import filter_words
from gradewell.server.web.corrections import correction_notes
from gradewell.server.web.request import PageRequest, download, go_to, whole_number
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.store.annotations.queues import list_queues
from gradewell.store.datasets.catalog import all_datasets
from gradewell.store.experiments.catalog import experiments_on
from gradewell.store.experiments.facets import recent_keys
from gradewell.store.experiments.search import prepare_search
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.hints import quoted, resume_hint
from gradewell.workspace.export.html import report_html
from gradewell.workspace.insights.divergences import shared_changes
from gradewell.workspace.insights.perturbation import perturbation_of
from gradewell.workspace.review import queues as review
from gradewell.workspace.review.disagreements import open_disputes
from gradewell.workspace.views import experiment_list
from gradewell.workspace.views.overview import Overview, QuickOverviews
from gradewell.workspace.views.side_by_side import settings_of
from gradewell.workspace.views.trial_filters import chosen_findings, facet_counts
from gradewell.workspace.views.trial_list import list_trials, listed_ids, page_holding, whole_counts
from gradewell.workspace.views.variants import variant_table, variants_beside

page = Pages()

_PEERS_OFFERED, _KEYS_OFFERED = 30, 30
_SMALL = 2000
"""Up to this many examples, the breakdown is part of the page. Above it, it loads later."""
_PARSED_APART = ("scores", "metadata", "ranges")


@page("/")
def recent(request: PageRequest) -> Response:
    dataset, state = (request.query.get(name, "") for name in ("dataset", "state"))
    query = experiment_list.ExperimentFilter(trial_query(request), dataset, state)
    quick = QuickOverviews(request.overviews, may_lag=not request.is_scripted)
    applied = list(filter_words.applied_filters(query.outcomes))
    if dataset:
        applied.append((_("Dataset: %(name)s", name=dataset), ["dataset"]))
    if state:
        applied.append((filter_words.state_names().get(state, state), ["state"]))
    return show_quickly(
        request,
        quick,
        "experiments.html",
        listed=experiment_list.list_page(quick, query, request.page_number),
        words=search_words(query.outcomes.q),
        applied=applied,
        datasets=all_datasets(request.store),
        keys=recent_keys(request.store, _KEYS_OFFERED),
        metadata=experiment_list.metadata_choices(request.store),
    )


@page("/experiments/{id}")
def experiment(request: PageRequest) -> Response:
    record, query = request.experiment(), trial_query(request)
    quick = QuickOverviews(request.overviews, may_lag=not request.is_scripted)
    overview = quick.of(record)
    if trial_id := request.query.get("at"):  # on the way up from a trial's page
        number = page_holding(overview, query, trial_id) or request.page_number
        return go_to(request.here(f"#t-{trial_id}", at=None, page=number if number > 1 else None))
    groupings = overview.grouping_fields()
    by = query.by or next(iter(groupings), "")
    is_quick = by and len(overview.results.status) <= _SMALL
    can_resume = record.state == "interrupted" and overview.results.plan[1]
    peers = experiments_on(request.store, record.dataset, _PEERS_OFFERED)
    finding = next((each.pattern for each in chosen_findings(overview, query)), query.finding)
    return show_quickly(
        request,
        quick,
        "experiment.html",
        **_about(overview) | {"record": record},
        overview=overview,
        query=query,
        applied=list(filter_words.applied_filters(replace(query, finding=finding))),
        found=list_trials(overview, query, request.page_number),
        counts=whole_counts(overview),
        corrected=overview.corrected(),
        corrections=correction_notes(overview),
        dataset=all_datasets(request.store, record.dataset)[0],
        hint=resume_hint(StoredExperiment(request.store, record)) if can_resume else "",
        metadata=overview.metadata_values(),
        groupings=groupings,
        by=by,
        breakdown=overview.breakdown(by) if is_quick else None,
        perturbed=perturbation_result(overview.results, None),
        variants=variants_beside(request.store, record),
        version=f"{overview.snapshot_id} {len(overview.results.labels)}",
        settings=settings_of(overview),
        peers=[each for each in peers if each.pk != record.pk],
    )


@page("/experiments/{id}/tools")
def tools(request: PageRequest) -> Response:
    overview = request.overview()
    called, failed = (facet_counts(overview, each) for each in (TOOL, FAILED_TOOL))
    return request.show("tool_filters.html", **_about(overview), called=called, failed=failed)


@page("/experiments/{id}/searchable")
def searchable(request: PageRequest) -> Response:
    """A large experiment's page asks for this when its search box gets the focus."""
    if (record := request.experiment()).state != "running":
        prepare_search(request.store, record)
    return Response(status_code=204)


@page("/experiments/{id}/breakdown")
def breakdown(request: PageRequest) -> Response:
    overview = request.overview()
    found = overview.breakdown(request.query.get("by", ""))
    return request.show("breakdown.html", **_about(overview), breakdown=found)


@page("/experiments/{id}/diagnosis")
def diagnosis(request: PageRequest) -> Response:
    """A first look, which asks for the `whole` diagnosis if that would read more trials."""
    overview, key = request.overview(), request.query.get("of", "")
    is_quick = "whole" not in request.query
    found = overview.diagnosis(key, quick=is_quick)
    return request.show(
        "diagnosis.html",
        **_about(overview),
        key=key,
        diagnosis=found,
        is_first_look=is_quick and bool(found.failures) and found.sampled,
    )


@page("/experiments/{id}/variants")
def variants(request: PageRequest) -> Response:
    overview = request.overview()
    records = variants_beside(request.store, overview.record)
    table = variant_table(request.overviews, records) if records else None
    return request.show("variants.html", **_about(overview), table=table)


@page("/experiments/{id}/perturbation")
def perturbation(request: PageRequest) -> Response:
    overview = request.overview()
    found = perturbation_of(StoredExperiment(request.store, overview.record), overview.results)
    key = GRADED_BY[found.kind] if found else ""
    return request.show("perturbation.html", **_about(overview), found=found, key=key)


@page("/experiments/{id}/changes")
def changes(request: PageRequest) -> Response:
    overview = request.overview()
    stored = StoredExperiment(request.store, overview.record)
    found = overview.cached("changes", lambda: shared_changes(stored, overview.results))
    return request.show("replay_changes.html", **_about(overview), changes=found)


@page("/experiments/{id}/report")
def report(request: PageRequest) -> Response:
    overview = request.overview()
    with in_language(ENGLISH):  # a file is passed on, to readers of any language
        html = report_html(overview)
    return download(html, f"{overview.record.name}.html", "text/html")


@page("/experiments/{id}/calibration")
def calibration(request: PageRequest) -> Response:
    overview = request.overview()
    measured, trials = review.measure_judge(overview)
    queues = [
        each for each in list_queues(request.store) if each.experiment_pk == overview.record.pk
    ]
    return request.show(
        "calibration.html",
        **_about(overview),
        corrections=correction_notes(overview),
        disputes=len(open_disputes(request.store, overview.record)),
        measured=measured,
        trials=trials,
        queues=queues,
    )


@page("/experiments/{id}/draw", "POST")
def draw_queue(request: PageRequest) -> Response:
    size = whole_number(request.form.get("size", ""), _("The size"))
    labels = whole_number(request.form.get("labels", "1"), _("The number of labels"))
    queue = review.draw_queue(request.overview(), size, request.form.get("key", ""), labels)
    return request.done("", f"/queues/{queue.id}/next")


@page("/experiments/{id}/queue", "POST")
def queue_listed(request: PageRequest) -> Response:
    overview = request.overview()
    query, record = trial_query(request), overview.record
    ids = listed_ids(overview, query, review.LARGEST_QUEUE)
    name = f"{record.name}, {'unsure' if query.show == 'unsure' else 'picked'}"
    queue = review.start_queue(request.store, name, record.pk, ids)
    return request.done("", f"/queues/{queue.id}/next")


def trial_query(request: PageRequest) -> OutcomeFilter:
    names = (each.name for each in fields(OutcomeFilter) if each.name not in _PARSED_APART)
    given: dict[str, Any] = {name: request.query[name] for name in names if name in request.query}
    query = OutcomeFilter(
        **given,
        scores=tuple(request.prefixed("score.").items()),
        metadata=tuple(request.prefixed(METADATA).items()),
        ranges=request.ranges,
    )
    if query.matrix or (query.expected is None and query.predicted is None):
        return query
    return replace(query, matrix=query.key)


def show_quickly(
    request: PageRequest, quick: QuickOverviews, template: str, **shown: Any
) -> Response:
    """If the page has earlier figures, it says so, and the new ones are read once it is sent."""
    response = request.show(template, is_behind=bool(quick.behind), names=filter_words, **shown)
    response.background = BackgroundTask(quick.catch_up) if quick.behind else None
    return response


def _about(overview: Overview) -> dict[str, Any]:
    base = f"/experiments/{overview.record.id}"
    return {
        "record": overview.record,
        "summary": overview.summary,
        "quoted_name": quoted(overview.record.name),
        "base": base,
        "link": partial(address, base),
    }
