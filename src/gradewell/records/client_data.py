"""Datasets, examples and runs, with the extra fields of LangSmith's API."""

from dataclasses import dataclass, field

from gradewell.records.example import Example
from gradewell.records.span_update import Attachment
from gradewell.records.values import Fields

DEFAULT_SPLIT = "base"
"""What a client calls the split of an example that has none."""


@dataclass(slots=True)
class ClientDataset:
    pk: int
    id: str
    name: str
    created_at: float
    description: str = ""
    metadata: Fields = field(default_factory=dict)
    extras: Fields = field(default_factory=dict)
    version: int = 0
    """Its newest, of which the next two fields speak."""
    modified_at: float = 0.0
    size: int = 0
    experiments: int = 0


@dataclass(slots=True)
class ClientExample:
    example: Example
    uuid: str
    dataset_pk: int
    dataset_id: str
    modified_at: float
    position: int
    extras: Fields
    """Any of `created_at`, `source_run_id`, `attachments` and `no_outputs`."""


@dataclass(slots=True)
class ExampleChange:
    """A new example, or an update to one, in which None leaves a field as it is."""

    uuid: str
    inputs: Fields | None = None
    outputs: Fields | None = None
    metadata: Fields | None = None
    splits: tuple[str, ...] | None = None
    created_at: float | None = None
    source_run_id: str | None = None
    copies_run: bool = False
    """Take the inputs and outputs of that run."""
    run_files: tuple[str, ...] = ()
    """The attachments to take from that run."""
    files: tuple[Attachment, ...] = ()
    kept_files: dict[str, str] | None = None
    """The earlier attachments that stay, each with its new name."""
