"""The record of an experiment: one target's trials on one dataset version."""

from dataclasses import dataclass, field
from typing import Literal

from gradewell.records.values import Fields

REPLAY = "replay"
"""The setting with the `name` and `source` of the baseline that a run replayed."""
PROMPTS = "prompts"
"""The setting with the versions of stored prompts that a run was given, or used."""
KEY_VARIABLES = "key_variables"
"""The setting with the names of the API keys that were in a run's environment."""

ExperimentState = Literal["running", "finished", "interrupted", "stopped_early"]

ExperimentKind = Literal["planned", "unplanned", "project"]
"""A planned experiment lists its examples before it runs, so a trial can be missing. An unplanned
one has the trials that arrive. A project has traces, and no dataset."""

SdkOrigin = Literal["sdk_evaluate", "sdk_tests", "sdk_script"]
"""A client of the LangSmith API: the SDK's `evaluate`, a test runner, or other code."""

Origin = Literal["run", "improve", "pytest", "file", "tracing"] | SdkOrigin
"""What produced the trials or traces. A copy of an experiment has the origin of its original."""


@dataclass(slots=True)
class ExperimentRecord:
    pk: int
    id: str
    name: str
    state: ExperimentState
    started_at: float
    dataset_pk: int
    dataset: str
    dataset_version: int
    repetitions: int = 1
    duration: float = 0.0
    """Seconds spent running targets, over the first run and every resume."""
    target: str = ""
    description: str = ""
    git: Fields = field(default_factory=dict)
    """`commit`, `branch` and `dirty`, or nothing outside a repository."""
    settings: Fields = field(default_factory=dict)
    metadata: Fields = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    kind: ExperimentKind = "planned"
    origin: Origin = "run"
