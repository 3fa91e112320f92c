"""Converts spans to the runs that LangSmith's clients read, in both versions of the API."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from gradewell.records.annotation import Annotation
from gradewell.records.errors import BadInput
from gradewell.records.project import ProjectRecord
from gradewell.records.span import Span
from gradewell.records.span_update import Links, StoredSpan
from gradewell.records.values import Fields, dumps
from gradewell.wire.field_reader import dashed
from gradewell.wire.langsmith.examples import links_out
from gradewell.wire.langsmith.feedback import feedback_stats
from gradewell.wire.langsmith.incoming import ids_in
from gradewell.wire.shapes import as_dict
from gradewell.wire.times import iso

_REQUIRED = ("id", "name", "run_type", "start_time", "trace_id")
_USAGE_NAMES = {
    f"{theirs}_{figure}": f"{given}_{figure}"
    for theirs, given in (("prompt", "input"), ("completion", "output"))
    for figure in ("cost", "token_details", "cost_details")
}
_PREVIEW = 200


@dataclass(slots=True)
class ClientRun:
    """A stored span, with the related records that a run shows."""

    stored: StoredSpan
    project: ProjectRecord
    example_uuid: str | None
    ancestors: list[Span]
    """Root first. Empty if the client sent a `dotted_order`."""
    feedback: list[Annotation]
    attachments: Links
    dataset_id: str | None


def path_of(run: ClientRun) -> str:
    """The path of the run's page."""
    return f"/projects/p/{dashed(run.project.id)}/r/{dashed(run.stored.span.id)}"


def head_of(span: Span, ancestors: Sequence[Span]) -> Fields:
    """The fields that identify a run and place it in its trace. `ancestors` is root first."""
    segments = (
        f"{datetime.fromtimestamp(each.start, UTC):%Y%m%dT%H%M%S%f}Z{dashed(each.id)}"
        for each in (*ancestors, span)
    )
    return {
        "id": dashed(span.id),
        "trace_id": dashed(span.trace_id),
        "parent_run_id": dashed(span.parent_id),
        "dotted_order": ".".join(segments),
        "name": span.name,
        "run_type": span.kind,
        "start_time": iso(span.start),
        "end_time": iso(span.end),
    }


def split_tags(metadata: Fields | None) -> tuple[Fields, list[str]]:
    """The other metadata and the tags, for a span that gradewell recorded."""
    rest = dict(metadata or {})
    return rest, rest.pop("tags") if isinstance(rest.get("tags"), list) else []


def run_out(run: ClientRun, files_at: str) -> Fields:
    stored = run.stored
    span, sent = stored.span, stored.as_update(run.project.id)
    head, metadata, tags = head_of(span, run.ancestors), sent.metadata or {}, sent.tags
    if not (stored.extras or stored.stated):  # gradewell recorded it
        metadata, tags = split_tags(metadata)
    order = sent.extras.get("dotted_order") or head["dotted_order"]
    unfailed = "pending" if span.end is None else "success"
    return head | {
        "first_token_time": iso(span.first_token),
        "status": unfailed if span.error is None else "error",
        "error": span.error,
        "inputs": span.inputs or {},
        "outputs": span.outputs,
        "extra": as_dict(sent.extras.get("extra")) | {"metadata": metadata},
        "events": sent.extras.get("events"),
        "serialized": sent.extras.get("serialized"),
        "tags": tags or [],
        "parent_run_ids": list(map(dashed, _ancestry(order, span))),
        "dotted_order": order,
        "session_id": dashed(run.project.id),
        "reference_example_id": dashed(run.example_uuid),
        "thread_id": span.thread_id,
        "app_path": path_of(run),
        "feedback_stats": feedback_stats(run.feedback) or None,
        "s3_urls": links_out(run.attachments, files_at) or None,
        **_usage(run, metadata),
    }


def selected(run: Fields, names: Iterable[str] | None) -> Fields:
    return {name: run[name] for name in (*_REQUIRED, *names) if name in run} if names else run


def run_out_v2(run: ClientRun, files_at: str, selects: Iterable[str] | None) -> Fields:
    fields, span = run_out(run, files_at), run.stored.span
    latency = None if span.end is None else round(span.end - span.start, 6)
    fields |= {
        "run_type": span.kind.upper(),
        "status": fields["status"].upper(),
        "project_id": fields["session_id"],
        "metadata": fields["extra"]["metadata"],
        "reference_dataset_id": dashed(run.dataset_id),
        "manifest": fields["serialized"],
        "is_root": span.parent_id is None,
        "latency": latency,
        "latency_seconds": latency,
        "attachments": {name: files_at + link[0] for name, link in run.attachments.items()},
        "error_preview": span.error and span.error[:_PREVIEW],
        **{
            name: {"raw": fields[name]}
            for name in fields
            if name.endswith("_details") and fields[name]
        },
    }
    names = ["id", *(name.lower() for name in selects or ())]
    for part in ("inputs", "outputs"):
        if f"{part}_preview" in names:
            fields[f"{part}_preview"] = preview(fields[part])
    return {name: fields.get(name) for name in names}


def preview(fields: Fields | None) -> str | None:
    return None if fields is None else dumps(fields)[:_PREVIEW]


def _usage(run: ClientRun, metadata: Fields) -> Fields:
    reported = as_dict(metadata.get("usage_metadata"))
    usage = {theirs: reported.get(given) for theirs, given in _USAGE_NAMES.items()}
    counts = run.stored.measures or run.stored.span.usage
    prompt, completion = (counts.input_tokens, counts.output_tokens) if counts else (0, 0)
    is_partial = run.stored.measures and run.stored.measures.unpriced_calls
    return usage | {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "total_cost": counts.cost if counts and not is_partial else None,
    }


def _ancestry(dotted_order: str, span: Span) -> list[str]:
    with suppress(BadInput):
        if above := ids_in(dotted_order)[:-1]:
            return above
    return [span.parent_id] if span.parent_id else []
