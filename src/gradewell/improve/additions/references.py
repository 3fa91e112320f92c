"""Reads an example's right answer and calls, as the search's evaluators read them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gradewell.evaluators.deterministic.calls.expected import Expectation
from gradewell.evaluators.deterministic.calls.factory import expected_calls
from gradewell.evaluators.deterministic.classes import EXPECTED_NAMES, PREDICTED_NAMES
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import (
    ANSWER_NAMES,
    REFERENCE_NAMES,
    alternatives,
    answer_fields,
    find_answer_value,
    find_reference_value,
    unwrapped,
)
from gradewell.records import conventions
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.trial import Trial
from gradewell.records.values import is_blank

_OF_ANSWERS = (None, "classification", "exact_match", "contains", "similarity", "correctness")
_OF_CALLS = (None, "tool_calls", "final_state")
"""The evaluators whose references are answers, and calls. None is a user's own."""


@dataclass(frozen=True, slots=True)
class References:
    """A dataset may hold references for other evaluators too. Those are left alone."""

    of_answers: tuple[Evaluator, ...]
    of_calls: tuple[Evaluator, ...]
    whole_lists: bool = False
    """Whether a list of texts is one answer. Otherwise each of its items is a right answer."""

    @classmethod
    def graded_by(cls, evaluators: Sequence[Evaluator], keys: Sequence[str]) -> "References":
        # A user's evaluator may give scores under other keys than its own.
        used = [each for each in evaluators if each.key in keys] or evaluators
        used = [e for e in used if not (e.built_in == "contains" and e.options["text"])]
        return cls(
            tuple(each for each in used if each.built_in in _OF_ANSWERS),
            tuple(each for each in used if each.built_in in _OF_CALLS),
        )

    @property
    def are_classes(self) -> bool:
        return any(each.built_in == "classification" for each in self.of_answers)

    def answer(self, example: Example) -> Any:
        """None if the example has none."""
        paths = dict.fromkeys(each.options.get("reference") for each in self.of_answers)
        values = {path or "answer": self._at(example, path) for path in paths}
        return values if len(values) > 1 else next(iter(values.values()), None)

    def given(self, trial: Trial) -> Any:
        """What the target answered. None if that is unknown."""
        names = PREDICTED_NAMES if self.are_classes else ANSWER_NAMES
        path = self.of_answers[0].options.get("answer") if self.of_answers else None
        with suppress(BadInput):
            return unwrapped(find_answer_value(trial.outputs or {}, path, None, names), names)
        return None

    def calls(self, example: Example) -> list[Expectation] | None:
        """None if the example does not say. An empty list expects no call."""
        actions = conventions.named(example.outputs, conventions.EXPECTED_ACTIONS)
        for each in self.of_calls:
            is_of_state = each.built_in == "final_state"
            for path in actions if is_of_state else [each.options.get("reference")]:
                with suppress(BadInput):
                    calls = expected_calls(example.outputs, path)
                    # An agent that should change nothing may still have to look things up.
                    if calls or (calls is not None and not is_of_state):
                        return calls
        return None

    def _at(self, example: Example, path: str | None) -> Any:
        names = EXPECTED_NAMES if self.are_classes else REFERENCE_NAMES
        try:
            value = find_reference_value(example.outputs, path, names)
        except BadInput:  # several fields, which together are the answer
            return None if path else answer_fields(example.outputs)
        if isinstance(value, list) and not self.whole_lists:
            return next(iter(alternatives(value)), None)
        return None if is_blank(value) else value
