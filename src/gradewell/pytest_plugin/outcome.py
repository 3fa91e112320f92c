"""Converts pytest's reports on a test into its trial's status."""

from dataclasses import dataclass

import pytest

from gradewell.engine.environments.lifetime import EnvironmentFailed
from gradewell.engine.trial_scope import error_kind_of
from gradewell.models.errors import classify
from gradewell.pytest_plugin.fixture import RunningTrial
from gradewell.pytest_plugin.payload import PASS
from gradewell.records.errors import describe
from gradewell.records.score import Score
from gradewell.records.secrets import redact
from gradewell.records.trial import Status, Trial
from gradewell.records.values import storable

_FAILED_CHECKS = (AssertionError, pytest.fail.Exception)
_ASSERTION_DETAILS = "\n +  where "
_LONGEST_REASON = 2_000


@dataclass(slots=True)
class Outcome:
    status: Status
    verdict: Score | None = None
    error: str | None = None
    error_kind: str | None = None

    @property
    def is_a_fault(self) -> bool:
        """A later phase or subtest can't undo a fault."""
        return self.status is not Status.SKIPPED and not self.verdict

    def apply_to(self, trial: Trial) -> None:
        trial.status, trial.error_kind = self.status, self.error_kind
        trial.error = trial.spans[0].error = self.error
        if self.verdict is not None:
            trial.scores = {PASS: self.verdict} | trial.scores
        else:
            trial.outputs = trial.spans[0].outputs = None
            trial.scores = {}
        if self.status in (Status.SKIPPED, Status.MISSING):
            trial.measures.latency = None


INTERRUPTED = Outcome(Status.MISSING, error="The run ended before this test did.")
CRASHED = Outcome(Status.FAILED, error="The test's process crashed.", error_kind="crash")


def outcome_of(
    report: pytest.TestReport, error: BaseException | None, trial: RunningTrial
) -> Outcome | None:
    """None for a setup or teardown that succeeded."""
    if (refused := trial.scope.recording.refused) and report.when == "call":
        return Outcome(Status.MISSING, error=redact(str(refused)), error_kind=refused.kind)
    if report.passed:
        return _verdict(True) if report.when == "call" else None
    is_xfail = hasattr(report, "wasxfail")
    if report.skipped and not (is_xfail and report.when == "call"):
        return None if report.when == "teardown" else Outcome(Status.SKIPPED)
    reason = describe(error) if error else redact(storable(report.longreprtext))
    reason = reason.partition(_ASSERTION_DETAILS)[0].removeprefix("AssertionError: ")
    reason = ("Expected to fail. " if is_xfail else "") + reason[:_LONGEST_REASON]
    if isinstance(error, EnvironmentFailed):
        return Outcome(Status.MISSING, error=reason, error_kind="environment")
    if report.when == "setup":
        return Outcome(Status.MISSING, error=reason, error_kind="fixture")
    if report.when == "teardown":
        return _verdict(False, f"In teardown: {reason}")
    if trial.grading_error is not None:
        return Outcome(Status.DONE, Score(PASS, error=trial.grading_error, kind="pass_fail"))
    if error is None or isinstance(error, _FAILED_CHECKS):
        return _verdict(False, reason)
    if (fault := classify(error)) is not None:
        return Outcome(Status.MISSING, error=reason, error_kind=error_kind_of(fault))
    if trial.has_answered:
        return _verdict(False, reason)
    return Outcome(Status.FAILED, error=reason, error_kind=type(error).__name__)


def _verdict(passed: bool, comment: str | None = None) -> Outcome:
    return Outcome(Status.DONE, Score(PASS, passed, comment, kind="pass_fail"))
