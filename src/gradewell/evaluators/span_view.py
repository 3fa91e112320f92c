"""The `run` argument of an evaluator: a trial's spans as a tree."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from operator import attrgetter
from typing import Any
from uuid import UUID

from gradewell.records.errors import NoVerdict
from gradewell.records.span import Span, Usage
from gradewell.records.transcript import UNSEEN_TOKENS, Unseen
from gradewell.records.trial import Measures, Trial
from gradewell.records.values import Fields, digest, plain
from gradewell.wire.trace import TRACED

_UNSEEN_STEPS = "The agent's steps could not be seen. Trace them with @gw.trace."


class SpanView:
    """One span, with the attribute names that evaluators written for LangSmith expect.

    Its values are copies, made when first read. Only the root has `measures`: the trial's latency,
    tokens, cost and steps.
    """

    def __init__(
        self, span: Span, children: dict[str, list[Span]], measures: Measures | None = None
    ) -> None:
        self._span, self._children, self.measures = span, children, measures
        self.id, self.trace_id = _uuid(span.id), _uuid(span.trace_id)
        self.parent_run_id = _uuid(span.parent_id) if span.parent_id else None
        self.reference_example_id: str | None = None
        self.name, self.run_type, self.error = span.name, span.kind, span.error
        self.status = "success" if span.error is None else "error"
        self.start_time, self.end_time = _moment(span.start), _moment(span.end)
        self.first_token_time = _moment(span.first_token)
        duration = None if span.end is None else span.end - span.start
        self.latency = measures.latency if measures else duration
        self.total_cost = (measures or span.usage or Usage()).cost

    @classmethod
    def of_trial(cls, trial: Trial) -> "SpanView":
        root = trial.spans[0] if trial.spans else Span(trial.id, trial.id, None, "", "chain", 0.0)
        root = replace(root, inputs=trial.inputs, outputs=trial.outputs, error=trial.error)
        known, children = {span.id for span in trial.spans}, defaultdict(list)
        for span in sorted(trial.spans[1:], key=attrgetter("start")):
            children[span.parent_id if span.parent_id in known else root.id].append(span)
        view = cls(root, children, replace(trial.measures))
        view.reference_example_id = trial.example_id
        return view

    def __repr__(self) -> str:
        return f"<Run {self.name} ({self.run_type})>"

    @cached_property
    def child_runs(self) -> list["SpanView"]:
        if not self._children and self.run_type == "chain" and TRACED not in self.metadata:
            return Unseen(_UNSEEN_STEPS)
        return [SpanView(span, self._children) for span in self._children.get(self._span.id, ())]

    @cached_property
    def inputs(self) -> Any:
        return plain(self._span.inputs or {})

    @cached_property
    def outputs(self) -> Any:
        return plain(self._span.outputs)

    @cached_property
    def metadata(self) -> Any:
        return plain(self._span.metadata or {})

    @property
    def extra(self) -> Fields:
        return {"metadata": self.metadata}

    @property
    def tags(self) -> list[str]:
        return list(self.metadata.get("tags", ()))

    @property
    def prompt_tokens(self) -> int:
        return self._counts().input_tokens

    @property
    def completion_tokens(self) -> int:
        return self._counts().output_tokens

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def _counts(self) -> Measures | Usage:
        if self.measures and not self.measures.tokens:
            raise NoVerdict(UNSEEN_TOKENS)
        return self.measures or self._span.usage or Usage()


def _moment(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(time, UTC)


def _uuid(span_id: str) -> UUID:
    try:
        return UUID(span_id.zfill(32))
    except ValueError:
        return UUID(digest(span_id.encode()))
