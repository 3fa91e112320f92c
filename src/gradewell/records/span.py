"""One timed step: a model call, a tool call, a retrieval, or anything else."""

from dataclasses import dataclass
from typing import Literal

from gradewell.records.values import Fields

SpanKind = Literal["chain", "llm", "tool", "retriever", "embedding", "prompt", "parser"]


@dataclass(slots=True)
class Usage:
    """Cached tokens are part of the input count, and reasoning tokens of the output count."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = None
    """US dollars. None is unknown, which is not zero."""
    tier: str | None = None
    """The service tier, such as `flex`. None is the usual one."""
    units: dict[str, int] | None = None
    """Counts of what has a price of its own, such as web searches or tokens of audio."""


@dataclass(slots=True)
class Span:
    """Times are seconds since the epoch. Inputs, outputs and metadata are plain JSON values."""

    id: str
    trace_id: str
    parent_id: str | None
    name: str
    kind: SpanKind
    start: float
    end: float | None = None
    inputs: Fields | None = None
    outputs: Fields | None = None
    error: str | None = None
    thread_id: str | None = None
    model: str | None = None
    provider: str | None = None
    usage: Usage | None = None
    first_token: float | None = None
    metadata: Fields | None = None
