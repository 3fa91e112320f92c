"""The newer grammar of LangSmith's filters, such as `run_type:llm AND latency:>5`.

It is read into the calls of the older grammar, so both mean the same.
"""

import re
from typing import Any

from gradewell.records.errors import BadInput
from gradewell.wire.langsmith.filter_syntax import (
    MAX_CALLS,
    MAX_DEPTH,
    QUOTED,
    FilterCall,
    check_length,
    unquoted,
)

_START = re.compile(r"(?:[\s(-]|NOT\b)*+[\w.-]+:")
_TOKEN = re.compile(
    r"\s*(?:(?P<mark>[()-]|(?:AND|OR|NOT)(?=[\s(]))|(?P<field>[\w.-]+):(?P<sign>[<>]=?)?"
    rf"""(?:(?P<text>{QUOTED})|(?P<word>[^\s()"'<>=!~\[{{][^\s()]*))|(?P<other>\S+))""",
    re.S,
)
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
_SIGNS = {None: "eq", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
_CONSTANTS = {"true": True, "false": False}
_Tokens = list[re.Match[str]]


def is_field_syntax(text: str) -> bool:
    return bool(_START.match(text))


def parse_fields(text: str) -> FilterCall:
    check_length(text)
    tokens = list(_TOKEN.finditer(text.strip()))[::-1]
    if sum(bool(token["field"]) for token in tokens) > MAX_CALLS:
        raise BadInput(f"A filter may have at most {MAX_CALLS} tests.")
    parsed = _any_of(tokens, 1)
    if tokens:
        raise _unreadable(tokens)
    return parsed


def _any_of(tokens: _Tokens, depth: int) -> FilterCall:
    """AND binds more tightly than OR, and may be left out."""
    groups = [[_term(tokens, depth)]]
    while tokens and (mark := tokens[-1]["mark"]) != ")":
        if mark in ("AND", "OR"):
            tokens.pop()
        if mark == "OR":
            groups.append([])
        groups[-1].append(_term(tokens, depth))
    return _joined("or", [_joined("and", group) for group in groups])


def _term(tokens: _Tokens, depth: int) -> FilterCall:
    if depth > MAX_DEPTH:
        raise BadInput(f"A filter may be nested at most {MAX_DEPTH} deep.")
    if not tokens or not (tokens[-1]["field"] or tokens[-1]["mark"] in ("(", "NOT", "-")):
        raise _unreadable(tokens)
    token = tokens.pop()
    if token["field"]:
        return _test(token)
    if token["mark"] != "(":
        return FilterCall("not", [_term(tokens, depth + 1)])
    inner = _any_of(tokens, depth + 1)
    if not tokens:
        raise _unreadable(tokens)
    tokens.pop()
    return inner


def _test(token: re.Match[str]) -> FilterCall:
    field, word, name = token["field"], token["word"] or "", _SIGNS[token["sign"]]
    value: Any = word or unquoted(token["text"])
    family, _, key = field.partition(".")
    is_entry = key and family in ("metadata", "feedback")
    has_key = FilterCall("eq", [f"{family}_key", key])
    if word == "*" and name == "eq":
        return FilterCall("and", [has_key]) if is_entry else FilterCall("neq", [field, None])
    if "*" in word:
        raise BadInput("gradewell does not support wildcards in a filter. Quote a literal `*`.")
    typed = float(word) if _NUMBER.fullmatch(word) else _CONSTANTS.get(word, value)
    if not is_entry:
        operation = "has" if field == "tags" and name == "eq" else name
        return FilterCall(operation, [field, typed if field == "is_root" else value])
    part = "feedback_score" if family == "feedback" and typed != value else f"{family}_value"
    # Unquoted, 7 may mean the number or the text.
    values = dict.fromkeys(
        (typed, value) if part == "metadata_value" and name == "eq" else (typed,)
    )
    return FilterCall(
        "and", [has_key, _joined("or", [FilterCall(name, [part, x]) for x in values])]
    )


def _joined(name: str, calls: list[FilterCall]) -> FilterCall:
    return FilterCall(name, calls) if len(calls) > 1 else calls[0]


def _unreadable(tokens: _Tokens) -> BadInput:
    place = f"`{tokens[-1][0].strip():.30}`" if tokens else "its end"
    return BadInput(f"Can't read the filter at {place}. Example: run_type:llm AND latency:>5.")
