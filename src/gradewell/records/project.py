"""The record of a project, which holds a client's spans."""

from dataclasses import dataclass, field
from typing import get_args

from gradewell.records.experiment import Origin, SdkOrigin
from gradewell.records.values import Fields

DEFAULT_PROJECT = "default"


@dataclass(slots=True)
class ProjectRecord:
    """Spans from production. With a `dataset_pk`, it is an experiment as a client sees it."""

    pk: int
    id: str
    name: str
    started_at: float
    description: str = ""
    metadata: Fields = field(default_factory=dict)
    extras: Fields = field(default_factory=dict)
    ended_at: float | None = None
    dataset_pk: int | None = None
    dataset_version: int | None = None
    origin: Origin = "tracing"

    @property
    def is_project(self) -> bool:
        return self.origin == "tracing"

    @property
    def is_from_sdk(self) -> bool:
        """Whether it is an experiment whose trials a client of the API sends."""
        return self.origin in get_args(SdkOrigin)
