"""Examples and the datasets that hold them."""

from dataclasses import dataclass, field

from gradewell.records.media import Media
from gradewell.records.values import Fields, canonical, digest

TEST_CASE = "pytest:"
"""The prefix of a test case's id. Such examples pair by id alone, because a test that crashes may
not have logged its inputs and references."""

SHORT_ID = 8
"""How many characters of a long id are shown. They are enough to name the example."""

MODEL_WRITTEN, ACCEPTED = "model-written", "accepted"
"""The `status` in the metadata of an example that a model wrote, before and after review."""

Keys = tuple[str, str]


@dataclass(slots=True)
class Example:
    """One case of a dataset: the target's `inputs`, the reference `outputs`, and `metadata`."""

    inputs: Fields
    outputs: Fields = field(default_factory=dict)
    metadata: Fields = field(default_factory=dict)
    splits: tuple[str, ...] = ()
    id: str = ""
    """Its name within a dataset. If it is empty, the store derives one from the inputs."""
    revision: int = 0
    """The store's number for this exact content; 0 until stored."""
    attachments: dict[str, str] = field(default_factory=dict)
    """Its files, each as a `data:` URL, by name."""


@dataclass(frozen=True, slots=True)
class DatasetVersion:
    """One state of a named dataset."""

    dataset_pk: int
    name: str
    description: str
    version: int
    created_at: float
    size: int
    tags: tuple[str, ...] = ()
    amendments: int = 0
    """Rises when its examples or their order change after it was made. Caches compare this."""
    author: str = ""
    """Who made it. Empty if that is unknown."""
    restored_from: int | None = None
    """The earlier version whose examples it brought back."""


@dataclass(slots=True)
class DatasetDiff:
    """The difference between two sets of examples."""

    added: list[Example] = field(default_factory=list)
    changed: list[tuple[Example, Example]] = field(default_factory=list)
    """Pairs of the old and the new example."""
    removed: list[Example] = field(default_factory=list)


def state_of(example: Example) -> bytes:
    """What is compared to tell whether an example has changed. The order of keys is ignored."""
    parts = [example.inputs, example.outputs, example.metadata, sorted(example.splits)]
    return canonical([*parts, example.attachments] if example.attachments else parts)


def keys_of(example: Example) -> Keys:
    """An example's id and content hash. Without an id of its own, it is known by its inputs."""
    inputs = canonical(example.inputs)
    content = inputs + canonical(example.outputs)
    if example.attachments:
        files = example.attachments.items()
        content += canonical({name: digest(Media.of_data_url(url).content) for name, url in files})
    return example.id or digest(inputs), digest(content)


def repeat_id(first: str, number: int) -> str:
    """The id of the second, third or later example that has the same inputs and no id."""
    return first if number == 1 else digest(f"{first}:{number}".encode())


def content_hash(example: Example) -> str:
    """A hash of the inputs, attachments and references. Trials are paired on it."""
    return keys_of(example)[1]


def has_own_id(example: Example) -> bool:
    """Whether its id can't be derived from its inputs, so that a file must state it."""
    return example.id != keys_of(Example(example.inputs))[0]
