"""The comparison view: verdicts, changed examples and settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from gradewell.analysis.comparisons.comparison import ComparisonResult, compare_paired
from gradewell.analysis.comparisons.paired import PairedExperiments
from gradewell.analysis.comparisons.pairing import paired_by_row
from gradewell.analysis.outcomes import Rows
from gradewell.analysis.results import Cell, Numbers
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.experiment import PROMPTS
from gradewell.records.trial import Trial
from gradewell.records.values import Fields, as_text
from gradewell.wire.transcript import transcript_of
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.provenance import FILES
from gradewell.workspace.insights.comparing import add_changed_files
from gradewell.workspace.prompts.observed import add_changed_prompts
from gradewell.workspace.prompts.usage import used_by
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.paging import Page

PAGE_SIZE = 20
MOST_EXPERIMENTS = 6


@dataclass(frozen=True, slots=True)
class Side:
    """One experiment's result on an example."""

    trial: Trial
    tools: list[str]
    means: dict[str, float]
    """Each key's mean over the repetitions, if there are several."""


@dataclass(frozen=True, slots=True)
class ComparedExample:
    sides: list[Side | None]
    broken: list[str]
    fixed: list[str]


@dataclass(frozen=True, slots=True)
class SideBySide:
    overviews: Sequence[Overview]
    """The baseline first."""
    comparison: ComparisonResult
    settings: dict[str, list[str]]
    """The settings that differ, with each experiment's value."""
    counts: dict[str, int]
    cases: Page[ComparedExample]


@dataclass(slots=True)
class _Pairing:
    """The lists have an item for each candidate. The arrays are indexed by the baseline's rows."""

    comparison: ComparisonResult
    partners: list[Rows] = field(default_factory=list)
    gains: list[dict[str, Numbers]] = field(default_factory=list)


def side_by_side(
    overviews: Sequence[Overview],
    show: str = "changed",
    key: str = "",
    number: int = 1,
    size: int = PAGE_SIZE,
) -> SideBySide:
    """An example is broken or fixed if any candidate broke or fixed `key`, or else any score."""
    baseline, *candidates = overviews
    pairing = baseline.cached(
        ("pairing", *(each.snapshot_id for each in candidates)), lambda: _pair(baseline, candidates)
    )
    known = {name for gains in pairing.gains for name in gains}
    if key and key not in known:
        raise BadInput(f"They share no score `{key}`. {did_you_mean(key, known)}")
    gains = [(k, gain) for each in pairing.gains for k, gain in each.items() if key in ("", k)]
    orders = _orders(pairing, [gain for _, gain in gains])
    if show not in orders:
        raise BadInput(f"There is no filter `{show}`. {did_you_mean(show, orders)}")
    rows = orders[show][(number - 1) * size : number * size].tolist()
    broken = [list(dict.fromkeys(k for k, gain in gains if gain[row] < 0)) for row in rows]
    fixed = [list(dict.fromkeys(k for k, gain in gains if gain[row] > 0)) for row in rows]
    directions = [
        (b[0], -1) if b else (f[0], 1) if f else ("", 0) for b, f in zip(broken, fixed, strict=True)
    ]
    columns = [_sides(baseline, rows, [(k, -sign) for k, sign in directions])]
    for candidate, partners in zip(candidates, pairing.partners, strict=True):
        columns.append(_sides(candidate, partners[rows].tolist(), directions))
    cases = [
        ComparedExample(sides, b, f) for b, f, *sides in zip(broken, fixed, *columns, strict=True)
    ]
    return SideBySide(
        overviews,
        pairing.comparison,
        _differing_settings(overviews),
        counts={name: len(order) for name, order in orders.items()},
        cases=Page([each for each in cases if any(each.sides)], number, size, len(orders[show])),
    )


def _pair(baseline: Overview, candidates: list[Overview]) -> _Pairing:
    size, pairings = len(baseline.results.status), []
    for candidate in candidates:
        sides = [baseline.results, candidate.results]
        sides = paired_by_row(sides) if candidate.store is baseline.store else sides
        pairings.append(PairedExperiments(*sides))
    pairing = _Pairing(compare_paired(pairings))
    first, *others = (StoredExperiment(each.store, each.record) for each in (baseline, *candidates))
    add_changed_files(pairing.comparison, first, others)
    compared = list(zip(others, (each.results for each in candidates), strict=True))
    add_changed_prompts(pairing.comparison, (first, baseline.results), compared)
    for paired in pairings:
        before, after = paired.paired_rows
        pairing.partners.append(np.full(size, -1, np.intp))
        pairing.partners[-1][before] = after
        pairing.gains.append({key: np.zeros(size) for key in paired.differences})
        for key, differences in paired.differences.items():
            gain = np.nan_to_num(differences.seen * differences.direction)
            pairing.gains[-1][key][before[differences.places]] = gain
    return pairing


def _orders(pairing: _Pairing, gains: list[Numbers]) -> dict[str, Rows]:
    """The baseline's rows for each filter: broken before fixed, and the largest change first."""
    paired = np.max(pairing.partners, axis=0) >= 0
    table = np.array([np.zeros(len(paired)), *gains])
    loss, gain = table.min(axis=0), table.max(axis=0)
    broken, fixed = np.flatnonzero(loss < 0), np.flatnonzero(gain > 0)
    broken = broken[np.argsort(loss[broken], kind="stable")]
    fixed = fixed[np.argsort(-gain[fixed], kind="stable")]
    changed = np.concatenate([broken, fixed[loss[fixed] == 0]])
    same = np.flatnonzero(paired & (loss == gain))
    return {"changed": changed, "broken": broken, "fixed": fixed, "all": np.r_[changed, same]}


def _sides(
    overview: Overview, rows: list[int], directions: list[tuple[str, int]]
) -> list[Side | None]:
    """For each example, the repetition that is best (+1) or worst (-1) in the given key."""
    cells = [_extreme(overview, row, *way) for row, way in zip(rows, directions, strict=True)]
    trials = overview.trials_at([cell for cell in cells if cell[0] >= 0], with_spans=True)
    found = {trial.example.revision: trial for trial in trials if trial.id}
    plan = overview.results.plan[0]
    return [
        _side(overview, row, found[plan[row]]) if row >= 0 and plan[row] in found else None
        for row in rows
    ]


def _extreme(overview: Overview, row: int, key: str, sign: int) -> Cell:
    if row < 0 or key not in overview.results.columns:
        return row, 0
    outcomes = overview.outcomes(key)
    merits = outcomes.values[row] * (-sign if outcomes.scale.lower_is_better else sign)
    return row, int(np.nan_to_num(merits, nan=-np.inf).argmax())


def _side(overview: Overview, row: int, trial: Trial) -> Side:
    calls = transcript_of(trial.inputs, trial.outputs, trial.spans).tool_calls
    means = {}
    for key in overview.results.columns if overview.record.repetitions > 1 else ():
        values = overview.outcomes(key).values[row]
        if len(graded := values[~np.isnan(values)]):
            means[key] = float(graded.mean())
    return Side(trial, [call.name for call in calls], means)


def settings_of(overview: Overview) -> dict[str, str]:
    """All the settings that produced an experiment, by dotted name."""
    record = overview.record
    evaluators = {
        key: {"judge": column.grader.judge, **column.grader.options}
        for key, column in overview.results.columns.items()
    }
    described: Fields = {
        "target": record.target,
        "dataset": f"{record.dataset} version {record.dataset_version}",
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
