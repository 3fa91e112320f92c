"""The name of an evaluator's or a target's function."""

from functools import partial


def name_of(function: object) -> str:
    function = function.func if isinstance(function, partial) else function
    return str(getattr(function, "__name__", type(function).__name__))
