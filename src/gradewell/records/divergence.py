"""Where a replayed trial first differed from its baseline."""

from dataclasses import dataclass

from gradewell.records.span import Span

OFFLINE = "offline"
"""The kind of error of a trial that needed a model call, and could not make it."""
DIVERGENCE = "replay_divergence"
"""The field of the root span's metadata that holds it."""


@dataclass(frozen=True, slots=True)
class Divergence:
    call: int
    """The number of the trial's model call, from 1."""
    reason: str
    """Completes "call 3 ...", as in "differs at messages[2].content"."""
    before: str | None = None
    after: str | None = None
    """The text around the first difference. None if no request differs."""
    is_volatile: bool = False
    """Whether what differs looks like a date, a time or a random id."""

    @property
    def diff(self) -> str:
        return "" if self.before is None else f"- {self.before}\n+ {self.after}"

    def __str__(self) -> str:
        return f"Call {self.call} {self.reason}" + (f":\n{self.diff}" if self.diff else ".")


def divergence_in(spans: list[Span]) -> Divergence | None:
    found = (spans[0].metadata or {}).get(DIVERGENCE) if spans else None
    return Divergence(**found) if found else None


def edited_part(before: str, after: str) -> tuple[int, tuple[int, int]]:
    """Where two texts start to differ, and where in each they stop."""
    from rapidfuzz.distance import Postfix, Prefix

    start = Prefix.similarity(before, after)
    tail = Postfix.similarity(before[start:], after[start:])
    return start, (len(before) - tail, len(after) - tail)
