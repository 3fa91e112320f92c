"""Hands each attempt to the least busy worker, and to another if that one dies."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Protocol

from gradewell.engine.attempt import Attempt, AttemptFunction
from gradewell.engine.options import RunOptions
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.workers.payload import TargetPayload
from gradewell.engine.workers.process import WorkerLost, WorkerProcess
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.trial import Measures, Status, Trial

_LOSSES_IN_COMPANY = 2
_LOSSES_ALONE = 2
_LOOK_AGAIN_SECONDS = 2.0


class Worker(Protocol):
    async def attempt(self, example: Example, repetition: int) -> Attempt: ...


class Pool:
    def __init__(
        self,
        target_name: str,
        find_places: Callable[[], Awaitable[Sequence[Worker]]],
        spare: Worker,
    ) -> None:
        self._target_name = target_name
        self._find_places = find_places
        self._places: Sequence[Worker] = ()
        self._found_at = 0.0
        self._finding = asyncio.Lock()
        self._load: Counter[Worker] = Counter()
        self._spare, self._spare_is_free = spare, asyncio.Lock()

    async def attempt(self, example: Example, repetition: int) -> Attempt:
        for _ in range(_LOSSES_IN_COMPANY):
            place = min(await self._current_places(), key=self._load.__getitem__)
            self._load[place] += 1
            try:
                return await place.attempt(example, repetition)
            except WorkerLost:
                self._places = ()
            finally:
                self._load[place] -= 1
        # Either this trial kills its worker, or a neighbour does. Alone, it shows which.
        async with self._spare_is_free:
            for _ in range(_LOSSES_ALONE):
                try:
                    return await self._spare.attempt(example, repetition)
                except WorkerLost as error:
                    cause = str(error)
        return Attempt(self._crashed(example, repetition, cause))

    async def _current_places(self) -> Sequence[Worker]:
        async with self._finding:
            if not self._places or time.monotonic() - self._found_at > _LOOK_AGAIN_SECONDS:
                self._places, self._found_at = await self._find_places(), time.monotonic()
            return self._places

    def _crashed(self, example: Example, repetition: int, cause: str) -> Trial:
        identity, now = new_id(), time.time()
        root = Span(identity, identity, None, self._target_name, "chain", now, now, example.inputs)
        root.error = cause
        trial = Trial(identity, example, repetition, Status.FAILED, None, Measures(), cause)
        trial.error_kind, trial.spans = "crashed its worker", [root]
        return trial


@asynccontextmanager
async def open_pool(target: LoadedTarget, options: RunOptions) -> AsyncIterator[AttemptFunction]:
    payload = TargetPayload.of(target, options)
    if options.cluster is not None:
        from gradewell.engine.workers.cluster import Cluster

        cluster = Cluster(options.cluster, payload)
        try:
            await cluster.connect()
            yield Pool(target.name, cluster.places, cluster.spare_place()).attempt
        finally:
            await cluster.close()
        return
    spare, *processes = (WorkerProcess(payload) for _ in range((options.workers or 1) + 1))

    async def local_places() -> Sequence[Worker]:
        return processes

    try:
        yield Pool(target.name, local_places, spare).attempt
    finally:
        await asyncio.gather(*(asyncio.to_thread(each.close) for each in (spare, *processes)))
