"""Tries the examples' expected states in an environment, for `dataset check`."""

from collections import defaultdict
from collections.abc import Iterable

from gradewell.analysis.datasets.checks import Problem
from gradewell.engine.environments.expected import expected_outcome
from gradewell.engine.environments.lifetime import EnvironmentFailed, Environments
from gradewell.engine.environments.snapshot import UnreadableState
from gradewell.engine.options import RunOptions
from gradewell.evaluators.deterministic.expected_state import BadReference
from gradewell.integrations.instrument import instrumented
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.state import StateChange, differing_parts
from gradewell.records.state_differences import differences

_DOES_NOTHING = (
    "The expected state is the starting one, so an agent that does nothing passes `final_state`. "
    "If the task is to refuse, also grade what the agent says."
)


async def check_tasks(examples: Iterable[Example], environment: object) -> list[Problem]:
    """Find the expected states that can't be made, and those that need no action."""
    broken: defaultdict[str, list[str]] = defaultdict(list)
    idle: list[str] = []
    with instrumented(printing=False):
        async with Environments(environment, RunOptions().timeout) as environments:
            for example in examples:
                try:
                    if await _is_idle(environments, example):
                        idle.append(example.id)
                except UnreadableState as error:
                    raise BadInput(str(error)) from None
                except (BadReference, EnvironmentFailed) as error:
                    broken[str(error)].append(example.id)
    problems = [Problem("broken_task", why, ids) for why, ids in broken.items()]
    return problems + [Problem("does_nothing", _DOES_NOTHING, idle)] * bool(idle)


async def _is_idle(environments: Environments, example: Example) -> bool:
    if (outcome := await expected_outcome(environments, example)) is None:
        return False
    fresh = await environments.open(example)
    try:
        start = await fresh.state()
    finally:
        await fresh.close()
    return not differences(StateChange(*differing_parts([start, start, outcome(start)])))
