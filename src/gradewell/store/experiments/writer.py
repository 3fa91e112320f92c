"""Commits an experiment's results in small batches as they arrive, on a thread of its own."""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from types import TracebackType
from typing import Self

from gradewell.records.cassette import Cassette
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.hiding import searchable
from gradewell.records.project import ProjectRecord
from gradewell.records.score import Grader, Score
from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.records.values import BATCH_BYTES, Fields, dumps
from gradewell.store.annotations.writing import date_scores
from gradewell.store.experiments.batch import Batch, GraderPks
from gradewell.store.locks import HEARTBEAT_SECONDS
from gradewell.store.retry import with_retry
from gradewell.store.schema import experiments
from gradewell.store.transactions import Store

_PAUSE_SECONDS = 0.05
_MOST_WAITING = 6_000
_SPAN_BYTES = 1000  # about what a span takes in memory, without its values


class Writer:
    """Its `add_` methods never wait. What was added is stored when the `with` block ends."""

    def __init__(self, store: Store, experiment: ExperimentRecord | ProjectRecord) -> None:
        self._store = store
        self._experiment_pk = experiment.pk
        self._is_project = experiment.origin == "tracing"
        self._batch = Batch()
        self._waiting_bytes = 0
        self._stored: Future[None] = Future()
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closing = False
        self._settings: Fields | None = None
        self._stored_settings: Fields | None = None
        self._grader_pks: GraderPks = {}
        self._last_heartbeat = time.monotonic()
        self._thread = threading.Thread(target=self._work, name="gradewell-writer", daemon=True)
        self.error: BaseException | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
        if self.error is not None and error is not self.error:
            raise self.error

    def add_trial(self, trial: Trial) -> None:
        """Add a trial and its spans, root first. It replaces any earlier one at its place."""
        text = searchable(trial)
        with self._lock:
            self._batch.trials.append(trial)
            self._batch.texts.append(text)
            self._waiting_bytes += len(text) + _SPAN_BYTES * len(trial.spans)

    def add_cassette(self, trial_id: str, part: str, cassette: Cassette | None) -> None:
        if cassette is not None and not self._is_project:
            with self._lock:
                self._batch.cassettes[trial_id, part] = cassette
                self._waiting_bytes += sum(len(call.reply or "") for call in cassette.calls)

    def add_spans(self, spans: Iterable[Span]) -> None:
        with self._lock:
            self._batch.spans.extend(spans)

    def add_grader(self, grader: Grader) -> None:
        """Add a grader, so that its key shows as ungraded before its first score."""
        with self._lock:
            self._batch.graders.append(grader)

    def add_scores(
        self, span_id: str, grader: Grader, scores: list[Score], *, again: bool = False
    ) -> None:
        """Add one evaluator's scores of one trial. Set `again` if they may replace older ones."""
        with self._lock:
            self._batch.gradings.append((span_id, grader, scores))
            if again:
                self._batch.regraded[grader.fingerprint].append(span_id)

    def replace_scores(
        self, span_id: str, grader: Grader, scores: list[Score], earlier: Iterable[str]
    ) -> None:
        """Add scores in place of those that the grader gave to any of the `earlier` spans."""
        with self._lock:
            self._batch.gradings.append((span_id, grader, scores))
            self._batch.regraded[grader.fingerprint].extend(earlier)

    def add_verdict(self, key: str, verdict: str) -> None:
        with self._lock:
            self._batch.verdicts[key] = verdict

    def set_settings(self, settings: Fields) -> None:
        """Store these settings with the next batch, or earlier."""
        self._settings = settings

    @property
    def is_behind(self) -> bool:
        """Whether to wait for `stored()` before adding more, so that memory does not grow."""
        return len(self._batch) > _MOST_WAITING or self._waiting_bytes > BATCH_BYTES

    def stored(self) -> Future[None]:
        """Resolves when everything added so far is committed."""
        with self._lock:
            self._wake.set()
            return self._stored

    def _work(self) -> None:
        closing = False
        self._stored.set_running_or_notify_cancel()  # so that one waiter can't cancel it for all
        while not closing:
            self._wake.wait(_PAUSE_SECONDS)
            with self._lock:
                self._wake.clear()
                closing = self._closing
                batch, self._batch = self._batch, Batch()
                self._waiting_bytes = 0
                stored, self._stored = self._stored, Future()
                self._stored.set_running_or_notify_cancel()
            try:
                if self.error is None:
                    self._write_with_retry(batch)
            except BaseException as error:
                self.error = error
            stored.set_result(None)

    def _write_with_retry(self, batch: Batch) -> None:
        def allow_for_a_lost_reply() -> None:
            """The commit may have succeeded, so the same scores must replace those."""
            for span_id, grader, _ in batch.gradings:
                batch.regraded[grader.fingerprint].append(span_id)

        with_retry(self._store, lambda: self._write(batch), allow_for_a_lost_reply)

    def _write(self, batch: Batch) -> None:
        heartbeat_is_due = time.monotonic() - self._last_heartbeat > HEARTBEAT_SECONDS
        if not batch and not heartbeat_is_due:
            return
        grader_pks = dict(self._grader_pks)
        mine = experiments.update().where(experiments.c.pk == self._experiment_pk)
        settings = self._settings
        *_, blobs = batch.pack(self._experiment_pk)
        with self._store.write(exclusive=bool(blobs)) as connection:
            if settings is not self._stored_settings:
                connection.execute(mine.values(settings=dumps(settings)))
            batch.write(connection, self._experiment_pk, grader_pks)
            if self._is_project:
                scored = {each[0] for each in batch.gradings}.union(*batch.regraded.values())
                date_scores(connection, self._experiment_pk, scored)
            if heartbeat_is_due:
                connection.execute(mine.values(heartbeat=time.time()))
                self._last_heartbeat = time.monotonic()
        self._grader_pks, self._stored_settings = grader_pks, settings
