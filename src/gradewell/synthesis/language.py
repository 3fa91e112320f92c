"""Detects the language of a text, for a few languages."""

import re

from gradewell.records.scripts import SCRIPTS, main_cjk_language

_ONLY_ENGLISH = {"the", "and", "you", "your", "that", "with", "this", "their", "should", "must"}
_LEAST_ENGLISH_SHARE = 0.04

NOT_STATED = {
    "English": "The documents don't say.",
    "Korean": "문서에 나와 있지 않습니다.",
    "Japanese": "文書には記載されていません。",
    "Chinese": "文档中没有说明。",
}
"""The reference of an unanswerable question. It is fixed, because a model might guess."""


def language_of(text: str) -> str | None:
    """One of the languages of `NOT_STATED`, or None for any other."""
    if script := main_cjk_language(text):
        return script
    words = re.findall(r"\w+", text.lower())
    english = sum(word in _ONLY_ENGLISH for word in words)
    return "English" if english > _LEAST_ENGLISH_SHARE * len(words) else None


def fits_script(text: str, language: str | None) -> bool:
    if language in SCRIPTS:
        return re.search(SCRIPTS[language], text) is not None
    return main_cjk_language(text) is None
