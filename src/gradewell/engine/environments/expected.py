"""Makes the state that an example expects."""

from functools import partial
from typing import Any

from gradewell.engine.environments.lifetime import Environment, EnvironmentFailed, Environments
from gradewell.engine.environments.snapshot import UnreadableState
from gradewell.evaluators.deterministic.calls.expected import Expectation
from gradewell.evaluators.deterministic.expected_state import BadReference, Outcome, read_outcome
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.example import Example
from gradewell.records.state import ABSENT
from gradewell.records.values import canonical


async def expected_outcome(environments: Environments, example: Example) -> Outcome | None:
    """None if the example expects no state."""
    if isinstance(read := read_outcome(example.outputs), list):
        return await _outcome_of_actions(environments, example, read)
    return read


async def _outcome_of_actions(
    environments: Environments, example: Example, actions: list[Expectation]
) -> Outcome:
    fresh = await environments.open(example)
    try:
        before = await fresh.state()
        for number, action in enumerate(actions, 1):
            await _perform(fresh, action, f"Expected action {number}, `{action.name}`,")
        after = await fresh.state()
    except UnreadableState as error:
        raise BadReference(str(error)) from None
    finally:
        await fresh.close()

    def outcome(start: Any) -> Any:
        expected = _moved(before, after, start)
        if expected == start and after != before:
            raise BadInput(
                "A fresh environment shows what was done in an earlier one, so trials would share "
                "their data. Make all of it anew on each call, as with copy.deepcopy."
            )
        return expected

    return outcome


async def _perform(fresh: Environment, action: Expectation, what: str) -> None:
    # A dataset is data: it may name only public methods.
    method = None if action.name.startswith("_") else getattr(fresh.value, action.name, None)
    if not callable(method):
        public = [name for name in dir(fresh.value) if not name.startswith("_")]
        hint = did_you_mean(action.name, public)
        raise BadReference(f"{what} is not a method of the environment. {hint}")
    try:
        await fresh.call(partial(method, **action.arguments or {}), what)
    except EnvironmentFailed as error:
        raise BadReference(str(error)) from error


def _moved(before: Any, after: Any, start: Any) -> Any:
    """Apply the change from `before` to `after` to `start`, whose timestamps may differ."""
    if before == start:
        return after
    if before == after:
        return start
    if type(before) is type(after) is type(start) is dict:
        states = before, after, start
        moved = {name: _moved(*(x.get(name, ABSENT) for x in states)) for name in start | after}
        return {name: value for name, value in moved.items() if value is not ABSENT}
    if type(before) is type(after) is type(start) is list and len(start) == len(before):
        if len(after) >= len(before):
            return [*map(_moved, before, after, start), *after[len(before) :]]
        own = dict(zip(map(canonical, before), start, strict=True))
        return [own.get(canonical(item), item) for item in after]
    return after
