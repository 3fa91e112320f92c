"""The matrix of trials by patterns."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gradewell.analysis.diagnosis.patterns import (
    NumericFeature,
    Pattern,
    PatternKind,
    Profile,
    not_called,
)
from gradewell.analysis.outcomes import Mask, Rows
from gradewell.analysis.results import Numbers
from gradewell.records.translation import N_

_MOST_OF_A_KIND = 300
_MOST_TOOLS = 50
_MOST_QUANTITIES = 60
_CUTS = np.linspace(0, 1, 21)


@dataclass(frozen=True, slots=True)
class PatternTable:
    patterns: list[Pattern]
    """In order of priority."""
    shown: Mask
    """A row for each pattern and a column for each trial."""
    failed: Mask
    groups: Rows
    """For each trial, the number of its task."""


def tabulate(profiles: Sequence[Profile]) -> PatternTable:
    """Build the table. It must not choose patterns by outcome, or the test would be invalid."""
    numbers: dict[str, int] = {}
    groups = np.array([numbers.setdefault(each.group, len(numbers)) for each in profiles])
    rows = dict(chain(_listed(profiles), _absent_tools(profiles), _cut_quantities(profiles)))
    patterns = [
        pattern
        for pattern, row in rows.items()
        # A property of only one task is not a slice of the data.
        if row.any() and (not pattern.kind.is_of_the_example or np.ptp(groups[row]))
    ]
    patterns.sort(key=lambda pattern: (pattern.kind, pattern.general))
    shown = np.array([rows[pattern] for pattern in patterns], bool).reshape(-1, len(profiles))
    return PatternTable(patterns, shown, np.array([each.failed for each in profiles]), groups)


def _listed(profiles: Sequence[Profile]) -> Iterator[tuple[Pattern, Mask]]:
    places: defaultdict[Pattern, list[int]] = defaultdict(list)
    for place, profile in enumerate(profiles):
        for pattern in profile.patterns:
            places[pattern].append(place)
    kept: Counter[PatternKind] = Counter()
    for pattern in sorted(places, key=lambda pattern: -len(places[pattern])):
        kept[pattern.kind] += 1
        if kept[pattern.kind] <= _MOST_OF_A_KIND:
            row = np.zeros(len(profiles), bool)
            row[places[pattern]] = True
            yield pattern, row


def _absent_tools(profiles: Sequence[Profile]) -> Iterator[tuple[Pattern, Mask]]:
    used = Counter(tool for each in profiles for tool in sorted(each.tools or ()))
    for tool, _ in used.most_common(_MOST_TOOLS):
        absent = [each.tools is not None and tool not in each.tools for each in profiles]
        yield not_called(tool), np.array(absent)


def _cut_quantities(profiles: Sequence[Profile]) -> Iterator[tuple[Pattern, Mask]]:
    known = Counter(quantity for each in profiles for quantity in each.quantities)
    for quantity, _ in known.most_common(_MOST_QUANTITIES):
        values = np.array([each.quantities.get(quantity, np.nan) for each in profiles], float)
        yield from _cuts(quantity, values)


def _cuts(quantity: NumericFeature, values: Numbers) -> Iterator[tuple[Pattern, Mask]]:
    """Threshold patterns at every 5% quantile, and at the widest gap between values."""
    kind, words, may_be_low = quantity
    ordered = np.sort(values[~np.isnan(values)])
    cuts = set(ordered[(_CUTS * (len(ordered) - 1)).astype(int)].tolist())
    if len(ordered) > 1:
        gap = int(np.diff(ordered).argmax())
        cuts.update(ordered[gap : gap + 2].tolist())
    for cut in sorted(cuts):
        if cut > (ordered[0] if may_be_low else 1):
            amount = N_("%(number)s or more", number=f"{cut:,.10g}")
            yield Pattern(kind, words.filled(amount=amount), True), values >= cut
        if may_be_low and cut < ordered[-1]:
            amount = N_("at most %(number)s", number=f"{cut:,.10g}")
            yield Pattern(kind, words.filled(amount=amount), True), values <= cut
