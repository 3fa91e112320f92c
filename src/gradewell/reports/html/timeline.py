"""A trace's spans as rows of a tree, each with its position in time."""

from collections import defaultdict
from dataclasses import dataclass

from gradewell.records.span import Span
from gradewell.wire.trace import end_of


@dataclass(frozen=True, slots=True)
class Step:
    span: Span
    depth: int
    left: float
    width: float
    """In percent of the whole trace. An unfinished span extends to the right edge."""


def timeline_of(spans: list[Span]) -> list[Step]:
    """Lay out spans, root first. A span whose parent is missing goes under the root."""
    if not spans:
        return []
    start, end = min(span.start for span in spans), max(map(end_of, spans))
    scale = 100 / (end - start) if end > start else 0.0
    children = defaultdict(list)
    for span in spans[1:]:
        children[span.parent_id].append(span)
    known = {span.id for span in spans}
    orphans = [span for span in spans[1:] if span.parent_id not in known]
    steps, seen = [], set()
    # Every span is also queued once, in case some form a cycle of parents.
    waiting = [(span, 1) for span in reversed(orphans + spans[1:])] + [(spans[0], 0)]
    while waiting:
        span, depth = waiting.pop()
        if span.id not in seen:
            seen.add(span.id)
            left = min((span.start - start) * scale, 99.4)
            width = 100 - left if span.end is None else (span.end - span.start) * scale
            steps.append(Step(span, depth, round(left, 2), round(max(width, 0.6), 2)))
            waiting += [(child, depth + 1) for child in reversed(children[span.id])]
    return steps
