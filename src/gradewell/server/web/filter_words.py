"""The words for a list's filters."""

import math
from collections.abc import Iterator

from gradewell.records.filter import SCORE, OutcomeFilter, Range
from gradewell.records.translation import _

Applied = tuple[str, list[str]]
"""A filter in words, and the URL parameters that set it."""


def outcome_names() -> dict[str, str]:
    """By value of `show`."""
    return {
        "all": _("All"),
        "failed": _("Failed"),
        "passed": _("Passed"),
        "unsure": _("Unsure"),
        "disliked": _("Disliked"),
        "errors": _("Errors"),
        "tool_errors": _("Tool errors"),
        "ungraded": _("Ungraded"),
        "waiting": _("Being graded"),
        "flaky": _("Flaky"),
        "changed": _("Changed"),
        "labelled": _("Labelled"),
        "corrected": _("Reference corrected"),
    }


def change_names() -> dict[str, str]:
    """By value of `show`, in a comparison."""
    return {
        "changed": _("Changed"),
        "broken": _("Broken"),
        "fixed": _("Fixed"),
        "same": _("Same"),
        "all": _("All"),
    }


def measure_names() -> dict[str, str]:
    return {
        "latency": _("Latency in seconds"),
        "tokens": _("Tokens"),
        "cost": _("Cost in dollars"),
        "steps": _("Steps"),
        "trials": _("Trials"),
        "errors": _("Errors"),
    }


def state_names() -> dict[str, str]:
    return {
        "running": _("running"),
        "finished": _("finished"),
        "interrupted": _("interrupted"),
        "stopped_early": _("stopped early"),
    }


def applied_filters(query: OutcomeFilter, names: dict[str, str] | None = None) -> Iterator[Applied]:
    """Each filter in force, other than `show` and the search, which have their own controls."""
    for key, value in query.scores:
        yield _is(key, (names or outcome_names()).get(value, value)), [f"score.{key}"]
    for each in query.ranges:
        yield _within(each), [f"min.{each.name}", f"max.{each.name}"]
    for name, value in query.metadata:
        yield _is(name, value), [f"metadata.{name}"]
    if query.by and query.group:
        yield _is(query.by, query.group), ["by", "group"]
    if query.tool:
        yield _("Called %(tool)s", tool=query.tool), ["tool"]
    if query.failed_tool:
        yield _("%(tool)s failed", tool=query.failed_tool), ["failed_tool"]
    if query.error:
        yield _is(_("Error"), query.error), ["error"]
    if query.expected is not None or query.predicted is not None:
        cell = (_("any") if x is None else x for x in (query.expected, query.predicted))
        yield _is(query.matrix, " → ".join(cell)), ["matrix", "expected", "predicted"]
    if query.finding:
        yield query.finding, ["finding", "of"]


def _is(name: str, value: str) -> str:
    return _("%(name)s: %(value)s", name=name[:30], value=value)


def _within(limits: Range) -> str:
    name = measure_names().get(limits.name) or limits.name.removeprefix(SCORE)[:30]
    least, most = f"{limits.least:.10g}", f"{limits.most:.10g}"
    if math.isinf(limits.most):
        return f"{name} ≥ {least}"
    return f"{name} ≤ {most}" if math.isinf(limits.least) else f"{least} ≤ {name} ≤ {most}"
