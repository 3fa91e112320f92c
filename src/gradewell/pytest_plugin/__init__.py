"""The pytest plugin. It loads in every run, so it imports the rest only once a test is marked.

The `Runner` makes a trial of each marked test, in whichever process runs it. The one `Recorder`
stores the trials. Under xdist they reach it on pytest's own reports.

PYTEST_DONT_REWRITE
"""

from argparse import Namespace
from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from gradewell.pytest_plugin.fixture import RunningTrial
    from gradewell.pytest_plugin.recorder import Recorder

_MARKER = "gradewell"
_RUNNER = "gradewell-runner"
_RECORDER = "gradewell-recorder"
_REPLAYING = "gradewell-replaying"
_LIMITS = ("min", "max", "max_increase")
_GATES = dict.fromkeys(_LIMITS, str) | {"against": str, "tolerance": float, "max_broken": int}


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, kind in _GATES.items():
        flag = name.replace("_", "-")
        parser.getgroup(_MARKER).addoption(
            f"--gradewell-{flag}",
            action="append" if name in _LIMITS else "store",
            type=kind,
            help=f"A gate on the recorded tests, as `gradewell run --{flag}`.",
        )
    parser.getgroup(_MARKER).addoption(
        "--gradewell-replay",
        metavar="EXPERIMENT|FILE",
        help="Answer the model calls that have not changed from this run of the tests.",
    )
    parser.getgroup(_MARKER).addoption(
        "--gradewell-offline",
        action="store_true",
        help="Make no model call. A test that needs one fails.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    _start_replaying(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARKER}(**metadata): record each case as a trial")
    _start_replaying(config, config.option)  # if a conftest.py is what loaded this plugin


def pytest_sessionstart(session: pytest.Session) -> None:
    gates = {name: session.config.getoption(f"gradewell_{name}") for name in _GATES}
    if any(x is not None for x in gates.values()) and not hasattr(session.config, "workerinput"):
        from gradewell.pytest_plugin.gating import Gating

        session.config.pluginmanager.register(Gating(gates, _RECORDER))
    # Under xdist this process collects nothing, and learns of a marked test from its report.
    if session.config.pluginmanager.has_plugin("dsession"):
        session.config.pluginmanager.register(_MarkedTestWatcher(session.config))


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    collected = items[:]  # with those that -k drops, so that no case changes its identity
    yield
    if marked := {item: mark for item in collected if (mark := item.get_closest_marker(_MARKER))}:
        from gradewell.models.prices import prepare_prices
        from gradewell.pytest_plugin.runner import Runner
        from gradewell.records.errors import BadInput

        try:
            prepare_prices()
        except BadInput as error:
            raise pytest.UsageError(str(error)) from None
        recorder = None if hasattr(config, "workerinput") else _start_recording(config)
        replaying = config.pluginmanager.get_plugin(_REPLAYING)
        config.pluginmanager.register(Runner(config, marked, recorder, replaying), _RUNNER)


@pytest.fixture
def trial(request: pytest.FixtureRequest) -> "RunningTrial":
    """This test as a trial: log_inputs, log_outputs, log_reference_outputs and score."""
    runner = request.config.pluginmanager.get_plugin(_RUNNER)
    found: RunningTrial | None = runner.trial_of(request.node) if runner else None
    if found is None:
        pytest.fail(f"`trial` needs @pytest.mark.{_MARKER} on the test.", pytrace=False)
    return found


class _MarkedTestWatcher:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "gradewell_trial"):
            self._config.pluginmanager.unregister(self)
            _start_recording(self._config).pytest_runtest_logreport(report)


def _start_replaying(config: pytest.Config, options: Namespace) -> None:
    source, offline = options.gradewell_replay, options.gradewell_offline
    if (source is not None or offline) and not config.pluginmanager.has_plugin(_REPLAYING):
        from gradewell.pytest_plugin.replaying import Replaying

        config.pluginmanager.register(Replaying(config, source, offline=offline), _REPLAYING)


def _start_recording(config: pytest.Config) -> "Recorder":
    from gradewell.pytest_plugin.recorder import Recorder

    recorder = Recorder(config.pluginmanager.get_plugin(_REPLAYING))
    config.pluginmanager.register(recorder, _RECORDER)
    return recorder
