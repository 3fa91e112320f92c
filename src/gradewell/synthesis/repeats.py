"""Detects a new example that duplicates an earlier one."""

from typing import NamedTuple

from gradewell.evaluators.wording import folded
from gradewell.records.conventions import QUESTION, named
from gradewell.records.example import Example
from gradewell.records.values import as_text
from gradewell.synthesis.index import Index, jaccard, numbers, terms

_SAME_QUESTION = 0.7
_SAME_ANSWER = 0.5
_CANDIDATES = 8


class _Summary(NamedTuple):
    question: str
    answer: str
    quotation: str


def question_of(example: Example) -> str:
    fields = named(example.inputs, QUESTION)
    return as_text(example.inputs[fields[0]] if fields else example.inputs)


class Repeats:
    def __init__(self) -> None:
        self._by_question: Index[_Summary] = Index()
        self._by_quotation: Index[_Summary] = Index()

    def add(self, example: Example) -> None:
        summary = _summary(example)
        self._by_question.add(summary.question, summary)
        self._by_quotation.add(summary.quotation, summary)

    def __contains__(self, example: Example) -> bool:
        new = _summary(example)
        return any(
            _same_words(new.question, old.question)
            for old in self._by_question.closest(new.question, _CANDIDATES)
        ) or any(
            _same_fact(new, old) for old in self._by_quotation.closest(new.quotation, _CANDIDATES)
        )


def _summary(example: Example) -> _Summary:
    # Only a question that one quotation answers can be repeated in different words.
    quotation = example.metadata.get("quotation")
    if example.metadata.get("kind") == "unanswerable" or not isinstance(quotation, str):
        quotation = ""
    answer = as_text(example.outputs.get("answer", ""))
    return _Summary(question_of(example), folded(answer), folded(quotation))


def _same_words(one: str, other: str) -> bool:
    return numbers(one) == numbers(other) and jaccard(one, other) >= _SAME_QUESTION


def _same_fact(one: _Summary, other: _Summary) -> bool:
    """Whether two questions quote the same sentence and have the same answer."""
    shorter, longer = sorted((one.answer, other.answer), key=len)
    return (one.quotation in other.quotation or other.quotation in one.quotation) and (
        terms(shorter) <= terms(longer) or jaccard(shorter, longer) >= _SAME_ANSWER
    )
