"""The built-in evaluators. Each is a factory, and its name is its score's key."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from gradewell.evaluators.evaluator import Evaluator, evaluator

if TYPE_CHECKING:
    from gradewell.evaluators.deterministic.budget import budget
    from gradewell.evaluators.deterministic.calls.factory import tool_calls
    from gradewell.evaluators.deterministic.classes import classification
    from gradewell.evaluators.deterministic.json_schema import json_schema
    from gradewell.evaluators.deterministic.leaks.factory import no_leak
    from gradewell.evaluators.deterministic.retrieval import retrieval
    from gradewell.evaluators.deterministic.state import final_state
    from gradewell.evaluators.deterministic.text import contains, exact_match, matches, similarity
    from gradewell.evaluators.judged.correctness import correctness
    from gradewell.evaluators.judged.criteria import criteria
    from gradewell.evaluators.judged.groundedness import groundedness
    from gradewell.evaluators.judged.pairwise import pairwise
    from gradewell.evaluators.judged.relevance import relevance
    from gradewell.evaluators.judged.rubric import rubric
    from gradewell.evaluators.perturbed.injection import obeyed_injection
    from gradewell.evaluators.perturbed.tool_errors import invented_answer
    from gradewell.evaluators.promptfoo import assertions

__all__ = [
    "BUILT_IN",
    "Evaluator",
    "assertions",
    "budget",
    "classification",
    "contains",
    "correctness",
    "criteria",
    "evaluator",
    "exact_match",
    "final_state",
    "groundedness",
    "invented_answer",
    "json_schema",
    "matches",
    "no_leak",
    "obeyed_injection",
    "pairwise",
    "relevance",
    "retrieval",
    "rubric",
    "similarity",
    "tool_calls",
]

_MODULES = {
    "correctness": "judged.correctness",
    "criteria": "judged.criteria",
    "rubric": "judged.rubric",
    "pairwise": "judged.pairwise",
    "relevance": "judged.relevance",
    "groundedness": "judged.groundedness",
    "retrieval": "deterministic.retrieval",
    "tool_calls": "deterministic.calls.factory",
    "final_state": "deterministic.state",
    "classification": "deterministic.classes",
    "exact_match": "deterministic.text",
    "contains": "deterministic.text",
    "matches": "deterministic.text",
    "similarity": "deterministic.text",
    "json_schema": "deterministic.json_schema",
    "budget": "deterministic.budget",
    "assertions": "promptfoo",
    "no_leak": "deterministic.leaks.factory",
    "invented_answer": "perturbed.tool_errors",
    "obeyed_injection": "perturbed.injection",
}


class _Factories(Mapping[str, Callable[..., Evaluator]]):
    """The factories by name. Each is imported when it is first used."""

    def __getitem__(self, name: str) -> Callable[..., Evaluator]:
        module = import_module(f"{__name__}.{_MODULES[name]}")
        make: Callable[..., Evaluator] = getattr(module, name)
        return make

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


BUILT_IN: Mapping[str, Callable[..., Evaluator]] = _Factories()


def __getattr__(name: str) -> Callable[..., Evaluator]:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return BUILT_IN[name]


def __dir__() -> list[str]:
    return __all__
