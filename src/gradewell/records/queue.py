"""The records of review queues."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(slots=True)
class Queue:
    pk: int
    id: str
    name: str
    created_at: float
    updated_at: float
    description: str = ""
    instructions: str = ""
    rubric: list[Any] = field(default_factory=list)
    drawn: Literal["random", "picked"] = "picked"
    key: str = ""
    """The score that its labels are about. Empty if they are about the whole trial."""
    experiment_pk: int | None = None
    """The experiment or project that its items come from."""
    labels_needed: int = 1
    """How many people must label an item."""


@dataclass(frozen=True, slots=True)
class QueueItem:
    span_id: str
    added_at: float
    reviewed_at: float | None = None
    """When anyone last labelled it. Only labels given since it was added count."""
    own_label: float | None = None
    """The label from the reviewer for whom the queue was read."""
    labels: int = 0
