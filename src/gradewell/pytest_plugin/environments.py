"""Environments of marked tests: `@pytest.mark.gradewell(environment=fresh_shop)`."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

import pytest

from gradewell.engine.environments.lifetime import Environments
from gradewell.engine.environments.trial import TrialEnvironment
from gradewell.engine.options import RunOptions
from gradewell.integrations.instrument import instrumented
from gradewell.models.bridge import wait_for
from gradewell.pytest_plugin.cases import ENVIRONMENT, factory_of
from gradewell.pytest_plugin.fixture import RunningTrial


class EnvironmentPlugin:
    """It is registered only if a test has an environment, so that its fixture hides no other."""

    def __init__(self, trial_of: Callable[[pytest.Item], RunningTrial | None]) -> None:
        self._trial_of = trial_of

    @pytest.fixture(name=ENVIRONMENT)
    def environment(self, request: pytest.FixtureRequest) -> Any:
        """The environment that the test's marker names."""
        if (opened := self._opened(request.node)) is None:
            pytest.fail(f"The test's marker has no `{ENVIRONMENT}=`.", pytrace=False)
        return opened.own.value

    @pytest.hookimpl(trylast=True)  # after the fixtures, which its set-up may need
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._opened(item)

    def _opened(self, item: pytest.Item) -> TrialEnvironment | None:
        trial, mark = self._trial_of(item), item.get_closest_marker("gradewell")
        if trial is None or mark is None or (factory := factory_of(mark)) is None:
            return None
        if trial.environment is None:
            stack = AsyncExitStack()
            item.addfinalizer(lambda: wait_for(stack.aclose()))
            with instrumented(printing=False):
                wait_for(_open(factory, trial, stack))
        return trial.environment


async def _open(factory: object, trial: RunningTrial, stack: AsyncExitStack) -> None:
    environments = await stack.enter_async_context(Environments(factory, RunOptions().timeout))
    environment = TrialEnvironment(environments)
    await environment.open(trial.example())
    stack.push_async_callback(environment.own.close)
    trial.environment = environment
    stack.push_async_callback(trial.note_state)
