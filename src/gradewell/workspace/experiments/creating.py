"""Creates an experiment, with a record of what produced it."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from typing import Any

from gradewell.records.example import DatasetVersion
from gradewell.records.experiment import ExperimentRecord, Origin
from gradewell.records.ids import new_id
from gradewell.records.secrets import redact, without_secrets
from gradewell.records.values import Fields, as_fields, storable
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import create_experiment
from gradewell.workspace.experiments.experiment import StoredExperiment


def new_experiment(
    store: Store, dataset: DatasetVersion, plan: Sequence[int] | None, **described: Any
) -> StoredExperiment:
    """Store a new experiment. `described` are the keywords of `new_record`."""
    return StoredExperiment(store, create_experiment(store, new_record(dataset, **described), plan))


def new_record(
    dataset: DatasetVersion,
    *,
    target: str,
    origin: Origin = "run",
    name: str | None = None,
    prefix: str | None = None,
    repetitions: int = 1,
    description: str | None = None,
    settings: Fields | None = None,
    metadata: Fields | None = None,
    git: Fields | None = None,
) -> ExperimentRecord:
    """Describe a new experiment. Its default name is the prefix or target, and a random ending."""
    last_word = (re.findall(r"\w[\w-]*", target) or ["experiment"])[-1]
    return ExperimentRecord(
        pk=0,
        id=new_id(),
        name=f"{prefix or last_word}-{os.urandom(3).hex()}" if name is None else name,
        state="running",
        started_at=time.time(),
        dataset_pk=dataset.dataset_pk,
        dataset=dataset.name,
        dataset_version=dataset.version,
        repetitions=repetitions,
        origin=origin,
        target=storable(target),
        description=redact(storable(description or "")),
        git=_git_state() if git is None else git,
        settings=without_secrets(as_fields(settings or {})),
        metadata=without_secrets(as_fields(metadata or {})),
    )


def _git_state() -> Fields:
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        ran = subprocess.run(command, capture_output=True, check=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return {}
    lines = ran.stdout.decode(errors="replace").splitlines()
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# branch."))
    if headers["branch.oid"] == "(initial)":
        return {}
    dirty = any(not line.startswith("#") for line in lines)
    return {"commit": headers["branch.oid"], "branch": headers["branch.head"], "dirty": dirty}
