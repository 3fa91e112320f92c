"""Parses spreadsheet cells: lists, verdicts, and text with stray spaces."""

import re
import unicodedata
import warnings
from typing import Any

from gradewell.records.errors import BadInput
from gradewell.records.values import as_text, is_blank, loads, plain

_SEPARATOR = re.compile(r"[,;|\n，、；]|->|→")
_LONGEST_PYTHON_LITERAL = 1_000_000
_NUMPY = re.compile(
    r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)(\s+(?=['"]))?|array(?=\()|,\s*+dtype=[^)]*+"""
)
"""pandas writes an array as `['a' 'b']`, which Python reads as `['ab']`, or as `array([...])`."""

_PASSES = """1 true t yes y o ○ ◯ ⭕ ✓ ✔ ✅ √ pass passed correct right ok good
    정답 맞음 참 예 네 통과 합격 성공 ㅇ 对 對 正确 正確 是 通过 合格"""
_FAILS = """0 false f no n x × ✕ ✗ ✘ ❌ fail failed incorrect wrong bad
    오답 틀림 거짓 아니오 아니요 실패 불합격 错 錯 错误 錯誤 不对 不正确 否 不通过 不合格"""
_VERDICTS = {
    unicodedata.normalize("NFKC", word): value
    for words, value in ((_PASSES, 1.0), (_FAILS, 0.0))
    for word in words.split()
}


def tidy(text: str) -> str:
    """The text without invisible characters and outer spaces."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def parse_label(value: object, where: str) -> float | None:
    """A person's verdict as 1 or 0, or a share between the two. Blank is unlabelled."""
    if is_blank(value):
        return None
    word = unicodedata.normalize("NFKC", as_text(value)).casefold().strip(" \t\n.。\ufe0f")
    if word in _VERDICTS:
        return _VERDICTS[word]
    if re.fullmatch(r"0?\.\d+|1\.0+", word):
        return float(word)
    raise BadInput(
        f"{where}: `{word[:40]}` is not a verdict. Write O or X, 정답 or 오답, 对 or 错, 1 or 0, "
        "true or false, or leave it blank."
        + " If it looks garbled, save the file as CSV UTF-8 or .xlsx."
        * (not word.isascii())
    )


def structure_in(text: str) -> Any:
    """The list or dict in a text that is JSON or Python, or else None."""
    if not text.startswith(("[", "{")):
        return None
    try:
        return plain(loads(text))
    except ValueError:
        if len(text) > _LONGEST_PYTHON_LITERAL:
            return None
    import ast

    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(_NUMPY.sub(_as_python, text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return plain(value) if isinstance(value, list | dict) else None


def _as_python(found: re.Match[str]) -> str:
    return (found[1] or "") + ("," if found[2] else "")


def as_structure(text: str) -> Any:
    value = structure_in(text) if text[:1] in "[{" else None
    return text if value is None else value


def as_passages(text: str) -> Any:
    """Retrieved texts. DeepEval joins them with bare `|`, unlike a Markdown table."""
    value = structure_in(text)
    if value is None and "|" in text and not re.search(r"\n|\s\||\|\s", text):
        return text.split("|")
    return text if value is None else value


def as_answers(text: str) -> str | list[str]:
    """One right answer, or several. A comma never splits an answer, and `[1, 2]` is one."""
    if "<OR>" in text:
        return [part.strip() for part in text.split("<OR>") if part.strip()]
    value = structure_in(text) if text[:1] == "[" else None
    if value and isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    return text


def as_names(text: str) -> Any:
    """Tools or splits, written as JSON, as Python or with commas.

    Blank stays blank, and calls such as `search(q="a", n=1)` stay text for `tool_calls` to read.
    """
    value = structure_in(text)
    if value is not None:
        return value if isinstance(value, list) else [value]
    if "{" in text or "(" in text:
        return text
    names = (part.strip(" \t[]'\"‘’“”") for part in _SEPARATOR.split(text))
    return [name for name in names if name] if text else text
