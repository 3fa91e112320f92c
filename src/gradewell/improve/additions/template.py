"""Adds text to a prompt that may be a template, so that the template stays valid."""

import re
from collections.abc import Callable
from string import Formatter

Escape = Callable[[str], str]

PLACEHOLDER = re.compile(r"\{\{?\s*([^\W\d]\w*)\s*(?:[!:][^{}\s]{1,10})?\}\}?|\$\{(\w+)\}")
_FIELD = re.compile(r"[\w.\[\]]*")
_JINJA = re.compile(r"\{\{[\s#/&-]*[^\W\d][^{}\"':]*\}\}|\{%")
_DOLLAR = re.compile(r"\$(?:[A-Za-z_]\w*|\{\w+\})")
_PERCENT = re.compile(r"%(?:\(\w+\))?s\b")
_ANY_SLOT = re.compile(
    rf"\{{\{{[^{{}}\"]*\}}\}}|\$?\{{[^{{}}\s\"]*\}}|{_DOLLAR.pattern}|{_PERCENT.pattern}"
)
_ENDS_WITH_SLOT = re.compile(rf"(?:{_ANY_SLOT.pattern})(?:[\s\"'`”」\])]|</\w+>)*$")
_FRAME = re.compile(r".{0,80}[:：]|</?\w+>|#+ .*|[`\"'=#-]*")
"""A line that only labels or fences an input."""
_CLOSING = re.compile(r"\s*(?:</\w+>\n|```\n\n)")
_LONGEST_CUE = 60
_BLOCK_TAG = re.compile(r"\{%|\{\{\s*/")


def placeholders(prompt: str) -> set[str]:
    return {one or other for one, other in PLACEHOLDER.findall(prompt)}


def without_slots(prompt: str) -> str:
    return _ANY_SLOT.sub(" ", prompt)


def escapes_for(prompt: str) -> list[Escape]:
    """The ways in which added text may have to be escaped, the likeliest first.

    A prompt can't show this for certain: one with no braces may still go through `str.format`.
    """
    likely: list[Escape] = []
    if _DOLLAR.search(prompt):
        likely.append(_for_dollars)
    if _PERCENT.search(prompt):
        likely.append(_for_percent)
    if _JINJA.search(prompt):
        likely.append(_for_jinja)
    if not _can_be_formatted(prompt):
        return [*likely, str]
    has_braces = "{" in prompt
    return [*likely, _for_format, str] if has_braces else [*likely, str, _for_format]


def inserted(prompt: str, addition: str) -> str:
    """The addition goes last, but before the lines that bring in the input and cue the reply."""
    if not addition:
        return prompt
    lines = prompt.rstrip().split("\n")
    start = _start_of_input(lines)
    head, tail = "\n".join(lines[:start]), "\n".join(lines[start:])
    parts = (head.rstrip(), addition, tail.lstrip("\n"))
    return "\n\n".join(filter(None, parts)) + prompt[len(prompt.rstrip()) :]


def _start_of_input(lines: list[str]) -> int:
    """The number of lines, if the prompt does not end with an input or a cue."""
    start = end = len(lines)
    before = next((line for line in reversed(lines[:-1]) if line.strip()), "")
    is_cue = len(lines[-1]) <= _LONGEST_CUE and not _BLOCK_TAG.search(lines[-1])
    start -= bool(is_cue and _ENDS_WITH_SLOT.search(before))
    while start and _belongs_to_input(lines[start - 1].strip()):
        start -= 1
    while closing := _CLOSING.match("\n".join(lines[start:])):  # it ends the text above
        start += closing[0].count("\n")
    tail = "\n".join(lines[start:])
    is_in_a_tag = any(f"<{name}" not in tail for name in re.findall(r"</(\w+)>", tail))
    has_input = _ANY_SLOT.search(tail) or tail.endswith((":", "："))
    return start if has_input and not is_in_a_tag else end


def _belongs_to_input(line: str) -> bool:
    is_input = _ENDS_WITH_SLOT.search(line) or _FRAME.fullmatch(line)
    return bool(is_input) and not _BLOCK_TAG.search(line)


def _can_be_formatted(prompt: str) -> bool:
    try:
        return all(_FIELD.fullmatch(name or "") for _, name, _, _ in Formatter().parse(prompt))
    except ValueError:
        return False


def _for_format(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _for_jinja(text: str) -> str:
    """Also for Mustache. The two have no escape in common, so a space breaks up the tag."""
    return re.sub(r"\{(?=[{%#])", "{ ", text)


def _for_dollars(text: str) -> str:
    return text.replace("$", "$$")


def _for_percent(text: str) -> str:
    return text.replace("%", "%%")
