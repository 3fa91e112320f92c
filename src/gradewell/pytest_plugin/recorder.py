"""Stores the trials of a pytest session as one experiment, and prints its summary."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import pytest

from gradewell.pytest_plugin.outcome import CRASHED
from gradewell.pytest_plugin.payload import ON_REPORT, TrialPayload
from gradewell.records.errors import GradewellError, describe
from gradewell.records.values import storable
from gradewell.store.location import locate

if TYPE_CHECKING:
    from gradewell.api.experiment import Experiment
    from gradewell.pytest_plugin.replaying import Replaying
    from gradewell.pytest_plugin.storing import SuiteRun


class Recorder:
    def __init__(self, replaying: "Replaying | None") -> None:
        self._replaying = replaying
        url, folder = locate()  # now, because a test may change the working folder
        self._location = url or folder
        self._suite = " ".join(storable(os.environ.get("GRADEWELL_SUITE", "")).split())
        self._started = time.perf_counter()
        self._run: SuiteRun | None = None
        self._unfinished: dict[str, Callable[[], TrialPayload]] = {}
        """For each test that has started, what to store if no later report comes."""
        self._fault: str | None = None
        self.experiment: Experiment | None = None
        """Set when the session ends."""

    def receive(self, report: pytest.TestReport, payload: Callable[[], TrialPayload]) -> None:
        """A test has started or ended. Most payloads of a start are never needed, so never made."""
        if report.when == "setup":
            self._open()
            self._unfinished[report.nodeid] = payload
        else:
            self._unfinished.pop(report.nodeid, None)
            self._add(report.nodeid, payload())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Removed from the report, since pytest keeps every report in memory.
        if packed := vars(report).pop(ON_REPORT, None):
            self.receive(report, partial(TrialPayload.unpacked, packed))
        elif report.when not in ("setup", "call", "teardown") and report.nodeid in self._unfinished:
            # xdist sends such a report for a test whose worker died.
            payload = self._unfinished.pop(report.nodeid)()
            CRASHED.apply_to(payload.trial)
            self._add(report.nodeid, payload)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._run is None or self._fault:
            return
        is_stopped = bool(session.shouldfail or session.shouldstop)
        try:
            for case, payload in self._unfinished.items():
                self._run.add(case, payload())
            self.experiment = self._run.finish(
                cut_short=is_stopped or exitstatus == pytest.ExitCode.INTERRUPTED
            )
        except GradewellError as error:
            self._fault = f"The run's end was not stored. {describe(error)}"
            session.exitstatus = exitstatus or pytest.ExitCode.INTERNAL_ERROR

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self.experiment is None and self._fault is None:
            return
        from gradewell.reports.terminal import out, safe
        from gradewell.workspace.runs.replay import cache_note

        with (console := out()).capture() as drawn:
            console.print(self.experiment or safe(self._fault or "", style="red"))
            notes = cache_note("--gradewell-"), self._replaying.note if self._replaying else None
            for line in filter(None, notes):
                console.print(safe(line, style="yellow"))
        terminalreporter.section("gradewell")
        terminalreporter.write(drawn.get())

    def _open(self) -> "SuiteRun":
        """At the first test: a store that can't be opened stops the run before much is spent."""
        if self._run is None:
            from gradewell.pytest_plugin.storing import SuiteRun
            from gradewell.store.database import open_store
            from gradewell.workspace.runs.replay import replay_settings

            settings = replay_settings(self._replaying.baseline if self._replaying else None)
            if self._replaying and self._replaying.offline:
                settings["offline"] = True
            with self._stopping_on_a_fault(pytest.ExitCode.USAGE_ERROR):
                self._run = SuiteRun(
                    open_store(self._location), self._suite, self._started, settings
                )
        return self._run

    def _add(self, case: str, payload: TrialPayload) -> None:
        with self._stopping_on_a_fault(pytest.ExitCode.INTERNAL_ERROR):
            self._open().add(case, payload)

    @contextmanager
    def _stopping_on_a_fault(self, code: pytest.ExitCode) -> Iterator[None]:
        try:
            yield
        except GradewellError as error:
            self._fault = describe(error)
            pytest.exit(self._fault, code)
