"""Lists, adds, changes and deletes examples by UUID, as LangSmith's API does."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any
from uuid import UUID

from gradewell.files.limits import check_depth
from gradewell.records.client_data import ClientDataset, ClientExample, ExampleChange
from gradewell.records.errors import BadInput, Conflict, NotFound
from gradewell.records.example import DatasetVersion, Example
from gradewell.records.span_update import Attachment, Links
from gradewell.records.values import Fields, canonical
from gradewell.store.attachments import add_attachments, files_of_span
from gradewell.store.database import Connection, Store
from gradewell.store.datasets import client_examples as stored
from gradewell.store.datasets.client_datasets import create_dataset, require_dataset
from gradewell.store.datasets.example_uuids import ensure_uuids, give_uuids, revisions_by_uuid
from gradewell.store.datasets.examples import Revisions, read_traits
from gradewell.store.datasets.versions import revisions_of
from gradewell.store.experiments.arrivals import roots_awaiting
from gradewell.store.traces.spans import read_spans
from gradewell.wire.langsmith.examples import SCHEMAS, ExampleQuery
from gradewell.workspace.projects.ingest import refresh_traces

Revise = Callable[[ClientExample], ExampleChange]


def add_examples(
    store: Store, dataset: str | ClientDataset, changes: Sequence[ExampleChange]
) -> ClientDataset:
    """To the dataset of this id, or to a new one. All are added in one version, or none."""
    with store.write(exclusive=True) as connection:
        identity = dataset if isinstance(dataset, str) else create_dataset(connection, dataset).id
        target, held = _open(connection, identity, changes)
        if held:
            raise Conflict(f"An example already has the id {UUID(next(iter(held)))}.")
        new = [_blank(target, change.uuid) for change in changes]
        return _write(connection, target, new, changes)


def update_examples(
    store: Store, dataset_id: str, changes: Sequence[ExampleChange], revise: Revise | None = None
) -> ClientDataset:
    """`revise` gives each change from the example as it is now."""
    with store.write(exclusive=True) as connection:
        dataset, held = _open(connection, dataset_id, changes)
        old = [_required(held, change.uuid) for change in changes]
        if strangers := [each.uuid for each in old if each.dataset_pk != dataset.pk]:
            raise Conflict(f"The example {UUID(strangers[0])} belongs to another dataset.")
        changes = list(map(revise, old)) if revise else changes
        return _write(connection, dataset, old, changes)


def apply_changes(
    store: Store,
    dataset: ClientDataset,
    added: Sequence[ExampleChange],
    changed: Sequence[ExampleChange],
    removed: Sequence[str],
) -> None:
    """In one version. A dataset with no `pk` is made first."""
    with store.write(exclusive=True) as connection:
        identity = dataset.id if dataset.pk else create_dataset(connection, dataset).id
        target, held = _open(connection, identity, [*added, *changed])
        if taken := [each.uuid for each in added if each.uuid in held]:
            raise Conflict(f"An example already has the id {UUID(taken[0])}.")
        old = [_blank(target, e.uuid) for e in added] + [_required(held, e.uuid) for e in changed]
        gone = stored.current_examples(connection, removed).values()
        _write(connection, target, old, [*added, *changed], list(gone))


def delete_examples(store: Store, uuids: Sequence[str], *, erase: bool = False) -> None:
    """Older versions keep them, unless they are erased."""
    with store.write(exclusive=True) as connection:
        histories = revisions_by_uuid(connection, uuids)
        give_uuids(connection, {each[-1].dataset_pk for each in histories.values()})
        held = stored.current_examples(connection, uuids)
        by_dataset = defaultdict(list)
        for uuid in dict.fromkeys(uuids):
            if uuid in held or not (erase and uuid in histories):
                example = _required(held, uuid)
                by_dataset[example.dataset_id].append(example)
        for dataset_id, removed in by_dataset.items():
            stored.write_version(connection, require_dataset(connection, dataset_id), [], removed)
        if erase:
            stored.erase_examples(connection, uuids)
            _matching.cache_clear()


def find_examples(
    store: Store, uuids: Sequence[str], version_of: Callable[[str], int] | None = None
) -> list[ClientExample]:
    """As they are now, or in the version that `version_of` gives for their dataset's id."""
    with store.read() as connection:
        pks = {each[-1].dataset_pk for each in revisions_by_uuid(connection, uuids).values()}
    ensure_uuids(store, pks)
    with store.read() as connection:
        if version_of is None:
            held = stored.current_examples(connection, uuids)
            return [held[uuid] for uuid in dict.fromkeys(uuids) if uuid in held]
        histories = revisions_by_uuid(connection, uuids)
        revisions = [each for uuid in dict.fromkeys(uuids) for each in histories.get(uuid, ())]
        found = stored.examples_at(connection, (each.number for each in revisions))
    versions = {key: version_of(key) for key in {each.dataset_id for each in found.values()}}
    return [
        found[each.number]
        for each in revisions
        if each.added_in <= (version := versions[found[each.number].dataset_id])
        and (each.removed_in is None or version < each.removed_in)
    ]


def list_examples(
    store: Store, version: DatasetVersion, query: ExampleQuery, offset: int, limit: int
) -> list[ClientExample]:
    revisions = _matching(store, replace(version, tags=()), query)[offset : offset + limit]
    return read_examples(store, version.dataset_pk, revisions)


def read_examples(store: Store, dataset_pk: int, revisions: Sequence[int]) -> list[ClientExample]:
    ensure_uuids(store, [dataset_pk])
    with store.read() as connection:
        return list(map(stored.examples_at(connection, revisions).__getitem__, revisions))


def splits_of(store: Store, version: DatasetVersion) -> set[tuple[str, ...]]:
    return {splits for _, splits in read_traits(store, revisions_of(store, version))}


def changed_between(
    store: Store, old: DatasetVersion, new: DatasetVersion
) -> tuple[list[str], list[str], list[str]]:
    """The UUIDs of the examples added, modified and removed."""
    ensure_uuids(store, [old.dataset_pk])
    before, after = set(revisions_of(store, old)), set(revisions_of(store, new))
    with store.read() as connection:
        gone = set(stored.uuids_of(connection, before - after).values())
        come = set(stored.uuids_of(connection, after - before).values())
    return sorted(come - gone), sorted(come & gone), sorted(gone - come)


# The SDK asks for a hundred at a time. A version's examples stay the same, so they are found once.
@lru_cache(maxsize=8)
def _matching(store: Store, version: DatasetVersion, query: ExampleQuery) -> Revisions:
    revisions = revisions_of(store, version)
    if query == ExampleQuery():
        return revisions
    accepts, traits = query.as_test(), read_traits(store, revisions)
    return array("q", (r for r, each in zip(revisions, traits, strict=True) if accepts(*each)))


def _open(
    connection: Connection, dataset_id: str, changes: Sequence[ExampleChange]
) -> tuple[ClientDataset, dict[str, ClientExample]]:
    dataset, uuids = require_dataset(connection, dataset_id), {each.uuid for each in changes}
    if len(uuids) < len(changes):
        raise BadInput("Two examples have the same id. Give each its own.")
    give_uuids(connection, [dataset.pk])
    return dataset, stored.current_examples(connection, uuids)


def _blank(dataset: ClientDataset, uuid: str) -> ClientExample:
    example = Example({}, id=str(UUID(uuid)))
    return ClientExample(example, uuid, dataset.pk, dataset.id, 0.0, -1, {"no_outputs": True})


def _required(held: dict[str, ClientExample], uuid: str) -> ClientExample:
    if uuid not in held:
        raise NotFound(f"No example has the id {UUID(uuid)}.")
    return held[uuid]


def _write(
    connection: Connection,
    dataset: ClientDataset,
    old: Sequence[ClientExample],
    changes: Sequence[ExampleChange],
    removed: Sequence[ClientExample] = (),
) -> ClientDataset:
    """A new example's old state is a blank one, which has no position."""
    pairs = [
        (before, _changed(connection, dataset, before, change))
        for before, change in zip(old, changes, strict=True)
    ]
    pairs = [pair for pair in pairs if pair[0].position < 0 or _state(pair[0]) != _state(pair[1])]
    written = [after for _, after in pairs]
    _check_schemas(dataset, written)
    if not written and not removed:
        return dataset
    replaced = [before for before, _ in pairs if before.position >= 0]
    stored.write_version(connection, dataset, written, [*replaced, *removed])
    if len(replaced) < len(written) and dataset.experiments:
        awaiting = roots_awaiting(connection, dataset.pk, {each.uuid for each in written})
        refresh_traces(connection, awaiting, {})
    return require_dataset(connection, dataset.id)


def _changed(
    connection: Connection, dataset: ClientDataset, old: ClientExample, change: ExampleChange
) -> ClientExample:
    change = _with_run(connection, change)
    given: dict[str, Any] = {
        name: value
        for name in ("inputs", "outputs", "metadata", "splits")
        if (value := getattr(change, name)) is not None
    }
    check_depth(given, f"The example {UUID(change.uuid)}")
    extras = dict(old.extras)
    if old.modified_at:
        extras.setdefault("created_at", old.modified_at)
    for name in ("created_at", "source_run_id"):
        if getattr(change, name) is not None:
            extras.setdefault(name, getattr(change, name))
    if "outputs" in given:
        extras.pop("no_outputs", None)
    if change.files or change.kept_files is not None:
        extras["attachments"] = _kept(extras.get("attachments", {}), change) | add_attachments(
            connection, change.uuid, change.files, dataset_pk=dataset.pk
        )
    return replace(old, example=replace(old.example, **given), extras=extras)


def _kept(earlier: Links, change: ExampleChange) -> Links:
    kept = change.kept_files or {}
    if unknown := kept.keys() - earlier.keys():
        raise BadInput(f"The example has no attachment `{min(unknown)}` to retain or rename.")
    return {new: earlier[old] for old, new in kept.items()}


def _with_run(connection: Connection, change: ExampleChange) -> ExampleChange:
    if not change.copies_run and not change.run_files:
        return change
    run_id = change.source_run_id or ""
    if (run := read_spans(connection, [run_id]).get(run_id)) is None:
        raise NotFound("`source_run_id` names no run that has arrived.")
    files: tuple[Attachment, ...] = (
        *files_of_span(connection, run_id, change.run_files),
        *change.files,
    )
    if change.copies_run:
        change = replace(change, inputs=run.span.inputs, outputs=run.span.outputs)
    return replace(change, files=files)


def _state(each: ClientExample) -> bytes:
    example, files = each.example, each.extras.get("attachments", {})
    parts = example.inputs, example.outputs, example.metadata, sorted(example.splits), files
    return canonical([*parts, "no_outputs" in each.extras])


def _check_schemas(dataset: ClientDataset, written: Iterable[ClientExample]) -> None:
    for part, name in SCHEMAS.items():
        if schema := dataset.extras.get(name):
            given = (
                each for each in written if part == "inputs" or "no_outputs" not in each.extras
            )
            _check_schema(schema, part, (getattr(each.example, part) for each in given))


def _check_schema(schema: Fields, part: str, values: Iterable[Fields]) -> None:
    from gradewell.evaluators.deterministic.json_schema import json_schema

    check = json_schema(schema, answer="value")
    for value in values:
        if not (score := check(outputs={"value": value})):
            raise BadInput(f"An example's {part} break the dataset's schema. {score.comment}")
