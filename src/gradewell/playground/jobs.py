"""The playground's processes. Each job is a folder, so that any server process can follow it.

The folders are on this machine and never in the store, since a job's order names code to run.
"""

import os
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gradewell.engine.workers import supervisor
from gradewell.files.writing import replacing
from gradewell.records.secrets import redact
from gradewell.records.values import Fields, dumps, loads
from gradewell.store.database import Store
from gradewell.store.location import is_locked, locate

ORDER, REPORT, LOCK = "order.json", "report.json", "lock"
JUDGE_VARIABLE = "GRADEWELL_PLAYGROUND_JUDGE"
"""The operator's judge may hold a secret, so it is not written to the job's folder."""

JobState = Literal[
    "running", "stopping", "done", "failed", "crashed", "stopped", "timed_out", "server_ended"
]
_GRACE = 5.0


@dataclass(frozen=True)
class Job:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    def read(self, name: str) -> Fields:
        try:
            found: Fields = loads((self.folder / name).read_bytes())
        except FileNotFoundError:
            return {}
        return found

    def write(self, name: str, content: object) -> None:
        with replacing(self.folder / name) as draft:
            draft.write_text(dumps(content), encoding="utf-8")

    def report(self, **news: object) -> None:
        """For the job's own process."""
        self.write(REPORT, self.read(REPORT) | news)

    @property
    def is_running(self) -> bool:
        return (self.folder / LOCK).exists() and is_locked(self.folder / LOCK)

    def state(self) -> JobState:
        if self.is_running:
            return "stopping" if (self.folder / supervisor.STOP).exists() else "running"
        ending, report = self.read(supervisor.ENDING), self.read(REPORT)
        if report.get("done"):
            return "done"
        cause: JobState | None = ending["cause"] if ending else "server_ended"
        return cause or ("failed" if "problem" in report else "crashed")

    def age(self) -> float:
        """Seconds since it was started."""
        with suppress(FileNotFoundError):
            return time.time() - (self.folder / ORDER).stat().st_mtime
        return 0.0

    def exit_code(self) -> int | None:
        return self.read(supervisor.ENDING).get("code")

    def output(self) -> str:
        """The end of what it printed, without secrets."""
        with suppress(FileNotFoundError):
            return redact((self.folder / supervisor.OUTPUT).read_text("utf-8", "replace")).strip()
        return ""

    def problem(self) -> str:
        return str(self.read(REPORT).get("problem", ""))

    def stop(self) -> None:
        (self.folder / supervisor.STOP).touch()


class Launcher:
    """Starts jobs for one server process, and ends them with it."""

    def __init__(self, store: Store, judge: str | None) -> None:
        self._store, self._judge = store, judge
        self._running: dict[subprocess.Popen[bytes], threading.Thread] = {}

    def start(self, job: Job, order: Fields, seconds: float, locks: ExitStack) -> None:
        """It takes over `locks`, which include the job's own, and holds them until the job ends."""
        for name in (REPORT, supervisor.ENDING, supervisor.OUTPUT, supervisor.STOP):
            (job.folder / name).unlink(missing_ok=True)
        job.write(ORDER, order)
        variables = {"PYTHONIOENCODING": "utf-8:backslashreplace", "NO_COLOR": "1"}
        variables[JUDGE_VARIABLE] = self._judge or ""
        if locate()[0] is None:
            variables["GRADEWELL_STORE"] = str(self._store.folder)
        process = subprocess.Popen(
            supervisor.command_for("gradewell.playground.child", job.folder, seconds, _GRACE),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | variables,
            start_new_session=True,
        )
        waiter = threading.Thread(target=self._wait, args=(process, locks.pop_all()), daemon=True)
        self._running[process] = waiter
        waiter.start()

    def close(self) -> None:
        running = self._running.copy()
        for process in running:
            assert process.stdin is not None
            process.stdin.close()
        for waiter in running.values():
            waiter.join(2 * _GRACE)

    def _wait(self, process: "subprocess.Popen[bytes]", locks: ExitStack) -> None:
        assert process.stdin is not None
        with locks, process.stdin:
            process.wait()
        del self._running[process]
