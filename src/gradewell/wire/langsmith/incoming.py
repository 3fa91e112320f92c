"""Parses the runs and feedback that the SDK sends."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, get_args

from gradewell.records.annotation import Annotation
from gradewell.records.errors import BadInput, listed
from gradewell.records.ids import new_id
from gradewell.records.span import SpanKind
from gradewell.records.span_update import Attachment, SpanUpdate
from gradewell.records.values import Fields, as_text, storable
from gradewell.wire.client_metadata import read_client_metadata
from gradewell.wire.field_reader import FieldReader, json_in, uuid_in
from gradewell.wire.langsmith.feedback import feedback_in
from gradewell.wire.multipart import Part
from gradewell.wire.shapes import as_dict, as_list, text_of
from gradewell.wire.shared_values import SharedValues

KINDS: tuple[SpanKind, ...] = get_args(SpanKind)
_KEPT_OF_RUN = ("dotted_order", "events", "serialized")


@dataclass(slots=True)
class Delivery:
    """The runs and feedback of one request. A bad item is refused, and the others are kept."""

    updates: list[SpanUpdate] = field(default_factory=list)
    feedback: list[Annotation] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def add_run(self, run: object, is_update: bool, files: Iterable[Attachment] = ()) -> None:
        try:
            self.updates.append(update_in(FieldReader(run, "A run"), is_update, tuple(files)))
        except BadInput as error:
            self.refused.append(f"Run {as_dict(run).get('id')!s:.36}: {error}")

    def add_feedback(self, fields: object) -> None:
        try:
            self.feedback.append(feedback_in(FieldReader(fields, "Feedback")))
        except BadInput as error:
            self.refused.append(f"Feedback {as_dict(fields).get('id')!s:.36}: {error}")


def delivery_of(parts: Iterable[Part]) -> Delivery:
    delivery = Delivery()
    runs: list[tuple[str, str, Fields]] = []
    newest: dict[tuple[str, str], Fields] = {}
    files, shared = defaultdict(list), SharedValues[bytes](lambda data: json_in(data, "It"))
    for part in parts:
        operation, _, rest = part.name.partition(".")
        identity, _, name = rest.partition(".")
        try:
            if operation == "attachment":
                files[identity].append(part.attachment(name))
            elif operation == "feedback":
                delivery.add_feedback({"id": identity} | _object_in(part))
            elif operation not in ("post", "patch"):
                raise BadInput("Its name must start with post, patch, attachment or feedback.")
            else:
                # One request may hold several patches of a run, each starting with its head.
                run = newest.get((operation, identity))
                if run is None or (not name and "id" in run):
                    run = newest[operation, identity] = {}
                    runs.append((operation, identity, run))
                if name in ("inputs", "outputs"):
                    run[name] = shared(part.content)
                elif name:
                    run[name] = json_in(part.content, "It")
                else:
                    run.update({"id": identity, **_object_in(part), **run})
        except BadInput as error:
            delivery.refused.append(f"Part {part.name:.100}: {error}")
    for operation, identity, run in runs:
        run.setdefault("id", identity)
        delivery.add_run(run, operation == "patch", files.pop(identity, ()))
    for identity, attached in files.items():
        delivery.add_run({"id": identity}, True, attached)
    return delivery


def update_in(run: FieldReader, is_update: bool, files: tuple[Attachment, ...] = ()) -> SpanUpdate:
    fields, identity = run.fields, run.uuid("id") or new_id()
    kind = run.text("run_type")
    if kind is not None and kind not in KINDS:
        raise BadInput(f"`run_type` is one of {listed(KINDS)}, not `{kind:.40}`.")
    extras = {name: fields[name] for name in _KEPT_OF_RUN if fields.get(name)}
    extra = dict(run.object("extra") or {})
    metadata = extra.pop("metadata", None)
    if extra:
        extras["extra"] = extra
    trace_id, parent_id = run.uuid("trace_id"), run.uuid("parent_run_id")
    if (order := run.text("dotted_order")) and not (trace_id and (parent_id or "." not in order)):
        ancestry = ids_in(order)
        trace_id = trace_id or ancestry[0]
        parent_id = parent_id or (ancestry[-2] if len(ancestry) > 1 else None)
    if parent_id == identity:
        raise BadInput("A run can't be its own parent.")
    end, error = run.time("end_time"), fields.get("error")
    if not error and fields.get("status") == "error":
        error = "Error"
    outputs = _as_fields(fields.get("outputs"), "output")
    tags = run.items("tags")
    update = SpanUpdate(
        identity,
        is_update,
        run.short("session_name"),
        run.uuid("session_id"),
        trace_id,
        parent_id,
        run.text("name"),
        kind,
        start=run.time("start_time"),
        end=end,
        inputs=_as_fields(fields.get("inputs"), "input"),
        outputs=outputs if outputs or end else None,  # a run starts with empty outputs
        error=storable(as_text(error)) if error else None,
        first_token=_first_token(fields.get("events")),
        metadata=metadata if isinstance(metadata, dict) else None,
        tags=list(map(as_text, tags)) if tags else None,
        example_uuid=run.uuid("reference_example_id"),
        extras=extras,
        attachments=files,
    )
    parameters = as_dict(extra.get("invocation_params"))
    read_client_metadata(update, text_of(parameters, "model", "model_name"))
    return update


def ids_in(dotted_order: str) -> list[str]:
    """The ids of a run's ancestors, root first, and then its own."""
    return [uuid_in(part.partition("Z")[2], "`dotted_order`") for part in dotted_order.split(".")]


def _object_in(part: Part) -> Fields:
    return FieldReader(json_in(part.content, "It"), "It").fields


def _as_fields(value: Any, bare: str) -> Fields | None:
    return value if value is None or isinstance(value, dict) else {bare: value}


def _first_token(events: object) -> float | None:
    for event in as_list(events):
        if as_dict(event).get("name") == "new_token":
            return FieldReader(event).time("time")
    return None
