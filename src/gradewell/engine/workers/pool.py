"""Hands each attempt to the least busy worker, and to another if that one dies."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Protocol

from gradewell.engine.attempt import Attempt, AttemptFunction, Replayed
from gradewell.engine.options import RunOptions
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.trial_scope import TrialScope
from gradewell.engine.workers.payload import TargetPayload
from gradewell.engine.workers.process import WorkerLost, WorkerProcess
from gradewell.evaluators.grading import BoundEvaluator
from gradewell.records.example import Example
from gradewell.records.trial import Status, Trial

_TRIES_ON_SHARED_WORKERS = 2
_TRIES_ALONE = 2
_REFRESH_SECONDS = 2.0


class Worker(Protocol):
    async def attempt(self, example: Example, repetition: int, replayed: Replayed) -> Attempt: ...


class Pool:
    def __init__(
        self,
        target_name: str,
        find_workers: Callable[[], Awaitable[Sequence[Worker]]],
        spare: Worker,
    ) -> None:
        self._target_name = target_name
        self._find_workers = find_workers
        self._workers: Sequence[Worker] = ()
        self._found_at = 0.0
        self._finding = asyncio.Lock()
        self._load: Counter[Worker] = Counter()
        self._spare, self._spare_is_free = spare, asyncio.Lock()

    async def attempt(self, example: Example, repetition: int, replayed: Replayed) -> Attempt:
        for _ in range(_TRIES_ON_SHARED_WORKERS):
            worker = min(await self._current_workers(), key=self._load.__getitem__)
            self._load[worker] += 1
            try:
                return await worker.attempt(example, repetition, replayed)
            except WorkerLost:
                self._workers = ()
            finally:
                self._load[worker] -= 1
        # Run it alone, to learn whether this trial or another one kills the worker.
        async with self._spare_is_free:
            for _ in range(_TRIES_ALONE):
                try:
                    return await self._spare.attempt(example, repetition, replayed)
                except WorkerLost as error:
                    cause = str(error)
        return Attempt(self._crashed(example, repetition, cause))

    async def _current_workers(self) -> Sequence[Worker]:
        async with self._finding:
            if not self._workers or time.monotonic() - self._found_at > _REFRESH_SECONDS:
                self._workers, self._found_at = await self._find_workers(), time.monotonic()
            return self._workers

    def _crashed(self, example: Example, repetition: int, cause: str) -> Trial:
        trial = TrialScope(self._target_name, None).trial(example, repetition, None)
        trial.status, trial.error_kind = Status.FAILED, "crashed its worker"
        trial.error = trial.spans[0].error = cause
        trial.measures.latency = None
        return trial


@asynccontextmanager
async def open_pool(
    target: LoadedTarget, options: RunOptions, live: Sequence[BoundEvaluator]
) -> AsyncIterator[AttemptFunction]:
    payload = TargetPayload.of(target, options, live)
    if options.cluster is not None:
        from gradewell.engine.workers.cluster import ClusterWorker, open_cluster

        async with open_cluster(options.cluster, payload) as cluster:
            yield Pool(target.name, cluster.workers, ClusterWorker(cluster)).attempt
        return
    spare, *processes = (WorkerProcess(payload) for _ in range((options.workers or 1) + 1))

    async def local_workers() -> Sequence[Worker]:
        return processes

    try:
        yield Pool(target.name, local_workers, spare).attempt
    finally:
        await asyncio.gather(*(asyncio.to_thread(each.close) for each in (spare, *processes)))
