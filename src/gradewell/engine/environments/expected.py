"""Makes the state that an example expects."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gradewell.engine.environments.lifetime import Environment, EnvironmentFailed, Environments
from gradewell.engine.environments.snapshot import UnreadableState
from gradewell.evaluators.deterministic.calls.expected import Expectation, read_calls
from gradewell.evaluators.literals import read_literal
from gradewell.records.conventions import EXPECTED_ACTIONS, EXPECTED_STATE, normalise
from gradewell.records.errors import BadInput, GradewellError, did_you_mean, listed
from gradewell.records.example import Example
from gradewell.records.state import ABSENT, state_references
from gradewell.records.values import canonical, copy_of, plain

Outcome = Callable[[Any], Any]
"""From the state at the start, the expected state at the end."""


class BadReference(GradewellError):
    """The expected state can't be made. The fault is the example's."""


async def expected_outcome(environments: Environments, example: Example) -> Outcome | None:
    """None if the example expects no state."""
    if not (references := state_references(example.outputs)):
        return None
    if len(references) > 1:
        raise BadReference(f"The example has {listed(references)}. Keep one of them.")
    [(name, value)] = references.items()
    if normalise(name) in EXPECTED_ACTIONS:
        try:
            actions = read_calls(copy_of(value))
        except BadInput as error:
            raise BadReference(str(error)) from None
        return await _outcome_of_actions(environments, example, actions)
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):  # from a cell
        try:
            value = plain(read_literal(value))
        except ValueError as error:
            raise BadReference(f"`{name}` can't be read as JSON: {error}.") from None
    return (lambda start: value) if normalise(name) in EXPECTED_STATE else partial(_merged, value)


async def _outcome_of_actions(
    environments: Environments, example: Example, actions: list[Expectation]
) -> Outcome:
    if not actions:
        return lambda start: start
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


def _merged(changes: Any, start: Any) -> Any:
    if type(changes) is not dict or type(start) is not dict:
        return changes
    return start | {name: _merged(value, start.get(name)) for name, value in changes.items()}


def _moved(before: Any, after: Any, start: Any) -> Any:
    """`start`, changed as `before` was. Two fresh environments may differ, as in a timestamp."""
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
