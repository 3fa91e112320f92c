"""Computes an experiment's figures, and caches them until it changes."""

import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock, Thread
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.outcomes import Mask, Outcomes, outcomes_of
from gradewell.analysis.results import Cell, Results
from gradewell.analysis.summaries.breakdown import SPLIT, Breakdown, break_down, texts_of
from gradewell.analysis.summaries.summary import Summary, summarize
from gradewell.records.errors import BadInput, GradewellError, did_you_mean
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.ids import new_id
from gradewell.records.translation import _, language
from gradewell.records.trial import Trial
from gradewell.store.change_tokens import ChangeTokens, change_tokens_of
from gradewell.store.database import Store
from gradewell.store.datasets.corrections import corrected_revisions, newest_number
from gradewell.store.datasets.examples import read_traits
from gradewell.store.experiments.catalog import list_experiments
from gradewell.store.experiments.facets import trials_by_facet
from gradewell.store.experiments.search import trial_ids
from gradewell.store.traces.acting_spans import with_acting_spans
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.insights.diagnosing import TRIALS_READ_FOR_SUMMARY, Diagnosis, examine
from gradewell.workspace.results.loading import load_labels, load_results

T = TypeVar("T")

_MOST_TRIALS, _MOST_EXPERIMENTS, _MOST_SUMMARIES, _MOST_RESULTS = 1_000_000, 64, 10_000, 48
_RELOAD_FACTOR = 10
"""A running experiment's figures are reused for this many times as long as they took to load."""
_TRIALS_DIAGNOSED, _PRELOADED = 1000, 20
SLOW_TRIALS = 20_000
"""From this size, reading an experiment again would hold up its page."""
_EXAMPLES_SAMPLED, _MOST_GROUPS, _LONGEST_GROUP = 300, 40, 80


class Memo:
    """An LRU cache that computes each value once, even if several threads ask at the same time."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, Lock()
        self._slots: OrderedDict[Hashable, tuple[Lock, list[Any]]] = OrderedDict()

    def __call__(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            lock, found = self._slots.setdefault(key, (Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with lock:
            if not found:
                found.append(compute())
        answer: T = found[0]
        return answer


class PageMemo(Memo):
    """A cache for each language, since a value may hold sentences."""

    def __call__(self, key: Hashable, compute: Callable[[], T]) -> T:
        return super().__call__((language(), key), compute)


class Overview:
    """A snapshot of an experiment's results. Requests share it, so it must not be changed."""

    def __init__(self, store: Store, results: Results) -> None:
        self.store, self.results, self.record = store, results, results.experiment
        self.snapshot_id = new_id()
        self.cached = PageMemo(_MOST_RESULTS)
        """Caches values that depend on its trials and scores. A new label does not clear it."""

    @classmethod
    def of(cls, experiment: StoredExperiment) -> "Overview":
        return cls(experiment.store, experiment.results())

    def relabelled(self) -> "Overview":
        with self.store.read() as connection:
            labels, outdated = load_labels(connection, self.record, self.results.plan[0])
        copy = Overview(self.store, replace(self.results, labels=labels, outdated_labels=outdated))
        copy.snapshot_id, copy.cached = self.snapshot_id, self.cached
        return copy

    @property
    def is_large(self) -> bool:
        return self.results.status.size >= SLOW_TRIALS

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.results)

    @cached_property
    def revisions(self) -> NDArray[np.int64]:
        """Its examples' revisions, by row."""
        return np.asarray(self.results.plan[0], np.int64)

    @cached_property
    def labelled(self) -> Mask:
        return self.marked(cell for cell, _ in self.results.labels)

    def corrected(self) -> dict[int, int]:
        """By revision, the current revision of each example whose reference has been corrected."""
        pk, version, plan = (
            self.record.dataset_pk,
            self.record.dataset_version,
            self.results.plan[0],
        )
        key = "corrected", newest_number(self.store, pk)
        return self.cached(key, lambda: corrected_revisions(self.store, pk, version, plan))

    def marked(self, cells: Iterable[Cell]) -> Mask:
        mask = np.zeros(self.results.status.shape, np.bool_)
        if found := list(cells):
            mask[[row for row, _ in found], [repetition for _, repetition in found]] = True
        return mask

    def score_keys(self, key: str) -> list[str]:
        """This key. If it is empty, all keys."""
        return [self.score_key(key)] if key else list(self.results.columns)

    def score_key(self, key: str) -> str:
        """This key, which must exist."""
        if key not in (known := self.results.columns):
            raise BadInput(
                _("There is no score `%(key)s`. %(hint)s", key=key, hint=did_you_mean(key, known))
            )
        return key

    def outcomes(self, key: str) -> Outcomes:
        status, column = self.results.status, self.results.columns[key]
        return self.cached(("outcomes", key), lambda: outcomes_of(status, column))

    def trials_at(self, cells: Sequence[Cell], *, with_spans: bool = False) -> list[Trial]:
        experiment = StoredExperiment(self.store, self.record)
        trials = experiment.trials_at(self.results, cells, with_spans=with_spans)
        return trials if with_spans else with_acting_spans(self.store, trials)

    def ids_at(self, cells: Sequence[Cell]) -> list[str]:
        plan = self.results.plan[0]
        return trial_ids(self.store, self.record, [(plan[row], each) for row, each in cells])

    def breakdown(self, field: str) -> Breakdown:
        return self.cached(("breakdown", field), lambda: break_down(self.results, field))

    def diagnosis(self, key: str, *, quick: bool = False) -> Diagnosis:
        """Diagnose this score, or else the first with failures. If none has any, use labels.

        A quick one reads as few trials as a run's summary does.
        """
        most = TRIALS_READ_FOR_SUMMARY if quick else _TRIALS_DIAGNOSED
        most = min(most, max(self.results.status.size, 1))
        experiment, results = StoredExperiment(self.store, self.record), self.results
        labels = [(cell, each.value) for cell, each in results.labels if each.value in (0, 1)]
        has_failures = any(x.passed not in (None, x.graded) for x in self.summary.scores.values())
        return self.cached(
            (
                "diagnosis",
                key,
                most,
                None if has_failures and key != "label" else hash(tuple(labels)),
            ),
            lambda: examine(experiment, key or None, results, most),
        )

    def grouping_fields(self) -> list[str]:
        """The metadata fields that can group the examples."""
        fields = sorted(
            self.metadata_values().items(), key=lambda x: (x[0] == SPLIT, len(x[1]) > 10)
        )
        return [x for x, seen in fields if 2 <= len(seen) <= min(_MOST_GROUPS, seen.total() * 0.75)]

    def metadata_values(self) -> dict[str, Counter[str]]:
        """The metadata fields whose values are short, with those of a sample of the examples."""
        return self.cached("fields", self._metadata_values)

    def _metadata_values(self) -> dict[str, Counter[str]]:
        plan = self.results.plan[0]
        size = min(len(plan), _EXAMPLES_SAMPLED)
        rows = np.sort(np.random.default_rng(0).choice(len(plan), size, replace=False))
        values: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for metadata, splits in read_traits(self.store, [plan[row] for row in rows.tolist()]):
            for name, value in ({SPLIT: list(splits)} | metadata).items():
                values[name].update(texts_of(value))
        return {
            x: seen for x, seen in values.items() if seen and max(map(len, seen)) <= _LONGEST_GROUP
        }


@dataclass(frozen=True, slots=True)
class _CacheEntry:
    overview: Overview
    tokens: ChangeTokens
    good_until: float


class Overviews:
    """A cache of overviews. It checks the change tokens each time, so any process may write."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._entries: OrderedDict[str, _CacheEntry] = OrderedDict()
        self._lock = Lock()
        self._locks, self._summaries = Memo(_MOST_SUMMARIES), Memo(_MOST_SUMMARIES)
        self.cached = PageMemo(_MOST_RESULTS)
        """Caches values that never change, such as the counts of a dataset's version."""

    def of(self, record: ExperimentRecord) -> Overview:
        with self._locks(record.id, Lock):
            entry = self._current(record, self._entries.get(record.id))
            self._keep(record.id, entry)
        return entry.overview

    def outdated(self, record: ExperimentRecord) -> Overview | None:
        """The cached overview, if the experiment has changed since, and is slow to read again."""
        entry = self._entries.get(record.id)
        if entry is None or not entry.overview.is_large:
            return None
        if entry.overview.record.state != record.state:
            return entry.overview
        is_recent = record.state == "running" and time.monotonic() < entry.good_until
        is_same = entry.tokens.results == self._change_tokens_of(record).results
        return None if is_recent or is_same else entry.overview

    def summary_of(self, record: ExperimentRecord) -> Summary:
        """Summaries have their own cache, because lists show many experiments."""
        if record.state == "running":
            return self.of(record).summary
        key = repr(record), self._change_tokens_of(record)
        return self._summaries(key, lambda: self.of(record).summary)

    def facets_of(self, record: ExperimentRecord) -> dict[str, set[str]]:
        """The values that its trials have of each facet."""

        def read() -> dict[str, set[str]]:
            return {name: set(x) for name, x in trials_by_facet(self.store, record).items()}

        return self._summaries(("facets", record.id, self._change_tokens_of(record).results), read)

    def preload(self) -> None:
        """Compute the first page's figures in the background, while the browser opens."""

        def load() -> None:
            with suppress(GradewellError):  # the page will show the error
                for record in list_experiments(self.store, limit=_PRELOADED):
                    self.summary_of(record)

        Thread(target=load, name="gradewell-preload", daemon=True).start()

    def _change_tokens_of(self, record: ExperimentRecord) -> ChangeTokens:
        with self.store.read() as connection:
            return change_tokens_of(connection, record.pk)

    def _current(self, record: ExperimentRecord, entry: _CacheEntry | None) -> _CacheEntry:
        # Read before the results, so that a change in between only causes another load.
        tokens, started = self._change_tokens_of(record), time.monotonic()
        if entry and entry.overview.record == record:
            if entry.tokens == tokens:
                return entry
            is_recent = record.state == "running" and started < entry.good_until
            if entry.tokens.results == tokens.results:
                return replace(entry, overview=entry.overview.relabelled(), tokens=tokens)
            if is_recent and entry.tokens.labels == tokens.labels:
                return entry
        overview = Overview(self.store, load_results(self.store, record))
        return _CacheEntry(
            overview, tokens, started + (time.monotonic() - started) * _RELOAD_FACTOR
        )

    def _keep(self, identity: str, entry: _CacheEntry) -> None:
        with self._lock:
            self._entries[identity] = entry
            self._entries.move_to_end(identity)
            while len(self._entries) > 2 and (
                len(self._entries) > _MOST_EXPERIMENTS
                or sum(x.overview.results.status.size for x in self._entries.values())
                > _MOST_TRIALS
            ):
                self._entries.popitem(last=False)


class QuickOverviews:
    """The overviews for one page. Where new figures are slow to read, it gives the earlier ones."""

    def __init__(self, overviews: Overviews, *, may_lag: bool) -> None:
        self.store, self.facets_of = overviews.store, overviews.facets_of
        self._overviews, self._may_lag = overviews, may_lag
        self.behind: dict[str, ExperimentRecord] = {}
        """By id, the experiments of which it gave earlier figures."""

    def of(self, record: ExperimentRecord) -> Overview:
        return self._earlier(record) or self._overviews.of(record)

    def summary_of(self, record: ExperimentRecord) -> Summary:
        earlier = self._earlier(record)
        return earlier.summary if earlier else self._overviews.summary_of(record)

    def catch_up(self) -> None:
        for record in self.behind.values():
            with suppress(GradewellError):  # the next page will show the error
                self._overviews.of(record)

    def _earlier(self, record: ExperimentRecord) -> Overview | None:
        if earlier := self._overviews.outdated(record) if self._may_lag else None:
            self.behind[record.id] = record
        return earlier
