"""Converts the user's list of evaluators, and binds each to its judge."""

import inspect
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradewell.evaluators import BUILT_IN
from gradewell.evaluators.evaluator import Evaluator, evaluator
from gradewell.evaluators.returned import UNDECLARED
from gradewell.evaluators.source import name_of
from gradewell.files.modules import load_object
from gradewell.records.errors import BadInput
from gradewell.records.score import Grader
from gradewell.records.values import fingerprint, plain
from gradewell.store.location import project_folder

if TYPE_CHECKING:
    from gradewell.models.judges import Judge, Judges


@dataclass(frozen=True, slots=True)
class BoundEvaluator:
    """An evaluator with its judge. `grader` identifies the pair in the store."""

    evaluator: Evaluator
    judge: "Judge | None"
    grader: Grader


def as_evaluators(given: object) -> list[Evaluator]:
    """From functions, evaluators, built-in factories, `-e` texts, and lists of any of these."""
    found = _flattened(given)
    for key, times in Counter(each.key for each in found).items():
        if times > 1:
            raise BadInput(
                f"Two evaluators have the key `{key}`. Rename one with `key=`: a built-in takes "
                "it as an option, and your own through gw.evaluator(function, key=...)."
            )
    for each in found:
        _ = each.wanted  # a misnamed parameter is refused before anything is spent
    return found


def bind(each: Evaluator, judges: "Judges") -> BoundEvaluator:
    judge = each.open_judge(judges) if each.judged else None
    options = plain(each.options)
    identity = fingerprint(each.identity, judge and judge.fingerprint)
    call = each.call if each.built_in else _reference_to(each)
    grader = Grader(
        each.key, identity, each.key, each.scale, (judge and judge.name) or None, options, call
    )
    return BoundEvaluator(each, judge, grader)


def _reference_to(each: Evaluator) -> str | None:
    """`file.py:name`, for an evaluator at the top level of a file other than the main script."""
    scope = getattr(inspect.unwrap(each.function), "__globals__", {})
    if scope.get("__name__") == "__main__" or not scope.get("__file__"):
        return None
    is_plain = each.scale == UNDECLARED and each.key == name_of(each.function)
    for name, value in list(scope.items()):
        if isinstance(value, Evaluator):
            is_it = value.function is each.function and value.key == each.key
        else:
            is_it = is_plain and value is each.function
        if is_it:
            path, project = Path(scope["__file__"]).resolve(), project_folder().resolve()
            inside = path.relative_to(project) if path.is_relative_to(project) else path
            return f"{inside.as_posix()}:{name}"
    return None


def _flattened(given: Any) -> list[Evaluator]:
    if given is None:
        return []
    if isinstance(given, Evaluator):
        return [given]
    if isinstance(given, str):
        from gradewell.evaluators.expression import built_in_from

        return _flattened(built_in_from(given) or load_object(given))
    if callable(given):
        name = getattr(given, "__name__", "")
        is_factory = name in BUILT_IN and given is BUILT_IN[name]
        return [given() if is_factory else evaluator(given)]
    if isinstance(given, Iterable) and not isinstance(given, dict):
        return [each for item in given for each in _flattened(item)]
    raise BadInput(f"An evaluator is a function or a built-in one, not a {type(given).__name__}.")
