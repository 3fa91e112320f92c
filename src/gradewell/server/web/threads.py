"""The pages of threads: a project's list, and one conversation."""

import math

from starlette.responses import Response

from gradewell.records.errors import BadInput, NotFound
from gradewell.records.search import search_words
from gradewell.records.thread import OF_THREAD, TURNS_GRADED
from gradewell.records.transcript import Transcript
from gradewell.records.translation import _
from gradewell.reports.threads import thread_cost
from gradewell.reports.verdicts import thread_outcome
from gradewell.server.web.datasets import change_notice
from gradewell.server.web.request import PageRequest, go_to
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.server.web.trace_query import moment_in
from gradewell.store.datasets.catalog import all_datasets
from gradewell.store.traces.threads import ThreadFilter
from gradewell.workspace.experiments.hints import quoted
from gradewell.workspace.projects.examples import add_threads, add_traces
from gradewell.workspace.projects.project import Project
from gradewell.workspace.projects.threads import (
    list_threads,
    place_in_thread,
    read_thread,
    with_search,
)
from gradewell.workspace.views.paging import Page
from gradewell.workspace.views.traces import find_span

page = Pages()

THREADS_SHOWN, TURNS_SHOWN = 50, 20
_WORDS = {"thread_outcome": thread_outcome, "thread_cost": thread_cost, "OF_THREAD": OF_THREAD}


@page("/projects/{id}/threads")
def all_threads(request: PageRequest) -> Response:
    project, query, number = _project(request), request.query, request.page_number
    wanted = ThreadFilter(
        moment_in(request, "since") or 0.0,
        moment_in(request, "until") or math.inf,
        query.get("show") or "all",
        (query.get("sort") or "last").removeprefix("-"),
    )
    offset, searched_from, is_indexed = (number - 1) * THREADS_SHOWN, None, False
    if words := query.get("q", "").strip():
        enough = offset + THREADS_SHOWN + 1
        wanted, searched_from, is_indexed = with_search(
            request.store, project.record, wanted, words, enough
        )
    found = list_threads(request.store, project.record, wanted, offset, THREADS_SHOWN + 1)
    listed = Page(found[:THREADS_SHOWN], number, THREADS_SHOWN, offset + len(found), False)
    return request.show(
        "threads.html",
        200,
        project=project,
        listed=listed,
        wanted=wanted,
        searched_from=searched_from,
        is_indexed=is_indexed,
        sought=search_words(words),
        **_WORDS,
    )


@page("/projects/{id}/thread")
def thread(request: PageRequest) -> Response:
    return _show(request, "thread.html", datasets=all_datasets(request.store))


@page("/projects/{id}/thread/panel")
def thread_panel(request: PageRequest) -> Response:
    return _show(request, "thread_panel.html")


@page("/traces/{id}/thread")
def thread_of_trace(request: PageRequest) -> Response:
    span, project, _links = find_span(request.store, request.id())
    thread_id = find_span(request.store, span.trace_id)[0].thread_id
    if not thread_id or not (
        place := place_in_thread(request.store, project, thread_id, span.trace_id)
    ):
        raise NotFound(_("This trace belongs to no thread."))
    number = (place[0] - 1) // TURNS_SHOWN + 1
    path = f"/projects/{project.id}/thread#turn-{place[0]}"
    return go_to(address(path, id=thread_id, page=number if number > 1 else None))


@page("/projects/{id}/thread/example", "POST")
def add_to_dataset(request: PageRequest) -> Response:
    project, form, thread_id = _project(request), request.form, request.query.get("id", "")
    if not (name := form.get("dataset_name", "").strip()):
        raise BadInput(_("Name the dataset. A new name creates a new dataset."))
    is_scenario = form.get("kind") == "scenario"
    answer = None if is_scenario else form.get("answer", "").strip() or None
    if trace_id := form.get("up_to"):
        changed = add_traces(request.store, name, [trace_id], answer, as_scenario=is_scenario)
    else:
        changed = add_threads(
            request.store, name, project.record, [thread_id], answer, as_scenario=is_scenario
        )
    notice = " ".join([change_notice(changed), *changed.notes])
    return request.done(notice, address(f"/projects/{project.id}/thread", id=thread_id))


def _show(request: PageRequest, template: str, **more: object) -> Response:
    project, number = _project(request), request.page_number
    offset, thread_id = (number - 1) * TURNS_SHOWN, request.query.get("id", "")
    found = read_thread(request.store, project.record, thread_id, offset, TURNS_SHOWN)
    graded = [(each.details or {}).get(TURNS_GRADED) for each in found.scores.values()]
    return request.show(
        template,
        200,
        project=project,
        quoted_name=quoted(project.name),
        thread=found,
        turns=Page(found.turns, number, TURNS_SHOWN, found.summary.turn_count),
        graded_at=min(filter(None, graded), default=None),
        as_transcript=Transcript,
        **_WORDS | more,
    )


def _project(request: PageRequest) -> Project:
    return Project.load(request.part("id"), store=request.store)
