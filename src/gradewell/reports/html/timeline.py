"""A trace's spans as rows of a tree, each with its place in time, its usage and its error."""

from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter

from gradewell.models.prices import cost_of_span
from gradewell.records.span import Span
from gradewell.records.values import as_text
from gradewell.wire.deduplication import distinct_calls
from gradewell.wire.messages import result_error
from gradewell.wire.shapes import unwrapped
from gradewell.wire.trace import Trace, end_of, may_be_billed

_LONGEST_HINT = 60


@dataclass(slots=True)
class Step:
    span: Span
    depth: int
    left: float
    width: float
    """In percent of the whole trace. An unfinished span extends to the right edge."""
    error: str | None = None
    """The span's own, or the failure that a tool's result reports."""
    began_error: bool = False
    """False if it only passed on the error of a span under it."""
    holds_error: bool = False
    """Whether a span under it failed."""
    tokens: int = 0
    cost: float | None = 0.0
    """With the spans under it. None if the price or the usage of a call is unknown."""
    children: list["Step"] = field(default_factory=list, repr=False)

    @property
    def repeats_usage(self) -> bool:
        """Whether all its tokens are those of one child."""
        return any(child.tokens == self.tokens for child in self.children)

    @property
    def hint(self) -> str:
        """What tells it from other spans of its name: a tool's arguments, or the model."""
        span = self.span
        if span.kind not in ("tool", "retriever"):
            return span.model if span.model and span.model not in span.name else ""
        values = list((span.inputs or {}).values())[:4]
        return ", ".join(as_text(each)[:_LONGEST_HINT] for each in values)[:_LONGEST_HINT]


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
    steps: list[Step] = []
    seen, path = set(), list[Step]()
    # Every span is also queued once, in case some form a cycle of parents.
    waiting = [(span, 1) for span in reversed(orphans + spans[1:])] + [(spans[0], 0)]
    while waiting:
        span, depth = waiting.pop()
        if span.id not in seen:
            seen.add(span.id)
            left = min((span.start - start) * scale, 99.4)
            width = 100 - left if span.end is None else (span.end - span.start) * scale
            steps.append(Step(span, depth, round(left, 2), round(max(width, 0.6), 2)))
            path[depth:] = [steps[-1]]
            if depth:
                path[depth - 1].children.append(steps[-1])
            waiting += [(child, depth + 1) for child in reversed(children[span.id])]
    _add_usage(steps, Trace(spans))
    _add_errors(steps)
    return steps


def error_of(span: Span) -> str | None:
    return span.error or (result_error(unwrapped(span.outputs)) if span.kind == "tool" else None)


def first_errors(steps: list[Step]) -> list[Step]:
    """The spans in which an error began, in the order in which they failed."""
    return sorted((step for step in steps if step.began_error), key=lambda x: end_of(x.span))


def _add_usage(steps: list[Step], trace: Trace) -> None:
    """A call that several instrumentations saw counts once, as it does in the trial's totals."""
    calls = [span for span in distinct_calls(trace, "llm") if may_be_billed(span)]
    calls += [span for span in distinct_calls(trace, "embedding") if span.usage]
    by_id = {span.id: span for span in calls}
    for step in reversed(steps):
        for child in step.children:
            _add(step, child.tokens, child.cost)
        own = by_id.get(step.span.id)
        if own is None and step.span.usage and step.span.kind != "llm" and not step.tokens:
            own, step.cost = step.span, 0.0  # an agent that reports only its total
        if own and own.usage:
            _add(step, own.usage.input_tokens + own.usage.output_tokens, cost_of_span(own))
        elif own:
            step.cost = None


def _add(step: Step, tokens: int, cost: float | None) -> None:
    step.tokens += tokens
    step.cost = None if cost is None or step.cost is None else step.cost + cost


def _add_errors(steps: list[Step]) -> None:
    for step in reversed(steps):
        step.error = error_of(step.span)
        step.holds_error = any(child.error or child.holds_error for child in step.children)
        step.began_error = bool(step.error) and not (step.holds_error and _passed_on(step))


def _passed_on(step: Step) -> bool:
    """Whether its last step failed, or a step failed in the same words. If not, it went on."""
    own = (step.error or "").partition("\n")[0]
    failed = (child.error.partition("\n")[0] for child in step.children if child.error)
    if any(each in own or own in each for each in failed):
        return True
    while step.children:
        step = max(step.children, key=attrgetter("span.start"))
        if step.span.error:
            return True
    return False
