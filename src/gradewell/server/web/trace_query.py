"""A project's filters in a URL, and the words for them."""

import re
from collections.abc import Iterator

from gradewell.records.facets import METADATA
from gradewell.records.filter import OutcomeFilter
from gradewell.records.period import moment_of
from gradewell.records.trace_filter import FIELDS, NO_VALUE, TraceFilter
from gradewell.records.translation import _
from gradewell.server.web.filter_words import Applied, applied_filters
from gradewell.server.web.request import PageRequest
from gradewell.workspace.projects.selection import NEWEST_FIRST


def trace_filter(request: PageRequest) -> TraceFilter:
    query = request.query
    names = (name for name in query if name in FIELDS or name.startswith(METADATA))
    return TraceFilter(
        moment_in(request, "since"),
        moment_in(request, "until"),
        {name: values for name in names if (values := tuple(filter(None, request.all(name))))},
        query.get("q", "").strip(),
        query.get("show") or "all",
        query.get("key", ""),
        request.prefixed("score."),
        request.ranges,
    )


def trace_order(request: PageRequest) -> str:
    return request.query.get("sort") or NEWEST_FIRST


def moment_in(request: PageRequest, name: str) -> float | None:
    if not (text := request.query.get(name)):
        return None
    return moment_of(float(text) if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", text) else text)


def field_name(field: str) -> str:
    names = {
        "user": _("User"),
        "tag": _("Tag"),
        "model": _("Model"),
        "tool": _("Tool"),
        "failed_tool": _("Failed tool"),
        "prompt": _("Prompt version"),
        "thread": _("Thread"),
        "error": _("Error"),
    }
    return names.get(field) or field.removeprefix(METADATA)


def value_name(value: str) -> str:
    return _("(none)") if value == NO_VALUE else value


def applied_to_traces(wanted: TraceFilter) -> Iterator[Applied]:
    for field, values in wanted.fields.items():
        said = ", ".join(map(value_name, values))
        yield _("%(name)s: %(value)s", name=field_name(field)[:30], value=said), [field]
    yield from applied_filters(
        OutcomeFilter(scores=tuple(wanted.scores.items()), ranges=wanted.ranges)
    )
    if wanted.key:
        yield _("Judged by %(key)s", key=wanted.key), ["key"]
