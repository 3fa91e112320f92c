"""Applies a client's requests about examples to a change set, by LangSmith's rules."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace

from gradewell.files.limits import check_depth
from gradewell.records.dataset import DatasetRecord, ExampleWrite, StoredExample
from gradewell.records.errors import BadInput, Conflict, NotFound
from gradewell.records.example import DatasetVersion
from gradewell.store.attachments import files_of_span
from gradewell.store.database import Connection
from gradewell.store.datasets.catalog import require_dataset
from gradewell.store.datasets.changes import ChangeSet
from gradewell.store.datasets.history import current_examples, erase_examples, revisions_by_uuid
from gradewell.store.experiments.arrivals import roots_awaiting, test_run_on
from gradewell.store.traces.spans import read_spans
from gradewell.wire.field_reader import dashed
from gradewell.wire.langsmith.examples import SCHEMAS, ExamplePatch
from gradewell.workspace.projects.ingest import refresh_traces


def add_examples(
    connection: Connection, dataset_id: str, patches: Sequence[ExamplePatch]
) -> DatasetVersion:
    dataset, uuids = require_dataset(connection, dataset_id), [each.uuid for each in patches]
    if taken := current_examples(connection, uuids):
        raise Conflict(f"An example already has the id {dashed(min(taken))}.")
    created_at = patches[0].created_at if patches else None
    changes = ChangeSet(connection, dataset, test_run_on(connection, dataset.pk, created_at))
    changes.write(_checked(connection, dataset, patches, {}))
    version = changes.finish()
    if dataset.experiments:  # a run may arrive before its example
        refresh_traces(connection, roots_awaiting(connection, dataset.pk, uuids), {})
    return version


def update_examples(
    connection: Connection, dataset_id: str, patches: Sequence[ExamplePatch], force: bool = True
) -> DatasetVersion:
    """With `force`, an update counts as a change even if nothing differs, as in LangSmith."""
    dataset = require_dataset(connection, dataset_id)
    old = require_examples(connection, [each.uuid for each in patches])
    test_run = test_run_on(connection, dataset.pk)
    changes = ChangeSet(connection, dataset, test_run)
    # Test runners update unchanged cases on every run, which must make no version.
    changes.write(_checked(connection, dataset, patches, old), force=force and not test_run)
    return changes.finish()


def delete_examples(connection: Connection, uuids: Sequence[str], *, erase: bool = False) -> None:
    """Remove examples from their datasets. With `erase`, earlier versions lose them too."""
    current, by_dataset = current_examples(connection, uuids), defaultdict(list)
    _refuse_unknown(uuids, revisions_by_uuid(connection, uuids) if erase else current)
    for each in current.values():
        by_dataset[each.dataset_id].append(each.example.revision)
    for dataset_id, revisions in by_dataset.items():
        changes = ChangeSet(connection, require_dataset(connection, dataset_id))
        changes.remove(revisions)
        changes.finish()
    if erase:
        erase_examples(connection, uuids)


def require_examples(connection: Connection, uuids: Sequence[str]) -> dict[str, StoredExample]:
    found = current_examples(connection, uuids)
    _refuse_unknown(uuids, found)
    return {uuid: found[uuid] for uuid in uuids}


def _refuse_unknown(uuids: Sequence[str], known: Container[str]) -> None:
    if unknown := [uuid for uuid in uuids if uuid not in known]:
        raise NotFound(f"No example has the id {dashed(unknown[0])}.")


def _checked(
    connection: Connection,
    dataset: DatasetRecord,
    patches: Sequence[ExamplePatch],
    old: dict[str, StoredExample],
) -> list[ExampleWrite]:
    """The examples after their patches, checked against the limits and the dataset's schemas."""
    patches = [_with_source_run(connection, patch) for patch in patches]
    for patch in patches:
        parts = {"inputs": patch.inputs, "outputs": patch.outputs, "metadata": patch.metadata}
        check_depth(parts, f"The example {dashed(patch.uuid)}")
    for part, name in SCHEMAS.items():
        if schema := dataset.extras.get(name):
            from gradewell.evaluators.deterministic.json_schema import json_schema

            check = json_schema(schema, answer="value")
            for patch in patches:
                value = getattr(patch, part)
                if value is None and part == "inputs" and patch.uuid not in old:
                    value = {}
                if value is not None and not (score := check(outputs={"value": value})):
                    raise BadInput(
                        f"An example's {part} break the dataset's schema. {score.comment}"
                    )
    return [patch.applied_to(old.get(patch.uuid)) for patch in patches]


def _with_source_run(connection: Connection, patch: ExamplePatch) -> ExamplePatch:
    if not patch.copies_run and not patch.run_files:
        return patch
    run_id = patch.source_run_id or ""
    if (run := read_spans(connection, [run_id]).get(run_id)) is None:
        raise NotFound("`source_run_id` names no run that has arrived.")
    if patch.copies_run:
        patch = replace(patch, inputs=run.span.inputs, outputs=run.span.outputs)
    return replace(patch, files=(*files_of_span(connection, run_id, patch.run_files), *patch.files))
