"""Renders an experiment as one HTML file, and experiments for a notebook."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from gradewell.analysis.results import Results
from gradewell.records.errors import BadInput
from gradewell.records.filter import OutcomeFilter
from gradewell.records.trial import Trial
from gradewell.reports.html.rendering import document
from gradewell.wire.transcript import transcript_of
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.views.compared_examples import (
    ChangeFilter,
    compared_example,
    list_compared,
)
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.side_by_side import settings_of, side_by_side, with_prompts
from gradewell.workspace.views.trial_list import list_trials, listed_ids

# A report must be small enough to send by email, and to open quickly.
REPORT_TRIALS, REPORT_TRACES, REPORT_BREAKDOWNS, REPORT_TEXT = 1000, 100, 3, 4000
NOTEBOOK_TRIALS = 5
_READ_AT_ONCE = 20


@dataclass(frozen=True, slots=True)
class _FirstTrials:
    """The first trials of the list. Each pass reads them again, so that few are in memory."""

    overview: Overview
    size: int
    with_spans: bool = False

    def __iter__(self) -> Iterator[Trial]:
        def page(number: int) -> list[Trial]:
            where = self.overview, OutcomeFilter(), number, _READ_AT_ONCE
            return list_trials(*where, with_spans=self.with_spans).page.items

        numbers = range(1, self.size // _READ_AT_ONCE + 2)
        return islice(chain.from_iterable(map(page, numbers)), self.size)


def report_html(overview: Overview) -> str:
    total = list_trials(overview, OutcomeFilter(), size=1).page.total
    breakdowns = []
    for field in overview.grouping_fields()[:REPORT_BREAKDOWNS]:
        with suppress(BadInput):  # It has far more values than its sample showed.
            breakdowns.append(overview.breakdown(field))
    return document(
        "report.html",
        record=overview.record,
        summary=overview.summary,
        breakdowns=breakdowns,
        diagnosis=overview.diagnosis(""),
        total=total,
        trials=_FirstTrials(overview, min(total, REPORT_TRIALS)),
        traced=_FirstTrials(overview, min(total, REPORT_TRACES), with_spans=True),
        traced_ids=set(listed_ids(overview, OutcomeFilter(), REPORT_TRACES)),
        transcript_of=transcript_of,
        settings=settings_of(overview),
        longest=REPORT_TEXT,
    )


def notebook_experiment(experiment: StoredExperiment) -> str:
    overview = Overview.of(experiment)
    trials = list_trials(overview, OutcomeFilter(), size=NOTEBOOK_TRIALS).page
    return document("notebook.html", summary=overview.summary, trials=trials)


def notebook_comparison(sides: Sequence[tuple[StoredExperiment, Results]]) -> str:
    overviews = [Overview(experiment.store, results) for experiment, results in sides]
    found = with_prompts(side_by_side(overviews))
    listed = list_compared(found, ChangeFilter(OutcomeFilter("changed")), size=NOTEBOOK_TRIALS)
    examples = [compared_example(found, each.number) for each in listed.page.items]
    return document("notebook.html", found=found, examples=examples, total=listed.page.total)
