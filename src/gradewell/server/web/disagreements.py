"""The pages on which disagreements between people are settled."""

from dataclasses import replace

from starlette.responses import Response

from gradewell.records.annotation import Source
from gradewell.records.project import ProjectRecord
from gradewell.records.translation import _
from gradewell.server.web.labels import about_forms, has_verdict, save_form
from gradewell.server.web.queues import source_named
from gradewell.server.web.request import PageRequest
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.server.web.traces import about_trace
from gradewell.workspace.review.disagreements import dispute_rows, open_disputes
from gradewell.workspace.review.labelling import Question
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.traces import view_trace

page = Pages()

_SHOWN = 50


@page("/disagreements")
def all_disagreements(request: PageRequest) -> Response:
    source = _source(request)
    listed = page_of(open_disputes(request.store, source), request.page_number, _SHOWN)
    previews = dispute_rows(request.store, listed.items)
    return request.show("disagreements.html", listed=listed, previews=previews, source=source)


@page("/disagreements/{id}")
def disagreement(request: PageRequest) -> Response:
    """It shows people's labels and not the judge's verdict, which the settlement will measure."""
    view = view_trace(request.overviews, request.id())
    labels = [each for each in view.annotations if each.source is Source.REVIEWER]
    shown = about_trace(request, replace(view.without_verdicts(), annotations=labels))
    return request.show("settle.html", **shown | about_forms(request, view, _question(request)))


@page("/disagreements/{id}", "POST")
def settle(request: PageRequest) -> Response:
    notices = save_form(request, view_trace(request.overviews, request.id()), _question(request))
    if not has_verdict(request):
        return request.done(" ".join(notices), request.here())
    source = _source(request)
    then = address("/disagreements", of=source and source.id)
    for left in open_disputes(request.store, source)[:1]:
        then = address(
            f"/disagreements/{left.span_id}", key=left.key or None, of=source and source.id
        )
    return request.done(" ".join([_("It is settled."), *notices]), then)


def _source(request: PageRequest) -> ProjectRecord | None:
    return source_named(request, request.query["of"]) if request.query.get("of") else None


def _question(request: PageRequest) -> Question:
    return Question(request.query.get("key", ""), settles=True)
