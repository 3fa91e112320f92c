"""The process that does one `run` or `compare`, so that it sees the code as it is now.

It reads a request from the first line of its input, and writes events as lines of JSON. The end
of its input interrupts it: the job was cancelled, or the server is gone.
"""

import json
import os
import signal
import sys
import threading
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO

from gradewell.api.experiment import Experiment
from gradewell.engine.budget import on_charge
from gradewell.files.boundary import confine_to
from gradewell.mcp import running, tools
from gradewell.mcp.jobs import SECONDS_TO_STOP, log_of
from gradewell.mcp.reading import show_experiment
from gradewell.mcp.replies import Reply
from gradewell.records.audience import speak_to
from gradewell.records.errors import describe
from gradewell.records.garbage_collection import IN_A_RUN, collecting_every
from gradewell.records.secrets import redact
from gradewell.records.values import Fields, storable


class _Work:
    def __init__(self, request: Fields, events: IO[str]) -> None:
        self._request, self._events, self._lock = request, events, threading.Lock()
        self._spent = 0.0
        self._started: Experiment | None = None

    def send(self, **event: object) -> None:
        with self._lock:
            print(json.dumps(event), file=self._events, flush=True)

    def reply(self, requests: IO[str]) -> Reply:
        on_charge.append(self._charge)
        arguments = self._request["arguments"]
        try:
            threading.Thread(target=_interrupt_at_end, args=[requests], daemon=True).start()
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
        self._spent += cost
        self.send(cost=cost)

    def _start(self, experiment: Experiment) -> None:
        self._started = experiment
        self.send(experiment=experiment.id)


def _interrupt_at_end(requests: IO[str]) -> None:
    requests.read()
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(SECONDS_TO_STOP)
    os._exit(1)


def main() -> None:
    # Users' code gets neither pipe: it reads nothing, and prints to the log.
    requests, events = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    request = json.loads(requests.readline())
    # Python's cache misses an edit that keeps a file's size, within the same second.
    sys.dont_write_bytecode = True
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.default_int_handler)
    speak_to("command")
    confine_to(Path.cwd())
    work = _Work(request, events)
    with collecting_every(IN_A_RUN):
        reply = work.reply(requests)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout.flush()
    # Only this process knows the credentials that the target loaded.
    data = redact(storable(reply.data + log_of(Path(request["log"]))))
    work.send(reply=asdict(replace(reply, data=data)))


if __name__ == "__main__":
    main()
