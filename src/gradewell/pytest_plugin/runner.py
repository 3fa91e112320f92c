"""Runs each marked test as a trial, and passes the trial to the recorder."""

import functools
import inspect
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import pytest

from gradewell.integrations.instrument import instrumented
from gradewell.integrations.traced_tools import traced_by
from gradewell.models.errors import classify
from gradewell.pytest_plugin.cases import examples_of, factory_of
from gradewell.pytest_plugin.environments import EnvironmentPlugin
from gradewell.pytest_plugin.fixture import RunningTrial
from gradewell.pytest_plugin.judging import Judging
from gradewell.pytest_plugin.outcome import INTERRUPTED, Outcome, outcome_of
from gradewell.pytest_plugin.payload import ON_REPORT
from gradewell.pytest_plugin.recorder import Recorder
from gradewell.records.errors import ProviderAccessError, describe
from gradewell.records.secrets import known_secrets
from gradewell.tracing.recording import position

if TYPE_CHECKING:
    from gradewell.pytest_plugin.replaying import Replaying


class Runner:
    def __init__(
        self,
        config: pytest.Config,
        marked: dict[pytest.Item, pytest.Mark],
        recorder: Recorder | None,
        replaying: "Replaying | None",
    ) -> None:
        """`recorder` is None in an xdist worker."""
        self._recorder, self._process = recorder, os.getpid()
        self._examples = dict(examples_of(config, marked))
        baseline = replaying.baseline if replaying else None
        self._judging = Judging(baseline, offline=bool(replaying and replaying.offline))
        self._traced_by = functools.cache(traced_by)
        self._trials: dict[pytest.Item, RunningTrial] = {}
        self._outcomes: dict[pytest.Item, Outcome] = {}
        if any(map(factory_of, marked.values())):
            config.pluginmanager.register(EnvironmentPlugin(self.trial_of))

    def trial_of(self, item: pytest.Item) -> RunningTrial | None:
        if item not in self._trials and item in self._examples:
            tools = self._traced_by(getattr(item, "function", None))
            self._trials[item] = RunningTrial(self._examples[item], self._judging, tools)
        return self._trials.get(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        if (trial := self.trial_of(item)) is None:
            return (yield)
        try:
            with (
                instrumented(printing=False),  # pytest captures what a test prints
                _recorded_in_any_task(item, trial),
                _recorded(trial),
                trial.scope,
            ):
                return (yield)
        finally:
            trial.secrets = known_secrets()  # now, before a fixture removes its variables
            trial.player.check(recording := trial.scope.recording)
            if recording.refused:  # the test may have caught it, and passed without its model
                raise pytest.fail.Exception(str(recording.refused), pytrace=False) from None

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # outermost, to see what xfail made of a report
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (trial := self.trial_of(item)) is None:
            return report
        error = call.excinfo.value if call.excinfo else None
        earlier = self._outcomes.get(item)
        if not (earlier and earlier.is_a_fault) and (outcome := outcome_of(report, error, trial)):
            self._outcomes[item] = outcome
        if (
            error is not None
            and report.failed
            and isinstance(fault := classify(error), ProviderAccessError)
        ):
            item.session.shouldstop = describe(fault)
        if report.when == "teardown":
            trial.scope.recording.write(report.capstdout + report.capstderr)
            del self._trials[item]
            if ended := self._outcomes.pop(item, None):
                self._send(trial, ended, report)
        elif report.when == "setup" and not item.config.getoption("setuponly", False):
            self._send(trial, INTERRUPTED, report)  # it is stored if no later report comes
        return report

    def pytest_sessionfinish(self) -> None:
        self._judging.close()

    def _send(self, trial: RunningTrial, outcome: Outcome, report: pytest.TestReport) -> None:
        payload = functools.partial(trial.payload, outcome.apply_to)
        if self._recorder is not None and os.getpid() == self._process:  # a plugin may fork
            self._recorder.receive(report, payload)
        else:
            setattr(report, ON_REPORT, payload().packed())


@contextmanager
def _recorded(trial: RunningTrial) -> Iterator[None]:
    outside = position.set(None)
    trial.scope.recording.activate()
    try:
        with trial.environment.own.current() if trial.environment else nullcontext():
            yield
    finally:
        position.reset(outside)


@contextmanager
def _recorded_in_any_task(item: Any, trial: RunningTrial) -> Iterator[None]:
    """AnyIO runs an async test in a task that may be older than the test, with its own context."""
    test: Callable[..., Any] | None = getattr(item, "obj", None)
    if test is None or not inspect.iscoroutinefunction(test):
        yield
        return

    @functools.wraps(test)
    async def recorded(*values: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        with _recorded(trial):
            return await test(*values, **named)

    item.obj = recorded
    try:
        yield
    finally:
        item.obj = test
