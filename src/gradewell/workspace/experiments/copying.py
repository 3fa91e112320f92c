"""Copies an experiment's outputs, to grade them separately or against corrected references."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from gradewell.analysis.labels import by_trial
from gradewell.records.annotation import Source
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.score import Grader, Score
from gradewell.records.trial import Trial
from gradewell.records.values import canonical, digest
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.datasets.corrections import read_contents
from gradewell.store.datasets.examples import read_examples
from gradewell.store.datasets.versions import read_version
from gradewell.store.experiments.cassettes import cassettes_of
from gradewell.store.experiments.catalog import read_plan, update_experiment
from gradewell.store.experiments.trials import read_trials
from gradewell.store.graders import newest_graders
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.experiments.creating import new_experiment
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.following import copied_id, labels_following
from gradewell.workspace.experiments.recorded import RecordedTrial, add_entries


def copy_experiment(
    original: StoredExperiment,
    dataset: Dataset | None,
    name: str | None,
    *,
    keeps_scores: bool = False,
) -> tuple[StoredExperiment, int]:
    """Return a copy with the labels, and the number of examples that `dataset` does not have.

    With `keeps_scores`, a trial whose example has not changed keeps its scores too.
    """
    store, record = original.store, original.record
    with store.read() as connection:
        plan, planned = read_plan(connection, record)
        version = read_version(connection, record.dataset_pk, record.dataset_version)
        graders = {key: x.grader for key, x in newest_graders(connection, record).items()}
        by_reviewers = AnnotationFilter(project_pks=[record.pk], sources=[Source.REVIEWER])
        found = read_annotations(connection, by_reviewers)
        labels = by_trial((each.span_id, each) for each in found if not each.comparison_id)
    if dataset is None:
        moved = {revision: revision for revision in plan}
    else:
        moved, version = match_inputs(read_examples(store, plan), dataset), dataset.record
    if not moved:
        raise BadInput(
            f"No example in `{version.name}` has the inputs of one in `{original.name}`. "
            "Change only the references, and keep the input columns' names."
        )
    copy = new_experiment(
        store,
        version,
        [moved[revision] for revision in plan if revision in moved] if planned else None,
        target=record.target,
        origin=record.origin,
        name=name,
        prefix=f"{record.name}-rescored",
        repetitions=record.repetitions,
        description=record.description,
        settings=record.settings | {"outputs_from": record.name},
        metadata=record.metadata,
        git=record.git,
    )
    copy.record.duration = record.duration if len(moved) == len(plan) else 0.0
    trials = read_trials(store, record, with_spans=True)
    kept = (trial for trial in trials if trial.id and trial.example.revision in moved)

    ids = partial(copied_id, copy_id=copy.id)

    def entry(trial: Trial) -> RecordedTrial:
        with store.read() as connection:
            cassettes = cassettes_of(connection, trial.id)
        old, new = trial.example.revision, moved[trial.example.revision]
        own = [(ids(span.id), each) for span in trial.spans for each in labels.get(span.id, ())]
        contents = read_contents(store, [old, new]) if own and old != new else ["", ""]
        return RecordedTrial(
            _renamed(trial, new, ids),
            _gradings(trial, graders) if keeps_scores and old == new else [],
            [
                replace(each.moved(*contents), span_id=span_id, id=new_id(), project_id=None)
                for span_id, each in own
            ],
            cassettes,
        )

    with labels_following(store, record):  # people may be labelling meanwhile
        add_entries(copy, map(entry, kept))
    if record.state != "finished" and not planned:  # only the state shows that trials are missing
        copy.record.state = record.state
        update_experiment(store, copy.record)
    return copy, len(plan) - len(moved)


def match_inputs(examples: Iterable[Example], dataset: Iterable[Example]) -> dict[int, int]:
    """Map each old revision to the new one with the same inputs."""
    candidates: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for example in dataset:
        candidates[digest(canonical(example.inputs))][example.id] = example.revision
    moved = {}
    for example in examples:
        if alike := candidates.get(digest(canonical(example.inputs))):
            moved[example.revision] = alike.pop(
                example.id if example.id in alike else next(iter(alike))
            )
    return moved


def _gradings(trial: Trial, graders: dict[str, Grader]) -> list[tuple[Grader, list[Score]]]:
    """The scores of each evaluator that did not fail. The copy paid no judge for them."""
    failed = {graders[key].fingerprint for key, x in trial.scores.items() if x.error is not None}
    return [
        (graders[key], [replace(score, usage=None)])
        for key, score in trial.scores.items()
        if graders[key].fingerprint not in failed
    ]


def _renamed(trial: Trial, revision: int, ids: Callable[[str], str]) -> Trial:
    trial.id = ids(trial.id)
    trial.example = replace(trial.example, revision=revision)
    for span in trial.spans:
        span.id, span.trace_id = ids(span.id), trial.id
        span.parent_id = span.parent_id and ids(span.parent_id)
    return trial
