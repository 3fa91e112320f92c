"""Builds the requests that gradewell sends to LangSmith's API."""

import secrets
from collections.abc import Callable, Iterable, Iterator

from gradewell.records.span import Span
from gradewell.records.span_update import Attachment
from gradewell.records.values import Fields, dumps
from gradewell.wire.field_reader import dashed
from gradewell.wire.langsmith.examples import SPLIT, ExamplePatch, metadata_out
from gradewell.wire.langsmith.runs import head_of, split_tags
from gradewell.wire.times import iso
from gradewell.wire.trace import Trace

Parts = list[bytes]
"""The encoded parts of one item. They must go in the same request."""

_LARGEST_BODY, _MOST_ITEMS = 8 * 2**20, 500
_HEADER_SAFE = str.maketrans('"\r\n', "___")


def bodies_of(items: Iterable[Parts]) -> Iterator[tuple[bytes, str]]:
    """Multipart bodies of a size that servers accept, each with its content type."""
    held: Parts = []
    size = count = 0
    for parts in items:
        its_size = sum(map(len, parts))
        if held and (size + its_size > _LARGEST_BODY or count == _MOST_ITEMS):
            yield _body(held)
            held, size, count = [], 0, 0
        held += parts
        size, count = size + its_size, count + 1
    if held:
        yield _body(held)


def example_parts(example: ExamplePatch) -> Parts:
    name = str(dashed(example.uuid))
    metadata = metadata_out(example.metadata or {}, example.splits or ())
    head = {"metadata": metadata, "split": metadata[SPLIT]}
    parts = [_json(name, head), _json(f"{name}.inputs", example.inputs or {})]
    parts += [] if example.outputs is None else [_json(f"{name}.outputs", example.outputs)]
    if example.kept_files is not None:
        parts.append(_json(f"{name}.attachments_operations", {"retain": [], "rename": {}}))
    return parts + [_file(f"{name}.attachment", each) for each in example.files]


def trace_parts(
    spans: list[Span],
    project_id: str,
    example_uuid: str,
    files_of: Callable[[str], Iterable[Attachment]],
) -> Parts:
    """The parts of a trace. Its root is first. A span with no known parent goes under the root."""
    root, trace, parts = spans[0], Trace(spans), []
    for span in spans:
        above = [each for each in trace.ancestors(span) if each is not root][::-1]
        line = [] if span is root else [root, *above]
        metadata, tags = split_tags(span.metadata)
        name = f"post.{dashed(span.id)}"
        head = head_of(span, line) | {
            "trace_id": dashed(root.id),
            "parent_run_id": dashed(line[-1].id) if line else None,
            "session_id": dashed(project_id),
            "reference_example_id": None if line else dashed(example_uuid),
            "tags": tags,
        }
        fields = {
            "inputs": span.inputs,
            "outputs": span.outputs,
            "error": span.error,
            "events": span.first_token and [{"name": "new_token", "time": iso(span.first_token)}],
            "extra": {"metadata": metadata | _described(span)},
        }
        parts.append(_json(name, head))
        parts += [_json(f"{name}.{k}", value) for k, value in fields.items() if value is not None]
        parts += [_file(f"attachment.{dashed(span.id)}", each) for each in files_of(span.id)]
    return parts


def feedback_part(feedback: Fields) -> bytes:
    return _json(f"feedback.{feedback['id']}", feedback)


def _described(span: Span) -> Fields:
    """The fields of a span that the API expects in its metadata."""
    usage = span.usage and {
        "input_tokens": span.usage.input_tokens,
        "output_tokens": span.usage.output_tokens,
        "total_tokens": span.usage.input_tokens + span.usage.output_tokens,
        "input_token_details": {
            "cache_read": span.usage.cached_tokens,
            "cache_creation": span.usage.cache_write_tokens,
        },
        "output_token_details": {"reasoning": span.usage.reasoning_tokens},
        **({} if span.usage.cost is None else {"total_cost": span.usage.cost}),
    }
    fields = {"ls_model_name": span.model, "ls_provider": span.provider, "usage_metadata": usage}
    return {k: value for k, value in (fields | {"thread_id": span.thread_id}).items() if value}


def _json(name: str, value: object) -> bytes:
    return _part(name, "application/json", dumps(value).encode())


def _file(prefix: str, file: Attachment) -> bytes:
    return _part(f"{prefix}.{file.name}", file.mime_type, file.content)


def _part(name: str, mime_type: str, content: bytes) -> bytes:
    headers = (
        f'Content-Disposition: form-data; name="{name.translate(_HEADER_SAFE)}"\r\n'
        f"Content-Type: {mime_type.translate(_HEADER_SAFE)}; length={len(content)}\r\n\r\n"
    )
    return headers.encode() + content


def _body(parts: Parts) -> tuple[bytes, str]:
    boundary = secrets.token_hex(16)
    line = f"--{boundary}".encode()
    body = b"".join(b"%b\r\n%b\r\n" % (line, part) for part in parts) + line + b"--\r\n"
    return body, f"multipart/form-data; boundary={boundary}"
