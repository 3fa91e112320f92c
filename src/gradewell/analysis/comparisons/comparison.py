"""Compares a candidate experiment with a baseline."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import orjson

from gradewell.analysis.comparisons import significance
from gradewell.analysis.comparisons.matchup import Change, Matchup
from gradewell.analysis.outcomes import Rows, is_pass_fail
from gradewell.analysis.results import Numbers, Results
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.score import ScoreKind
from gradewell.records.values import Fields

Verdict = Literal["better", "worse", "undecided"]


@dataclass(slots=True)
class ScoreChange:
    """One key, candidate minus baseline. The means are over the pairs graded on both sides."""

    kind: ScoreKind | None
    lower_is_better: bool
    approximate: bool
    pairs: int
    unknown: int
    """Ungraded and missing trials, which the interval and the verdict allow for."""
    unsure: int = 0
    """Unsure verdicts, allowed for in the same way, but for those that both sides share."""
    graders_differ: bool = False
    """A change may then be theirs, so there is no verdict."""
    baseline: float | None = None
    candidate: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    """Two-sided and uncorrected."""
    p_corrected: float | None = None
    verdict: Verdict = "undecided"
    fixed: int = 0
    broken: int = 0
    """Examples whose mean got better, and worse."""
    fixed_examples: list[str] = field(default_factory=list)
    broken_examples: list[str] = field(default_factory=list)
    """Their ids in the candidate, the largest change first."""
    examples_needed: int | None = None
    detectable_drop: float | None = None


@dataclass(slots=True)
class Contrast:
    """One candidate against the baseline."""

    candidate: str
    scores: dict[str, ScoreChange]
    pairs: int
    only_in_baseline: int
    only_in_candidate: int
    stopped_early: bool
    latency: Change
    """The median, in seconds."""
    cost: Change
    tokens: Change
    """The means for a trial."""
    error_rate: Change
    notes: list[str]
    """How the two sides differ, besides the target."""
    changed_files: list[Fields] = field(default_factory=list)
    """The project's files that the target read and that differ: `path`, `change` and `diff`."""


@dataclass(slots=True)
class ComparisonResult:
    baseline: str
    candidates: list[Contrast]

    @property
    def scores(self) -> dict[str, ScoreChange]:
        """Those of the only candidate."""
        if len(self.candidates) > 1:
            raise AttributeError("With several candidates, read `candidates[i].scores`.")
        return self.candidates[0].scores

    def as_dict(self) -> Fields:
        # `asdict` would copy the lists of ids one at a time.
        contrasts = orjson.loads(orjson.dumps(self.candidates, option=orjson.OPT_SERIALIZE_NUMPY))
        rest = contrasts[0] if len(contrasts) == 1 else {"candidates": contrasts}
        return {"baseline": self.baseline, **rest}


def compare(baseline: Results, *candidates: Results) -> ComparisonResult:
    """Raises `BadInput` if a candidate shares no example with the baseline."""
    return compare_matchups([Matchup(baseline, candidate) for candidate in candidates])


def compare_matchups(matchups: list[Matchup]) -> ComparisonResult:
    contrasts = [_contrast(matchup) for matchup in matchups]
    tested = [
        (matchup, key, change, change.p)
        for matchup, contrast in zip(matchups, contrasts, strict=True)
        for key, change in contrast.scores.items()
        if change.p is not None
    ]
    rises = [
        (change.difference or 0) * (-1) ** change.lower_is_better > 0 for *_, change, _ in tested
    ]
    scaled = [p * ALPHA / matchup.alpha for matchup, _, _, p in tested]
    # Apart, so that a gain on one score never lowers the bar for calling another worse.
    corrected = [
        significance.holm(
            [p if rise == side else 1.0 for p, rise in zip(scaled, rises, strict=True)]
        )
        for side in (False, True)
    ]
    for at, (matchup, key, change, _) in enumerate(tested):
        p = 1.0 if change.graders_differ else corrected[rises[at]][at]
        differences, alpha = matchup.differences[key], matchup.alpha / len(tested)
        change.p_corrected = p
        if p < ALPHA:
            change.verdict = "better" if rises[at] else "worse"
        else:
            change.examples_needed = significance.examples_needed(differences.graded, alpha)
        change.detectable_drop = significance.detectable_drop(
            differences.graded, alpha, pass_fail=is_pass_fail(differences.after.scale)
        )
    return ComparisonResult(matchups[0].baseline.experiment.name, contrasts)


def _contrast(matchup: Matchup) -> Contrast:
    only_in_baseline, only_in_candidate = matchup.unpaired
    return Contrast(
        candidate=matchup.candidate.experiment.name,
        scores={key: _score_change(matchup, key) for key in matchup.differences},
        pairs=matchup.pairs,
        only_in_baseline=only_in_baseline,
        only_in_candidate=only_in_candidate,
        stopped_early=matchup.anytime,
        latency=matchup.change(lambda each: each.latency.p50 if each.latency else None),
        cost=matchup.change(lambda each: each.cost, per_trial=True),
        tokens=matchup.change(
            lambda each: each.input_tokens + each.output_tokens or None, per_trial=True
        ),
        error_rate=matchup.error_rates(),
        notes=matchup.notes(),
    )


def _score_change(matchup: Matchup, key: str) -> ScoreChange:
    differences = matchup.differences[key]
    scale, graded = differences.after.scale, differences.graded
    change = ScoreChange(
        scale.kind, scale.lower_is_better, not scale.range, len(graded), differences.unknown
    )
    change.unsure, change.graders_differ = differences.unsure, matchup.graders_differ(key)
    if not len(graded):
        return change
    p = significance.p_value(differences, anytime=matchup.anytime)
    mean = float(graded.mean())
    if interval := significance.difference_interval(differences, p, anytime=matchup.anytime):
        change.low, change.high = min(interval[0], mean), max(interval[1], mean)
    before, after = differences.side_means()
    gains = differences.seen * differences.direction
    fixed, broken = (
        matchup.candidate_ids(differences.places[_largest_first(side)]) for side in (gains, -gains)
    )
    return replace(
        change,
        baseline=before,
        candidate=after,
        difference=mean,
        p=p,
        fixed=len(fixed),
        broken=len(broken),
        fixed_examples=fixed,
        broken_examples=broken,
    )


def _largest_first(gains: Numbers) -> Rows:
    places = np.flatnonzero(gains > 0)
    return places[np.argsort(-gains[places], kind="stable")]
