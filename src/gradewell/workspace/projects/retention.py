"""Deletes the projects' old traces in the background, while a server runs."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gradewell.records.errors import BadInput, describe
from gradewell.records.period import HOUR, MINUTE, duration_of
from gradewell.reports.wording import counted
from gradewell.store.database import Store
from gradewell.store.traces import pruning
from gradewell.store.traces.projects import list_projects

FIRST_WAIT = MINUTE
"""Time to read what the server says at its start, and to stop it."""
_INTERVAL = 10 * MINUTE
_TRACES_AT_ONCE = 50
_PAUSE = 0.12
"""A writer that waits for SQLite's lock tries every 0.1 s. After a shorter pause it could miss."""

_log = logging.getLogger(__name__)


class Retention:
    """How long traces are kept. Several servers may apply it at once, since each step locks."""

    def __init__(self, store: Store, age: str) -> None:
        self._store, self.age, self._seconds = store, age.strip(), duration_of(age)
        if self._seconds < HOUR:
            raise BadInput(
                f"The retention must be at least 1h, not {self.age}. To keep everything, set none."
            )
        self._stop = threading.Event()

    def plan(self) -> Iterator[str]:
        """The lines that tell the operator what will be deleted."""
        yield (
            f"Retention: in every project, traces older than {self.age} are deleted with their "
            "scores, labels, feedback and places in queues. Experiments and datasets stay."
        )
        moment = time.time() - self._seconds
        for project in list_projects(self._store):
            if old := pruning.count_before(self._store, project.pk, moment):
                yield f"  In one minute it deletes {counted(old, 'trace')} of `{project.name}`."
            if old and (reviewed := pruning.count_reviewed(self._store, project.pk, moment)):
                yield f"    Labelled or in a queue: {reviewed:,}. To keep one, add it to a dataset."

    def apply(self) -> None:
        """Delete what is too old. Other writers get at least half of the time."""
        moment = time.time() - self._seconds
        for project in list_projects(self._store):
            deleted, start = 0, time.monotonic()
            for count in pruning.deletions(self._store, project.pk, moment, _TRACES_AT_ONCE):
                deleted += count
                if self._stop.wait(max(_PAUSE, time.monotonic() - start)):
                    break
                start = time.monotonic()
            if deleted:
                _log.info("Retention deleted %s of %r.", counted(deleted, "trace"), project.name)
            if self._stop.is_set():
                return

    @contextmanager
    def in_background(self, first_wait: float = FIRST_WAIT) -> Iterator[None]:
        thread = threading.Thread(target=self._repeat, args=(first_wait,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop.set()
            thread.join()

    def _repeat(self, wait: float) -> None:
        while not self._stop.wait(wait):
            wait = _INTERVAL
            try:
                self.apply()
            except Exception as error:  # the database may be back by the next time
                _log.error("Retention failed, and tries again in 10 minutes: %s", describe(error))
