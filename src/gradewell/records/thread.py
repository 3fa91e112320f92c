"""Threads: the traces of one conversation in production."""

from dataclasses import dataclass, field
from typing import Any

from gradewell.records.score import Score
from gradewell.records.transcript import Message
from gradewell.records.trial import Trial
from gradewell.records.values import Fields

OF_THREAD = " (thread)"
"""Ends the key of a score that is about a whole thread. It is stored with the last turn."""
TURNS_GRADED = "gradewell.turns"
"""In the `details` of such a score: how many turns the thread had then."""
DEFAULT_IDLE = "10min"


@dataclass(slots=True)
class ThreadSummary:
    """A thread's figures, over all its traces. Times are in seconds."""

    id: str
    turn_count: int
    started_at: float
    last_started_at: float
    last_active_at: float
    """When its last turn ended, or started if it has not ended."""
    errors: int
    unfinished: int
    known_cost: float | None
    """US dollars for the model calls whose price is known."""
    unpriced_calls: int
    input_tokens: int
    output_tokens: int
    model_calls: int
    tool_calls: int
    change: int
    """The last change of any of its traces. See `traces.change`."""
    question: str = ""
    """What the user first said."""
    scores: dict[str, Score] = field(default_factory=dict)
    """Its own scores, and for each other key the worst of its turns."""
    failed: bool = False

    @property
    def cost(self) -> float | None:
        """US dollars. None if the price of any call is unknown."""
        return None if self.unpriced_calls else self.known_cost

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(slots=True)
class Turn:
    """One trace of a thread, with only the messages that it added."""

    number: int
    trace: Trial
    earlier: list[Message]
    """The history that the trace itself repeats. Empty if it holds only its turn."""
    asked: list[Message]
    replies: list[Message]
    """The agent's messages, with its tool calls and their results."""
    outputs: Fields
    """The trace's outputs without the history."""
    resumes: bool = False
    """Whether it goes on with a graph that paused in the turn before."""
    resumed_with: Any = ""
    waits_for: str = ""
    """What the graph asked a person when it paused."""

    @property
    def messages(self) -> list[Message]:
        return self.asked + self.replies

    @property
    def question(self) -> str:
        return "\n\n".join(each.text for each in self.asked)

    @property
    def answer(self) -> str:
        said = (each.text for each in reversed(self.replies) if each.role == "assistant")
        return next(filter(None, said), "")
