"""Starts workers, follows them, and adds up what they spend."""

import asyncio
import json
import os
import re
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

from gradewell.api.experiment import Experiment
from gradewell.mcp import tools
from gradewell.mcp.replies import Reply
from gradewell.records.errors import BadInput, GradewellError, describe
from gradewell.reports.plain import one_line

SECONDS_TO_STOP = 35
"""Longer than a run waits for the teardown of its environments."""
_SECONDS_BETWEEN_REPORTS = 2.0
_LONGEST_EVENT = 1 << 28
_LOG_BYTES, _LOG_LINES, _LOG_CELLS = 1 << 16, 12, 400
_PROGRESS_LINE = re.compile(r"[\d,]+/[\d,]+(  |$)")

OnProgress = Callable[[int, int], Awaitable[object]]
"""Gets the number of trials that have ended, and that of the planned ones."""


def log_of(file: Path) -> str:
    """The last lines that a worker printed, as the end of a reply."""
    with file.open("rb") as log:
        start = log.seek(max(file.stat().st_size - _LOG_BYTES, 0))
        lines = log.read().decode(errors="replace").splitlines()[bool(start) :]
    kept = [each for each in lines if each.strip() and not _PROGRESS_LINE.match(each)]
    shown = "".join(f"\n  {one_line(each, _LOG_CELLS)}" for each in kept[-_LOG_LINES:])
    return shown and f"\n\nLog:{shown}"


class Jobs:
    """One job runs at a time, so that each knows what is left to spend.

    A job belongs to no request. A client cancels a request when it times out, and the job goes on.
    """

    def __init__(self, max_cost: float | None) -> None:
        self._max_cost, self._spent = max_cost, 0.0
        self._task: asyncio.Task[Reply] | None = None
        self._cancelled = asyncio.Event()
        self._experiment: str | None = None
        self._started_at = 0.0

    def start(self, asked: tools.Run | tools.Compare) -> None:
        if self._task and not self._task.done():
            raise BadInput("The last job is still going on. Call wait, or wait(cancel=true).")
        left = self._max_cost and max(self._max_cost - self._spent, 0.0)
        if left == 0 and isinstance(asked, tools.Run):
            raise BadInput(
                f"This server has spent ${self._spent:.4g}, and its limit is ${self._max_cost:g}. "
                "Only the user can raise it, with `gradewell mcp --max-cost`."
            )
        self._experiment, self._started_at = None, time.monotonic()
        self._cancelled.clear()
        self._task = asyncio.create_task(self._work(asked, left))

    def cancel(self) -> None:
        self._cancelled.set()

    async def close(self) -> None:
        self.cancel()
        if self._task:
            await self._task

    async def result(self, seconds: float, on_progress: OnProgress) -> Reply:
        """The last job's reply, or else its progress after this many seconds."""
        if (task := self._task) is None:
            raise BadInput("Nothing was started. `find` lists the earlier experiments.")
        deadline, reported = time.monotonic() + seconds, -1
        while True:
            left = max(deadline - time.monotonic(), 0)
            await asyncio.wait([task], timeout=min(left, _SECONDS_BETWEEN_REPORTS))
            if task.done():
                return task.result()
            ended, planned = await asyncio.to_thread(self._progress)
            if planned and ended > reported:
                await on_progress(reported := ended, planned)
            if time.monotonic() >= deadline:
                state = "Stopping" if self._cancelled.is_set() else "Still running"
                done = f"{ended:,} of {planned:,} trials have run" if planned else "starting"
                done += ", and are being graded" * (0 < planned == ended)
                taken = time.monotonic() - self._started_at
                return Reply("", f"{state} after {taken:,.0f} s: {done}. Call wait.")

    def _progress(self) -> tuple[int, int]:
        with suppress(GradewellError):  # a run that is refused before any answer removes itself
            if self._experiment:
                summary = Experiment.load(self._experiment).summary()
                return summary.trials, summary.planned
        return 0, 0

    async def _work(self, asked: tools.Run | tools.Compare, budget: float | None) -> Reply:
        request = {"tool": type(asked).__name__.lower(), "arguments": asked.model_dump()}
        with TemporaryDirectory(prefix="gradewell-", ignore_cleanup_errors=True) as folder:
            log = Path(folder, "log")
            try:
                reply = await self._follow(request | {"budget": budget, "log": str(log)}, log)
            except (OSError, ValueError) as error:
                reply = Reply(describe(error), is_error=True)
        limit = f" of ${self._max_cost:g}" if self._max_cost else ""
        spent = f" Spent so far: ${self._spent:.4g}{limit}." * bool(self._spent)
        return replace(reply, advice=(reply.advice + spent).strip())

    async def _follow(self, request: dict[str, object], log: Path) -> Reply:
        with log.open("ab") as file:
            # With -P, a file of the project can't take the place of a module that we import.
            worker = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "gradewell.mcp.worker"),
                stdin=PIPE,
                stdout=PIPE,
                stderr=file,
                env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
                limit=_LONGEST_EVENT,
            )
        assert worker.stdin and worker.stdout
        worker.stdin.write(json.dumps(request).encode() + b"\n")
        stopping = asyncio.create_task(self._stop_when_cancelled(worker))
        try:
            async for line in worker.stdout:
                event = json.loads(line)
                self._spent += event.get("cost", 0.0)
                self._experiment = event.get("experiment", self._experiment)
                if "reply" in event:
                    return Reply(**event["reply"])
            ending = f"The process ended with code {await worker.wait()}. What it stored is kept."
            return Reply(ending + log_of(log), is_error=True)
        finally:
            stopping.cancel()
            await _end(worker, _SECONDS_BETWEEN_REPORTS)

    async def _stop_when_cancelled(self, worker: asyncio.subprocess.Process) -> None:
        await self._cancelled.wait()
        await _end(worker, SECONDS_TO_STOP)


async def _end(worker: asyncio.subprocess.Process, seconds: float) -> None:
    """Ask a worker to end, and kill it after this long. A thread of the target may hold it."""
    assert worker.stdin
    worker.stdin.close()
    try:
        await asyncio.wait_for(worker.wait(), seconds)
    except TimeoutError:
        with suppress(ProcessLookupError):
            worker.kill()
