"""The result of a project's diagnosis."""

from dataclasses import asdict, dataclass, field

from gradewell.analysis.diagnosis.changes import PeriodChange
from gradewell.analysis.diagnosis.findings import DiagnosisResult, Finding
from gradewell.records.values import Fields

DISLIKED = "disliked"
"""The key for bad feedback from end users, under any key of theirs."""


@dataclass(slots=True)
class ProjectDiagnosisResult:
    name: str
    start: float
    end: float
    traces: int
    outcomes: list[DiagnosisResult] = field(default_factory=list)
    """One for each way in which traces failed: errors, dislikes, a score or labels."""
    other_keys: list[str] = field(default_factory=list)
    change: PeriodChange | None = None

    @property
    def findings(self) -> list[Finding]:
        return [finding for outcome in self.outcomes for finding in outcome.findings]

    def as_dict(self) -> Fields:
        outcomes = [each.as_dict() for each in self.outcomes]
        findings = [{"key": x["key"]} | each for x in outcomes for each in x.pop("findings")]
        period = {"start": self.start, "end": self.end, "traces": self.traces}
        parts = {"findings": findings, "outcomes": outcomes, "other_keys": self.other_keys}
        return {"name": self.name, **period, **parts, "change": self.change and asdict(self.change)}
