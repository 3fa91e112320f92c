"""promptfoo's assertions: how a cell spells one, and which of them can be graded."""

import csv
import re
from collections.abc import Callable, Iterator
from typing import Any

from gradewell.files.formats.base import filled, parsed
from gradewell.records.values import Fields, as_text
from gradewell.wire.shapes import as_dict, leaves

ASSERTIONS = "assert"
"""The field of an example's metadata that lists its assertions."""
SET = "assert-set"
OF_LISTS = ("contains-any", "contains-all", "icontains-any", "icontains-all")
OF_TEXT = ("equals", "contains", "icontains", "starts-with", "regex", "levenshtein", *OF_LISTS)
OF_JSON = ("is-json", "contains-json")
LIMITS = ("latency", "cost")
RUBRICS = ("llm-rubric", "model-graded-closedqa")
FACTS = ("factuality", "model-graded-factuality")
JUDGED = (*RUBRICS, *FACTS, "answer-relevance")

_OTHERS = (
    "javascript", "python", "ruby", "webhook", "similar", "classifier", "moderation", "perplexity",
    "bleu", "gleu", "meteor", "pi", "guardrails", "human",
)  # fmt: skip
_OTHER_FAMILIES = (
    "is-", "contains-", "context-", "rouge-", "trace-", "trajectory", "tool-call-", "perplexity-",
    "g-eval", "select-best", "max-score", "finish-reason", "word-count", "search-rubric",
    "conversation-relevance", "skill-used",
)  # fmt: skip
_OLD_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_CELL = re.compile(r"(not-)?([a-z][a-z0-9-]*)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_TEMPLATE = re.compile(r"\{\{[^{}]*\}\}|\{%")
_CODE = re.compile(r"file://.*\.(py|[cm]?js|ts)(:\w+)?")


def from_cell(cell: str) -> Fields:
    """`icontains:hola`, `latency(500)`, `is-json`, or a text that the answer must equal."""
    if _CODE.fullmatch(cell):
        return {"type": "python" if ".py" in cell else "javascript", "value": cell}
    if found := _CELL.fullmatch(cell):
        negation, kind, threshold, value = found.groups()
        kind = _OLD_NAMES.get(kind, kind) if value else kind
        # A bare word such as `python` is an answer. Only these need nothing after their name.
        is_whole = value is not None or threshold is not None or "-" in kind
        is_known = kind in (*OF_TEXT, *OF_JSON, *LIMITS, *JUDGED, *_OTHERS)
        if is_whole and (is_known or kind.startswith(_OTHER_FAMILIES)):
            fields = filled(value=value and value.strip(), threshold=threshold and float(threshold))
            return {"type": f"{negation or ''}{kind}", **fields}
    return {"type": "equals", "value": cell}


def normalised(written: list[Any], test: Fields, load: Callable[[Any], Any]) -> list[Fields]:
    """A test's assertions. What the test says about all of them is moved into each."""
    transform = as_dict(test.get("options")).get("transform")
    checks = []
    for item in written:
        item = load(item)
        for check in item if isinstance(item, list) else [item]:
            check = {"type": as_text(check["type"])} | check | filled(transform=transform)
            if check["type"] == SET:
                check["assert"] = normalised(check["assert"], {}, load)
            elif "value" in check and not _CODE.fullmatch(as_text(check["value"])):
                check["value"] = load(check["value"])
            checks.append(check)
    if checks and test.get("threshold") is not None:
        return [{"type": SET, "threshold": float(test["threshold"]), "assert": checks}]
    return checks


def flattened(checks: list[Fields]) -> Iterator[Fields]:
    for check in checks:
        yield check
        if check.get("type") == SET:
            yield from flattened(check.get("assert") or [])


def kind_of_check(check: Fields) -> str:
    return as_text(check.get("type")).removeprefix("not-")


def unsupported(checks: list[Fields]) -> list[str]:
    """The names of the assertions that can't be graded."""
    return list(dict.fromkeys(filter(None, map(obstacle, flattened(checks)))))


def obstacle(check: Fields) -> str | None:
    """The name under which an assertion is refused, or None if it can be graded."""
    kind, value = kind_of_check(check), check.get("value")
    if kind not in (SET, *OF_TEXT, *OF_JSON, *LIMITS, *JUDGED):
        return kind
    if check.get("transform"):
        return "transform"
    if _CODE.fullmatch(as_text(value)):
        return f"{kind} with code"
    if any(_TEMPLATE.search(as_text(text)) for text in leaves(value)):
        return f"{kind} with a template"
    if kind in OF_JSON and value is not None and not isinstance(parsed(value), dict):
        return f"{kind} with a schema that is not JSON"
    if kind in LIMITS and not isinstance(check.get("threshold"), int | float):
        return f"{kind} with no threshold"
    if (
        kind in (*OF_TEXT, *RUBRICS, *FACTS)
        and value in (None, "", [])
        and (kind, value) != ("equals", "")
    ):
        return f"{kind} with no value"
    return None


def items_in(value: Any) -> list[str]:
    """The texts that a list holds, or that a text separates with commas."""
    if not isinstance(value := parsed(value), list):
        value = map(str.strip, next(csv.reader([as_text(value)], skipinitialspace=True)))
    return [as_text(item) for item in value if item != ""]
