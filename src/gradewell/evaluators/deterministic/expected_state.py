"""Reads how an example expects its environment to end."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gradewell.evaluators.deterministic.calls.expected import Expectation, read_calls
from gradewell.evaluators.literals import read_literal
from gradewell.records.conventions import EXPECTED_ACTIONS, EXPECTED_STATE, normalise
from gradewell.records.errors import BadInput, NoVerdict, listed
from gradewell.records.state import state_references
from gradewell.records.values import Fields, copy_of, plain

Outcome = Callable[[Any], Any]
"""From the state at the start, the expected state at the end."""


class BadReference(NoVerdict):
    """The expected state can't be made. The fault is the example's."""


def read_outcome(reference_outputs: Fields) -> Outcome | list[Expectation] | None:
    """A list is of actions, which need an environment. None if the example expects no state."""
    if not (references := state_references(reference_outputs)):
        return None
    if len(references) > 1:
        raise BadReference(f"The example has {listed(references)}. Keep one of them.")
    [(name, value)] = references.items()
    if normalise(name) in EXPECTED_ACTIONS:
        try:
            return read_calls(copy_of(value)) or (lambda start: start)
        except BadInput as error:
            raise BadReference(str(error)) from None
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):  # from a cell
        try:
            value = plain(read_literal(value))
        except ValueError as error:
            raise BadReference(f"`{name}` can't be read as JSON: {error}.") from None
    return (lambda start: value) if normalise(name) in EXPECTED_STATE else partial(_merged, value)


def _merged(changes: Any, start: Any) -> Any:
    if type(changes) is not dict or type(start) is not dict:
        return changes
    return start | {name: _merged(value, start.get(name)) for name, value in changes.items()}
