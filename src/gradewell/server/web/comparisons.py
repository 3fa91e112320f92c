"""The pages that compare experiments."""

from starlette.responses import Response

from gradewell.records.errors import BadInput
from gradewell.server.web.request import PageRequest
from gradewell.server.web.routing import Pages
from gradewell.store.annotations.listing import pairwise_tally
from gradewell.workspace.views.side_by_side import MOST_EXPERIMENTS, side_by_side

page = Pages()


@page("/compare")
def compare(request: PageRequest) -> Response:
    """The first `e` is the baseline. If they were selected in a list, the oldest is."""
    named = list(dict.fromkeys(filter(None, [*request.all("e"), *request.all("ticked")])))
    if not 2 <= len(named) <= MOST_EXPERIMENTS:
        raise BadInput(f"Select from 2 to {MOST_EXPERIMENTS} experiments to compare.")
    overviews = list(map(request.overview, named))
    if "ticked" in request.query:
        ids = [each.record.id for each in sorted(overviews, key=lambda each: each.record.pk)]
        return request.done("", request.here(e=ids, ticked=None))
    show, key = request.query.get("show") or "changed", request.query.get("key", "")
    pks = [each.record.pk for each in overviews]
    pairwise = request.query.get("pairwise", "").replace("-", "")
    return request.show(
        "compare.html",
        found=side_by_side(overviews, show, key, request.page_number),
        show=show,
        key=key,
        pairwise=pairwise_tally(request.store, pks, pairwise) if pairwise else {},
    )
