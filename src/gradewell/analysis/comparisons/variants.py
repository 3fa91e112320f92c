"""Ranks several variants of a target by score, cost and latency together."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import permutations

import numpy as np

from gradewell.analysis.comparisons import significance
from gradewell.analysis.comparisons.paired import PairedExperiments
from gradewell.analysis.outcomes import count, row_means
from gradewell.analysis.results import Numbers, Results
from gradewell.analysis.statistics.distributions import t_critical
from gradewell.analysis.statistics.intervals import ALPHA, Estimate
from gradewell.analysis.summaries.metrics import efficiency_of, ran
from gradewell.analysis.summaries.replay import has_replayed
from gradewell.analysis.summaries.summary import summarize
from gradewell.records.errors import BadInput
from gradewell.records.trial import Status
from gradewell.records.values import Fields

_MARGINS = {"cost": (0.02, 0.0), "latency": (0.1, 0.05)}
"""The share and the amount within which two values tie. Variants run one after another, so a
provider's load moves all of a variant's latencies together."""
_FEWEST_EXAMPLES = 3
_TINY = 1e-9


@dataclass(slots=True)
class Variant:
    name: str
    """The name of its experiment."""
    parameters: Fields
    scores: dict[str, Estimate]
    cost: float | None
    """The mean for a trial, in US dollars. Replayed calls count in full."""
    latency: float | None
    """The median, in seconds."""
    error_rate: float | None
    complete: bool
    beaten_by: list[str] = field(default_factory=list)

    @property
    def unbeaten(self) -> bool:
        """An incomplete variant is not compared, so it does not count as unbeaten."""
        return self.complete and not self.beaten_by


@dataclass(slots=True)
class Variants:
    rows: list[Variant]
    compared: list[str]
    """Of `cost` and `latency`, those that are known for some variant."""
    warnings: list[str] = field(default_factory=list)

    def as_dict(self) -> Fields:
        rows = [asdict(row) | {"unbeaten": row.unbeaten} for row in self.rows]
        return {"variants": rows, "warnings": self.warnings}


def rank_variants(sides: Sequence[Results]) -> Variants:
    """One beats another if it is never worse, and is significantly better in some measure."""
    rows = list(map(_row, sides))
    compared = [name for name in _MARGINS if any(getattr(row, name) is not None for row in rows)]
    # A variant can lose by luck to each rival, but only on one side of a two-sided test.
    alpha = min(ALPHA, 2 * ALPHA / (len(rows) - 1))
    for (row, results), (rival, theirs) in permutations(zip(rows, sides, strict=True), 2):
        pairs = [(name, getattr(row, name), getattr(rival, name)) for name in compared]
        if not (row.complete and rival.complete) or any(None in pair for pair in pairs):
            continue
        leads = {name: _lead(name, ours, other) for name, ours, other in pairs}
        if min(leads.values(), default=0) < 0 or (row.error_rate or 0) > (rival.error_rate or 0):
            continue
        try:
            paired = PairedExperiments(theirs, results)
        except BadInput:  # they share no example
            continue
        if _is_level_in_scores(paired) and any(_is_ahead(paired, leads, alpha)):
            rival.beaten_by.append(row.name)
    return Variants(rows, compared)


def _row(results: Results) -> Variant:
    summary, among = summarize(results), ran(results)
    used, trials = efficiency_of(results, among), count(among)
    return Variant(
        name=summary.name,
        parameters=results.experiment.settings.get("parameters") or {},
        scores={
            key: Estimate(score.mean, score.low, score.high)
            for key, score in summary.scores.items()
            if score.kind != "class"
        },
        cost=None if used.cost is None else used.cost / trials,
        latency=used.latency.p50 if used.latency and not has_replayed(results) else None,
        error_rate=count(results.status == Status.FAILED) / trials if trials else None,
        complete=summary.complete,
    )


def _lead(measure: str, ours: float, theirs: float) -> int:
    """1 if ours is lower by more than the margin, -1 if it is higher by more, else 0."""
    share, amount = _MARGINS[measure]
    return int(np.sign(theirs - ours)) * (
        abs(theirs - ours) > max(share * max(ours, theirs), amount)
    )


def _is_level_in_scores(paired: PairedExperiments) -> bool:
    """A variant with any lower score can't win, even if that difference may be noise."""
    if any(paired.unpaired) or paired.baseline.columns.keys() != paired.candidate.columns.keys():
        return False
    return all(
        not paired.graders_differ(key)
        and len(each.graded) == len(each.seen)
        and each.graded.sum() * each.direction > -1e-9
        for key, each in paired.differences.items()
    )


def _is_ahead(paired: PairedExperiments, leads: dict[str, int], alpha: float) -> Iterator[bool]:
    """For each thing in which the candidate leads, whether that is more than noise."""
    for each in paired.differences.values():
        if each.graded.sum() * each.direction > 0:
            yield significance.p_value(each, anytime=paired.anytime) < alpha
    for measure in (name for name, lead in leads.items() if lead > 0):
        theirs, ours = (_by_example(side, measure)[rows] for side, rows in paired.sides())
        # Ratios, since an expensive example varies more than a cheap one.
        ratios = np.log(theirs + _TINY) - np.log(ours + _TINY)
        if measure == "latency":  # a process's first trials also pay for imports and connections
            first = paired.baseline.experiment.settings.get("max_concurrency", 0)
            ratios = ratios[min(first, len(ratios) // 2) :]
        if len(ratios := ratios[~np.isnan(ratios)]) >= _FEWEST_EXAMPLES:
            error = ratios.std(ddof=1) / np.sqrt(len(ratios))
            yield bool(ratios.mean() > max(t_critical(alpha, len(ratios) - 1) * error, _TINY))


def _by_example(results: Results, measure: str) -> Numbers:
    """Every price is known here, so a trial with no cost made no call."""
    return row_means(np.where(ran(results), np.nan_to_num(results.measures[measure]), np.nan))
