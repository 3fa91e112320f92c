"""Gates for a run of pytest: the command's options, each with `--gradewell-` before its name."""

from typing import TYPE_CHECKING, Any

import pytest

from gradewell.records.errors import GradewellError, describe

if TYPE_CHECKING:
    from rich.console import RenderableType


class Gating:
    """A missed gate fails the session. A failed test also does, even if the gate passes."""

    def __init__(self, options: dict[str, Any], recorder: str) -> None:
        from gradewell.workspace.insights.gates import Gate

        try:
            self._gate = Gate.from_texts(**options)  # now, so that `latest` is the run before
        except GradewellError as error:
            raise pytest.UsageError(describe(error)) from error
        self._recorder = recorder
        self._drawn: RenderableType | None = None

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        from rich.console import Group

        from gradewell.reports.terminal import safe
        from gradewell.workspace.insights.reporting import gate_report

        code = pytest.ExitCode.TESTS_FAILED
        if session.config.option.collectonly:
            return
        recorder = session.config.pluginmanager.get_plugin(self._recorder)
        if (experiment := recorder and recorder.experiment) is None:
            self._drawn = safe("Gate failed: no test was recorded as a trial.", style="red")
        else:
            try:
                result = self._gate.check(experiment, results := experiment.results())
                self._drawn = Group(*gate_report(experiment, results, result))
                code = pytest.ExitCode.OK if result else code
            except GradewellError as error:
                self._drawn, code = safe(describe(error), style="red"), pytest.ExitCode.USAGE_ERROR
        session.exitstatus = session.exitstatus or code

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        from gradewell.reports.terminal import out

        with (console := out()).capture() as drawn:
            console.print(self._drawn or "")
        terminalreporter.write(drawn.get())
