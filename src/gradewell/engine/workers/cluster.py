"""Calls the target on the workers of a Dask cluster.

A Dask worker only relays to a process that it starts for the run. It lives long, so it would keep
an earlier run's modules after their files had changed.
"""

import asyncio
import logging
from typing import Any

from gradewell.engine.attempt import Attempt
from gradewell.engine.workers.payload import TargetPayload
from gradewell.engine.workers.process import WorkerLost, WorkerProcess
from gradewell.records.errors import BadInput, describe, missing_extra
from gradewell.records.example import Example
from gradewell.records.ids import new_id

_CONNECT_SECONDS = 10
_WORKERS_WAIT_SECONDS = 60
_QUICK_SECONDS = 0.05
"""A task costs Dask several milliseconds, so attempts quicker than this are sent in batches."""

_Request = tuple[Example, int]
_processes: dict[tuple[str, int], WorkerProcess] = {}
"""On a Dask worker: by run and thread number."""


class Cluster:
    def __init__(self, address: str, payload: TargetPayload) -> None:
        self._address = address
        self._payload = payload
        self._run = new_id()
        self._client: Any = None
        self._workers: dict[tuple[str, int], ClusterWorker] = {}

    async def connect(self) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise missing_extra("--cluster", "cluster") from error
        try:
            self._client = await Client(
                self._address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
            )
        except (OSError, ValueError) as error:
            raise BadInput(
                f"Can't reach a Dask scheduler at {self._address}. ({describe(error)})"
            ) from error

    async def workers(self) -> list["ClusterWorker"]:
        """One for each thread of each worker that is there now."""
        try:
            await self._client.wait_for_workers(1, timeout=_WORKERS_WAIT_SECONDS)
            threads = await self._client.nthreads()
        except (OSError, RuntimeError) as error:
            raise BadInput(
                f"The cluster at {self._address} has no worker, or is gone. Start one with "
                f"`dask worker {self._address}`."
            ) from error
        present = [(worker, index) for worker in threads for index in range(threads[worker])]
        self._workers = {
            at: self._workers.get(at) or ClusterWorker(self, at[0], at[1]) for at in present
        }
        return list(self._workers.values()) or await self.workers()

    def spare_worker(self) -> "ClusterWorker":
        return ClusterWorker(self, None, -1)

    async def relay(self, worker: str | None, index: int, requests: list[_Request]) -> list[Any]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        pinned = {"workers": [worker], "allow_other_workers": True} if worker else {}
        # In an object, since Dask would search a list of arguments for its own keys.
        task = _RelayTask(self._run, index, self._payload, requests)
        try:
            replies: list[Any] = await self._client.submit(task.run, pure=False, **pinned)
        except (KilledWorker, FutureCancelledError) as error:
            raise WorkerLost(describe(error)) from error
        except ImportError as error:
            raise BadInput(f"Install gradewell on the cluster's workers. ({error})") from error
        return replies

    async def close(self) -> None:
        if self._client is not None:
            try:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    await self._client.run(_end_run, self._run, on_error="ignore")
            except Exception:
                logging.getLogger("gradewell").debug("The cluster is gone.", exc_info=True)
            await self._client.close()


class ClusterWorker:
    def __init__(self, cluster: Cluster, worker: str | None, index: int) -> None:
        self._cluster, self._worker, self._index = cluster, worker, index
        self._is_quick = False
        self._batch: tuple[list[_Request], asyncio.Task[list[Any]]] | None = None

    async def attempt(self, example: Example, repetition: int) -> Attempt:
        if self._batch is None or not self._is_quick:
            requests: list[_Request] = []
            self._batch = requests, asyncio.create_task(self._send(requests))
        requests, sending = self._batch
        requests.append((example, repetition))
        index_in_batch = len(requests) - 1
        reply: Attempt | Exception = (await sending)[index_in_batch]
        if isinstance(reply, Exception):
            raise reply
        self._is_quick = (reply.trial.measures.latency or 0) < _QUICK_SECONDS
        return reply

    async def _send(self, requests: list[_Request]) -> list[Any]:
        await asyncio.sleep(0)
        if self._batch is not None and self._batch[0] is requests:
            self._batch = None
        return await self._cluster.relay(self._worker, self._index, requests)


class _RelayTask:
    def __init__(
        self, run: str, index: int, payload: TargetPayload, requests: list[_Request]
    ) -> None:
        self._key, self._payload, self._requests = (run, index), payload, requests

    def run(self) -> list[object]:
        from distributed import secede

        process = _processes.setdefault(self._key, WorkerProcess(self._payload))
        replies = [process.submit(*request) for request in self._requests]
        secede()  # this thread only waits, so the worker may take further tasks
        return [reply.exception() or reply.result() for reply in replies]


def _end_run(run: str) -> None:
    for key in [key for key in _processes if key[0] == run]:
        _processes.pop(key).close()
