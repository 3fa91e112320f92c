"""Calls the target on the workers of a Dask cluster.

A Dask worker only relays to a process that it starts for the run. It lives long, so it would keep
an earlier run's modules after their files had changed.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from gradewell.engine.attempt import Attempt, Replayed
from gradewell.engine.workers.payload import TargetPayload
from gradewell.engine.workers.process import WorkerLost, WorkerProcess
from gradewell.records.errors import BadInput, describe, missing_extra
from gradewell.records.example import Example
from gradewell.records.ids import new_id

_CONNECT_SECONDS = 10
_WORKERS_WAIT_SECONDS = 60

_processes: dict[tuple[str, int], WorkerProcess] = {}
"""On a Dask worker: by run and thread number."""


@dataclass(frozen=True, eq=False)
class Cluster:
    address: str
    client: Any
    run: str
    payload: TargetPayload

    async def workers(self) -> list["ClusterWorker"]:
        """One for each thread of each Dask worker that is there now."""
        try:
            await self.client.wait_for_workers(1, timeout=_WORKERS_WAIT_SECONDS)
            threads = await self.client.nthreads()
        except (OSError, RuntimeError) as error:
            raise BadInput(
                f"The cluster at {self.address} has no worker, or is gone. Start one with "
                f"`dask worker {self.address}`."
            ) from error
        found = [ClusterWorker(self, each, n) for each in threads for n in range(threads[each])]
        return found or await self.workers()


@dataclass(frozen=True)
class ClusterWorker:
    """With no address, it is a process of its own on any Dask worker."""

    cluster: Cluster
    address: str | None = None
    thread: int = -1

    async def attempt(self, example: Example, repetition: int, replayed: Replayed) -> Attempt:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        cluster = self.cluster
        pinned = {"workers": [self.address], "allow_other_workers": True} if self.address else {}
        # Bound here, since Dask would search the arguments of a task for its own keys.
        task = partial(
            _relay, (cluster.run, self.thread), cluster.payload, (example, repetition, replayed)
        )
        try:
            reply: Attempt | Exception = await cluster.client.submit(task, pure=False, **pinned)
        except (KilledWorker, FutureCancelledError) as error:
            raise WorkerLost(describe(error)) from error
        except ImportError as error:
            raise BadInput(f"Install gradewell on the cluster's workers. ({error})") from error
        if isinstance(reply, Exception):
            raise reply
        return reply


@asynccontextmanager
async def open_cluster(address: str, payload: TargetPayload) -> AsyncIterator[Cluster]:
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("--cluster", "cluster") from error
    try:
        client = await Client(
            address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
        )
    except (OSError, ValueError) as error:
        raise BadInput(f"Can't reach a Dask scheduler at {address}. ({describe(error)})") from error
    cluster = Cluster(address, client, new_id(), payload)
    try:
        yield cluster
    finally:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await client.run(_end_run, cluster.run, on_error="ignore")
        except Exception:
            logging.getLogger("gradewell").debug("The cluster is gone.", exc_info=True)
        await client.close()


def _relay(
    key: tuple[str, int], payload: TargetPayload, asked: tuple[Example, int, Replayed]
) -> object:
    from distributed import secede

    reply = _processes.setdefault(key, WorkerProcess(payload)).submit(*asked)
    secede()  # this thread only waits, so the worker may take further tasks
    return reply.exception() or reply.result()


def _end_run(run: str) -> None:
    for key in [key for key in _processes if key[0] == run]:
        _processes.pop(key).close()
