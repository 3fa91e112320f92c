"""The list of experiments, and the pages of one."""

from dataclasses import asdict, fields
from functools import partial
from typing import Any

from starlette.responses import Response

from gradewell.records.filter import OutcomeFilter
from gradewell.records.search import search_words
from gradewell.server.web.request import PageRequest, download, whole_number
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.store.annotations.queues import list_queues
from gradewell.store.datasets.catalog import all_datasets
from gradewell.store.experiments.catalog import experiments_on
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.hints import quoted, resume_hint
from gradewell.workspace.export.html import report_html
from gradewell.workspace.review import queues as review
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.side_by_side import settings_of
from gradewell.workspace.views.trial_list import list_trials, listed_ids, whole_counts

page = Pages()

_PEERS_OFFERED = 30
_SMALL = 2000
"""Up to this many examples, the breakdown is part of the page. Above it, it loads later."""


@page("/")
def recent(request: PageRequest) -> Response:
    words = search_words(request.query.get("q", ""))
    listed = request.overviews.page(words, request.page_number)
    return request.show("experiments.html", listed=listed, words=words)


@page("/experiments/{id}")
def experiment(request: PageRequest) -> Response:
    overview, query = request.overview(), trial_query(request)
    record, groupings = overview.record, overview.grouping_fields()
    by = query.by or next(iter(groupings), "")
    is_quick = by and len(overview.results.status) <= _SMALL
    can_resume = record.state == "interrupted" and overview.results.plan[1]
    peers = experiments_on(request.store, record.dataset, _PEERS_OFFERED)
    return request.show(
        "experiment.html",
        **_about(overview),
        query=query,
        carried=carried(query),
        found=list_trials(overview, query, request.page_number),
        counts=whole_counts(overview),
        dataset=all_datasets(request.store, record.dataset)[0],
        hint=resume_hint(StoredExperiment(request.store, record)) if can_resume else "",
        groupings=groupings,
        by=by,
        breakdown=overview.breakdown(by) if is_quick else None,
        settings=settings_of(overview),
        peers=[each for each in peers if each.pk != record.pk],
    )


@page("/experiments/{id}/breakdown")
def breakdown(request: PageRequest) -> Response:
    overview = request.overview()
    found = overview.breakdown(request.query.get("by", ""))
    return request.show("breakdown.html", **_about(overview), breakdown=found)


@page("/experiments/{id}/diagnosis")
def diagnosis(request: PageRequest) -> Response:
    overview, key = request.overview(), request.query.get("of", "")
    return request.show(
        "diagnosis.html", **_about(overview), key=key, diagnosis=overview.diagnosis(key)
    )


@page("/experiments/{id}/report")
def report(request: PageRequest) -> Response:
    overview = request.overview()
    return download(report_html(overview), f"{overview.record.name}.html", "text/html")


@page("/experiments/{id}/calibration")
def calibration(request: PageRequest) -> Response:
    overview = request.overview()
    measured, trials = review.measure_judge(overview)
    queues = [
        each for each in list_queues(request.store) if each.experiment_pk == overview.record.pk
    ]
    return request.show(
        "calibration.html", **_about(overview), measured=measured, trials=trials, queues=queues
    )


@page("/experiments/{id}/draw", "POST")
def draw_queue(request: PageRequest) -> Response:
    size = whole_number(request.form.get("size", ""), "The size")
    queue = review.draw_queue(request.overview(), size, request.form.get("key", ""))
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
    names = (each.name for each in fields(OutcomeFilter))
    return OutcomeFilter(**{name: request.query[name] for name in names if name in request.query})


def carried(query: OutcomeFilter) -> dict[str, str]:
    """The URL parameters that keep a list's filters on another page."""
    unset = asdict(OutcomeFilter())
    return {name: value for name, value in asdict(query).items() if value != unset[name]}


def _about(overview: Overview) -> dict[str, Any]:
    base = f"/experiments/{overview.record.id}"
    return {
        "record": overview.record,
        "summary": overview.summary,
        "quoted_name": quoted(overview.record.name),
        "base": base,
        "link": partial(address, f"{base}#trials"),
    }
