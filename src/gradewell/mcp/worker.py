"""The process that does one `run` or `compare`, so that it sees the code as it is now.

It talks to the server through the files of a folder. So users' code may read its standard input
and write to its standard output.
"""

import json
import secrets
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from gradewell.api.experiment import Experiment
from gradewell.engine.budget import on_charge
from gradewell.engine.workers.supervisor import OUTPUT
from gradewell.files.boundary import confine_to
from gradewell.mcp import jobs, running, tools
from gradewell.mcp.reading import show_experiment
from gradewell.mcp.replies import Reply
from gradewell.records.audience import speak_to
from gradewell.records.errors import describe
from gradewell.records.exiting import exit_soon
from gradewell.records.garbage_collection import IN_A_RUN, collecting_every
from gradewell.records.secrets import redact
from gradewell.records.values import storable

_LOG_POLLS, _POLL_SECONDS = 100, 0.01


class _Work:
    def __init__(self, folder: Path) -> None:
        self._folder, self._request = folder, json.loads(jobs.text_of(folder / jobs.REQUEST))
        self._spent, self._lock = 0.0, threading.Lock()
        self._started: Experiment | None = None

    def reply(self) -> Reply:
        on_charge.append(self._charge)
        arguments = self._request["arguments"]
        try:
            if self._request["tool"] == "compare":
                return running.compare(tools.Compare(**arguments), self._budget())
            return running.run(tools.Run(**arguments), self._budget, self._start)
        except KeyboardInterrupt:
            if self._started is None:
                return Reply("", "Cancelled.")
            summary = show_experiment(self._started, tools.Show(limit=0))
            return Reply(summary.data, "Cancelled. The trials that ended are kept.")
        except Exception as error:
            return Reply(describe(error), is_error=True)

    def _budget(self) -> float | None:
        given: float | None = self._request["budget"]
        return given and max(given - self._spent, 0.0)

    def _charge(self, cost: float) -> None:
        """Written at once, so that it counts even if this process is killed."""
        with self._lock, (self._folder / jobs.COSTS).open("a") as file:
            self._spent += cost
            print(cost, file=file)

    def _start(self, experiment: Experiment) -> None:
        self._started = experiment
        (self._folder / jobs.EXPERIMENT).write_text(experiment.id)


def _printed(folder: Path) -> str:
    """Our output so far. The supervisor copies it to a file, so wait until it has caught up."""
    mark = secrets.token_hex(8)
    with suppress(OSError, ValueError):  # the target may have closed the stream
        print(f"\n{mark}", file=sys.__stderr__, flush=True)
    for _ in range(_LOG_POLLS):
        if mark in (output := jobs.text_of(folder / OUTPUT)):
            break
        time.sleep(_POLL_SECONDS)
    return output.partition(mark)[0]


def main(folder: Path) -> None:
    # Python's cache misses an edit that keeps a file's size, within the same second.
    sys.dont_write_bytecode = True
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # finished trials are then stored
    speak_to("command")
    confine_to(Path.cwd())
    with collecting_every(IN_A_RUN):
        reply = _Work(folder).reply()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Only this process knows the credentials that the target loaded.
    data = redact(storable(reply.data + jobs.log_from(_printed(folder))))
    (folder / jobs.REPLY).write_text(json.dumps(asdict(replace(reply, data=data))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    exit_soon(0)
