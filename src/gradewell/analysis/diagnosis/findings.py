"""Chooses the patterns that separate failures from passes, and describes each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields
from itertools import compress

import numpy as np

from gradewell.analysis.diagnosis import patterns
from gradewell.analysis.diagnosis.chance import weigh
from gradewell.analysis.diagnosis.patterns import PatternKind, Profile
from gradewell.analysis.diagnosis.table import PatternTable, tabulate
from gradewell.analysis.outcomes import Mask, count
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.values import Fields

MOST_FINDINGS = 6
FEW_PASSES = 3
"""With fewer there is next to nothing to set the failures against."""

_HANDICAP = math.log(3)
"""A pattern that is no fault in itself needs three times the evidence."""
_SAME = 0.8
"""The share of their failures that two patterns must have in common to be merged."""
_NEARLY_AS_STRONG = 0.7
_LEAST_GAP = 0.1
_MOST_MERGED = 3
_GOES_WITHOUT_SAYING = {
    PatternKind.NO_TOOL: (
        PatternKind.TOOL_NOT_CALLED,
        PatternKind.EMPTY_RETRIEVAL,
        PatternKind.WRONG_RETRIEVAL,
    ),
    PatternKind.EMPTY_RETRIEVAL: (PatternKind.WRONG_RETRIEVAL,),
    PatternKind.LOOP: (PatternKind.TOOL_COUNT,),
    PatternKind.TOOL_CALLED: (PatternKind.TOOL_ORDER, PatternKind.TOOL_COUNT),
    PatternKind.UNEXPECTED_CALL: (
        PatternKind.TOOL_CALLED,
        PatternKind.TOOL_ORDER,
        PatternKind.TOOL_COUNT,
    ),
}


@dataclass(slots=True)
class Finding:
    summary: str
    kind: str
    pattern: str
    failures: int
    passes: int
    """How many of each show the pattern."""
    p: float | None
    """Corrected for every pattern that was looked at. None where nothing was tested."""
    example_ids: list[str]
    trial_ids: list[str]
    """Both are of the failures that show it."""
    passing_trial_ids: list[str]
    also: list[str] = field(default_factory=list)
    """The sentences of the patterns that were merged into it."""


@dataclass(slots=True)
class ReasonGroup:
    reason: str
    example_ids: list[str]
    trial_ids: list[str]


@dataclass(slots=True)
class Suggestion:
    """An LLM's reading of some failures. Nothing in it is tested."""

    judge: str
    failures_read: int
    groups: list[ReasonGroup]
    change: str
    example_ids: list[str]
    trial_ids: list[str]
    """The failures that the change is meant to fix."""


@dataclass(slots=True)
class DiagnosisResult:
    name: str
    key: str
    rule: str
    """What the failures did, as in "failed `correctness`"."""
    failures: int
    passes: int
    other_keys: list[str]
    unsure: int = 0
    """How many of the failures and passes are only the judge's best guess."""
    failures_read: int = 0
    passes_read: int = 0
    findings: list[Finding] = field(default_factory=list)
    observations: list[Finding] = field(default_factory=list)
    """Counts that are worth knowing whether or not the passes differ."""
    suggestion: Suggestion | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def sampled(self) -> bool:
        return 0 < self.failures_read + self.passes_read < self.failures + self.passes

    def as_dict(self) -> Fields:
        own = {each.name: getattr(self, each.name) for each in fields(DiagnosisResult)}
        return asdict(DiagnosisResult(**own)) | {"sampled": self.sampled}


def explain(
    profiles: Sequence[Profile], *, sampled: bool = False, most: int = MOST_FINDINGS
) -> tuple[list[Finding], list[Finding]]:
    """Findings and observations. Each finding after the first is sought among the trials that
    those before it leave, so none restates another."""
    table = tabulate(profiles)
    teller = _Teller(table, profiles, sampled)
    findings: list[Finding] = []
    left = np.ones(len(profiles), bool)
    while len(findings) < most and (standing := _standing_out(table, left)):
        row = _lead(table, left, standing)
        finding = teller.finding(row, standing[row][1])
        finding.also = [teller.sentence(each) for each in _merged(table, row, standing)]
        findings.append(finding)
        left &= ~table.shown[row]
    told = {finding.pattern for finding in findings}
    observed = (teller.finding(row, None) for row in _worth_knowing(table, profiles, left))
    return findings, [each for each in observed if each.pattern not in told]


def _standing_out(table: PatternTable, left: Mask) -> dict[int, tuple[float, float]]:
    """By row, the strongest first: the strength and p-value of what is beyond chance."""
    shown, failed = table.shown[:, left], table.failed[left]
    supports = shown.sum(axis=1)
    rows = np.flatnonzero((supports > 1) & (supports < len(failed)))
    told = (table.shown & table.failed & ~left).sum(axis=1)
    is_new = told < _SAME * (table.shown & table.failed).sum(axis=1)
    if not len(rows) or failed.all() or not failed.any():
        return {}
    handicaps = np.array(
        [0.0 if table.patterns[row].kind.is_a_fault else _HANDICAP for row in rows]
    )
    strengths, p = weigh(shown[rows], failed, table.groups[left], handicaps)
    return {
        int(rows[at]): (float(strengths[at]), float(p[at]))
        for at in np.argsort(-strengths, kind="stable")
        if p[at] < ALPHA and is_new[rows[at]] and _matters(table.shown[rows[at]], table.failed)
    }


def _matters(shown: Mask, failed: Mask) -> bool:
    """Many trials can prove a gap too small to act on, or one in what most passes do too."""
    in_failures, in_passes = shown[failed].mean(), shown[~failed].mean()
    return bool(in_passes <= 0.5 and in_failures >= min(in_passes + _LEAST_GAP, 2 * in_passes))


def _lead(table: PatternTable, left: Mask, standing: dict[int, tuple[float, float]]) -> int:
    """Of the patterns that cover the strongest one's failures, the likeliest cause."""
    best = next(iter(standing))
    alike = [
        row
        for row, (strength, _) in standing.items()
        if strength >= _NEARLY_AS_STRONG * standing[best][0]
        and min(_within(table, left, row, best), _within(table, left, best, row)) >= _SAME
    ]
    return min(alike, key=lambda row: table.patterns[row].kind, default=best)


def _merged(table: PatternTable, lead: int, standing: dict[int, tuple[float, float]]) -> list[int]:
    """One pattern of each other kind, where it is about the lead's own failures."""
    kind = table.patterns[lead].kind
    said, rows = {kind, *_GOES_WITHOUT_SAYING.get(kind, ())}, []
    for row in standing:
        kind = table.patterns[row].kind
        if kind not in said and _within(table, table.failed, row, lead) >= _SAME:
            said.update((kind, *_GOES_WITHOUT_SAYING.get(kind, ())))
            rows.append(row)
    return rows[:_MOST_MERGED]


def _within(table: PatternTable, among: Mask, row: int, other: int) -> float:
    """The share of one pattern's failures that show the other too."""
    own = table.shown[row] & table.failed & among
    return count(own & table.shown[other]) / max(count(own), 1)


def _worth_knowing(table: PatternTable, profiles: Sequence[Profile], left: Mask) -> Iterator[int]:
    """What needs no contrast: an error always fails, and the right document should have sufficed.
    With hardly a pass, any fault that most failures share is all there is to go on."""
    failures = count(table.failed)
    hits = (table.shown & table.failed).sum(axis=1)
    unexplained = (table.shown & table.failed & left).sum(axis=1)
    lacks_passes = len(profiles) - failures < FEW_PASSES
    # An agent that has no tools or no search is not at fault for leaving them unused.
    vacuous = {patterns.NO_DOCUMENT, patterns.SOURCE_MISSED}
    if any(each.kind is PatternKind.DOCUMENT for each in table.patterns):
        vacuous.clear()
    if not any(each.asked_a_model or each.tools for each in profiles):
        vacuous.add(patterns.NO_TOOL)
    said: set[PatternKind] = set()
    for row in sorted(range(len(hits)), key=lambda row: -hits[row]):
        pattern = table.patterns[row]
        certain = pattern.kind is PatternKind.ERROR or pattern == patterns.STILL_WRONG
        common = lacks_passes and pattern.kind.is_a_fault and hits[row] > max(failures / 2, 1)
        is_new = unexplained[row] and pattern.kind not in said and pattern not in vacuous
        if is_new and (certain or common):
            said.update((pattern.kind, *_GOES_WITHOUT_SAYING.get(pattern.kind, ())))
            yield row


@dataclass(frozen=True, slots=True)
class _Teller:
    table: PatternTable
    profiles: Sequence[Profile]
    sampled: bool

    def finding(self, row: int, p: float | None) -> Finding:
        pattern = self.table.patterns[row]
        showing = list(compress(self.profiles, self.table.shown[row]))
        failing = [each for each in showing if each.failed]
        return Finding(
            self.sentence(row),
            pattern.kind.name.lower(),
            pattern.words,
            len(failing),
            len(showing) - len(failing),
            p,
            list(dict.fromkeys(each.example_id for each in failing)),
            [each.trial_id for each in failing],
            [each.trial_id for each in showing if not each.failed],
        )

    def sentence(self, row: int) -> str:
        pattern, shown, failed = self.table.patterns[row], self.table.shown[row], self.table.failed
        said = f"{self._share(shown[failed], 'failure', 'failures')} {pattern.words}"
        if pattern == patterns.STILL_WRONG:
            said += " and were still wrong"
        if failed.all():
            return said
        did = "retrieved it" if pattern == patterns.STILL_WRONG else "did"
        return f"{said}; {self._share(shown[~failed], 'pass', 'passes')} {did}"

    def _share(self, shown: Mask, one: str, several: str) -> str:
        noun = "sampled " * self.sampled + (one if len(shown) == 1 else several)
        return f"{count(shown):,} of {len(shown):,} {noun}"
