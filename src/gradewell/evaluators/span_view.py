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
from gradewell.records.transcript import SHOW_USAGE, UNSEEN_CALLS, UNSEEN_TOKENS, Transcript, Unseen
from gradewell.records.trial import Trial
from gradewell.records.values import Fields, digest, plain
from gradewell.wire.trace import IS_TARGET, TRACED
from gradewell.wire.transcript import transcript_of

_UNSEEN_STEPS = "The agent's steps could not be seen. Trace them with @gw.trace."
_UNSEEN_MODELS = f"No model call was seen. {SHOW_USAGE}"
_TOKEN_COUNTS = ("tokens", "input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")


class MeasuresView:
    """A trial's measures for an evaluator. Reading a count that is unknown raises `NoVerdict`."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self.seen = replace(trial.measures)
        """The plain counts of what was seen, which may be too low."""

    def __repr__(self) -> str:
        return repr(self.seen)

    def __getattr__(self, name: str) -> Any:
        if name == "seen":  # while it is being copied
            raise AttributeError(name)
        if why := self.why_unknown(name):
            raise NoVerdict(why)
        return None if name == "cost" and self.seen.unpriced_calls else getattr(self.seen, name)

    def why_unknown(self, name: str) -> str | None:
        seen = self.seen
        if name in _TOKEN_COUNTS:
            lacks_some = seen.unpriced_calls and self._transcript.lacks_usage
            return UNSEEN_TOKENS if not seen.tokens or lacks_some else None
        if name in ("tool_calls", "tool_errors", "steps") and not seen.tool_calls:
            return None if self._transcript.observed else UNSEEN_CALLS
        return _UNSEEN_MODELS if name == "model_calls" and not seen.model_calls else None

    @cached_property
    def _transcript(self) -> Transcript:
        return transcript_of(self._trial.inputs, self._trial.outputs, self._trial.spans)


class SpanView:
    """One span, with the attribute names that evaluators written for LangSmith expect.

    Its values are copies, made when first read. Only the root has `measures`: the trial's latency,
    tokens, cost and steps.
    """

    def __init__(
        self, span: Span, children: dict[str, list[Span]], measures: MeasuresView | None = None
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
        if trial.measures.replayed_calls:  # its times are no sample of latency
            spans = [replace(span, end=None, first_token=None) for span in (root, *trial.spans[1:])]
        else:
            spans = [root, *trial.spans[1:]]
        known, children = {span.id for span in trial.spans}, defaultdict(list)
        for span in sorted(spans[1:], key=attrgetter("start")):
            children[span.parent_id if span.parent_id in known else root.id].append(span)
        match children.get(root.id):
            case [Span(kind="chain", metadata=dict(about)) as own] if about.get(IS_TARGET):
                # Under LangSmith, a traceable target's own run is the root.
                children[root.id] = children[own.id]
                spans[0] = replace(spans[0], name=own.name, metadata=about | (root.metadata or {}))
        view = cls(spans[0], children, MeasuresView(trial))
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

    def _counts(self) -> MeasuresView | Usage:
        return self.measures or self._span.usage or Usage()


def _moment(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(time, UTC)


def _uuid(span_id: str) -> UUID:
    try:
        return UUID(span_id.zfill(32))
    except ValueError:
        return UUID(digest(span_id.encode()))
