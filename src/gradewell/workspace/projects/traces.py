"""Converts a production trace to a trial for grading, or to an example."""

from collections.abc import Sequence
from uuid import UUID

from gradewell.records.annotation import Annotation
from gradewell.records.errors import BadInput, NotFound
from gradewell.records.example import Example
from gradewell.records.hiding import shown_spans
from gradewell.records.trial import Measures, Status, Trial
from gradewell.records.values import Fields, as_fields
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.annotations.scales import declared_scale
from gradewell.store.attachments import as_data_urls, links_of_spans
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.database import Connection, Store
from gradewell.store.experiments.trials import NOT_GRADED_YET, read_scores, read_traces
from gradewell.store.graders import newest_graders
from gradewell.store.traces.catalog import roots_by_alias
from gradewell.store.traces.projects import projects_by
from gradewell.store.traces.search import add_measures
from gradewell.store.traces.spans import read_spans
from gradewell.wire.field_reader import uuid_in
from gradewell.wire.trace_ends import ends_of, is_complete
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.projects.completion import outcome_of

SOURCE = "source_trace"
"""The metadata field of an example that holds the id of its trace."""


def trials_of(
    connection: Connection, ids: Sequence[str], *, with_spans: bool, to_grade: bool = False
) -> list[Trial]:
    """The stored traces with these ids, as trials.

    With `to_grade`, credentials stay, and the outputs are None if a trace does not show its answer.
    """
    stored = read_spans(connection, ids)
    found = [stored[identity] for identity in ids if identity in stored]
    add_measures(connection, found)
    needed = (each.span.id for each in found if with_spans or not is_complete(each.span))
    traces, trials = read_traces(connection, needed), []
    links = links_of_spans(connection, stored if with_spans or to_grade else ())
    for each in found:
        root, (status, error_kind) = each.span, outcome_of(each)
        spans = traces.get(root.id, [root])
        if not to_grade:
            root, *spans = shown_spans([root, *spans])
        inputs, outputs = ends_of(spans)
        example = Example(inputs, {}, root.metadata or {}, id=root.id)
        if root.id in links:
            example.attachments = as_data_urls(BlobReader(connection), links[root.id])
        outputs, measures = outputs if to_grade else outputs or {}, each.measures or Measures()
        trials.append(Trial(root.id, example, 0, status, outputs, measures, root.error, error_kind))
        trials[-1].spans = spans
    return trials


def find_trace(store: Store, reference: str) -> Trial:
    """A trace with its spans and scores, by a span's id or OpenTelemetry's trace id."""
    identity = uuid_in(str(reference).strip(), "A trace's id")
    with store.read() as connection:
        ids = [identity, *roots_by_alias(connection, [identity]).values()]
        if not (found := trials_of(connection, ids, with_spans=True)):
            raise NotFound(f"No trace has the id {UUID(identity)}. Was it sent to this store?")
        trial = found[0]
        pk = read_spans(connection, [trial.id])[trial.id].project_pk
        graders = newest_graders(connection, projects_by(connection, "pk", [pk])[pk])
        [(_, scores)] = read_scores(connection, [trial.id], graders)
    trial.scores = {key: score for key, score in scores.items() if score.error != NOT_GRADED_YET}
    return trial


def add_traces(
    store: Store,
    name: str,
    references: Sequence[str],
    outputs: object = None,
    splits: Sequence[str] = (),
) -> Dataset:
    """Add traces to a dataset, which is created if needed. Its `notes` explain each reference."""
    if not references:
        raise BadInput("Name at least one trace.")
    examples, notes = {}, []
    for reference in references:
        trial = find_trace(store, reference)
        shown = str(UUID(trial.id))
        if not trial.inputs:
            raise BadInput(f"The trace {shown} recorded no inputs, so it can't be an example.")
        expected, why = _reference(store, trial) if outputs is None else (_like(trial, outputs), "")
        examples[shown] = Example(trial.inputs, expected, {SOURCE: shown}, tuple(splits), shown)
        examples[shown].attachments = trial.example.attachments
        notes += [f"{shown}: {why}"] if why else []
    dataset = Dataset.changed(
        store, name, lambda changes: changes.put(examples.values(), overwrite=outputs is not None)
    )
    dataset.notes = notes if dataset.last_change()["added"] else []
    return dataset


def _reference(store: Store, trial: Trial) -> tuple[Fields, str]:
    """The reference for a trace's example, and a note on it. A failed answer is never used."""
    with store.read() as connection:
        said = list(read_annotations(connection, AnnotationFilter([trial.id])))
        faults = [each.key for each in said if _finds_fault(connection, each, trial)]
    if corrections := [each.correction for each in said if each.correction is not None]:
        return _like(
            trial, corrections[-1]
        ), "the reference is the correction that came as feedback."
    if trial.status is not Status.DONE or not trial.outputs:
        return {}, "it gave no answer, so the example has no reference yet."
    if faults:
        return {}, f"its answer failed `{faults[0]}`, so the example has no reference yet."
    return trial.outputs, "the reference is the trace's own answer. Check that it is right."


def _like(trial: Trial, answer: object) -> Fields:
    """An answer as fields. Text goes in the trace's own output field, if there is just one."""
    texts = [name for name, value in (trial.outputs or {}).items() if isinstance(value, str)]
    return as_fields({texts[0]: answer} if len(texts) == 1 and isinstance(answer, str) else answer)


def _finds_fault(connection: Connection, said: Annotation, trial: Trial) -> bool:
    if said.value is None or said.comparison_id:
        return False
    score = trial.scores.get(said.key)
    scale = declared_scale(connection, said.key) if score is None else score
    if scale.lower_is_better:
        return said.value == 1 and scale.kind != "number"
    return said.value <= (scale.range[0] if scale.range else 0)
