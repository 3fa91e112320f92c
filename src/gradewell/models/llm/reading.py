"""Extracts the JSON from a model's reply. It never guesses a verdict."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from gradewell.models.llm.prompt import JudgePrompt
from gradewell.records.conventions import normalise
from gradewell.records.errors import NoVerdict
from gradewell.records.values import Fields, as_text, plain

_THINKING_START = re.compile(r"\s*(<(think|thinking|thought|reasoning)>|\[THINK\])", re.I)
_THINKING_END = re.compile(r"</(think|thinking|thought|reasoning)>|\[/THINK\]", re.I)
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_OBJECTS = 50
_DECODER = json.JSONDecoder(strict=False)

_TRUTH = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "pass", "correct"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "fail", "incorrect"), False),
}
_VERDICT_NAMES = ("verdict", "passed", "pass", "grade")
_REASONING_NAMES = ("reasoning", "reason", "explanation", "justification", "rationale", "comment")


class UnreadableReply(NoVerdict):
    """A reply that does not hold what was asked for. The message completes "its reply ..."."""


def read_reply(content: object, prompt: JudgePrompt) -> Fields:
    """The reply's fields, of the types that the prompt's schema gives."""
    if isinstance(content, str):
        return _read_text(content, prompt)
    value = plain(content)
    if value is None:
        raise UnreadableReply("was empty")
    return _fit_object({"verdict": value} if isinstance(value, bool) else value, prompt.schema)


def _read_text(text: str, prompt: JudgePrompt) -> Fields:
    text = _after_thinking(text)
    if not text.strip():
        raise UnreadableReply("was empty")
    if "{" not in text and (fields := prompt.from_prose(text)):
        return fields
    found, problem = [], UnreadableReply("held no JSON object")
    for value, source in _objects_in(text):
        # A verdict that was planted in the graded text and is quoted back is not the judge's.
        if source != text.strip() and _squeezed(source) in _squeezed(prompt.user):
            continue
        try:
            found.append(_fit_object(value, prompt.schema))
        except UnreadableReply as error:
            problem = error
    if not found:
        raise problem
    if any(_without_reasoning(other) != _without_reasoning(found[-1]) for other in found):
        raise UnreadableReply("held several JSON objects that disagree")
    return found[-1]


def _after_thinking(text: str) -> str:
    if text.lstrip().startswith(("{", "```")):
        return text
    # Some chat templates open the block themselves, so only its end shows.
    if ends := list(_THINKING_END.finditer(text)):
        return text[ends[0].end() :]
    return "" if _THINKING_START.match(text) else text


def _objects_in(text: str) -> Iterator[tuple[Any, str]]:
    position = 0
    for _ in range(_MOST_OBJECTS):
        if not (start := _OBJECT_START.search(text, position)):
            return
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position = start.end()
        else:
            yield value, text[start.start() : position]
    raise UnreadableReply("held too many JSON objects")


def _fit_object(value: object, schema: Fields) -> Fields:
    if not isinstance(value, dict):
        raise UnreadableReply("was not a JSON object")
    given = {normalise(name): item for name, item in value.items()}
    properties = schema["properties"]
    is_one_verdict = [p["type"] for p in properties.values()] == ["string", "boolean"]
    fitted = {}
    for name, part in properties.items():
        if name == "reasoning":
            fitted[name] = as_text(next(filter(None, map(given.get, _REASONING_NAMES)), ""))
        elif normalise(name) in given:
            fitted[name] = _fit(given[normalise(name)], part, name)
        elif is_one_verdict and part["type"] == "boolean":
            fitted[name] = _verdict_by_other_name(given, part, name)
        else:
            raise UnreadableReply(f"left out `{name}`")
    return fitted


def _verdict_by_other_name(given: Fields, schema: Fields, name: str) -> Any:
    names = (*_VERDICT_NAMES, f"is{name}", f"{name}ness")
    verdicts = {_fit(given[other], schema, other) for other in names if other in given}
    if len(verdicts) != 1:
        raise UnreadableReply(f"left out `{name}`")
    return verdicts.pop()


def _fit(value: Any, schema: Fields, name: str) -> Any:
    kind = schema["type"]
    word = as_text(value).strip().casefold()
    if "enum" in schema:
        for choice in schema["enum"]:
            if word in (str(choice).casefold(), f"{choice}.0"):
                return choice
    elif kind == "object":
        return _fit_object(value, schema)
    elif kind == "array" and isinstance(value, list):
        return [_fit(item, schema["items"], name) for item in value]
    elif kind == "string":
        return "" if value is None else as_text(value)
    elif kind == "boolean" and word in _TRUTH:
        return _TRUTH[word]
    elif kind == "integer" and (whole := re.fullmatch(r"(-?\d{1,18})(\.0+)?", word)):
        return int(whole[1])
    elif kind == "number" and re.fullmatch(r"-?\d+(\.\d+)?", word) and math.isfinite(float(word)):
        return float(word)
    raise UnreadableReply(f"gave a value for `{name}` that the schema does not allow")


def _without_reasoning(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if name != "reasoning"}


def _squeezed(text: str) -> str:
    return "".join(text.split())
