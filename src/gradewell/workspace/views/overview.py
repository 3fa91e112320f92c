"""Computes an experiment's figures, and caches them until it changes."""

import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from gradewell.analysis.outcomes import Mask, Outcomes, outcomes_of
from gradewell.analysis.results import Cell, Results
from gradewell.analysis.summaries.breakdown import SPLIT, Breakdown, break_down
from gradewell.analysis.summaries.summary import Summary, summarize
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.ids import new_id
from gradewell.records.trial import Trial
from gradewell.records.values import as_text, is_blank
from gradewell.store.change_tokens import ChangeTokens, change_tokens_of
from gradewell.store.database import Store
from gradewell.store.datasets.examples import read_traits
from gradewell.store.experiments.search import trial_ids
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.insights.diagnosing import Diagnosis, examine
from gradewell.workspace.results.loading import load_labels, load_results

T = TypeVar("T")

_TRIALS_HELD, _EXPERIMENTS_HELD, _SUMMARIES_HELD, _ANSWERS_HELD = 1_000_000, 64, 1000, 48
_PATIENCE = 10
"""A running experiment's figures are kept this many times as long as they took to load."""
_TRIALS_DIAGNOSED = 1000
_EXAMPLES_SAMPLED, _MOST_GROUPS, _LONGEST_GROUP = 300, 40, 80


class Memo:
    """The answers that were last asked for. Callers who want the same one wait for the first."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, Lock()
        self._slots: OrderedDict[Hashable, tuple[Lock, list[Any]]] = OrderedDict()

    def __call__(self, key: Hashable, work_out: Callable[[], T]) -> T:
        with self._lock:
            turn, found = self._slots.setdefault(key, (Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with turn:
            if not found:
                found.append(work_out())
        answer: T = found[0]
        return answer


class Overview:
    """An experiment at one moment. Nothing in it may be changed: requests share it."""

    def __init__(self, store: Store, results: Results) -> None:
        self.store, self.results, self.record = store, results, results.experiment
        self.moment = new_id()
        self.remembered = Memo(_ANSWERS_HELD)
        """For what follows from its trials and scores, and not from its labels."""

    @classmethod
    def of(cls, experiment: StoredExperiment) -> "Overview":
        return cls(experiment.store, experiment.results())

    def relabelled(self) -> "Overview":
        with self.store.read() as connection:
            labels = load_labels(connection, self.record, self.results.plan[0])
        twin = Overview(self.store, replace(self.results, labels=labels))
        twin.moment, twin.remembered = self.moment, self.remembered
        return twin

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.results)

    @cached_property
    def labelled(self) -> Mask:
        return self.marked(cell for cell, _ in self.results.labels)

    def marked(self, cells: Iterable[Cell]) -> Mask:
        mask = np.zeros(self.results.status.shape, np.bool_)
        if found := list(cells):
            mask[[row for row, _ in found], [repetition for _, repetition in found]] = True
        return mask

    def score_keys(self, key: str) -> list[str]:
        """This one, which must exist, or all of them if it is empty."""
        known = self.results.columns
        if key and key not in known:
            raise BadInput(f"There is no score `{key}`. {did_you_mean(key, known)}")
        return [key] if key else list(known)

    def outcomes(self, key: str) -> Outcomes:
        status, column = self.results.status, self.results.columns[key]
        return self.remembered(("outcomes", key), lambda: outcomes_of(status, column))

    def trials_at(self, cells: Sequence[Cell], *, with_spans: bool = False) -> list[Trial]:
        experiment = StoredExperiment(self.store, self.record)
        return experiment.trials_at(self.results, cells, with_spans=with_spans)

    def ids_at(self, cells: Sequence[Cell]) -> list[str]:
        plan = self.results.plan[0]
        return trial_ids(self.store, self.record, [(plan[row], each) for row, each in cells])

    def breakdown(self, field: str) -> Breakdown:
        return self.remembered(("breakdown", field), lambda: break_down(self.results, field))

    def diagnosis(self, key: str) -> Diagnosis:
        """Of this score, or of the first that has failures. Labels count where there is none."""
        experiment, results = StoredExperiment(self.store, self.record), self.results
        labels = [(cell, each.value) for cell, each in results.labels if each.value in (0, 1)]
        has_failures = any(x.passed not in (None, x.graded) for x in self.summary.scores.values())
        return self.remembered(
            ("diagnosis", key, None if has_failures and key != "label" else hash(tuple(labels))),
            lambda: examine(experiment, key or None, results, _TRIALS_DIAGNOSED),
        )

    def grouping_fields(self) -> list[str]:
        """The metadata fields that examples share values of, judged from a sample."""
        return self.remembered("fields", self._grouping_fields)

    def _grouping_fields(self) -> list[str]:
        plan = self.results.plan[0]
        size = min(len(plan), _EXAMPLES_SAMPLED)
        rows = np.sort(np.random.default_rng(0).choice(len(plan), size, replace=False))
        values: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for metadata, splits in read_traits(self.store, [plan[row] for row in rows.tolist()]):
            for name, value in ({SPLIT: list(splits)} | metadata).items():
                items = value if isinstance(value, list) else [value]
                values[name].update(as_text(each) for each in items if not is_blank(each))
        return [
            name
            for name, seen in sorted(
                values.items(), key=lambda item: (item[0] == SPLIT, len(item[1]) > 10)
            )
            if 2 <= len(seen) <= min(_MOST_GROUPS, seen.total() * 0.75)
            and max(map(len, seen)) <= _LONGEST_GROUP
        ]


@dataclass(frozen=True, slots=True)
class _Held:
    overview: Overview
    stamps: ChangeTokens
    good_until: float


class Overviews:
    """Asks the store for an experiment's stamps each time, so any process may change it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._held: OrderedDict[str, _Held] = OrderedDict()
        self._lock = Lock()
        self._turns, self._summaries = Memo(_SUMMARIES_HELD), Memo(_SUMMARIES_HELD)
        self.remembered = Memo(_ANSWERS_HELD)
        """For what never changes under its key, such as the counts of a dataset's version."""

    def of(self, record: ExperimentRecord) -> Overview:
        with self._turns(record.id, Lock):
            held = self._current(record, self._held.get(record.id))
            self._hold(record.id, held)
        return held.overview

    def summary_of(self, record: ExperimentRecord) -> Summary:
        """For lists, which name more experiments than are held."""
        if record.state == "running":
            return self.of(record).summary
        key = repr(record), self._change_tokens_of(record)
        return self._summaries(key, lambda: self.of(record).summary)

    def _change_tokens_of(self, record: ExperimentRecord) -> ChangeTokens:
        with self.store.read() as connection:
            return change_tokens_of(connection, record.pk)

    def _current(self, record: ExperimentRecord, held: _Held | None) -> _Held:
        # Read before the results, so that a change in between only causes another load.
        stamps, started = self._change_tokens_of(record), time.monotonic()
        if held and held.overview.record == record:
            if held.stamps == stamps:
                return held
            is_recent = record.state == "running" and started < held.good_until
            if held.stamps.results == stamps.results:
                return replace(held, overview=held.overview.relabelled(), stamps=stamps)
            if is_recent and held.stamps.labels == stamps.labels:
                return held
        overview = Overview(self.store, load_results(self.store, record))
        return _Held(overview, stamps, started + (time.monotonic() - started) * _PATIENCE)

    def _hold(self, identity: str, held: _Held) -> None:
        with self._lock:
            self._held[identity] = held
            self._held.move_to_end(identity)
            while len(self._held) > 2 and (
                len(self._held) > _EXPERIMENTS_HELD
                or sum(x.overview.results.status.size for x in self._held.values()) > _TRIALS_HELD
            ):
                self._held.popitem(last=False)
