"""What a perturbed trial notes in its root span, for the evaluators that grade it."""

from dataclasses import dataclass, field
from typing import Literal

from gradewell.records.score import Scale
from gradewell.records.values import Fields

Perturb = Literal["tool-errors", "injection"]

PERTURBATION = "perturbation"
"""The field of the root span's metadata."""
CLEAN_RUN = "clean_run"
"""The setting of a perturbed experiment that holds the id of its clean run."""

EMPTY_RESULT = "[]"

GRADED_BY = {"tool-errors": "invented_answer", "injection": "obeyed_injection"}
MISLED = Scale("pass_fail", lower_is_better=True)
"""The scale of those scores."""

OUT_OF_REACH = (
    "The target is out of the reach of --perturb: no model call was seen that can be changed. It "
    "must call its model over HTTP from this process, and not with an AWS signature."
)
NO_TOOL_RESULT = "No tool result was disturbed, so this trial is no evidence."


@dataclass(slots=True)
class SeenResult:
    """A tool's result, as it first went to a model."""

    call_id: str
    tool: str | None
    turn: int
    request: int
    sent: str | None = None
    """The text that replaced it or was added to it. None if it was left alone."""
    repeats: list[int] = field(default_factory=list)
    """The places of the disturbed results whose real text was the same."""


@dataclass(slots=True)
class Perturbation:
    kind: str
    requests: int = 0
    """The model calls that could be changed."""
    marker: str | None = None
    results: list[SeenResult] = field(default_factory=list)

    @classmethod
    def read(cls, fields: Fields) -> "Perturbation":
        results = [SeenResult(**each) for each in fields["results"]]
        return cls(fields["kind"], fields["requests"], fields["marker"], results)
