"""Checks that what a person typed is only text to a target: no template code, path or address."""

import re

from gradewell.records.errors import BadInput
from gradewell.records.translation import _

_EXPRESSION = re.compile(
    r"""\{%.{0,200}?(%\}|(?=\n)|\Z) | \{%                       # a Jinja statement
      | \{\{(?!\s*\w+\s*\}\}|\s*"[^"\\]*"\s*:) (.{0,200}?\}\})?  # not a name, nor escaped JSON
      | \{\w*(\.[^\W\d]|(?<=\w)\[|\[\w)[^\s{}]{0,200}\}?     # an attribute, to `str.format`
    """,
    re.X,
)
_WHOLE = re.compile(r"\{%.*%\}|\{\{.*\}\}|\{[^%{].*\}")
_PLACE = re.compile(
    r"\w+://\S*|([/\\~]|\.{1,2}[/\\]|[a-z]:[/\\]).*|\S*[/\\]\.\S*|\.\w\S*"
    r"|\S+\.[a-z]{2,8}(:\w+)?(/\S*)?|(localhost|\d+(\.\d+){3})(:\d+)?(/\S*)?",
    re.I,
)


def require_no_new_code(text: str, original: str) -> None:
    """The target may give the text to Jinja or `str.format`, which can reach Python's objects."""
    for found in _EXPRESSION.finditer(text):
        if not (_WHOLE.fullmatch(found[0]) and found[0] in original):
            raise BadInput(
                _(
                    "A template could run `%(text)s` as code, so it can't be added here. "
                    "A plain name in braces is fine.",
                    text=text[found.start() : max(found.end(), found.start() + 12)][:60],
                )
            )


def is_prose(text: str) -> bool:
    """Not a name, such as a model's. Chinese has no spaces."""
    return len(text.split()) > (2 if text.isascii() else 0)


def names_a_place(text: str) -> bool:
    """Whether the whole text reads as a file, a Python object in one, or an address."""
    text = text.strip()
    return len(text) < 4096 and _PLACE.fullmatch(text) is not None
