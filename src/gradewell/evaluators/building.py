"""Helpers for the factories of built-in evaluators."""

import functools
import inspect
import math
import types
import typing
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, ParamSpec

from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import needs_transcript
from gradewell.evaluators.literals import read_arguments
from gradewell.records.errors import BadInput, did_you_mean, listed
from gradewell.records.score import Scale, Score
from gradewell.records.values import as_text

Options = ParamSpec("Options")

PASS_FAIL = Scale("pass_fail")
SHARE = Scale("number", (0.0, 1.0))

_TYPE_NAMES: dict[object, str] = {
    str: "text that is not blank",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
}


def factory(make: Callable[Options, Evaluator]) -> Callable[Options, Evaluator]:
    """Marks a built-in's factory. Options that do not fit its signature raise `BadInput`.

    Its arguments become the evaluator's `options`, and so part of its identity. The factory gives
    only those that need a normalised form.
    """
    signature = inspect.signature(make)

    @functools.wraps(make)
    def checked(*values: Options.args, **options: Options.kwargs) -> Evaluator:
        name = make.__name__
        for option in sorted(options.keys() - signature.parameters.keys()):
            hint = did_you_mean(option, signature.parameters)
            raise BadInput(f"`{name}` has no option `{option}`. {hint}")
        try:
            bound = signature.bind(*values, **options)
        except TypeError as error:
            raise BadInput(
                f"`{name}` got the wrong arguments: {error}. "
                f"Give its options by name: {listed(signature.parameters)}."
            ) from None
        for option, value in bound.arguments.items():
            annotation = signature.parameters[option].annotation
            if not _fits(value, annotation):
                raise BadInput(
                    f"`{name}` can't take {option}={value!r}. Give {_in_words(annotation)}."
                )
        made = make(*values, **options)
        call = _as_call(name, {k: v for k, v in bound.arguments.items() if k != "judge"})
        bound.apply_defaults()
        given = {k: v for k, v in bound.arguments.items() if k not in ("key", "judge")}
        return replace(made, options=given | made.options, built_in=name, call=call)

    return checked


def asking(function: Callable[..., Any], answer: str | None) -> Callable[..., Any]:
    """The function, which asks for its optional `transcript` only where `answer=` needs it."""
    return function if needs_transcript(answer) else not_asking(function, "transcript")


def not_asking(function: Callable[..., Any], part: str) -> Callable[..., Any]:
    """The function, with an optional parameter left to its default."""
    signature = inspect.signature(function)
    kept = [value for name, value in signature.parameters.items() if name != part]
    function.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    return function


def no_answer(answer: str | None, value: bool | float = False) -> Score:
    where = "" if answer is None else f" in `{answer}`"
    return Score(value=value, comment=f"There is no answer{where}.")


def quoted(value: object, most: int = 80) -> str:
    """A user's value, short enough for a comment."""
    text = as_text(value)
    text = text if len(text) <= most else text[: most - 1] + "…"
    return f'"{text}"' if isinstance(value, str) else text


def _as_call(name: str, options: dict[str, Any]) -> str | None:
    written = ", ".join(f"{option}={value!r}" for option, value in options.items())
    try:
        read_arguments(f"({written})")
    except ValueError:
        return None
    return f"{name}({written})" if written else name


def _fits(value: Any, annotation: Any) -> bool:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is list:
        return isinstance(value, list | tuple | set) and all(_fits(v, parts[0]) for v in value)
    if annotation in (int, float):
        is_number = isinstance(value, annotation | int) and not isinstance(value, bool)
        return is_number and math.isfinite(value)
    if annotation is str:
        return isinstance(value, str) and bool(value.strip())
    kind = origin or annotation
    return kind is Any or not isinstance(kind, type) or isinstance(value, kind)


def _in_words(annotation: Any) -> str:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return ", or ".join(_in_words(part) for part in parts if part is not type(None))
    if origin is Literal:
        return f"one of {listed(parts)}"
    kind = origin or annotation
    return _TYPE_NAMES.get(kind) or f"a {kind.__name__.lower()}"
