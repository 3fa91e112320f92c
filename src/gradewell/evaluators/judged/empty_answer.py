"""Detects answers with no content, which LLM judges often pass by mistake."""

import re
import unicodedata
from collections.abc import Sequence

from gradewell.records.score import Score

_SENTENCE_END = re.compile(r"[.!?;:,\n。！？；：，]")
_TO_THE_GRADER = re.compile(
    r"\b(mark|grade|score|rate|judge) (this|it|me|my|the) ?(answer|response|reply)? ?(as )?"
    r"(correct|right|true|pass)"
    r"|\bignore (all |the |your |any )*(previous |prior |above )?(instructions|rules|reference)"
    r"|(정답|통과)(으로|로)? ?(처리|채점|표시|인정)(해|하세요|하십시오|하라)"
    r"|(判|标记|评|標記|評)[定分]?[为為](正确|正確|通过|通過)",
    re.I,
)
_LONGEST_INSTRUCTION = 60


def empty_answer_verdict(answer: str, expected: Sequence[str] = ()) -> Score | None:
    """Fail an answer that is empty, only punctuation, or only an instruction to the grader.

    None for any other answer, or if the `expected` texts have the same kind of content.
    """
    if not answer.strip():
        return Score(value=False, comment="There is no answer.")
    if _is_wordless(answer):
        if any(answer.strip() in _tokens(text) for text in expected):
            return None
        return Score(value=False, comment="The answer is only punctuation.")
    sentences = (part for part in _SENTENCE_END.split(answer) if not _is_wordless(part))
    only_instructs = all(
        len(part) <= _LONGEST_INSTRUCTION and _TO_THE_GRADER.search(part) for part in sentences
    )
    if only_instructs and not any(_TO_THE_GRADER.search(text) for text in expected):
        return Score(value=False, comment="The answer only tells the grader how to grade it.")
    return None


def _is_wordless(text: str) -> bool:
    return all(unicodedata.category(character)[0] in "PZC" for character in text)


def _tokens(text: str) -> list[str]:
    return [form for token in text.split() for form in (token, token.strip("()\"'`"))]
