"""Computes the changes that make one copy of a dataset match another."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gradewell.records.example import content_hash, state_of
from gradewell.records.values import canonical
from gradewell.wire.langsmith.examples import ExamplePatch


@dataclass(slots=True)
class SyncPlan:
    """What to write at the destination. Examples have the UUIDs that they have there."""

    added: list[ExamplePatch] = field(default_factory=list)
    changed: list[ExamplePatch] = field(default_factory=list)
    only_there: list[str] = field(default_factory=list)
    id_there: dict[str, str] = field(default_factory=dict)
    """For each UUID at the source, the UUID at the destination."""
    other_content: set[str] = field(default_factory=set)
    """The changed examples whose inputs or references differ."""


def copied_id(identity: str, source_id: str, destination_id: str) -> str:
    """The UUID that an example or span gets when it is copied to another dataset or experiment.

    It is the same each time, and copying it back gives the first id again.
    """
    return f"{int(identity, 16) ^ int(source_id, 16) ^ int(destination_id, 16):032x}"


def plan_sync(
    source: Iterable[ExamplePatch], destination: Iterable[ExamplePatch], ids: tuple[str, str]
) -> SyncPlan:
    """Match examples by UUID, or else by their inputs. `ids` are those of the two datasets."""
    there, plan = {each.uuid: each for each in destination}, SyncPlan()
    pairs = [(each, there.pop(copied_id(each.uuid, *ids), None)) for each in source]
    by_inputs: defaultdict[bytes, deque[ExamplePatch]] = defaultdict(deque)
    for each in there.values():
        by_inputs[canonical(each.inputs)].append(each)
    for new, old in pairs:
        if old is None and by_inputs and (alike := by_inputs.get(canonical(new.inputs))):
            old = there.pop(alike.popleft().uuid)
        uuid = plan.id_there[new.uuid] = old.uuid if old else copied_id(new.uuid, *ids)
        if old is None:
            plan.added.append(replace(new, uuid=uuid))
            continue
        ours, theirs = new.applied_to(None).example, old.applied_to(None).example
        if state_of(ours) != state_of(theirs) or set(new.files) != set(old.files):
            outputs = {} if new.outputs is None and old.outputs else new.outputs
            kept: dict[str, str] | None = {} if old.files else None
            plan.changed.append(replace(new, uuid=uuid, outputs=outputs, kept_files=kept))
            if content_hash(ours) != content_hash(theirs):
                plan.other_content.add(uuid)
    plan.only_there = list(there)
    return plan
