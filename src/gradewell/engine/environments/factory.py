"""Checks what the user gave as the environment."""

import inspect
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any

from gradewell.engine.options import loaded
from gradewell.evaluators.evaluator import Evaluator
from gradewell.records.errors import BadInput, listed

_PARAMETERS = ("example", "inputs", "metadata")


def require_environment(given: object, evaluators: Sequence[Evaluator]) -> None:
    """Refuse a run that could grade nothing, before anything is spent."""
    if given is not None:
        parts_wanted_by(loaded(given))
    elif needing := [each.key for each in evaluators if each.reads_environment]:
        raise BadInput(
            f"`{needing[0]}` reads the trial's environment, and this run has none. Name the "
            "function that makes one with --environment."
        )


def parts_wanted_by(factory: Any) -> list[str]:
    """The parts of the example that the factory asks for."""
    is_manager = isinstance(factory, AbstractContextManager | AbstractAsyncContextManager)
    if is_manager or not callable(factory):
        raise BadInput(
            f"The environment is a {type(factory).__name__}, which all trials would share. Give "
            "the function or class that makes one, without calling it."
        )
    try:
        parameters = inspect.signature(factory).parameters.values()
    except ValueError:  # a built-in, such as `dict`
        return []
    for each in parameters:
        is_optional = each.default is not each.empty or each.kind.name.startswith("VAR_")
        if each.name not in _PARAMETERS and not is_optional:
            raise BadInput(
                f"The environment has the parameter `{each.name}`, which names nothing that it "
                f"can ask for. Use any of {listed(_PARAMETERS)}."
            )
    return [each.name for each in parameters if each.name in _PARAMETERS]
