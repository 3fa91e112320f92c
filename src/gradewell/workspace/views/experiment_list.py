"""Filters and sorts the list of experiments."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from gradewell.analysis.summaries.breakdown import texts_of
from gradewell.analysis.summaries.summary import Summary
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.filter import SCORE, OutcomeFilter
from gradewell.records.search import search_words
from gradewell.records.translation import _
from gradewell.records.values import Fields, folded
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import experiments_by_pk, list_experiments
from gradewell.store.experiments.search import experiments_matching
from gradewell.workspace.views.overview import QuickOverviews
from gradewell.workspace.views.paging import Page, page_of

Row = tuple[ExperimentRecord, Summary]
SummaryOf = Callable[[ExperimentRecord], Summary]

PAGE_SIZE = 20
NEWEST_FIRST = "-start"
_RECORDS_SAMPLED, _MOST_FIELDS, _LONGEST_VALUE = 200, 12, 80

_OF_RECORD: dict[str, Callable[[ExperimentRecord], str | float]] = {
    "start": attrgetter("pk"),
    "name": lambda record: folded(record.name),
    "dataset": lambda record: folded(record.dataset),
}
_OF_SUMMARY: dict[str, Callable[[Summary], float | None]] = {
    "trials": attrgetter("trials"),
    "errors": attrgetter("errors"),
    "latency": lambda each: each.efficiency.latency.p50 if each.efficiency.latency else None,
    "cost": attrgetter("efficiency.cost"),
}


@dataclass(frozen=True, slots=True)
class ExperimentFilter:
    outcomes: OutcomeFilter
    """An experiment matches a tool or a kind of error if one of its trials does."""
    dataset: str = ""
    state: str = ""


def list_page(overviews: QuickOverviews, query: ExperimentFilter, number: int) -> Page[Row]:
    """One page. Summaries off the page are read only if the filters or the order need them."""
    store, summary_of, outcomes = overviews.store, overviews.summary_of, query.outcomes
    pks = experiments_matching(store, search_words(outcomes.q), None)
    if query == ExperimentFilter(OutcomeFilter(q=outcomes.q)):
        records = experiments_by_pk(store, page_of(pks, number, PAGE_SIZE).items)
        return Page([(each, summary_of(each)) for each in records], number, PAGE_SIZE, len(pks))
    wanted = set(pks)
    records = [each for each in list_experiments(store) if each.pk in wanted and _fits(each, query)]
    for facet, tool in outcomes.tools.items():
        records = [each for each in records if tool in overviews.facets_of(each).get(facet, ())]
    if outcomes.ranges or outcomes.error:
        records = [each for each in records if _has_figures(summary_of(each), outcomes)]
    page = page_of(_sorted(records, summary_of, outcomes.sort or NEWEST_FIRST), number, PAGE_SIZE)
    return Page([(each, summary_of(each)) for each in page.items], number, PAGE_SIZE, page.total)


def metadata_choices(store: Store) -> dict[str, list[str]]:
    """The commonest metadata fields and parameters of recent experiments, with their values."""
    values: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record in list_experiments(store, limit=_RECORDS_SAMPLED):
        for name, value in _metadata(record).items():
            values[name].update(text for text in texts_of(value) if len(text) <= _LONGEST_VALUE)
    names = sorted(filter(values.get, values), key=lambda name: -values[name].total())
    return {name: list(values[name]) for name in names[:_MOST_FIELDS]}


def _metadata(record: ExperimentRecord) -> Fields:
    return record.metadata | (record.settings.get("parameters") or {})


def _fits(record: ExperimentRecord, query: ExperimentFilter) -> bool:
    return (
        query.dataset in ("", record.dataset)
        and query.state in ("", record.state)
        and all(x in texts_of(_metadata(record).get(name)) for name, x in query.outcomes.metadata)
    )


def _has_figures(summary: Summary, query: OutcomeFilter) -> bool:
    if query.error and query.error not in summary.stability.error_kinds:
        return False
    values = ((each, _figure(each.name)(summary)) for each in query.ranges)
    return all(value is not None and each.least <= value <= each.most for each, value in values)


def _figure(name: str) -> Callable[[Summary], float | None]:
    if name.startswith(SCORE):
        return lambda each: getattr(each.scores.get(name.removeprefix(SCORE)), "mean", None)
    if name not in _OF_SUMMARY:
        known = [*_OF_SUMMARY, *(each for each in _OF_RECORD if each != name), f"{SCORE}KEY"]
        raise BadInput(
            _(
                "Experiments have no figure `%(name)s`. %(hint)s",
                name=name,
                hint=did_you_mean(name, known),
            )
        )
    return _OF_SUMMARY[name]


def _sorted(
    records: Sequence[ExperimentRecord], summary_of: SummaryOf, sort: str
) -> list[ExperimentRecord]:
    """Those with no value come last, and ties stay newest first."""
    name = sort.removeprefix("-")
    if name in _OF_RECORD:
        return sorted(records, key=_OF_RECORD[name], reverse=sort != name)
    figure, sign = _figure(name), 1 if sort == name else -1

    def place(record: ExperimentRecord) -> tuple[bool, float]:
        value = figure(summary_of(record))
        return value is None, sign * (value or 0.0)

    return sorted(records, key=place)
