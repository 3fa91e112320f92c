"""The view of one trace, from a trial or from production."""

from dataclasses import dataclass, replace

from gradewell.analysis.summaries.summary import Summary
from gradewell.records.annotation import Annotation, Source
from gradewell.records.dataset import RevisionRange
from gradewell.records.errors import NotFound
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.hiding import shown_spans
from gradewell.records.project import ProjectRecord
from gradewell.records.span import Span
from gradewell.records.span_update import Links
from gradewell.records.transcript import Transcript
from gradewell.records.translation import _
from gradewell.records.trial import Trial
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.attachments import links_of_spans
from gradewell.store.bulk import pages
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import experiments_by_pk
from gradewell.store.experiments.search import experiments_that_tried, place_of
from gradewell.store.experiments.trials import read_traces, read_trials
from gradewell.store.traces.acting_spans import with_acting_spans
from gradewell.store.traces.projects import projects_by
from gradewell.store.traces.spans import read_spans
from gradewell.wire.shapes import as_dict
from gradewell.wire.trace import PARAMETERS
from gradewell.wire.transcript import transcript_of
from gradewell.workspace.projects.traces import find_trace
from gradewell.workspace.projects.verdicts import add_verdicts
from gradewell.workspace.views.overview import Overviews

_EXPERIMENTS_SHOWN, _REPETITIONS_SHOWN = 12, 10


@dataclass(slots=True)
class TraceView:
    span: Span
    """The span in the URL, which may not be the root."""
    project: ProjectRecord
    trial: Trial
    """A trace from production is converted to a trial with no reference."""
    transcript: Transcript
    annotations: list[Annotation]
    """The labels and feedback of all its spans, with labels given on the pages first."""
    experiment: ExperimentRecord | None = None
    """None unless it is a trial."""
    summary: Summary | None = None

    def without_verdicts(self) -> "TraceView":
        """For a reviewer who must label it blind."""
        return replace(self, trial=replace(self.trial, scores={}), annotations=[])


@dataclass(frozen=True, slots=True)
class ExampleTrials:
    """One experiment's trials of an example."""

    experiment: ExperimentRecord
    summary: Summary
    trials: list[Trial]


def find_span(store: Store, span_id: str) -> tuple[Span, ProjectRecord, Links]:
    """A span, its project or experiment, and its attachments."""
    with store.read() as connection:
        if (stored := read_spans(connection, [span_id]).get(span_id)) is None:
            raise NotFound(
                _("No trace has the id %(id)s. It was deleted, or has not arrived yet.", id=span_id)
            )
        project = projects_by(connection, "pk", [stored.project_pk])[stored.project_pk]
        attachments = links_of_spans(connection, [span_id])[span_id]
    span = stored.span
    if parameters := as_dict(stored.extras.get("extra")).get(PARAMETERS):  # from LangSmith's SDK
        span.metadata = (span.metadata or {}) | {PARAMETERS: parameters}
    return shown_spans([span])[0], project, attachments


def spans_of_trace(store: Store, span_id: str) -> list[Span]:
    """All spans of a span's trace, root first."""
    span, *_ = find_span(store, span_id)
    with store.read() as connection:
        return shown_spans(read_traces(connection, [span.trace_id])[span.trace_id] or [span])


def view_trace(overviews: Overviews, span_id: str) -> TraceView:
    store = overviews.store
    span, project, _ = find_span(store, span_id)
    with store.read() as connection:
        place = place_of(connection, span.trace_id)
        has_root = span.id == span.trace_id or bool(read_spans(connection, [span.trace_id]))
    record = summary = None
    if place is None and has_root:
        trial = find_trace(store, span.trace_id)
    elif place is None:
        spans = spans_of_trace(store, span_id)
        trial = replace(find_trace(store, spans[0].id), spans=spans)
    else:
        [record] = experiments_by_pk(store, [place.experiment_pk])
        trial = next(x for x in _trials_of(store, record, place.revision) if x.id == span.trace_id)
        trial.spans, summary = spans_of_trace(store, span_id), overviews.summary_of(record)
    with store.read() as connection:
        annotations = [
            each
            for page in pages(each.id for each in trial.spans)
            for each in read_annotations(connection, AnnotationFilter(page))
        ]
    shown = (each for each in annotations if not _is_score(each, trial))
    return TraceView(
        span,
        project,
        trial,
        transcript_of(trial.inputs, trial.outputs, trial.spans),
        sorted(shown, key=lambda each: each.sender is not None),
        experiment=record,
        summary=summary,
    )


def with_verdicts(store: Store, view: TraceView) -> Trial:
    """The trial as its list judges it. A production trace also fails by feedback or a label."""
    trial = replace(view.trial)
    if view.project.is_project:
        with store.read() as connection:
            add_verdicts(connection, view.project, [trial])
    return trial


def example_trials(
    overviews: Overviews, dataset_pk: int, ranges: list[RevisionRange]
) -> list[ExampleTrials]:
    """The trials of an example in the latest experiments that ran any of its revisions."""
    store, revisions = overviews.store, [each.revision for each in ranges]
    tried = dict(experiments_that_tried(store, dataset_pk, revisions, _EXPERIMENTS_SHOWN))
    return [
        ExampleTrials(
            record,
            overviews.summary_of(record),
            with_acting_spans(
                store, _trials_of(store, record, tried[record.pk])[:_REPETITIONS_SHOWN]
            ),
        )
        for record in experiments_by_pk(store, tried)
    ]


def _is_score(given: Annotation, trial: Trial) -> bool:
    is_about_trial = given.span_id == trial.id and not (given.comparison_id or given.thread_id)
    return is_about_trial and given.source is Source.EVALUATOR


def _trials_of(store: Store, record: ExperimentRecord, revision: int) -> list[Trial]:
    return list(read_trials(store, record, known_plan=([revision], False)))
