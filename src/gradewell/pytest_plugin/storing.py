"""Stores a run of pytest as an experiment, one trial at a time."""

import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace

from gradewell.api.experiment import Experiment
from gradewell.pytest_plugin.graders import KeyUses
from gradewell.pytest_plugin.payload import PASS, TrialPayload
from gradewell.records.score import Score
from gradewell.records.trial import Status
from gradewell.records.values import Fields
from gradewell.store.database import Connection, Store
from gradewell.store.datasets import drafts
from gradewell.store.datasets.catalog import dataset_by_pk
from gradewell.store.datasets.changes import ChangeSet, save_dataset
from gradewell.store.datasets.examples import read_examples
from gradewell.store.experiments.batch import Batch, GraderPks
from gradewell.store.experiments.catalog import update_experiment
from gradewell.store.graders import replace_grader
from gradewell.store.locks import HEARTBEAT_SECONDS, lock_experiment
from gradewell.store.prompts.uses import note_uses
from gradewell.wire.prompt_names import prompts_named_in
from gradewell.workspace.experiments.creating import new_experiment

_CUT_SHORT = "The test failed before it gave this score."


@dataclass(slots=True)
class _Stored:
    id: str
    draft: int
    test: str
    is_done: bool
    has_passed: bool


class SuiteRun:
    """The experiment of a pytest session. Each trial is committed at once, to survive a kill."""

    def __init__(self, store: Store, suite: str, started: float, settings: Fields) -> None:
        # Never the bare name, which may be that of a dataset of the user's.
        dataset = drafts.open_dataset(store, f"{suite or 'tests'} (pytest)")
        self.experiment = new_experiment(
            store,
            dataset,
            None,
            target="pytest",
            origin="pytest",
            prefix=suite or None,
            settings=settings,
        )
        self._store, self._record = store, self.experiment.record
        with store.read() as connection:
            self._dataset = dataset_by_pk(connection, self._record.dataset_pk)
        self._lock = ExitStack()
        self._lock.enter_context(lock_experiment(store, self._record))
        self._started = self._last_heartbeat = started
        self._stored: dict[str, _Stored] = {}
        self._keys = {PASS: KeyUses(PASS)}
        self._keys_of_test: defaultdict[str, set[str]] = defaultdict(set)
        self._grader_pks: GraderPks = {}

    def add(self, case: str, payload: TrialPayload) -> None:
        """A case that is run again takes the place of its earlier trial."""
        trial = payload.trial
        with self._store.write(exclusive=True) as connection:
            if earlier := self._stored.pop(case, None):
                drafts.drop_draft(connection, earlier.draft, earlier.id)
            draft = ChangeSet(connection, self._dataset).add_draft(trial.example)
            trial.example = replace(trial.example, revision=draft)
            is_done, has_passed = trial.status is Status.DONE, bool(trial.scores.get(PASS))
            stored = _Stored(trial.id, draft, trial.metadata["test"], is_done, has_passed)
            batch = self._batch(connection, payload, stored)
            batch.write(connection, self._record.pk, self._grader_pks)
            if named := [x for span in trial.spans for x in prompts_named_in(span.metadata)]:
                self._record.settings = note_uses(connection, self._record.pk, named)
        self._stored[case] = stored
        if time.perf_counter() - self._last_heartbeat > HEARTBEAT_SECONDS:
            self._update()

    def finish(self, *, cut_short: bool) -> Experiment:
        """Make the cases the dataset's newest version."""
        record, revisions = self._record, [each.draft for each in self._stored.values()]
        with self._lock:
            cases = read_examples(self._store, revisions)
            dataset, settled = save_dataset(self._store, record.dataset, cases)
            record.dataset_version = dataset.version
            drafts.settle_drafts(self._store, record, dict(zip(revisions, settled, strict=True)))
            record.state = "interrupted" if cut_short else "finished"
            self._update()
        return Experiment.of(self.experiment)

    def _update(self) -> None:
        self._last_heartbeat = time.perf_counter()
        self._record.duration = self._last_heartbeat - self._started
        update_experiment(self._store, self._record)

    def _batch(self, connection: Connection, payload: TrialPayload, stored: _Stored) -> Batch:
        trial, batch = payload.trial, Batch([payload.trial])
        batch.cassettes = {(trial.id, part): each for part, each in payload.cassettes.items()}
        for key in trial.scores:
            self._note_key(connection, key, payload, batch)
        # Even a run in which every test raised has a `pass` to show.
        for key in self._keys if stored.is_done else [PASS]:
            score = trial.scores[key] if key in trial.scores else self._absent(key, stored)
            batch.gradings.append((trial.id, self._keys[key].grader, [score]))
        return batch

    def _note_key(
        self, connection: Connection, key: str, payload: TrialPayload, batch: Batch
    ) -> None:
        """Register a score's key. If it is new, mark the earlier trials that lack it."""
        test, is_new = payload.trial.metadata["test"], key not in self._keys
        if is_new:
            self._keys[key] = KeyUses(key)
        uses = self._keys[key]
        before = uses.grader
        if key in payload.uses:
            uses.add(test, payload.uses[key])
        if not is_new and uses.grader != before:
            replace_grader(connection, self._record.pk, before, uses.grader)
            self._grader_pks = {
                k: v for k, v in self._grader_pks.items() if k[0] != before.fingerprint
            }
        if key == PASS or key in self._keys_of_test[test]:
            return
        self._keys_of_test[test].add(key)
        for each in self._stored.values():
            if each.is_done and (is_new or (each.test == test and not each.has_passed)):
                batch.gradings.append((each.id, uses.grader, [self._absent(key, each)]))
                batch.regraded[uses.grader.fingerprint].append(each.id)

    def _absent(self, key: str, stored: _Stored) -> Score:
        """A score that a case lacks: ungraded if it failed too soon, else not applicable."""
        was_cut_short = (
            stored.is_done and not stored.has_passed and key in self._keys_of_test[stored.test]
        )
        return Score(key, error=_CUT_SHORT if was_cut_short else None)
