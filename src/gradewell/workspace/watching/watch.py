"""Runs a project's monitors, and stores their states and alerts."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from pydantic import TypeAdapter

from gradewell.analysis.gates.thresholds import Thresholds
from gradewell.records.alert import SAVED_EVERY, Alert
from gradewell.records.errors import RateLimitedError, StoreError, describe
from gradewell.records.project import ProjectRecord
from gradewell.reports.terminal import note
from gradewell.store import alerts
from gradewell.store.annotations.verdicts import Verdicts
from gradewell.store.database import Store
from gradewell.workspace.projects.key_values import AS_FEEDBACK
from gradewell.workspace.projects.scoring import POLL_SECONDS
from gradewell.workspace.watching.monitors import LimitMonitor, State, TrafficMonitor
from gradewell.workspace.watching.webhook import Webhook

_STATE = TypeAdapter(State)
_PAGES_IN_A_TURN = 50


class Watch:
    def __init__(
        self,
        store: Store,
        project: ProjectRecord,
        thresholds: Thresholds,
        longest_silence: float | None = None,
        webhook: Webhook | None = None,
    ) -> None:
        self._store, self._project, self._webhook = store, project, webhook
        self._monitors: list[LimitMonitor | TrafficMonitor] = [
            *(LimitMonitor(each, thresholds) for each in thresholds.limits()),
            TrafficMonitor(longest_silence),
        ]
        self.names = [each.name for each in self._monitors]
        self._last_problem = ""

    def last_checked(self) -> float | None:
        """When an earlier watch last checked any of these limits."""
        with self._store.read() as connection:
            earlier = alerts.monitors_of(connection, self._project.pk)
        limits = self.names[:-1]
        return max((each.checked_at for each in earlier if each.name in limits), default=None)

    def known_keys(self) -> list[str]:
        with self._store.read() as connection:
            rule = Verdicts(connection, self._project)
            feedback = [name for key in rule.feedback_keys() for name in (key, key + AS_FEEDBACK)]
            return [*rule.graders, *feedback]

    def check(self) -> list[Alert]:
        """Test what is new, and store the alerts."""
        return [alert for monitor in self._monitors for alert in self._catch_up(monitor)]

    def post(self) -> None:
        if self._webhook:
            self._webhook.post_waiting(self.names)

    @contextmanager
    def running(
        self, on_alert: Callable[[Alert], None], on_error: Callable[[Exception], None]
    ) -> Iterator[None]:
        """Check and post on their own threads, so that a slow judge or webhook delays neither."""
        stop = Event()

        def check() -> None:
            for alert in self.check():
                on_alert(alert)

        def repeat(work: Callable[[], None]) -> None:
            try:
                while not stop.wait(POLL_SECONDS):
                    self._despite_outages(work)
            except Exception as error:
                on_error(error)

        threads = [Thread(target=repeat, args=[work], daemon=True) for work in (check, self.post)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()

    def _despite_outages(self, work: Callable[[], None]) -> None:
        try:
            work()
        except (StoreError, RateLimitedError) as error:
            if (problem := describe(error)) != self._last_problem:
                note(problem, "yellow")
            self._last_problem = problem

    def _catch_up(self, monitor: LimitMonitor | TrafficMonitor) -> Iterator[Alert]:
        for _ in range(_PAGES_IN_A_TURN):
            found = None
            try:
                found = self._check_a_page(monitor)
            finally:
                if found is None:
                    monitor.forget()
            yield from found or ()
            if not monitor.is_behind:
                return

    def _check_a_page(self, monitor: LimitMonitor | TrafficMonitor) -> list[Alert] | None:
        """None if a second watch of the same limit came first."""
        pk = self._project.pk
        with self._store.read() as connection:
            saved = alerts.read_monitor(connection, pk, monitor.name)
            state = _STATE.validate_json(saved.state) if saved else State()
            found = monitor.check(connection, self._project, state)
        text = _STATE.dump_json(state).decode()
        if saved and text == saved.state and time.time() - saved.checked_at < SAVED_EVERY:
            return []
        with self._store.write(exclusive=True) as connection:
            if alerts.read_monitor(connection, pk, monitor.name) != saved:
                return None
            alerts.save_monitor(connection, pk, monitor.name, text, state.values)
            alerts.add_alerts(connection, pk, found, to_post=self._webhook is not None)
        return found
