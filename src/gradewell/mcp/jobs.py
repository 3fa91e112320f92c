"""Starts workers, follows them, and adds up what they spend."""

import asyncio
import json
import math
import os
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory

from gradewell.api.experiment import Experiment
from gradewell.engine.workers import supervisor
from gradewell.mcp import tools
from gradewell.mcp.replies import Reply
from gradewell.records.errors import BadInput, GradewellError, describe
from gradewell.reports.plain import one_line

REQUEST, EXPERIMENT, COSTS, REPLY = "request.json", "experiment.txt", "costs.txt", "reply.json"
"""The files of a job's folder. The worker writes all but the first."""

_SECONDS_TO_STOP = 35
"""Longer than a run waits for the teardown of its environments."""
_SECONDS_BETWEEN_REPORTS = 2.0
_LOG_LINES, _LOG_CELLS = 12, 400
_PROGRESS_LINE = re.compile(r"[\d,]+/[\d,]+(  |$)")

OnProgress = Callable[[int, int], Awaitable[object]]
"""Gets the number of trials that have ended, and that of the planned ones."""


def text_of(file: Path) -> str:
    """A file of a job, which is empty until it is written."""
    with suppress(FileNotFoundError):
        return file.read_text("utf-8", "replace")
    return ""


def log_from(output: str) -> str:
    """The last lines that a worker printed, as the end of a reply."""
    kept = [each for each in output.splitlines() if each.strip() and not _PROGRESS_LINE.match(each)]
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
        self._folder: Path | None = None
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
        self._folder, self._started_at = None, time.monotonic()
        self._cancelled.clear()
        self._task = asyncio.create_task(self._work(asked, left))

    def cancel(self) -> None:
        self._cancelled.set()

    async def close(self) -> None:
        self.cancel()
        if self._task:
            await asyncio.wait([self._task])  # if this is cancelled, the job still ends in order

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
            if self._folder and (experiment := text_of(self._folder / EXPERIMENT)):
                summary = Experiment.load(experiment).summary()
                return summary.trials, summary.planned
        return 0, 0

    async def _work(self, asked: tools.Run | tools.Compare, budget: float | None) -> Reply:
        request = {"tool": type(asked).__name__.lower(), "arguments": asked.model_dump()}
        with TemporaryDirectory(prefix="gradewell-", ignore_cleanup_errors=True) as name:
            self._folder = folder = Path(name)
            try:
                (folder / supervisor.TEMPORARY).touch()  # its log may hold a credential
                (folder / REQUEST).write_text(json.dumps(request | {"budget": budget}))
                await self._supervise(folder)
                self._spent += sum(map(float, text_of(folder / COSTS).split()))
                reply = _reply_in(folder)
            except (OSError, ValueError) as error:
                reply = Reply(describe(error), is_error=True)
        limit = f" of ${self._max_cost:g}" if self._max_cost else ""
        spent = f" Spent so far: ${self._spent:.4g}{limit}." * bool(self._spent)
        return replace(reply, advice=(reply.advice + spent).strip())

    async def _supervise(self, folder: Path) -> None:
        """The supervisor stops the worker when its input ends, as it does if we are killed."""
        process = await asyncio.create_subprocess_exec(
            *supervisor.command_for("gradewell.mcp.worker", folder, math.inf, _SECONDS_TO_STOP),
            stdin=PIPE,
            stdout=DEVNULL,
            env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
            start_new_session=True,  # a client may kill our whole group
        )
        assert process.stdin
        ends = asyncio.create_task(process.wait()), asyncio.create_task(self._cancelled.wait())
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            ends[1].cancel()
            process.stdin.close()
            await process.wait()


def _reply_in(folder: Path) -> Reply:
    if written := text_of(folder / REPLY):
        return Reply(**json.loads(written))
    ending = json.loads(text_of(folder / supervisor.ENDING) or "{}")
    log = log_from(text_of(folder / supervisor.OUTPUT))
    if ending.get("cause"):
        return Reply(log, "Cancelled. What it stored is kept.")
    died = f"The process ended with code {ending.get('code')}. What it stored is kept."
    return Reply(died + log, is_error=True)
