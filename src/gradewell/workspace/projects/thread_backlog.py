"""A project's idle threads that still need grading, and how their scores are stored."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gradewell.engine.options import MOST_TURNS
from gradewell.engine.scheduler import Job
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.grading import BoundEvaluator
from gradewell.records.period import HOUR
from gradewell.records.project import ProjectRecord
from gradewell.records.score import Grader, Score
from gradewell.records.span import Usage
from gradewell.records.thread import OF_THREAD, TURNS_GRADED, ThreadSummary
from gradewell.records.trial import Trial
from gradewell.records.values import loads
from gradewell.store.bulk import pages
from gradewell.store.database import Store
from gradewell.store.experiments.writer import Writer
from gradewell.store.traces import threads
from gradewell.workspace.projects.backlog import Backlog
from gradewell.workspace.projects.thread_trials import trial_of_thread
from gradewell.workspace.projects.traces import trials_of

_LONGEST_TURN = HOUR
"""A thread waits this long for a turn that has not ended. Its process may have been killed."""
_OF_TURN = re.compile(r" \(turn \d+\)$")
_TOO_LONG = (
    f"A thread is graded up to {MOST_TURNS} turns, and this has more. Check that each "
    "conversation has a thread id of its own."
)


def for_threads(evaluator: Evaluator) -> Evaluator:
    """One that can read a conversation is called once. The others grade each turn."""
    if evaluator.for_thread is not None:
        return replace(evaluator, function=evaluator.for_thread, whole=True)
    reads_all = not evaluator.built_in and evaluator.needs_spans
    return replace(evaluator, whole=True) if reads_all else evaluator


def with_thread_grader(bound: BoundEvaluator) -> BoundEvaluator:
    """A grader of its own, so that the same evaluator can also grade single traces."""
    key, fingerprint = bound.grader.key + OF_THREAD, f"thread:{bound.grader.fingerprint}"
    grader = replace(bound.grader, key=key, evaluator=key, fingerprint=fingerprint)
    return replace(bound, grader=grader)


class ThreadWriter(Writer):
    """Stores a thread's scores with its last trace, in place of those of the shorter thread."""

    def __init__(self, store: Store, project: ProjectRecord) -> None:
        super().__init__(store, project)
        self.turn_ids: dict[str, list[str]] = {}
        """The traces of each thread that is being graded, by the last of them."""

    def add_scores(
        self, span_id: str, grader: Grader, scores: list[Score], *, again: bool = False
    ) -> None:
        ids = self.turn_ids[span_id]
        whole = [
            replace(
                each,
                key=each.key.removesuffix(OF_THREAD) + OF_THREAD,
                details=(each.details or {}) | {TURNS_GRADED: len(ids)},
                usage=None,
            )
            for each in scores
            if not _OF_TURN.search(each.key)
        ]
        whole[0].usage = _total([each.usage for each in scores if each.usage])
        self.replace_scores(span_id, grader, whole, ids)


class ThreadBacklog(Backlog):
    """A thread is due once it is idle, and again whenever it has gained a turn."""

    _writer: ThreadWriter

    def finish(self, trial: Trial) -> None:
        self._writer.turn_ids.pop(trial.id, None)

    def ungraded(self, changes: range) -> Iterator[tuple[str, frozenset[str]]]:
        for page in pages(self._candidates(changes)):
            with self._store.read() as connection:
                summaries = threads.summarise(connection, self._pk, page)
                # One that changed just now comes again with the next range.
                idle = [x.id for x in summaries if x.change < changes.stop and self._is_idle(x)]
                ids = threads.turn_ids(connection, self._pk, idle)
                lasts = [] if self._regrade else [each[-1] for each in ids.values()]
                graded = {
                    (fingerprint, last): loads(details or "{}").get(TURNS_GRADED, 0)
                    for fingerprint in self._fingerprints
                    for last, details in threads.grading_details(
                        connection, self._pk, fingerprint, lasts
                    )
                }
            for thread_id, its in ids.items():
                needed = (x for x in self._fingerprints if graded.get((x, its[-1]), 0) < len(its))
                if due := frozenset(needed):
                    yield thread_id, due

    def jobs(self, changes: range) -> Iterator[Job]:
        for thread_id, needed in self.ungraded(changes):
            with self._store.read() as connection:
                ids = threads.turn_ids(connection, self._pk, [thread_id])[thread_id]
                read = ids if len(ids) <= MOST_TURNS else ids[-1:]
                traces = trials_of(connection, read, with_spans=True, to_grade=True)
            if not traces:  # it was pruned meanwhile
                continue
            self._latest = [trial := trial_of_thread(thread_id, traces)]
            self._writer.turn_ids[trial.id] = ids
            if len(ids) > MOST_TURNS:
                self._record_error(trial, needed, _TOO_LONG)
                yield trial, frozenset()
            else:
                yield self._job(trial, needed)

    def _candidates(self, changes: range) -> Iterator[str]:
        """The threads whose wait is over, and then those that changed. Each comes once."""
        now, after = time.time(), (0, "")
        seen = dict.fromkeys(each for each, moment in self.waiting.items() if moment <= now)
        for each in seen:
            del self.waiting[each]
        yield from list(seen)
        while True:
            with self._store.read() as connection:
                since = self._choice.since or 0
                rows = threads.changed_threads(connection, self._pk, since, changes, after)
            if not rows:
                return
            after = rows[-1][:2]
            for _, _, thread_id in rows:
                if thread_id not in seen and self._choice.takes(thread_id):
                    seen[thread_id] = None
                    yield thread_id

    def _is_idle(self, thread: ThreadSummary) -> bool:
        idle = self._choice.idle or 0
        idle_at = thread.last_active_at + (max(idle, _LONGEST_TURN) if thread.unfinished else idle)
        self.waiting.pop(thread.id, None)
        if idle_at > time.time():
            self.waiting[thread.id] = idle_at
        return thread.id not in self.waiting


def _total(usages: Sequence[Usage]) -> Usage | None:
    """What the judge spent on all turns. The cost is unknown if any part of it is."""
    if not usages:
        return None
    costs = [each.cost for each in usages if each.cost is not None]
    return Usage(
        sum(each.input_tokens for each in usages),
        sum(each.output_tokens for each in usages),
        cost=sum(costs) if len(costs) == len(usages) else None,
    )
