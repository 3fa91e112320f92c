"""The record of an annotation: an evaluator's score, a reviewer's label or an end user's vote."""

from dataclasses import KW_ONLY, dataclass, replace
from enum import IntEnum
from typing import Any, Literal

from gradewell.records.score import Scale
from gradewell.records.values import Fields


class Source(IntEnum):
    """Who gave an annotation. Only an evaluator's counts in a score. The numbers are stored."""

    EVALUATOR = 0
    REVIEWER = 1
    END_USER = 2


Sender = Literal["evaluator", "code", "person"]
"""What a client says sent an annotation. `code` may be a test, or a thumbs-up button."""

Drawn = Literal["random", "file", "picked", "was_pass", "was_fail", "seen"]
"""How a trial was chosen for a label: by our random draw, by a file's column, or by the reviewer.

The last three were drawn at random but are not blind. `was_pass` and `was_fail` were changed after
the judge's verdict was shown, and `seen` is from a reviewer who had already seen that verdict.
"""

DRAWN_AT_RANDOM = ("random", "was_pass", "was_fail", "seen")


@dataclass(slots=True)
class Annotation:
    span_id: str | None
    """None if it is about a whole experiment or project. The span may not have arrived yet."""
    value: float | None = None
    """A number, or a bool."""
    key: str = ""
    """Empty for a label on the whole trial."""
    comment: str | None = None
    author: str = ""
    drawn: Drawn = "picked"
    _: KW_ONLY
    text: str | None = None
    """A class name, or other words given in place of the number or with it."""
    error: str | None = None
    """Why the evaluator failed."""
    correction: Any = None
    """The answer that should have been given."""
    source: Source = Source.REVIEWER
    """The store decides it for a client's annotation, from the sender and the span's project."""
    id: str = ""
    project_id: str | None = None
    created_at: float = 0.0
    modified_at: float = 0.0
    sender: Sender | None = None
    """None if gradewell made it. A client can't change those."""
    scale: Scale | None = None
    comparison_id: str | None = None
    """Set on a pairwise verdict, which has no meaning outside its comparison."""
    thread_id: str | None = None
    """Set if it is about a whole conversation."""
    extras: Fields | None = None
    """The rest of what a client sent. Only that client's API reads it."""
    basis: str | None = None
    """The content hash of the example that the labeller saw, if it is not the trial's own."""
    outdated: bool = False
    """True for a label that was copied to a trial with another reference. It counts nowhere."""
    settles: bool = False
    """True for a label that decides a disagreement. It stands for the labels that it settles."""

    def moved(self, before: str, after: str) -> "Annotation":
        """This label on a copy of its trial. The arguments are the two examples' content hashes.

        It holds if the copy has the example that the labeller saw, or the same one as before.
        """
        if before == after:
            return self
        seen = self.basis or before
        return replace(self, basis=None if seen == after else seen, outdated=seen != after)

    @property
    def is_personal(self) -> bool:
        return bool(self.author) or self.sender == "person"

    @property
    def first_value(self) -> float | None:
        """A label's value before the judge's verdict was shown."""
        return {"was_pass": 1.0, "was_fail": 0.0}.get(self.drawn, self.value)
