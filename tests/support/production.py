"""Traces from production, as a client's pieces."""

import time

from gradewell.records.annotation import Annotation
from gradewell.records.ids import new_id
from gradewell.records.span_update import SpanUpdate
from gradewell.store.database import open_store
from gradewell.workspace.projects.ingest import ingest


def request(age=60, latency=1.0, *, project="shop", question="연차는 며칠?", answer="15일", **more):
    """A root that started so many seconds ago. With no latency it has not ended."""
    start = more.pop("start", time.time() - age)
    end = None if latency is None else start + latency
    outputs = None if more.get("error") or end is None else {"answer": answer}
    parts = {"start": start, "end": end, "inputs": {"question": question}, "outputs": outputs}
    return SpanUpdate(new_id(), project_name=project, name="agent", **parts | more)


def under(root, **more):
    place = {"project_name": root.project_name, "trace_id": root.id, "parent_id": root.id}
    return SpanUpdate(
        new_id(), **place | {"name": "step", "start": root.start, "end": root.end} | more
    )


def thumb(root, value=None, key="thumb", sender="code", **more):
    return Annotation(
        root.id, value, key, id=new_id(), created_at=time.time(), sender=sender, **more
    )


def send(*items):
    """Pieces and feedback."""
    pieces = [each for each in items if isinstance(each, SpanUpdate)]
    ingest(open_store(), pieces, [each for each in items if isinstance(each, Annotation)])
    return items
