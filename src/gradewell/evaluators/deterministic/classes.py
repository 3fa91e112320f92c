"""Grades the class that a router or classifier chose."""

from gradewell.evaluators.building import asking, factory
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import (
    ANSWER_NAMES,
    REFERENCE_NAMES,
    alternatives,
    find_answer_value,
    find_reference_value,
    text_of,
    unwrapped,
)
from gradewell.evaluators.wording import folded, tidy
from gradewell.records import conventions
from gradewell.records.conventions import normalise
from gradewell.records.score import NOT_APPLICABLE, Scale, Score
from gradewell.records.transcript import Transcript
from gradewell.records.values import Fields

NO_CLASS = "(no answer)"
_LONGEST_NAME = 80

_CLASS_NAMES = conventions.CLASS + tuple(
    normalise(name)
    for name in (
        *("classification_decision", "classification_result", "triage_decision", "triage_result"),
        *("predicted_class", "predicted_label", "predicted_category", "predicted_intent"),
    )
)
_LOOSE_NAMES = ("label", "category", "route", "decision", "라벨", "분류", "标签", "分类", "类别")
PREDICTED_NAMES = (_CLASS_NAMES, _LOOSE_NAMES, *ANSWER_NAMES)
EXPECTED_NAMES = (_CLASS_NAMES, _LOOSE_NAMES, *REFERENCE_NAMES)


@factory
def classification(
    *, answer: str | None = None, reference: str | None = None, key: str = "classification"
) -> Evaluator:
    """Passes if the answer is the expected class, ignoring upper and lower case.

    The summary adds each class's precision, recall and F1, and a confusion matrix.
    """

    def grade(
        outputs: Fields, reference_outputs: Fields, transcript: Transcript | None = None
    ) -> Score:
        if not (names := expected_classes(reference_outputs, reference)):
            return NOT_APPLICABLE
        given = find_answer_value(outputs, answer, transcript, PREDICTED_NAMES)
        predicted = _name(unwrapped(given, PREDICTED_NAMES))
        hit = next((name for name in names if folded(name) == folded(predicted)), None)
        if hit is not None:
            return Score(value=True, details={"expected": hit, "predicted": hit})
        predicted = predicted[:_LONGEST_NAME] or NO_CLASS
        return Score(
            value=False,
            comment=f"Expected {' or '.join(names)}, got {predicted}.",
            details={"expected": names[0], "predicted": predicted},
        )

    return Evaluator(key, asking(grade, answer), Scale("classification"), quick=True)


def expected_classes(reference_outputs: Fields, reference: str | None) -> list[str]:
    right = alternatives(find_reference_value(reference_outputs, reference, EXPECTED_NAMES))
    return [_name(one) for one in right]


def _name(value: object) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return tidy(text_of(value))
