"""The view of one trace, from a trial or from production."""

from dataclasses import dataclass, replace

from gradewell.analysis.summaries.summary import Summary
from gradewell.records.dataset import RevisionRange
from gradewell.records.errors import NotFound
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.feedback import Feedback
from gradewell.records.hiding import shown_spans
from gradewell.records.project import ProjectRecord
from gradewell.records.score import Label
from gradewell.records.span import Span
from gradewell.records.span_update import Links
from gradewell.records.transcript import Transcript
from gradewell.records.trial import Trial
from gradewell.store import browsing
from gradewell.store.annotations.feedback import feedback_on
from gradewell.store.annotations.feedback_scores import is_score
from gradewell.store.attachments import links_of_spans
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import experiments_by_pk
from gradewell.store.experiments.trials import read_traces, read_trials
from gradewell.store.traces.projects import projects_by
from gradewell.store.traces.spans import read_spans
from gradewell.wire.transcript import transcript_of
from gradewell.workspace.projects.traces import find_trace
from gradewell.workspace.views.overview import Overviews

_EXPERIMENTS_SHOWN, _REPETITIONS_SHOWN = 12, 10


@dataclass(slots=True)
class TraceView:
    span: Span
    """The one that was asked for, which need not be the root."""
    project: ProjectRecord
    trial: Trial
    """A trace that is no trial is put as one, with no reference."""
    transcript: Transcript
    labels: list[Label]
    feedback: list[Feedback]
    """What clients said of it that is no score."""
    experiment: ExperimentRecord | None = None
    """None unless it is a trial."""
    summary: Summary | None = None

    def without_verdicts(self) -> "TraceView":
        """For someone who is to give theirs first."""
        return replace(self, trial=replace(self.trial, scores={}), labels=[], feedback=[])


@dataclass(frozen=True, slots=True)
class Tries:
    """What one experiment made of an example."""

    experiment: ExperimentRecord
    summary: Summary
    trials: list[Trial]


def find_span(store: Store, span_id: str) -> tuple[Span, ProjectRecord, Links]:
    """With its project or experiment, and its attachments."""
    with store.read() as connection:
        if (stored := read_spans(connection, [span_id]).get(span_id)) is None:
            raise NotFound(
                f"No trace has the id {span_id}. It was deleted, or has not arrived yet."
            )
        project = projects_by(connection, "pk", [stored.project_pk])[stored.project_pk]
        return (
            shown_spans([stored.span])[0],
            project,
            links_of_spans(connection, [span_id])[span_id],
        )


def view_trace(overviews: Overviews, span_id: str) -> TraceView:
    store = overviews.store
    span, project, _ = find_span(store, span_id)
    with store.read() as connection:
        spans = shown_spans(read_traces(connection, [span.trace_id])[span.trace_id] or [span])
        place = browsing.place_of(connection, span.trace_id)
        labels = browsing.labels_on(connection, project.pk, [span.id, span.trace_id])
        said = feedback_on(connection, (each.id for each in spans))
    record = summary = None
    if place is None:
        trial = find_trace(store, spans[0].id)
        trial.spans = spans
    else:
        [record] = experiments_by_pk(store, [place.experiment_pk])
        trial = next(x for x in _trials_of(store, record, place.revision) if x.id == span.trace_id)
        trial.spans, summary = spans, overviews.summary_of(record)
    return TraceView(
        span,
        project,
        trial,
        transcript_of(trial.inputs, trial.outputs, spans),
        labels=[label for label, is_copy in labels if not is_copy],
        feedback=[x for x in said if x.span_id != trial.id or not is_score(x, project)],
        experiment=record,
        summary=summary,
    )


def tries_of(overviews: Overviews, dataset_pk: int, stays: list[RevisionRange]) -> list[Tries]:
    """An example in the newest experiments that ran any of its revisions."""
    store, revisions = overviews.store, [stay.revision for stay in stays]
    tried = dict(browsing.experiments_that_tried(store, dataset_pk, revisions, _EXPERIMENTS_SHOWN))
    return [
        Tries(
            record,
            overviews.summary_of(record),
            _trials_of(store, record, tried[record.pk])[:_REPETITIONS_SHOWN],
        )
        for record in experiments_by_pk(store, tried)
    ]


def _trials_of(store: Store, record: ExperimentRecord, revision: int) -> list[Trial]:
    return list(read_trials(store, record, known_plan=([revision], False)))
