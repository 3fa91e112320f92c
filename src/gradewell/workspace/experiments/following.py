"""Passes labels on to an experiment's copies, when they are given after the copy was made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gradewell.records.annotation import Annotation
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.ids import new_id
from gradewell.records.project import ProjectRecord
from gradewell.records.values import digest
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.annotations.writing import write_labels
from gradewell.store.database import Connection, Store
from gradewell.store.datasets.corrections import read_contents
from gradewell.store.experiments.catalog import experiments_mentioning
from gradewell.store.experiments.search import place_of

_Slot = tuple[str, str, str, bool]
_Changes = Sequence[tuple[Annotation | None, Annotation]]
"""Each label as it was, and as it is."""


def copied_id(span_id: str, copy_id: str) -> str:
    """The id that a span has in a copy. Only the last digits move, so ids keep their order."""
    moved = (int(span_id[17:], 16) + int(digest(copy_id.encode())[:15], 16)) % 16**15
    return f"{span_id[:17]}{moved:015x}"


@contextmanager
def labels_following(
    store: Store, original: ProjectRecord | ExperimentRecord, span_id: str = ""
) -> Iterator[None]:
    """The labels that the block changes, on one trial or on all, change on the copies too."""
    wanted = AnnotationFilter([span_id] if span_id else None, [original.pk], senders=["person"])
    with store.read() as connection:
        before = _labels(connection, wanted)
    yield
    with store.read() as connection:
        after = _labels(connection, wanted)
    if changes := [(before.get(slot), x) for slot, x in after.items() if x != before.get(slot)]:
        _pass_on(store, original, changes)


def _pass_on(store: Store, original: ProjectRecord | ExperimentRecord, changes: _Changes) -> None:
    for copy in experiments_mentioning(store, original.name):
        if copy.pk > original.pk and (made := _write(store, copy, changes)):
            _pass_on(store, copy, made)


def _write(store: Store, copy: ExperimentRecord, changes: _Changes) -> _Changes:
    """Returns the changes that this made in the copy."""
    placed = []
    with store.read() as connection:
        for old, new in changes:
            twin = copied_id(new.span_id or "", copy.id)
            if (there := place_of(connection, twin)) and (
                here := place_of(connection, new.span_id or "")
            ):
                placed.append((old, replace(new, span_id=twin), [here.revision, there.revision]))
    moved = [(old, new.moved(*read_contents(store, pair))) for old, new, pair in placed]
    if not moved:
        return []
    passed = []
    with store.write(exclusive=True) as connection:
        for old, new in moved:
            own = _labels(connection, AnnotationFilter([new.span_id or ""], senders=["person"]))
            stored = own.get(_slot(new))
            # What the person said on the copy itself stays.
            if stored is None or (old and _said(stored) == _said(old)):
                comment = new.comment or ("" if stored else None)
                label = replace(new, id=new_id(), project_id=None, comment=comment)
                write_labels(connection, copy.pk, [label])
                passed.append((stored, new))
    return passed


def _labels(connection: Connection, wanted: AnnotationFilter) -> dict[_Slot, Annotation]:
    return {_slot(x): x for x in read_annotations(connection, wanted) if x.sender is None}


def _slot(label: Annotation) -> _Slot:
    return label.span_id or "", label.key, label.author, label.settles


def _said(label: Annotation) -> tuple[object, ...]:
    return label.modified_at, label.value, label.comment, label.correction
