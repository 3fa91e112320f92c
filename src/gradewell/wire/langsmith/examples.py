"""Datasets and examples in LangSmith's shapes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from gradewell.records.client_data import (
    DEFAULT_SPLIT,
    ClientDataset,
    ClientExample,
    ExampleChange,
)
from gradewell.records.errors import BadInput
from gradewell.records.example import DatasetVersion
from gradewell.records.ids import new_id
from gradewell.records.span_update import Attachment, Links
from gradewell.records.values import Fields, dumps, loads
from gradewell.wire.field_reader import FieldReader, contains, dashed, json_in, uuid_in
from gradewell.wire.langsmith.filters import parse_example_filter
from gradewell.wire.multipart import Part
from gradewell.wire.times import iso, seconds_of

SPLIT = "dataset_split"
SCHEMAS = {"inputs": "inputs_schema_definition", "outputs": "outputs_schema_definition"}
_DATA_TYPES = ("kv", "llm", "chat")
_ALWAYS = ("dataset_id", "inputs", "created_at", "modified_at")


@dataclass(frozen=True, slots=True)
class ExampleQuery:
    splits: tuple[str, ...] = ()
    metadata: str = "{}"
    filter: str = ""

    @classmethod
    def of(cls, query: FieldReader) -> "ExampleQuery":
        query.refuse("full_text_contains", "random_seed")
        splits, metadata = query.texts("splits") or (), query.object("metadata") or {}
        return cls(tuple(splits), dumps(metadata), query.text("filter") or "")

    def as_test(self) -> Callable[[Fields, tuple[str, ...]], bool]:
        """Of an example's metadata and splits."""
        wanted, splits = loads(self.metadata), set(self.splits)
        passes = parse_example_filter(self.filter) if self.filter else None

        def test(metadata: Fields, its_splits: tuple[str, ...]) -> bool:
            shown = _shown(metadata, its_splits)
            in_split = not splits or not splits.isdisjoint(shown[SPLIT])
            return in_split and contains(shown, wanted) and (passes is None or passes(shown))

        return test


def dataset_in(given: FieldReader, old: ClientDataset | None = None) -> ClientDataset:
    """A new dataset, or `old` with the fields that are given."""
    given.refuse("transformations")
    dataset = old or ClientDataset(0, given.uuid("id") or new_id(), given.name(), 0.0)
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


def dataset_out(dataset: ClientDataset) -> Fields:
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
    """A time, or else a tag."""
    try:
        return seconds_of(text) if text and text[4:5] == "-" and ":" in text else text
    except BadInput:
        return text


def change_in(given: FieldReader, files: Iterable[Attachment] = ()) -> ExampleChange:
    metadata, splits = given.object("metadata"), given.texts("split")
    if metadata is not None:
        splits = FieldReader(metadata).texts(SPLIT) if splits is None else splits
        metadata = {name: value for name, value in metadata.items() if name != SPLIT}
    operations, kept = given.inner("attachments_operations"), None
    if operations.fields:
        renamed = operations.inner("rename")
        kept = {name: name for name in operations.texts("retain") or ()}
        kept |= {name: renamed.name(name) for name in renamed.fields}
    return ExampleChange(
        given.uuid("id") or new_id(),
        given.object("inputs"),
        given.object("outputs"),
        metadata,
        splits=None if splits is None else stored_splits(splits),
        created_at=given.time("created_at"),
        source_run_id=given.uuid("source_run_id"),
        copies_run=bool(given.flag("use_source_run_io")),
        run_files=tuple(given.texts("use_source_run_attachments") or ()),
        files=tuple(files),
        kept_files=kept,
    )


def changes_in(parts: Iterable[Part]) -> list[ExampleChange]:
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
    return [
        change_in(FieldReader(each | {"id": key}), files[key]) for key, each in examples.items()
    ]


def metadata_edit(operations: Iterable[FieldReader]) -> Callable[[ClientExample], ExampleChange]:
    """What operations on its metadata make of an example."""
    steps = [
        ((each.text("operation") or "").lower(), each.name("key"), each) for each in operations
    ]

    def edit(old: ClientExample) -> ExampleChange:
        metadata = _shown(old.example.metadata, old.example.splits)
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
        return change_in(FieldReader({"id": old.uuid, "metadata": metadata}))

    return edit


def stored_splits(splits: Iterable[str]) -> tuple[str, ...]:
    names = tuple(sorted(set(splits)))
    return () if names == (DEFAULT_SPLIT,) else names


def example_out(each: ClientExample, files_at: str | None) -> Fields:
    """With its attachments' addresses if `files_at` gives their start."""
    example, extras = each.example, each.extras
    links = extras.get("attachments") if files_at else None
    return {
        "id": dashed(each.uuid),
        "dataset_id": dashed(each.dataset_id),
        "inputs": example.inputs,
        "outputs": None if "no_outputs" in extras and not example.outputs else example.outputs,
        "metadata": _shown(example.metadata, example.splits),
        "created_at": iso(extras.get("created_at", each.modified_at)),
        "modified_at": iso(each.modified_at),
        "source_run_id": dashed(extras.get("source_run_id")),
        "attachment_urls": links_out(links, files_at or "") if links else None,
    }


def selected(example: Fields, query: FieldReader) -> Fields:
    names = query.texts("select")
    if query.flag("exclude_default_fields"):
        return {name: example.get(name) for name in ("id", *(names or ()))}
    return {name: example.get(name) for name in ("id", *_ALWAYS, *names)} if names else example


def links_out(links: Links, files_at: str) -> Fields:
    return {
        f"attachment.{name}": {"presigned_url": files_at + identity, "mime_type": mime_type}
        for name, (identity, mime_type) in links.items()
    }


def _shown(metadata: Fields, splits: tuple[str, ...]) -> Fields:
    return metadata | {SPLIT: list(splits or (DEFAULT_SPLIT,))}
