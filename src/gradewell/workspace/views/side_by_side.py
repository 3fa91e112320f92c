"""Experiments side by side: their paired examples, verdicts and settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gradewell.analysis.comparisons.comparison import ComparisonResult, compare_paired
from gradewell.analysis.comparisons.paired import PairedExperiments
from gradewell.analysis.comparisons.pairing import paired_by_row
from gradewell.analysis.outcomes import Rows
from gradewell.analysis.results import Numbers
from gradewell.records.experiment import PROMPTS
from gradewell.records.translation import _
from gradewell.records.values import Fields, as_text
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.provenance import FILES
from gradewell.workspace.insights.comparing import add_changed_files
from gradewell.workspace.prompts.observed import add_changed_prompts
from gradewell.workspace.prompts.usage import used_by
from gradewell.workspace.views.overview import Overview

MOST_EXPERIMENTS = 6


@dataclass(slots=True)
class _Pairing:
    comparison: ComparisonResult
    partners: list[Rows] = field(default_factory=list)
    gains: list[dict[str, Numbers]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class SideBySide:
    """`partners` and `gains` have an item for each candidate, indexed by the baseline's rows."""

    overviews: Sequence[Overview]
    """The baseline first."""
    comparison: ComparisonResult
    partners: list[Rows]
    """The candidate's row of the same example, or -1."""
    gains: list[dict[str, Numbers]]
    """By key, how much better the candidate is."""

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for each in self.gains for key in each))

    @property
    def settings(self) -> dict[str, list[str]]:
        """The settings that differ, with each experiment's value."""
        return _differing_settings(self.overviews)


def side_by_side(overviews: Sequence[Overview]) -> SideBySide:
    baseline, *candidates = overviews
    pairing = baseline.cached(
        ("pairing", *(each.snapshot_id for each in candidates)), lambda: _pair(baseline, candidates)
    )
    return SideBySide(overviews, pairing.comparison, pairing.partners, pairing.gains)


def with_prompts(found: SideBySide) -> SideBySide:
    """Add the changes to prompts. Finding them reads whole traces, so a page does it later."""
    first, *others = ((StoredExperiment(x.store, x.record), x.results) for x in found.overviews)

    def compare() -> ComparisonResult:
        copy = replace(found.comparison, candidates=list(map(replace, found.comparison.candidates)))
        add_changed_prompts(copy, first, others)
        return copy

    key = "prompts", *(each.snapshot_id for each in found.overviews)
    return replace(found, comparison=found.overviews[0].cached(key, compare))


def _pair(baseline: Overview, candidates: list[Overview]) -> _Pairing:
    size, pairings = len(baseline.results.status), []
    for candidate in candidates:
        sides = [baseline.results, candidate.results]
        sides = paired_by_row(sides) if candidate.store is baseline.store else sides
        pairings.append(PairedExperiments(*sides))
    pairing = _Pairing(compare_paired(pairings))
    first, *others = (StoredExperiment(each.store, each.record) for each in (baseline, *candidates))
    add_changed_files(pairing.comparison, first, others)
    for paired in pairings:
        before, after = paired.paired_rows
        pairing.partners.append(np.full(size, -1, np.intp))
        pairing.partners[-1][before] = after
        pairing.gains.append({key: np.zeros(size) for key in paired.differences})
        for key, differences in paired.differences.items():
            gain = np.nan_to_num(differences.seen * differences.direction)
            pairing.gains[-1][key][before[differences.places]] = gain
    return pairing


def settings_of(overview: Overview) -> dict[str, str]:
    """All the settings that produced an experiment, by dotted name."""
    record = overview.record
    evaluators = {
        key: {"judge": column.grader.judge, **column.grader.options}
        for key, column in overview.results.columns.items()
    }
    described: Fields = {
        "target": record.target,
        "dataset": _(
            "%(name)s version %(number)s", name=record.dataset, number=record.dataset_version
        ),
        "repetitions": record.repetitions,
        **record.settings,
        PROMPTS: ", ".join(each.reference for each in used_by(record)) or None,
        "metadata": record.metadata,
        "git": record.git,
        "evaluators": evaluators,
    }
    return dict(_flattened(described, ""))


def _flattened(fields: Fields, prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, as_text(value)


def _differing_settings(overviews: Sequence[Overview]) -> dict[str, list[str]]:
    each = list(map(settings_of, overviews))
    table = {name: [one.get(name, "") for one in each] for settings in each for name in settings}
    # Changed files are shown as text, beside the verdicts.
    shown = (name for name in table if not name.startswith(f"{FILES}."))
    return {name: table[name] for name in shown if len(set(table[name])) > 1}
