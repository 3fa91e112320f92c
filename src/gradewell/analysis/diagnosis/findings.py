"""Chooses the patterns that separate failures from passes, and describes each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields
from itertools import compress

import numpy as np

from gradewell.analysis.diagnosis import patterns
from gradewell.analysis.diagnosis.clusters import Clusters, clustered_test
from gradewell.analysis.diagnosis.patterns import Pattern, PatternKind, Profile
from gradewell.analysis.diagnosis.permutation import permutation_test
from gradewell.analysis.diagnosis.table import PatternTable, tabulate
from gradewell.analysis.outcomes import Mask, count
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.translation import N_, _
from gradewell.records.values import Fields

MOST_FINDINGS = 6
FEW_PASSES = 3
"""With fewer passes than this, failures can't be compared with passes."""

_PENALTY = math.log(3)
"""A pattern that is not a fault in itself needs three times the evidence."""
_SAME = 0.8
"""Two patterns are merged if they share this fraction of their failures."""
_NEARLY_AS_STRONG = 0.7
_LEAST_GAP = 0.1
_MOST_MERGED = 3
_IMPLIED = {
    PatternKind.NO_TOOL: (
        PatternKind.TOOL_NOT_CALLED,
        PatternKind.EMPTY_RETRIEVAL,
        PatternKind.WRONG_RETRIEVAL,
    ),
    PatternKind.EMPTY_RETRIEVAL: (PatternKind.WRONG_RETRIEVAL,),
    PatternKind.GAVE_UP: (PatternKind.TOOL_NOT_CALLED, PatternKind.EXPECTED_CALL_MISSED),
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
    """The numbers of failures and passes that show the pattern."""
    p: float | None
    """The p-value, corrected for all patterns. None for an observation, which is not tested."""
    example_ids: list[str]
    trial_ids: list[str]
    """The ids of the failures that show the pattern."""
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
    """An LLM's explanation of some failures, and its suggested fix. It is not tested."""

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
    """Counts that are useful even if the passes are no different."""
    suggestion: Suggestion | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def sampled(self) -> bool:
        return 0 < self.failures_read + self.passes_read < self.failures + self.passes

    def as_dict(self) -> Fields:
        own = {each.name: getattr(self, each.name) for each in fields(DiagnosisResult)}
        return asdict(DiagnosisResult(**own)) | {"sampled": self.sampled}


@dataclass(frozen=True, slots=True)
class Design:
    """What is compared, and what the tests must allow for."""

    failures: tuple[str, str] = N_("failure"), N_("failures")
    passes: tuple[str, str] = N_("pass"), N_("passes")
    """What one is called, and several."""
    tests: int = 1
    """How many searches for patterns share the budget of false findings."""
    clusters: Clusters | None = None
    """If the trials are production traces, their users and threads."""


PLAIN = Design()


def explain(
    profiles: Sequence[Profile],
    *,
    sampled: bool = False,
    most: int = MOST_FINDINGS,
    design: Design = PLAIN,
) -> tuple[list[Finding], list[Finding]]:
    """Find the findings and the observations.

    Each finding is searched for only in the trials that earlier findings do not cover, so that none
    repeats another.
    """
    table = tabulate(profiles)
    writer = _FindingWriter(table, profiles, sampled, design)
    findings: list[Finding] = []
    left = np.ones(len(profiles), bool)
    while len(findings) < most and (significant := _significant(table, left, design)):
        row = _likeliest_cause(table, left, significant)
        finding = writer.finding(row, significant[row][1])
        finding.also += [writer.sentence(each) for each in _merged(table, row, significant)]
        findings.append(finding)
        left &= ~table.shown[row]
    reported = {finding.pattern for finding in findings}
    observed = (writer.finding(row, None) for row in _observations(table, profiles, left))
    return findings, [each for each in observed if each.pattern not in reported]


def distinct_patterns(table: PatternTable, design: Design) -> list[tuple[int, float]]:
    """The rows and p-values of all significant patterns, but for those that others imply."""
    significant = _significant(table, np.ones(len(table.failed), bool), design)
    kept: list[int] = []
    for row in sorted(significant, key=lambda row: table.patterns[row].kind):  # causes first
        pattern = table.patterns[row]
        earlier = ((table.patterns[each], _within(table, table.failed, row, each)) for each in kept)
        if not any(
            (other.kind is pattern.kind and (pattern.general or other.general))
            or (pattern.kind in _IMPLIED.get(other.kind, ()) and shared >= _SAME)
            for other, shared in earlier
        ):
            kept.append(row)
    return [(row, significant[row][1]) for row in kept]


def observation(
    pattern: Pattern, shown: Mask, profiles: Sequence[Profile], design: Design, *, sampled: bool
) -> Finding:
    """Describe a pattern without a test."""
    failed = np.array([each.failed for each in profiles])
    table = PatternTable([pattern], shown[None], failed, np.arange(len(profiles)))
    return _FindingWriter(table, profiles, sampled, design).finding(0, None)


def _significant(table: PatternTable, left: Mask, design: Design) -> dict[int, tuple[float, float]]:
    """The strength and p-value of each significant pattern, by row, strongest first."""
    shown, failed = table.shown[:, left], table.failed[left]
    supports = shown.sum(axis=1)
    rows = np.flatnonzero((supports > 1) & (supports < len(failed)))
    reported = (table.shown & table.failed & ~left).sum(axis=1)
    is_new = reported < _SAME * (table.shown & table.failed).sum(axis=1)
    if not len(rows) or failed.all() or not failed.any():
        return {}
    penalties = np.array([0.0 if table.patterns[row].kind.is_a_fault else _PENALTY for row in rows])
    strengths, p = permutation_test(shown[rows], failed, table.groups[left], penalties)
    clusters = design.clusters and design.clusters.take(left)
    if clusters and not clusters.are_independent and p.min() * design.tests < ALPHA:
        p = np.maximum(p, clustered_test(shown[rows], failed, clusters))
    p = p * design.tests
    return {
        int(rows[at]): (float(strengths[at]), float(p[at]))
        for at in np.argsort(-strengths, kind="stable")
        if p[at] < ALPHA
        and is_new[rows[at]]
        and _is_large_enough(table.shown[rows[at]], table.failed)
    }


def _is_large_enough(shown: Mask, failed: Mask) -> bool:
    """False if the gap is too small to act on, or if most passes show the pattern too."""
    in_failures, in_passes = shown[failed].mean(), shown[~failed].mean()
    return bool(in_passes <= 0.5 and in_failures >= min(in_passes + _LEAST_GAP, 2 * in_passes))


def _likeliest_cause(
    table: PatternTable, left: Mask, significant: dict[int, tuple[float, float]]
) -> int:
    """The most likely cause among the patterns that cover the same failures as the strongest."""
    best = next(iter(significant))
    alike = [
        row
        for row, (strength, _p) in significant.items()
        if strength >= _NEARLY_AS_STRONG * significant[best][0]
        and min(_within(table, left, row, best), _within(table, left, best, row)) >= _SAME
    ]
    return min(alike, key=lambda row: table.patterns[row].kind, default=best)


def _merged(
    table: PatternTable, lead: int, significant: dict[int, tuple[float, float]]
) -> list[int]:
    """The related patterns that are mostly in the lead pattern's failures, one of each kind."""
    kind = table.patterns[lead].kind
    covered, rows = {kind, *_IMPLIED.get(kind, ())}, []
    for row in significant:
        kind = table.patterns[row].kind
        if kind not in covered and _within(table, table.failed, row, lead) >= _SAME:
            covered.update((kind, *_IMPLIED.get(kind, ())))
            rows.append(row)
    return rows[:_MOST_MERGED]


def _within(table: PatternTable, among: Mask, row: int, other: int) -> float:
    """The fraction of one pattern's failures that also show the other."""
    own = table.shown[row] & table.failed & among
    return count(own & table.shown[other]) / max(count(own), 1)


def _observations(table: PatternTable, profiles: Sequence[Profile], left: Mask) -> Iterator[int]:
    """The patterns to report without a test.

    These are errors, wrong actions, and wrong answers from the right document. If almost no trial
    passed, they also include any fault that most failures share.
    """
    failures = count(table.failed)
    hits = (table.shown & table.failed).sum(axis=1)
    unexplained = (table.shown & table.failed & left).sum(axis=1)
    lacks_passes = len(profiles) - failures < FEW_PASSES
    # It is not a fault to use no tools or search if the agent has none.
    irrelevant = {patterns.NO_DOCUMENT, patterns.SOURCE_MISSED}
    if any(each.kind is PatternKind.DOCUMENT for each in table.patterns):
        irrelevant.clear()
    if not any(each.asked_a_model or each.tools for each in profiles):
        irrelevant.add(patterns.NO_TOOL)
    covered: set[PatternKind] = set()
    for row in sorted(range(len(hits)), key=lambda row: -hits[row]):
        pattern = table.patterns[row]
        certain = pattern.kind is PatternKind.ERROR or pattern == patterns.STILL_WRONG
        certain |= pattern.kind.is_of_an_action
        common = lacks_passes and pattern.kind.is_a_fault and hits[row] > max(failures / 2, 1)
        # It may be the cause of the wrong state that a finding reports.
        is_early = pattern.kind is PatternKind.UNCONFIRMED_WRITE and hits[row] > 0
        is_new = (
            (unexplained[row] or is_early)
            and pattern.kind not in covered
            and pattern not in irrelevant
        )
        if is_new and (certain or common):
            covered.update((pattern.kind, *_IMPLIED.get(pattern.kind, ())))
            yield row


@dataclass(frozen=True, slots=True)
class _FindingWriter:
    table: PatternTable
    profiles: Sequence[Profile]
    sampled: bool
    design: Design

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
            list(map(self.sentence, self._commonest_forms(row))),
        )

    def _commonest_forms(self, row: int) -> list[int]:
        """For a general pattern of actions, those that name the field or tool."""
        table, lead = self.table, self.table.patterns[row]
        if not (lead.general and lead.kind.is_of_an_action):
            return []
        hits = {
            other: count(table.shown[other] & table.failed)
            for other, pattern in enumerate(table.patterns)
            if pattern.kind is lead.kind and not pattern.general
        }
        return sorted(filter(hits.get, hits), key=lambda other: -hits[other])[:_MOST_MERGED]

    def sentence(self, row: int) -> str:
        pattern, shown, failed = self.table.patterns[row], self.table.shown[row], self.table.failed
        failures, passes = (
            self._share(shown[failed], *self.design.failures),
            self._share(shown[~failed], *self.design.passes),
        )
        if pattern == patterns.STILL_WRONG:
            text = _(
                "%(failures)s retrieved the right document and were still wrong", failures=failures
            )
            both = _("%(finding)s; %(passes)s retrieved it", finding=text, passes=passes)
        else:
            # Translators: as in "3 of 5 failures called no tool".
            text = _("%(failures)s %(pattern)s", failures=failures, pattern=pattern.words)
            both = _("%(finding)s; %(passes)s did", finding=text, passes=passes)
        return text if failed.all() else both

    def _share(self, shown: Mask, one: str, several: str) -> str:
        some, total, noun = (
            f"{count(shown):,}",
            f"{len(shown):,}",
            one if len(shown) == 1 else several,
        )
        if self.sampled:
            return _("%(some)s of %(total)s sampled %(noun)s", some=some, total=total, noun=noun)
        return _("%(some)s of %(total)s %(noun)s", some=some, total=total, noun=noun)
