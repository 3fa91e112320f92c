"""The pages that compare experiments."""

from collections import Counter
from functools import partial

from starlette.responses import Response

from gradewell.records.errors import BadInput
from gradewell.records.facets import FAILED_TOOL, METADATA, TOOL
from gradewell.records.filter import OutcomeFilter
from gradewell.records.translation import _
from gradewell.server.web.filter_words import applied_filters, change_names
from gradewell.server.web.request import PageRequest, whole_number
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.store.annotations.listing import pairwise_tally
from gradewell.workspace.views.compared_examples import (
    ChangeFilter,
    compared_example,
    list_compared,
)
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.side_by_side import MOST_EXPERIMENTS, side_by_side, with_prompts
from gradewell.workspace.views.trial_filters import facet_counts
from gradewell.workspace.views.variants import variant_table

page = Pages()

_FILTERS = ("show", "key", "q", "sort", "tool", "failed_tool", "error")


@page("/compare")
def compare(request: PageRequest) -> Response:
    """The first `e` is the baseline. If they were selected in a list, the oldest is."""
    overviews = _overviews(request)
    if "ticked" in request.query:
        ids = [each.record.id for each in sorted(overviews, key=lambda each: each.record.pk)]
        return request.done("", request.here(e=ids, ticked=None))
    found, query = side_by_side(overviews), _query(request)
    pks = [each.record.pk for each in overviews]
    pairwise = request.query.get("pairwise", "").replace("-", "")
    errors = (Counter(each.summary.stability.error_kinds) for each in overviews)
    return request.show(
        "compare.html",
        found=found,
        query=query,
        listed=list_compared(found, query, request.page_number),
        kinds=change_names(),
        applied=list(applied_filters(query.outcomes, change_names())),
        metadata=overviews[0].metadata_values(),
        errors=sum(errors, Counter[str]()),
        link=partial(address, "/compare", e=[each.record.id for each in overviews]),
        version=" ".join(each.snapshot_id for each in overviews),
        pairwise=pairwise_tally(request.store, pks, pairwise) if pairwise else {},
    )


@page("/compare/examples/{number}")
def example(request: PageRequest) -> Response:
    found = side_by_side(_overviews(request))
    number = whole_number(request.part("number"), _("The example's number"))
    place = request.query.get("page")
    return request.show(
        "compared_example.html",
        found=found,
        case=compared_example(found, number, request.query.get("key", "")),
        up=address(f"/compare#t-{number}", **request.list_parameters, page=place),
    )


@page("/compare/prompts")
def prompts(request: PageRequest) -> Response:
    found = with_prompts(side_by_side(_overviews(request)))
    return request.show("compared_prompts.html", found=found)


@page("/compare/variants")
def variants(request: PageRequest) -> Response:
    overviews = _overviews(request)
    return request.show(
        "variants.html",
        record=overviews[0].record,
        summary=overviews[0].summary,
        is_baseline=True,
        table=variant_table(request.overviews, [each.record for each in overviews]),
    )


@page("/compare/tools")
def tools(request: PageRequest) -> Response:
    overviews = _overviews(request)

    def counts(facet: str) -> dict[str, int]:
        each_side = (Counter(facet_counts(each, facet)) for each in overviews)
        return dict(sum(each_side, Counter[str]()).most_common())

    record, called, failed = overviews[0].record, counts(TOOL), counts(FAILED_TOOL)
    return request.show("tool_filters.html", record=record, called=called, failed=failed)


def _overviews(request: PageRequest) -> list[Overview]:
    named = list(dict.fromkeys(filter(None, [*request.all("e"), *request.all("ticked")])))
    if not 2 <= len(named) <= MOST_EXPERIMENTS:
        most = MOST_EXPERIMENTS
        raise BadInput(_("Select from 2 to %(most)s experiments to compare.", most=most))
    return list(map(request.overview, named))


def _query(request: PageRequest) -> ChangeFilter:
    show, key, q, sort, tool, failed_tool, error = (request.query.get(x, "") for x in _FILTERS)
    outcomes = OutcomeFilter(
        show,
        key,
        q,
        sort,
        tool=tool,
        failed_tool=failed_tool,
        error=error,
        scores=tuple(request.prefixed("score.").items()),
        metadata=tuple(request.prefixed(METADATA).items()),
    )
    return ChangeFilter(outcomes, request.query.get("candidate", ""))
