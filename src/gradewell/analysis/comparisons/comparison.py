"""Compares a candidate experiment with a baseline."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import orjson

from gradewell.analysis.comparisons import significance
from gradewell.analysis.comparisons.paired import PairedExperiments
from gradewell.analysis.outcomes import Rows, count, is_pass_fail
from gradewell.analysis.results import Numbers, Results
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.analysis.summaries.metrics import efficiency_of, ran
from gradewell.analysis.summaries.replay import has_replayed
from gradewell.records.score import ScoreKind
from gradewell.records.trial import Status
from gradewell.records.values import Fields

Verdict = Literal["better", "worse", "undecided"]


@dataclass(frozen=True, slots=True)
class Change:
    """A value before and after, on the paired examples. None means unknown."""

    baseline: float | None
    candidate: float | None


@dataclass(slots=True)
class ScoreChange:
    """One key's change, candidate minus baseline, over the pairs that are graded on both sides."""

    kind: ScoreKind | None
    lower_is_better: bool
    approximate: bool
    pairs: int
    unknown: int
    """The number of ungraded and missing trials. The interval and verdict cover any value of
    them."""
    unsure: int = 0
    """The number of unsure verdicts, treated the same way. Guesses that both sides share cancel
    out."""
    graders_differ: bool = False
    """If true there is no verdict, because the graders may have caused the change."""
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
    """The numbers of examples whose mean got better, and worse."""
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
    """The means per trial."""
    error_rate: Change
    notes: list[str]
    """Differences between the two experiments, other than the target."""
    changed_files: list[Fields] = field(default_factory=list)
    """The project's files that the target read and that differ: `path`, `change` and `diff`."""
    changed_prompts: list[Fields] = field(default_factory=list)
    """Each is a `PromptChange` as a dict."""
    prompt_examples: int = 0
    """The examples whose requests to models were compared. With none, prompts are unknown."""


@dataclass(slots=True)
class ComparisonResult:
    baseline: str
    candidates: list[Contrast]

    @property
    def scores(self) -> dict[str, ScoreChange]:
        """The scores of the only candidate."""
        if len(self.candidates) > 1:
            raise AttributeError("With several candidates, read `candidates[i].scores`.")
        return self.candidates[0].scores

    def as_dict(self) -> Fields:
        # `asdict` would copy the lists of ids one at a time.
        contrasts = orjson.loads(orjson.dumps(self.candidates, option=orjson.OPT_SERIALIZE_NUMPY))
        rest = contrasts[0] if len(contrasts) == 1 else {"candidates": contrasts}
        return {"baseline": self.baseline, **rest}


def compare(baseline: Results, *candidates: Results) -> ComparisonResult:
    """Compare candidates with a baseline. Each must share an example with it."""
    return compare_paired([PairedExperiments(baseline, candidate) for candidate in candidates])


def compare_paired(pairings: list[PairedExperiments]) -> ComparisonResult:
    contrasts = [_contrast(paired) for paired in pairings]
    tested = [
        (paired, key, change, change.p)
        for paired, contrast in zip(pairings, contrasts, strict=True)
        for key, change in contrast.scores.items()
        if change.p is not None
    ]
    rises = [
        (change.difference or 0) * (-1) ** change.lower_is_better > 0 for *_, change, _ in tested
    ]
    scaled = [p * ALPHA / paired.alpha for paired, _, _, p in tested]
    # Correct gains and drops separately, so a gain on one score never makes another `worse`.
    corrected = [
        significance.holm(
            [p if rise == side else 1.0 for p, rise in zip(scaled, rises, strict=True)]
        )
        for side in (False, True)
    ]
    for at, (paired, key, change, _) in enumerate(tested):
        p = 1.0 if change.graders_differ else corrected[rises[at]][at]
        differences, alpha = paired.differences[key], paired.alpha / len(tested)
        change.p_corrected = p
        if p < ALPHA:
            change.verdict = "better" if rises[at] else "worse"
        else:
            change.examples_needed = significance.examples_needed(differences.graded, alpha)
        change.detectable_drop = significance.detectable_drop(
            differences.graded, alpha, pass_fail=is_pass_fail(differences.after.scale)
        )
    return ComparisonResult(pairings[0].baseline.experiment.name, contrasts)


def _contrast(paired: PairedExperiments) -> Contrast:
    only_in_baseline, only_in_candidate = paired.unpaired
    latency, cost, tokens, error_rate = map(Change, *(_usage(*side) for side in paired.sides()))
    return Contrast(
        candidate=paired.candidate.experiment.name,
        scores={key: _score_change(paired, key) for key in paired.differences},
        pairs=paired.pairs,
        only_in_baseline=only_in_baseline,
        only_in_candidate=only_in_candidate,
        stopped_early=paired.anytime,
        latency=latency,
        cost=cost,
        tokens=tokens,
        error_rate=error_rate,
        notes=paired.notes(),
    )


def _usage(results: Results, rows: Rows) -> tuple[float | None, ...]:
    """The median latency, mean cost, mean tokens and error rate of these examples."""
    among = ran(results) & np.isin(np.arange(len(results.status)), rows)[:, None]
    used, trials = efficiency_of(results, among), count(among)
    tokens = used.input_tokens + used.output_tokens
    return (
        # In a replay only the changed trials have a latency, and they are not a fair sample.
        used.latency.p50 if used.latency and not has_replayed(results) else None,
        used.cost and used.cost / trials,
        tokens / trials if tokens else None,
        count(results.status[among] == Status.FAILED) / trials if trials else None,
    )


def _score_change(paired: PairedExperiments, key: str) -> ScoreChange:
    differences = paired.differences[key]
    scale, graded = differences.after.scale, differences.graded
    change = ScoreChange(
        scale.kind, scale.lower_is_better, not scale.range, len(graded), differences.unknown
    )
    change.unsure, change.graders_differ = differences.unsure, paired.graders_differ(key)
    if not len(graded):
        return change
    p = significance.p_value(differences, anytime=paired.anytime)
    mean = float(graded.mean())
    if interval := significance.difference_interval(differences, p, anytime=paired.anytime):
        change.low, change.high = min(interval[0], mean), max(interval[1], mean)
    before, after = differences.side_means()
    gains = differences.seen * differences.direction
    fixed, broken = (
        paired.candidate_ids(differences.places[_largest_first(side)]) for side in (gains, -gains)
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
