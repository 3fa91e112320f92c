"""Filters on spans and traces, and on outcomes."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from gradewell.records.facets import FAILED_TOOL, TOOL

Operator = Literal["eq", "neq", "gt", "gte", "lt", "lte", "in", "has"]
"""`in` takes a tuple. `has` is for `tags`. `eq` and `neq` with None ask for absence or presence."""

Value: TypeAlias = str | float | bool | tuple[str, ...] | None

SCORE = "score:"
"""With a key after it, it names a score where a measure could stand."""


@dataclass(frozen=True, slots=True)
class Compare:
    """A test of one field.

    Text: id, trace_id, parent_id, thread_id, example_uuid, name, kind, error, model, tags, and
        status, which is `pending`, `success` or `error`.
    Numbers: start, end, latency, input_tokens, output_tokens, tokens and cost. A root has the
        tokens and cost of its whole trace.
    True or false: abandoned (part of an attempt that was refused and tried again).
    """

    field: str
    operator: Operator
    value: Value


@dataclass(frozen=True, slots=True)
class Mentions:
    """Each of these words is in the span's name, thread id, inputs, outputs or error."""

    words: str


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Condition", ...] = ()


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


@dataclass(frozen=True, slots=True)
class Related:
    """A record related to the span meets the condition.

    `root` is its trace's root, and `trace` any span of its trace. One `metadata` entry has the
    fields `key` and `value`. One piece of `feedback`, which may be a score or a label, has `key`,
    `score`, `value` and, for a score, the pk of its `grader`.
    """

    to: Literal["root", "trace", "metadata", "feedback"]
    part: "Condition"


Condition: TypeAlias = Compare | Mentions | AllOf | AnyOf | Not | Related

Position: TypeAlias = tuple[float, str]
"""Where a page ended: the last span's sort value and id."""


@dataclass(frozen=True, slots=True)
class SpanFilter:
    """Which spans to list, and in what order. A trace is matched by its root span."""

    project_pks: tuple[int, ...] = ()
    """Projects or experiments. With none, all are searched."""
    roots: bool | None = None
    """True for only roots, False for only the other spans."""
    since: float | None = None
    until: float | None = None
    where: tuple[Condition, ...] = ()
    """All must hold."""
    sort: str = "start"
    """A number field of `Compare`."""
    descending: bool = True


@dataclass(frozen=True, slots=True)
class Range:
    """The values that a measure or `score:KEY` may have. Both ends count, and may be infinite."""

    name: str
    least: float
    most: float


@dataclass(frozen=True, slots=True)
class OutcomeFilter:
    """Which trials or traces to list, by their results. An empty field filters nothing.

    The field names are those of a page's query string, except where a field says otherwise.
    """

    show: str = ""
    """An outcome, such as `failed`."""
    key: str = ""
    """The score that `show` applies to."""
    q: str = ""
    """Words to search for."""
    sort: str = ""
    """A measure or `score:KEY`, lowest first. With `-` before it, highest first."""
    by: str = ""
    group: str = ""
    """One value of the field `by`."""
    matrix: str = ""
    expected: str | None = None
    predicted: str | None = None
    """A cell of the confusion matrix of the score `matrix`."""
    finding: str = ""
    """A pattern that the diagnosis of the score `of` found."""
    of: str = ""
    tool: str = ""
    failed_tool: str = ""
    error: str = ""
    """A kind of error."""
    scores: tuple[tuple[str, str], ...] = ()
    """From `score.KEY`: an outcome of that score, or one of its classes."""
    metadata: tuple[tuple[str, str], ...] = ()
    """From `metadata.NAME`: a value that the field has, or has among others."""
    ranges: tuple[Range, ...] = ()
    """From `min.NAME` and `max.NAME`."""

    @property
    def tools(self) -> dict[str, str]:
        """The tools that are asked for, by facet."""
        return {x: tool for x, tool in ((TOOL, self.tool), (FAILED_TOOL, self.failed_tool)) if tool}
