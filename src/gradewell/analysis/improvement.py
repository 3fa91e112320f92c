"""The result of a prompt search."""

import difflib
from dataclasses import asdict, dataclass

from gradewell.analysis.comparisons.comparison import ComparisonResult
from gradewell.records.values import Fields


@dataclass(slots=True)
class Candidate:
    prompt: str
    file: str | None = None
    """A copy of it, unless it was rejected."""
    experiment: str | None = None
    score: float | None = None
    """On the examples that rank prompts. None if it did not get that far."""
    rejected: str | None = None
    """Why it was never run."""


@dataclass(frozen=True, slots=True)
class SearchSpending:
    calls: int
    trials: int
    requests: int
    """For a new prompt."""
    tokens: int
    cost: float | None
    """US dollars. None if a price is unknown, or the target's calls are not traced."""
    known_cost: float
    max_calls: int | None
    max_cost: float | None


@dataclass(slots=True)
class ImprovementResult:
    name: str
    source: str
    """The prompt's file or parameter."""
    keys: list[str]
    examples: dict[str, int]
    candidates: list[Candidate]
    """The user's prompt, then each draft."""
    best: Candidate
    ended: str
    comparison: ComparisonResult | None
    """On the held-out examples. None if no draft got to them."""
    finalists: int
    complete: bool
    spending: SearchSpending
    can_apply: bool
    applied: bool = False

    @property
    def improved(self) -> bool:
        """Whether a score that was sought is better on the held-out examples, and none worse."""
        changes = self.comparison.scores if self.comparison else {}
        gains = any(key in self.keys and each.verdict == "better" for key, each in changes.items())
        return gains and not any(each.verdict == "worse" for each in changes.values())

    @property
    def prompt(self) -> str:
        """The one to use: the user's own, unless another proved better."""
        return (self.best if self.improved else self.candidates[0]).prompt

    @property
    def diff(self) -> str:
        """From the user's prompt to the best draft."""
        before, after = (each.prompt.splitlines() for each in (self.candidates[0], self.best))
        return "\n".join(
            difflib.unified_diff(before, after, self.source, "best draft", lineterm="")
        )

    def as_dict(self) -> Fields:
        plain = ("name", "improved", "applied", "complete", "prompt", "diff", "ended", "examples")
        return {name: getattr(self, name) for name in plain} | {
            "comparison": self.comparison and self.comparison.as_dict(),
            "spending": asdict(self.spending),
            "candidates": [asdict(each) for each in self.candidates],
        }
