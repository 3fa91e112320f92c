"""The experiments that a try can start from, their examples, and what a try is likely to cost.

Anyone with a key can write an experiment. So code comes only from the operator's options, or from a
resume manifest, which only a run on this machine writes.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from gradewell.analysis.outcomes import Rows
from gradewell.analysis.summaries.metrics import efficiency_of, ran
from gradewell.analysis.summaries.summary import failing_cells
from gradewell.playground.setup import Setup, resolved
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.secrets import redact
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import list_experiments
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.resume_manifest import ResumeManifest, read_manifest
from gradewell.workspace.views.overview import Overview

COMPARED_WITH = "playground_baseline"
"""In a try's metadata, the name of its baseline."""
FEW, SOME = 5, 20

Selection = Literal["few", "some", "failed", "all"]

_EXPERIMENTS_SEARCHED, _MOST_LISTED = 2000, 20


@dataclass(frozen=True)
class Start:
    """A baseline, if there is one, and the code that runs from it."""

    record: ExperimentRecord | None
    manifest: ResumeManifest
    """Its folder is absolute. The operator's evaluators and judge are still to be put in."""
    is_graded_otherwise: bool = False


@dataclass(frozen=True)
class Sample:
    name: Selection
    size: int
    cost: float | None
    """US dollars if every model call is made again. None if that is unknown."""


def starts_for(store: Store, setup: Setup, reference: str) -> list[Start]:
    """The one named or tagged `baseline` comes first, and then the newest."""
    records = list_experiments(store, limit=_EXPERIMENTS_SEARCHED)
    found = []
    for record in sorted(records, key=lambda each: "baseline" not in (each.name, *each.tags)):
        if start := start_from(store, setup, reference, record):
            found.append(start)
            if len(found) == _MOST_LISTED:
                break
    return found


def start_from(
    store: Store, setup: Setup, reference: str, record: ExperimentRecord
) -> Start | None:
    """None if it is no run of this target, or if the code that it needs is not known here."""
    attribute = reference.rpartition(":")[2]
    if (
        record.state not in ("finished", "stopped_early")
        or attribute not in record.target
        or COMPARED_WITH in record.metadata
        or record.settings.get("perturb")
        or setup.dataset not in (None, record.dataset)
    ):
        return None
    own = read_manifest(StoredExperiment(store, record))
    if own is None or own.target is None:
        is_same = record.target in (reference, attribute) and bool(setup.evaluators)
        start = replace(fresh_start(setup, reference), record=record) if is_same else None
    else:
        start = _from_own_run(store, setup, reference, record, own)
    # A target that had an environment of its own must not run without one.
    needs = (name for name in ("environment", "user") if record.settings.get(name))
    return start if start and all(name in start.manifest.options for name in needs) else None


def fresh_start(setup: Setup, reference: str) -> Start:
    return Start(None, ResumeManifest(setup.folder, reference, options=setup.options))


def _from_own_run(
    store: Store, setup: Setup, reference: str, record: ExperimentRecord, own: ResumeManifest
) -> Start | None:
    folder, here = (store.folder.parent / own.folder).resolve(), Path(setup.folder).resolve()
    if resolved(own.target or "", folder) != resolved(reference, here):
        return None
    if setup.names_code and folder != here:  # the operator's paths would mean other files there
        return None
    texts, judges = ({each[at] for each in own.evaluators.values()} for at in (0, 1))
    differs = not texts >= set(setup.evaluators)
    differs |= setup.judge is not None and bool(judges - {redact(setup.judge)})
    manifest = replace(own, folder=str(folder), options=own.options | setup.options)
    return Start(record, manifest, differs)


def rows_of(baseline: Overview, selection: Selection) -> Rows:
    """The same ones each time, so that tries can be compared. `few` are among `some`."""
    results = baseline.results
    rows = np.flatnonzero(ran(results).any(axis=1))
    if selection == "failed":
        rows = np.array([row for row, _ in failing_cells(results, SOME)], np.intp)
    elif selection != "all":
        rows = np.random.default_rng(0).permutation(rows)[: FEW if selection == "few" else SOME]
    return np.sort(rows)


def samples_of(baseline: Overview) -> list[Sample]:
    """Those that are worth a choice."""
    names: tuple[Selection, ...] = ("few", "some", "failed", "all")
    rows = {name: rows_of(baseline, name) for name in names}
    return [
        Sample(name, len(chosen), likely_cost(baseline, chosen))
        for name, chosen in rows.items()
        if len(chosen) and (name in ("failed", "all") or len(chosen) < len(rows["all"]))
    ]


def likely_cost(baseline: Overview, rows: Rows) -> float | None:
    """What one trial of each of these examples cost, with its grading and its simulated user."""
    results, summary = baseline.results, baseline.summary
    among = np.zeros(results.status.shape, np.bool_)
    among[rows] = ran(results)[rows]
    target = efficiency_of(results, among)
    others = [each.cost for each in (summary.judge_usage, summary.user_usage) if each]
    if target.cost is None or not target.model_calls or None in others:
        return None
    per_trial = target.cost / among.sum() + sum(filter(None, others)) / ran(results).sum()
    return float(per_trial * len(rows))
