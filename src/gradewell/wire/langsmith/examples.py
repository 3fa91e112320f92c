"""Datasets and examples in LangSmith's shapes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from gradewell.records.dataset import (
    NO_SPLIT,
    DatasetRecord,
    ExampleFilter,
    ExampleWrite,
    MetadataTest,
    StoredExample,
)
from gradewell.records.errors import BadInput
from gradewell.records.example import DatasetVersion, Example
from gradewell.records.ids import new_id
from gradewell.records.span_update import Attachment, Links
from gradewell.records.values import Fields, dumps, loads
from gradewell.wire.field_reader import FieldReader, contains, dashed, json_in, uuid_in
from gradewell.wire.langsmith.filters import parse_example_filter
from gradewell.wire.multipart import Part
from gradewell.wire.times import iso, seconds_of

SPLIT = "dataset_split"
"""The key under which LangSmith shows an example's splits in its metadata."""
DEFAULT_SPLIT = "base"
"""LangSmith's split for an example that has none."""
SCHEMAS = {"inputs": "inputs_schema_definition", "outputs": "outputs_schema_definition"}
_DATA_TYPES = ("kv", "llm", "chat")
_DEFAULT_FIELDS = ("dataset_id", "inputs", "created_at", "modified_at")


@dataclass(slots=True)
class ExamplePatch:
    """A new example, or an update to one. None leaves a field unchanged."""

    uuid: str
    inputs: Fields | None = None
    outputs: Fields | None = None
    metadata: Fields | None = None
    splits: tuple[str, ...] | None = None
    created_at: float | None = None
    source_run_id: str | None = None
    copies_run: bool = False
    """Whether to take the inputs and outputs of the source run."""
    run_files: tuple[str, ...] = ()
    """The names of the attachments to take from the source run."""
    files: tuple[Attachment, ...] = ()
    kept_files: dict[str, str] | None = None
    """The old and new names of the attachments to keep."""

    @classmethod
    def of(cls, uuid: str, example: Example, files: Iterable[Attachment] = ()) -> "ExamplePatch":
        parts = example.inputs, example.outputs or None, example.metadata, example.splits
        return cls(uuid, *parts, files=tuple(files))

    def applied_to(self, old: StoredExample | None) -> ExampleWrite:
        """The example after this patch. `old` is None for a new one."""
        parts = ("inputs", "outputs", "metadata", "splits")
        given: Fields = {name: x for name in parts if (x := getattr(self, name)) is not None}
        before = old.extras if old else {}
        extras: Fields = {
            "created_at": before.get("created_at", old.written_at if old else self.created_at),
            "source_run_id": before.get("source_run_id", self.source_run_id),
        }
        if old is None or self.outputs is not None:
            extras["no_outputs"] = self.outputs is None or None
        if self.files or self.kept_files is not None:
            links, kept = before.get("attachments", {}), self.kept_files or {}
            if unknown := kept.keys() - links.keys():
                raise BadInput(
                    f"The example has no attachment `{min(unknown)}` to retain or rename."
                )
            extras["attachments"] = {new: links[name] for name, new in kept.items()} or None
        example = replace(old.example if old else Example({}), **given)
        return ExampleWrite(self.uuid, example, extras, self.files)


def filter_in(query: FieldReader) -> ExampleFilter:
    query.refuse("full_text_contains", "random_seed")
    splits = tuple(name for name in query.texts("splits") or () if name)
    metadata, expression = query.object("metadata"), query.text("filter")
    test = _metadata_test(dumps(metadata or {}), expression) if metadata or expression else None
    return ExampleFilter(splits=splits + (NO_SPLIT,) * (DEFAULT_SPLIT in splits), test=test)


# The same query must give an equal filter, so that the store can reuse its matches.
@lru_cache(maxsize=8)
def _metadata_test(metadata_json: str, expression: str | None) -> MetadataTest:
    wanted = loads(metadata_json)
    passes = parse_example_filter(expression) if expression else None

    def test(metadata: Fields, splits: tuple[str, ...]) -> bool:
        shown = metadata_out(metadata, splits)
        return contains(shown, wanted) and (passes is None or passes(shown))

    return test


def dataset_in(given: FieldReader, old: DatasetRecord | None = None) -> DatasetRecord:
    """Read a new dataset, or changes to `old`."""
    given.refuse("transformations")
    dataset = old or DatasetRecord(0, given.uuid("id") or new_id(), given.name())
    extras = {name: schema for name in SCHEMAS.values() if (schema := given.object(name))}
    if data_type := given.text("data_type"):
        if data_type not in _DATA_TYPES:
            raise BadInput("`data_type` is `kv`, `llm` or `chat`.")
        extras["data_type"] = data_type  # type: ignore[assignment]
    metadata = given.inner("extra").object("metadata") or given.object("metadata")
    description = given.text("description")
    return replace(
        dataset,
        name=dataset.name if given.text("name") is None else given.name(),
        description=dataset.description if description is None else description,
        metadata=dataset.metadata if metadata is None else metadata,
        extras=dataset.extras | extras,
    )


def dataset_out(dataset: DatasetRecord) -> Fields:
    return {
        "id": dashed(dataset.id),
        "name": dataset.name,
        "description": dataset.description or None,
        "data_type": "kv",
        "created_at": iso(dataset.created_at),
        "modified_at": iso(dataset.modified_at),
        "example_count": dataset.size,
        "session_count": dataset.experiments,
        "metadata": dataset.metadata,
        **dataset.extras,
    }


def version_out(version: DatasetVersion) -> Fields:
    return {"as_of": iso(version.created_at), "tags": list(version.tags)}


def as_of_in(text: str | None) -> float | str | None:
    """Read an `as_of`, which is a time or a tag."""
    try:
        return seconds_of(text) if text and text[4:5] == "-" and ":" in text else text
    except BadInput:
        return text


def patch_in(given: FieldReader, files: Iterable[Attachment] = ()) -> ExamplePatch:
    metadata, splits = given.object("metadata"), given.texts("split")
    if metadata is not None:
        splits = FieldReader(metadata).texts(SPLIT) if splits is None else splits
        metadata = {name: value for name, value in metadata.items() if name != SPLIT}
    operations, kept = given.inner("attachments_operations"), None
    if operations.fields:
        renamed = operations.inner("rename")
        kept = {name: name for name in operations.texts("retain") or ()}
        kept |= {name: renamed.name(name) for name in renamed.fields}
    return ExamplePatch(
        given.uuid("id") or new_id(),
        given.object("inputs"),
        given.object("outputs"),
        metadata,
        splits=None if splits is None else _splits_in(splits),
        created_at=given.time("created_at"),
        source_run_id=given.uuid("source_run_id"),
        copies_run=bool(given.flag("use_source_run_io")),
        run_files=tuple(given.texts("use_source_run_attachments") or ()),
        files=tuple(files),
        kept_files=kept,
    )


def patches_in(parts: Iterable[Part]) -> list[ExamplePatch]:
    examples: dict[str, Fields] = {}
    files = defaultdict(list)
    heads = set()
    for part in parts:
        identity, _, name = part.name.partition(".")
        fields = examples.setdefault(uuid_in(identity, "The name of a part"), {})
        if name.startswith("attachment."):
            files[uuid_in(identity)].append(part.attachment(name.removeprefix("attachment.")))
        elif name:
            fields[name] = json_in(part.content, f"`{part.name}`")
        elif identity in heads:
            raise BadInput(f"Two examples have the id {identity}. Give each its own.")
        else:
            heads.add(identity)
            fields.update(FieldReader(json_in(part.content, f"`{part.name}`")).fields | fields)
    return [patch_in(FieldReader(each | {"id": key}), files[key]) for key, each in examples.items()]


def metadata_edit(operations: Iterable[FieldReader]) -> Callable[[StoredExample], ExamplePatch]:
    """Read operations on metadata, as a function that gives each example's patch."""
    steps = [
        ((each.text("operation") or "").lower(), each.name("key"), each) for each in operations
    ]

    def edit(old: StoredExample) -> ExamplePatch:
        metadata = metadata_out(old.example.metadata, old.example.splits)
        for operation, key, given in steps:
            held, values = FieldReader(metadata).items(key) or [], given.texts("values") or []
            if operation == "set":
                metadata[key] = given.fields.get("value")
            elif operation == "array_add":
                metadata[key] = held + [value for value in values if value not in held]
            elif operation == "array_remove":
                metadata[key] = [value for value in held if value not in values]
            else:
                raise BadInput("`operation` is `set`, `array_add` or `array_remove`.")
        return patch_in(FieldReader({"id": old.uuid, "metadata": metadata}))

    return edit


def _splits_in(splits: Iterable[str]) -> tuple[str, ...]:
    names = tuple(sorted(set(splits)))
    return () if names == (DEFAULT_SPLIT,) else names


def example_out(each: StoredExample, files_at: str | None) -> Fields:
    """An example as JSON. With `files_at`, the base URL of attachments, it links to its files."""
    example, extras = each.example, each.extras
    links = extras.get("attachments") if files_at else None
    return {
        "id": dashed(each.uuid),
        "dataset_id": dashed(each.dataset_id),
        "inputs": example.inputs,
        "outputs": None if "no_outputs" in extras and not example.outputs else example.outputs,
        "metadata": metadata_out(example.metadata, example.splits),
        "created_at": iso(extras.get("created_at", each.written_at)),
        "modified_at": iso(each.written_at),
        "source_run_id": dashed(extras.get("source_run_id")),
        "attachment_urls": links_out(links, files_at or "") if links else None,
    }


def selected(example: Fields, query: FieldReader) -> Fields:
    """Keep the fields that the query selects. Without `select`, that is all of them."""
    if not (names := query.texts("select")):
        return example
    defaults = () if query.flag("exclude_default_fields") else _DEFAULT_FIELDS
    return {name: example.get(name) for name in ("id", *defaults, *names)}


def links_out(links: Links, files_at: str) -> Fields:
    return {
        f"attachment.{name}": {"presigned_url": files_at + identity, "mime_type": mime_type}
        for name, (identity, mime_type) in links.items()
    }


def metadata_out(metadata: Fields, splits: tuple[str, ...]) -> Fields:
    return metadata | {SPLIT: list(splits or (DEFAULT_SPLIT,))}
