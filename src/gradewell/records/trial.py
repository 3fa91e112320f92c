"""One try of the target on one example."""

from dataclasses import dataclass, field
from enum import IntEnum

from gradewell.records.example import Example
from gradewell.records.score import Score
from gradewell.records.span import Span
from gradewell.records.values import Fields


class Status(IntEnum):
    """The numbers are stored."""

    DONE = 0
    FAILED = 1
    """The target raised, timed out or passed the cap on steps."""
    MISSING = 2
    """No answer, and the target is not to blame: not run yet, or a service refused it."""
    PAUSED = 3
    """The agent stopped to wait for a person, and the example had no reply for it."""
    SKIPPED = 4
    """Not part of the experiment: a skipped test, or a repetition that an example does not have."""

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(slots=True)
class Measures:
    """What the target's last attempt took. None is unknown. Times are in seconds."""

    latency: float | None = None
    first_token: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = None
    """US dollars for the model calls whose price is known; None if there is none."""
    unpriced_calls: int = 0
    model_calls: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    user_input_tokens: int = 0
    user_output_tokens: int = 0
    user_cost: float = 0.0
    """US dollars for the simulated user's calls whose price is known."""
    user_saved_cost: float = 0.0
    """The part of that which was replayed, and so not paid."""
    user_unpriced_calls: int = 0
    out_of_turns: int = 0
    """1 if the limit on turns ended the conversation."""
    # The rest are 0 unless the run replayed a baseline. Tokens and cost include replayed calls.
    replayed_calls: int = 0
    live_calls: int = 0
    saved_cost: float = 0.0
    saved_seconds: float = 0.0
    diverged: int = 0
    """1 if its model calls are not those of its baseline."""
    second_chance: int = 0
    """1 if it succeeded where its baseline had a model's error or a timeout."""

    @property
    def paid(self) -> float:
        """The known cost of the calls that were not replayed."""
        return (self.cost or 0.0) - self.saved_cost

    @property
    def steps(self) -> int:
        return self.model_calls + self.tool_calls

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(slots=True)
class Trial:
    id: str
    """Also the id of its last attempt's root span."""
    example: Example
    repetition: int
    status: Status
    outputs: Fields | None
    measures: Measures
    error: str | None = None
    error_kind: str | None = None
    printed: str = ""
    earlier_attempts: tuple[str, ...] = ()
    """The root spans of the attempts that were refused and tried again."""
    spans: list[Span] = field(default_factory=list)
    """Its last attempt's trace, root first. The store reads it only on request."""
    scores: dict[str, Score] = field(default_factory=dict)

    @property
    def example_id(self) -> str:
        return self.example.id

    @property
    def inputs(self) -> Fields:
        return self.example.inputs

    @property
    def reference_outputs(self) -> Fields:
        return self.example.outputs

    @property
    def metadata(self) -> Fields:
        return self.example.metadata
