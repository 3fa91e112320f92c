"""Pushes an experiment: its examples, traces, scores and labels. Pushing again adds what is new."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gradewell.analysis.outcomes import counted_status
from gradewell.analysis.results import Results
from gradewell.records.errors import BadInput, Conflict
from gradewell.records.span import Span
from gradewell.records.span_update import Attachment
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields, fingerprint
from gradewell.reports.wording import counted
from gradewell.store.attachments import links_of_spans, read_attachment
from gradewell.store.bulk import pages
from gradewell.store.datasets.examples import read_keys, uuids_of
from gradewell.store.experiments.trials import read_trials
from gradewell.store.locks import still_running
from gradewell.wire.field_reader import dashed
from gradewell.wire.langsmith.feedback import label_out, score_out
from gradewell.wire.langsmith.outgoing import Parts, feedback_part, trace_parts
from gradewell.wire.times import iso
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.hints import quoted, resume_hint
from gradewell.workspace.sync.datasets import plan_push, send_examples
from gradewell.workspace.sync.matching import copied_id
from gradewell.workspace.sync.remote import Remote

_TRIALS_AT_ONCE = 50


@dataclass(frozen=True, slots=True)
class Pushed:
    name: str
    dataset: str
    trials: int
    examples_added: int


def what_to_push(reference: str) -> Dataset | StoredExperiment:
    """Find an experiment, or else a dataset. `NAME@latest` always means the dataset."""
    try:
        return StoredExperiment.load(reference)
    except BadInput as no_experiment:
        try:
            return Dataset.load(reference)
        except BadInput as no_dataset:
            raise BadInput(f"{no_dataset} {no_experiment}") from None


def push_experiment(
    remote: Remote,
    experiment: StoredExperiment,
    name: str | None = None,
    dataset: str | None = None,
) -> Pushed:
    """Send an experiment. `name` and `dataset` are the names to use on the server."""
    results = experiment.results()
    record, status = results.experiment, counted_status(results)
    if record.state == "running":
        raise still_running(record)
    if results.plan[1] and (status == Status.MISSING).any():
        raise BadInput(f"`{record.name}` has missing trials. {resume_hint(experiment)}")
    name, dataset = name or record.name, dataset or record.dataset
    its_id = fingerprint(record.id, name, dataset)
    if (there := remote.named("/sessions", name)) and there.uuid("id") != its_id:
        raise Conflict(f"{remote.address} has another `{name}`. Give this one a new --name.")
    dataset_id, uuids, added = _push_examples(remote, experiment, results, dataset)
    if there is None:
        metadata = record.metadata | ({"git": record.git} if record.git else {})
        project = {
            "id": dashed(its_id),
            "name": name,
            "description": record.description,
            "reference_dataset_id": dashed(dataset_id),
            "start_time": iso(record.started_at),
            "num_repetitions": record.repetitions,
            "extra": {"metadata": metadata},
        }
        remote.call("POST", "/sessions", json=project)
    remote.upload("POST", "/runs/multipart", _traces(experiment, results, its_id, uuids))
    for score in results.summary_scores:
        remote.call("POST", "/feedback", json=_addressed(score_out(score), its_id, None))
    ended = {"end_time": iso(record.started_at + record.duration)}
    remote.call("PATCH", f"/sessions/{dashed(its_id)}", json=ended)
    return Pushed(name, dataset, int((status != Status.SKIPPED).sum()), added)


def _push_examples(
    remote: Remote, experiment: StoredExperiment, results: Results, name: str
) -> tuple[str, dict[int, str], int]:
    """Send the examples that the server lacks.

    Returns the dataset's id there, each revision's UUID there, and how many examples were added.
    No example is changed: the server's may be newer, and other experiments depend on it.
    """
    store, record, plan = experiment.store, experiment.record, results.plan[0]
    reference = f"{record.dataset}@{record.dataset_version}"
    # Where the experiment ran on another revision than its version has, that one is sent.
    revisions = [*Dataset.load(reference, store=store).revisions, *plan]
    by_id = dict(zip(read_keys(store, revisions)[0], revisions, strict=True))
    its_id, sync = plan_push(remote, store, record.dataset, by_id.values(), name)
    with store.read() as connection:
        uuids = {key: sync.id_there[uuid] for key, uuid in uuids_of(connection, plan).items()}
    if differing := sync.other_content.intersection(uuids.values()):
        raise Conflict(
            f"`{name}` at {remote.address} has other inputs or references for "
            f"{counted(len(differing), 'example')} than `{record.name}` ran on. Overwrite them "
            f"with `gradewell push {quoted(reference)}`, or name a new dataset with --dataset."
        )
    send_examples(remote, "POST", its_id, sync.added)
    return its_id, uuids, len(sync.added)


def _traces(
    experiment: StoredExperiment, results: Results, its_id: str, uuids: dict[int, str]
) -> Iterator[Parts]:
    store, status = experiment.store, counted_status(results)
    row_of = {revision: row for row, revision in enumerate(results.plan[0])}
    labels = defaultdict(list)
    for _, label in results.labels:
        labels[label.span_id].append(label_out(label))
    trials = (
        trial
        for trial in read_trials(store, results.experiment, with_spans=True)
        if trial.id and status[row_of[trial.example.revision], trial.repetition] != Status.SKIPPED
    )

    def there(identity: str) -> str:
        return copied_id(identity, experiment.id, its_id)

    def files_of(span_id: str) -> Iterator[Attachment]:
        return (read_attachment(store, link[0]) for link in links[there(span_id)].values())

    for page in pages(trials, _TRIALS_AT_ONCE):
        with store.read() as connection:
            links = links_of_spans(connection, (span.id for each in page for span in each.spans))
        for trial in page:
            spans = [
                replace(span, id=there(span.id), parent_id=span.parent_id and there(span.parent_id))
                for span in (_root_of(trial), *trial.spans[1:])
            ]
            feedback = [*map(score_out, trial.scores.values()), *labels[trial.id]]
            yield [
                *trace_parts(spans, its_id, uuids[trial.example.revision], files_of),
                *(feedback_part(_addressed(each, its_id, spans[0].id)) for each in feedback),
            ]


def _root_of(trial: Trial) -> Span:
    """A trial's root span. The API has no status, so a failure becomes the root's error."""
    failed = trial.status in (Status.FAILED, Status.PAUSED)
    error = (trial.error or str(trial.status).capitalize()) if failed else None
    return replace(trial.spans[0], inputs=trial.spans[0].inputs or trial.inputs, error=error)


def _addressed(feedback: Fields, project_id: str, root_id: str | None) -> Fields:
    """Feedback with its owner. Its id is a hash, so that only a changed verdict is stored again."""
    return feedback | {
        "id": dashed(fingerprint(project_id, root_id, feedback)),
        "session_id": dashed(project_id),
        **dict.fromkeys(("run_id", "trace_id"), dashed(root_id)),
        "created_at": iso(time.time()),
    }
