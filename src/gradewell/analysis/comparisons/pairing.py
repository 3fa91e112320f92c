"""Pairs the examples of two experiments by their inputs and references."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, replace

import numpy as np

from gradewell.analysis.outcomes import Outcomes, Rows, extremes, row_means
from gradewell.analysis.results import Codes, ExampleKeys, Numbers, Results
from gradewell.analysis.statistics.intervals import Range
from gradewell.records.trial import Status

_ROUNDING = 1e-12


def paired_by_row(sides: list[Results]) -> list[Results]:
    """Results of one store. With the same plan, they get blank keys, so that none are read."""
    if any(each.plan[0] != sides[0].plan[0] for each in sides):
        return sides
    keys = ExampleKeys([""] * len(sides[0].status), [])
    return [replace(each, example_keys=lambda: keys) for each in sides]


def pair_rows(baseline: ExampleKeys, candidate: ExampleKeys) -> tuple[Rows, Rows]:
    """The paired rows, in the candidate's order. Duplicates pair by id, or else in order."""
    if baseline == candidate:
        return np.arange(len(baseline.ids)), np.arange(len(baseline.ids))
    free = {key: row for row, key in enumerate(zip(baseline.contents, baseline.ids, strict=True))}
    partners = [free.pop(key, -1) for key in zip(candidate.contents, candidate.ids, strict=True)]
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    for (content, _), row in free.items():
        waiting[content].append(row)
    for row, content in enumerate(candidate.contents):
        if partners[row] < 0 and waiting[content]:
            partners[row] = waiting[content].popleft()
    found = np.array(partners, dtype=np.intp)
    return found[found >= 0], np.flatnonzero(found >= 0)


@dataclass(frozen=True, slots=True)
class Differences:
    """Candidate minus baseline for one key, by example."""

    places: Rows
    """The indexes of the pairs that the key applies to. The other arrays have one item for each."""
    before: Outcomes
    after: Outcomes
    seen: Numbers
    """The observed differences. NaN where one side has no graded trial."""
    lowest: Numbers
    highest: Numbers
    """The bounds of each difference, over all values of the unknown and unsure trials."""

    @classmethod
    def between(cls, before: Outcomes, after: Outcomes) -> "Differences":
        places = np.flatnonzero((before.counts() > 0) & (after.counts() > 0))
        before, after = before.take(places), after.take(places)
        least, most = extremes(before, after)
        worst = most if after.scale.lower_is_better else least
        before, after = (
            replace(side, values=np.where(side.unscored, worst, side.values))
            for side in (before, after)
        )
        before, after = without_shared_guesses(before, after)
        return cls(
            places,
            before,
            after,
            seen=minus(row_means(after.values), row_means(before.values)),
            lowest=minus(after.means(least), before.means(most)),
            highest=minus(after.means(most), before.means(least)),
        )

    @property
    def bounds(self) -> Range | None:
        scale = self.after.scale.range
        return scale and (scale[0] - scale[1], scale[1] - scale[0])

    @property
    def graded(self) -> Numbers:
        return self.seen[~np.isnan(self.seen)]

    @property
    def unknown(self) -> int:
        return int(self.before.unknown.sum() + self.after.unknown.sum())

    @property
    def unsure(self) -> int:
        return int(self.before.unsure.sum() + self.after.unsure.sum())

    @property
    def direction(self) -> int:
        """The sign that turns a difference into a gain."""
        return -1 if self.after.scale.lower_is_better else 1

    def least_gains(self) -> Numbers:
        return self.lowest if self.direction > 0 else -self.highest

    def most_gains(self) -> Numbers:
        return self.highest if self.direction > 0 else -self.lowest

    def side_means(self) -> tuple[float, float]:
        both = ~np.isnan(self.seen)
        before, after = (row_means(side.values)[both] for side in (self.before, self.after))
        return float(before.mean()), float(after.mean())


def with_gaps(outcomes: Outcomes, status: Codes, rows: Rows) -> Outcomes:
    """Take these rows, and mark each trial with no value as unknown. Row -1 is a missing
    example."""
    taken, lacking = outcomes.take(rows), (rows < 0)[:, None]
    counted = taken.counted() & ~lacking
    is_trial = (status[rows] != Status.SKIPPED) | ~counted.any(axis=1, keepdims=True)
    return Outcomes(
        taken.scale,
        np.where(counted, taken.values, np.nan),
        taken.unknown & counted | ~counted & is_trial,
        taken.guesses * counted,
        taken.unscored & counted,
    )


def without_shared_guesses(before: Outcomes, after: Outcomes) -> tuple[Outcomes, Outcomes]:
    """Treat a guess as sure if both sides have the same guess on the same answer.

    It is equally right or wrong on both sides, so it can't hide a change. With repetitions, this
    applies to the fraction of trials that the two sides share.
    """
    if not (before.guesses.any() and after.guesses.any()):
        return before, after
    old, new = before.guesses.copy(), after.guesses.copy()
    if old.shape[1] == new.shape[1] == 1:
        shared = old == new
        old[shared] = new[shared] = 0
    old_counts, new_counts = before.counts(), after.counts()
    for row in np.flatnonzero(old.any(axis=1) & new.any(axis=1)).tolist():
        olds, news = Counter(old[row].tolist()), Counter(new[row].tolist())
        for guess in olds.keys() & news.keys() - {0}:
            share = min(olds[guess] / old_counts[row], news[guess] / new_counts[row])
            for side, size in ((old, old_counts[row]), (new, new_counts[row])):
                side[row, np.flatnonzero(side[row] == guess)[: int(share * size + 1e-9)]] = 0
    return replace(before, guesses=old), replace(after, guesses=new)


def minus(after: Numbers, before: Numbers) -> Numbers:
    """Subtract, ignoring rounding errors from summing the same values in another order."""
    difference = after - before
    return np.where(np.abs(difference) < _ROUNDING * np.abs(before), 0.0, difference)
