"""Rejects a prompt that leaks the test's answers or breaks its placeholders."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from gradewell.evaluators.fields import find_question, find_references
from gradewell.evaluators.wording import units
from gradewell.improve.additions.template import placeholders
from gradewell.records.errors import BadInput, listed
from gradewell.records.example import Example
from gradewell.records.values import as_text

Phrase = tuple[str, ...]

_RUN_OF_WORDS = 6
_RUN_OF_CHARACTERS = 10
"""A run this long from an answer is a copy. Characters are counted for Korean and Chinese."""
_SHORTEST_QUESTION = 4
_SHARED = 3
"""A phrase that this many examples share is a class name or a format, not an answer."""
_ANY_PROMPT_MAY_SAY = {("yes",), ("no",), ("true",), ("false",), ("none",), ("아", "니", "요")}
_LENGTH_ALWAYS_ALLOWED = 4_000


class LeakCheck:
    """Checks a new prompt. It may keep any phrase that the user's own prompt has."""

    def __init__(self, original: str, examples: Sequence[Example]) -> None:
        self._placeholders = placeholders(original)
        self._longest = max(_LENGTH_ALWAYS_ALLOWED, 2 * len(original))
        self._forbidden: dict[Phrase, str] = {}
        for what, phrases in (("a question", _of_question), ("a reference answer", _of_answers)):
            holders = Counter(phrase for each in examples for phrase in set(phrases(each)))
            common = max(_SHARED, len(examples) / 10)
            self._forbidden |= {phrase: what for phrase, n in holders.items() if n < common}
        self._sizes = sorted({len(phrase) for phrase in self._forbidden}, reverse=True)
        for phrase in self._found_in(original):
            del self._forbidden[phrase]

    def objection(self, prompt: str) -> str | None:
        """Words that complete "the prompt ..."."""
        if not prompt.strip():
            return "is empty"
        if len(prompt) > self._longest:
            return f"is longer than {self._longest:,} characters"
        if found := self._found_in(prompt):
            return f"pastes in {max(self._forbidden[phrase] for phrase in found)}"
        if lost := self._placeholders - placeholders(prompt):
            return f"drops the placeholder {listed(sorted(lost))}"
        if self._placeholders and (added := placeholders(prompt) - self._placeholders):
            return f"adds the placeholder {listed(sorted(added))}"
        return None

    def _found_in(self, text: str) -> set[Phrase]:
        words = units(text)
        return {run for size in self._sizes for run in _runs(words, size) if run in self._forbidden}


def _of_question(example: Example) -> Iterator[Phrase]:
    """Questions beside their answers are a look-up table, even if each answer is only a class."""
    words = units(find_question(example.inputs, None))
    if len(words) >= _SHORTEST_QUESTION:
        yield from _runs(words, min(len(words), 3 * _RUN_OF_WORDS))


def _of_answers(example: Example) -> Iterator[Phrase]:
    for answer in _answers(example):
        words = units(answer)
        # A lone letter or small number could be an item of a list.
        is_distinctive = len("".join(words)) > (2 if answer.isascii() else 1)
        if not is_distinctive or tuple(words) in _ANY_PROMPT_MAY_SAY:
            continue
        run = _RUN_OF_CHARACTERS if _is_unspaced(words) else _RUN_OF_WORDS
        yield from _runs(words, min(len(words), run))
        for number, unit in _runs(words, 2):
            if number[0].isdigit() and unit.isalpha():
                yield number, unit
        yield from ((word,) for word in words if word[0].isdigit() and len(word) > 3)


def _answers(example: Example) -> Iterable[str]:
    try:
        return find_references(example.outputs, None)
    except BadInput:  # several fields, any of which may be the answer
        return map(as_text, example.outputs.values())


def _is_unspaced(words: list[str]) -> bool:
    return 2 * sum(len(word) == 1 and not word.isascii() for word in words) > len(words)


def _runs(words: list[str], size: int) -> Iterator[Phrase]:
    return (tuple(words[start : start + size]) for start in range(len(words) - size + 1))
