"""A stored dataset, the revisions of its examples, and the filter that finds them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gradewell.records.errors import Conflict
from gradewell.records.example import Example
from gradewell.records.span_update import Attachment
from gradewell.records.values import Fields

NO_SPLIT = ""
"""In a filter, the split of the examples that have none."""

MetadataTest = Callable[[Fields, tuple[str, ...]], bool]
"""A test of an example's metadata and splits."""

RevisionPair = tuple[int | None, int | None]
"""An example's revisions before and after a change. None where the example is absent."""


class Outdated(Conflict):
    """A change was refused, because it rests on examples that someone has changed since."""

    def __init__(self, message: str, pairs: list[RevisionPair], version: int) -> None:
        super().__init__(message)
        self.pairs = pairs
        """What changed meanwhile."""
        self.version = version
        """The dataset's newest version. With it as `seen`, the same change is accepted."""


@dataclass(slots=True)
class DatasetRecord:
    """A dataset. `version`, `modified_at` and `size` are those of its newest version."""

    pk: int
    id: str
    name: str
    created_at: float = 0.0
    description: str = ""
    metadata: Fields = field(default_factory=dict)
    extras: Fields = field(default_factory=dict)
    """Fields that a client of the API stores with it. Only the server reads them."""
    version: int = 0
    modified_at: float = 0.0
    size: int = 0
    experiments: int = 0


@dataclass(frozen=True, slots=True)
class RevisionRange:
    """The dataset versions that contain one revision of an example."""

    revision: int
    dataset_pk: int
    added_in: int
    removed_in: int | None
    written_at: float

    def includes(self, version: int) -> bool:
        return self.added_in <= version and (self.removed_in is None or version < self.removed_in)


@dataclass(slots=True)
class StoredExample:
    """One revision of an example, with what the store knows about it."""

    example: Example
    uuid: str
    """The same in all its revisions."""
    dataset_id: str
    written_at: float
    extras: Fields
    """The links to its `attachments`, and fields that a client of the API stores with it."""


@dataclass(slots=True)
class ExampleWrite:
    """The new content of the example with this UUID."""

    uuid: str
    example: Example
    extras: Fields = field(default_factory=dict)
    """Merged into the extras that it has. None as a value removes that field."""
    files: tuple[Attachment, ...] = ()
    """Added to its attachments."""


@dataclass(frozen=True, slots=True)
class ExampleFilter:
    """The conditions that an example must all meet."""

    words: tuple[str, ...] = ()
    """Each is the example's id, or occurs in its inputs, outputs or metadata."""
    splits: tuple[str, ...] = ()
    """The example is in at least one of them."""
    awaiting_review: bool = False
    test: MetadataTest | None = None
