"""An experiment as one HTML file to send, and experiments as a notebook draws them."""

from collections.abc import Sequence
from contextlib import suppress

from gradewell.analysis.results import Results
from gradewell.records.errors import BadInput
from gradewell.records.filter import OutcomeFilter
from gradewell.reports.html.rendering import document
from gradewell.wire.transcript import transcript_of
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.side_by_side import settings_of, side_by_side
from gradewell.workspace.views.trial_list import list_trials

# A report has to go through a mail server, and open at once.
REPORT_TRIALS, REPORT_TRACES, REPORT_BREAKDOWNS, REPORT_TEXT = 1000, 100, 3, 4000
NOTEBOOK_TRIALS = 5


def report_html(overview: Overview) -> str:
    traced = list_trials(overview, OutcomeFilter(), size=REPORT_TRACES, with_spans=True).page.items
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
        trials=list_trials(overview, OutcomeFilter(), size=REPORT_TRIALS).page,
        traced=traced,
        transcripts={x.id: transcript_of(x.inputs, x.outputs, x.spans) for x in traced},
        settings=settings_of(overview),
        longest=REPORT_TEXT,
    )


def notebook_experiment(experiment: StoredExperiment) -> str:
    overview = Overview.of(experiment)
    trials = list_trials(overview, OutcomeFilter(), size=NOTEBOOK_TRIALS).page
    return document("notebook.html", summary=overview.summary, trials=trials)


def notebook_comparison(sides: Sequence[tuple[StoredExperiment, Results]]) -> str:
    overviews = [Overview(experiment.store, results) for experiment, results in sides]
    return document("notebook.html", found=side_by_side(overviews, size=NOTEBOOK_TRIALS))
