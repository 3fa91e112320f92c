"""Which of a project's traces to list, report on or diagnose."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.facets import FACETS, METADATA
from gradewell.records.filter import Range
from gradewell.records.period import Moment, moment_of
from gradewell.records.translation import _
from gradewell.records.values import as_text

THREAD, ERROR = "thread", "error"
FIELDS = (*FACETS, THREAD, ERROR)
"""What traces are filtered and grouped by, besides metadata."""
NO_VALUE = "(none)"
"""Stands for the traces that have no value in a field."""
SHOWS = ("all", "failed", "passed", "disliked", "errors", "labelled")
MEASURES = ("latency", "cost", "tokens", "steps")

OneOrMore = str | int | Sequence[str | int] | None


class Filters(TypedDict, total=False):
    """The library's filters. All must hold, and several values of one mean any of them."""

    user: OneOrMore
    tag: OneOrMore
    model: OneOrMore
    tool: OneOrMore
    failed_tool: OneOrMore
    prompt: OneOrMore
    thread: OneOrMore
    error: OneOrMore
    metadata: Mapping[str, object] | None
    search: str | None
    only: str | None


@dataclass(frozen=True, slots=True)
class TraceFilter:
    since: float | None = None
    until: float | None = None
    fields: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By one of `FIELDS`, or `metadata.KEY`: the values of which a trace must have one."""
    search: str = ""
    show: str = "all"
    key: str = ""
    """The only score or feedback that `show` considers."""
    scores: Mapping[str, str] = field(default_factory=dict)
    """By key: `passed`, `failed` or a class."""
    ranges: tuple[Range, ...] = ()

    def __post_init__(self) -> None:
        if self.show not in SHOWS:
            raise BadInput(
                _(
                    "There is no filter `%(name)s`. %(hint)s",
                    name=self.show,
                    hint=did_you_mean(self.show, SHOWS),
                )
            )

    @classmethod
    def of(
        cls, since: Moment | None, until: Moment | None, given: Mapping[str, Any]
    ) -> "TraceFilter":
        known = list(Filters.__annotations__)
        if unknown := next((name for name in given if name not in known), None):
            raise BadInput(
                _(
                    "There is no filter `%(name)s`. %(hint)s",
                    name=unknown,
                    hint=did_you_mean(unknown, known),
                )
            )
        if not isinstance(metadata := given.get("metadata") or {}, Mapping):
            raise BadInput('`metadata` must be a dict, such as {"plan": "pro"}.')
        values = {name: value for name, value in given.items() if name in FIELDS}
        values |= {METADATA + key: value for key, value in metadata.items()}
        return cls(
            None if since is None else moment_of(since),
            None if until is None else moment_of(until),
            {name: _texts(value) for name, value in values.items() if value is not None},
            given.get("search") or "",
            given.get("only") or "all",
        )

    @property
    def narrows(self) -> bool:
        """Whether it asks for more than a period."""
        return self != TraceFilter(self.since, self.until, key=self.key)

    def terms(self) -> list[str]:
        """What it asks for besides the period, each as a short text."""
        found = [f"{name} = {' or '.join(values)}" for name, values in self.fields.items()]
        found += [f"{key} = {value}" for key, value in self.scores.items()]
        for each in self.ranges:
            found += [f"{each.name} ≥ {each.least:g}"] * math.isfinite(each.least)
            found += [f"{each.name} ≤ {each.most:g}"] * math.isfinite(each.most)
        found += [f"search = {self.search}"] * bool(self.search)
        return found + [self.show] * (self.show != "all")


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(as_text, value if isinstance(value, list | tuple | set) else [value]))
