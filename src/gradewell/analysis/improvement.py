"""The result of a prompt search."""

import difflib
from dataclasses import asdict, dataclass, field

from gradewell.analysis.comparisons.comparison import ComparisonResult
from gradewell.records.values import Fields


@dataclass(slots=True)
class Candidate:
    prompt: str
    file: str | None = None
    """The path of a copy of the prompt. None if it was rejected."""
    experiment: str | None = None
    score: float | None = None
    """Its score on the ranking examples. None if it was dropped before that."""
    rejected: str | None = None
    """Why it was never run."""
    additions: list[str] = field(default_factory=list)
    """What was added to the user's prompt: `form`, `rules` or `examples`. Empty for an LLM's."""


@dataclass(frozen=True, slots=True)
class SearchSpending:
    calls: int
    trials: int
    requests: int
    """Requests to the LLM for a new prompt."""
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
    """The prompt's file, parameter or `NAME@VERSION`."""
    keys: list[str]
    examples: dict[str, int]
    candidates: list[Candidate]
    """The user's prompt, then each draft."""
    best: Candidate
    ended: str
    comparison: ComparisonResult | None
    """The comparison on the held-out examples. None if no draft was tested on them."""
    finalists: int
    complete: bool
    spending: SearchSpending
    can_apply: bool
    is_stored: bool = False
    applied: bool = False
    saved: str | None = None
    """`NAME@VERSION` of the version that was saved, if the search began from a stored prompt."""

    @property
    def improved(self) -> bool:
        """Whether a target score is better on the held-out examples, and no score is worse."""
        changes = self.comparison.scores if self.comparison else {}
        gains = any(key in self.keys and each.verdict == "better" for key, each in changes.items())
        return gains and not any(each.verdict == "worse" for each in changes.values())

    @property
    def prompt(self) -> str:
        """The prompt to use: the best draft if it proved better, or else the user's own."""
        return (self.best if self.improved else self.candidates[0]).prompt

    @property
    def diff(self) -> str:
        """The diff from the user's prompt to the best draft."""
        before, after = (each.prompt.splitlines() for each in (self.candidates[0], self.best))
        return "\n".join(
            difflib.unified_diff(before, after, self.source, "best draft", lineterm="")
        )

    def as_dict(self) -> Fields:
        plain = ("name", "improved", "applied", "complete", "prompt", "diff", "ended", "examples")
        return {name: getattr(self, name) for name in plain} | {
            "saved": self.saved,
            "comparison": self.comparison and self.comparison.as_dict(),
            "spending": asdict(self.spending),
            "candidates": [asdict(each) for each in self.candidates],
        }
