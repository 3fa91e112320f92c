"""Reads and tags a stored experiment. `api.experiment` adds drawing, export and deletion."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Self

from gradewell.analysis.outcomes import is_pass_fail, scale_of
from gradewell.analysis.results import Cell, Results
from gradewell.analysis.summaries.summary import Summary, summarize, unsure_trials
from gradewell.records.errors import BadInput
from gradewell.records.example import SHORT_ID
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.hiding import hidden_scores, hidden_trials
from gradewell.records.score import Score
from gradewell.records.secrets import known_secrets
from gradewell.records.translation import N_
from gradewell.records.trial import Status, Trial
from gradewell.records.values import batched_by_size, dumps, folded
from gradewell.store.database import Store, open_store
from gradewell.store.experiments import catalog
from gradewell.store.experiments.trials import read_trials
from gradewell.workspace.results.loading import load_results

FAILURES_SHOWN = 3


class StoredExperiment:
    """The trials of one target on one dataset version. Every method reads the store again."""

    def __init__(self, store: Store, record: ExperimentRecord) -> None:
        self.store = store
        self.record = record

    @classmethod
    def load(cls, reference: "str | StoredExperiment", *, store: Store | None = None) -> Self:
        """Load an experiment by name, id, tag or `latest`."""
        if isinstance(reference, StoredExperiment):
            return cls.of(reference).refresh()
        store = store or open_store(create=False)
        return cls(store, catalog.find_experiment(store, reference))

    @classmethod
    def of(cls, experiment: "StoredExperiment") -> Self:
        """The same experiment, as an instance of this class."""
        return (
            experiment if isinstance(experiment, cls) else cls(experiment.store, experiment.record)
        )

    @classmethod
    def all(cls, *, limit: int | None = None, store: Store | None = None) -> list[Self]:
        """List the experiments, newest first."""
        store = store or open_store(create=False)
        return [cls(store, record) for record in catalog.list_experiments(store, limit=limit)]

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def id(self) -> str:
        return self.record.id

    def refresh(self) -> Self:
        self.record = catalog.find_experiment(self.store, self.id)
        return self

    def results(self) -> Results:
        """Load its numbers as columns."""
        return load_results(self.store, self.refresh().record)

    def summary(self) -> Summary:
        return summarize(self.results())

    def trials(self, *, with_spans: bool = True) -> list[Trial]:
        """List the trials that ran. To use less memory, iterate over the experiment instead."""
        return list(self.stream(with_spans=with_spans))

    def __iter__(self) -> Iterator[Trial]:
        return self.stream()

    def stream(
        self, *, with_spans: bool = False, results: Results | None = None
    ) -> Iterator[Trial]:
        results = results or self.results()
        trials = read_trials(
            self.store, self.record, with_spans=with_spans, known_plan=results.plan
        )
        return _shown((trial for trial in trials if trial.id), results)

    def trials_at(
        self, results: Results, cells: Iterable[Cell], *, with_spans: bool = False
    ) -> list[Trial]:
        """The trials at these places of `results`, in the same order."""
        cells = list(cells)
        rows = list(dict.fromkeys(row for row, _ in cells))
        if not rows:
            return []
        row_of, wanted = {results.plan[0][row]: row for row in rows}, set(cells)
        trials = read_trials(
            self.store, self.record, rows, with_spans=with_spans, known_plan=results.plan
        )
        placed = (((row_of[each.example.revision], each.repetition), each) for each in trials)
        found = {cell: trial for cell, trial in placed if cell in wanted}
        return list(_shown((found[cell] for cell in cells if cell in found), results))

    def unsure(self) -> list[Trial]:
        """The trials that have a score whose judge was unsure."""
        results = self.results()
        rows, repetitions = unsure_trials(results).nonzero()
        return self.trials_at(results, zip(rows.tolist(), repetitions.tolist(), strict=True))

    def trials_of(self, example: str) -> list[Trial]:
        """One example's trials, with their traces. Give its id, or words from its inputs."""
        results = self.results()
        ids = results.example_keys().ids
        if example in ids:
            rows = [ids.index(example)]
        elif len(example) == SHORT_ID and any(each.startswith(example) for each in ids):
            rows = [next(row for row, each in enumerate(ids) if each.startswith(example))]
        else:
            wanted = folded(example)
            found = (t.example_id for t in self if wanted in folded(dumps(t.inputs)))
            rows = [ids.index(identity) for identity in islice(found, 1)]
        cells = [(row, repetition) for row in rows for repetition in range(self.record.repetitions)]
        trials = [trial for trial in self.trials_at(results, cells, with_spans=True) if trial.id]
        if not trials:
            raise BadInput(f"No trial in `{self.name}` has the id or the words `{example}`.")
        return trials

    def tag(self, tag: str) -> None:
        """Give it another name, such as `baseline`. A tag that is in use moves here."""
        catalog.tag_experiment(self.store, self.record, tag)
        self.refresh()

    def untag(self, tag: str) -> None:
        catalog.untag_experiment(self.store, self.refresh().record, tag)
        self.refresh()

    def __repr__(self) -> str:
        return f"<Experiment {self.name!r}>"


def _shown(trials: Iterable[Trial], results: Results) -> Iterator[Trial]:
    """Hide credentials, which clients and the first release may have stored."""
    known = known_secrets()
    for page in batched_by_size(_with_fails(trials, results), _values_of, 50):
        scores = iter(hidden_scores([s for trial in page for s in trial.scores.values()], known))
        for trial in hidden_trials(page, known):
            trial.scores = {key: next(scores) for key in trial.scores}
            yield trial


def _values_of(trial: Trial) -> list[object]:
    return [trial.inputs, trial.outputs, [[span.inputs, span.outputs] for span in trial.spans]]


def _with_fails(trials: Iterable[Trial], results: Results) -> Iterator[Trial]:
    """Make a trial that has no answer fail every pass/fail score. No evaluator has seen it."""
    scales = {key: scale_of(column) for key, column in results.columns.items()}
    fails = [
        Score(key, scale.lower_is_better, N_("No answer."), lower_is_better=scale.lower_is_better)
        for key, scale in scales.items()
        if is_pass_fail(scale) and not results.columns[key].needs_answer
    ]
    for trial in trials:
        if trial.status in (Status.FAILED, Status.PAUSED):
            trial.scores = {score.key: replace(score) for score in fails}
        yield trial
