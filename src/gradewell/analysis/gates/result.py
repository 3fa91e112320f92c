"""The result of a gate, and of each check in it."""

from dataclasses import asdict, dataclass, field
from typing import Literal

from gradewell.analysis.comparisons.comparison import ComparisonResult
from gradewell.records.values import Fields


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    passed: bool
    message: str
    example_ids: list[str] = field(default_factory=list)
    decided: bool = True
    """False if it did not pass because results are missing. The message says how to add them."""

    @property
    def status(self) -> Literal["passed", "failed", "undecided"]:
        return "passed" if self.passed else "failed" if self.decided else "undecided"


def undecided(name: str, message: str) -> Check:
    return Check(name, False, message, decided=False)


@dataclass(slots=True)
class GateResult:
    """The result of a gate. It is true only if the gate passed, so it can be asserted."""

    checks: list[Check]
    complete: bool
    """False if the run is incomplete, or if some checks are undecided and none failed."""
    comparison: ComparisonResult | None = None

    @property
    def passed(self) -> bool:
        return self.complete and all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def why_missed(self) -> str:
        return " ".join(check.message for check in self.checks if not check.passed)

    def __repr__(self) -> str:
        return "<gate passed>" if self.passed else f"<gate failed: {self.why_missed()}>"

    def as_dict(self) -> Fields:
        return {
            "passed": self.passed,
            "complete": self.complete,
            "checks": [asdict(check) for check in self.checks],
            "comparison": self.comparison.as_dict() if self.comparison else None,
        }
