"""Finds and counts the examples that match a filter."""

from array import array
from collections import Counter
from functools import lru_cache

from sqlalchemy import ColumnElement, func, or_, select

from gradewell.records.dataset import NO_SPLIT, ExampleFilter
from gradewell.records.example import MODEL_WRITTEN, DatasetVersion
from gradewell.records.pasted_ids import ids_in
from gradewell.records.values import dumps, loads
from gradewell.store.bulk import pages, raw_rows
from gradewell.store.datasets.examples import Revisions, in_version
from gradewell.store.schema import examples
from gradewell.store.transactions import Store
from gradewell.store.word_search import mentions

_C = examples.c
_AWAITS_REVIEW = _C.metadata.contains(dumps({"status": MODEL_WRITTEN})[1:-1])


def example_page(
    store: Store, version: DatasetVersion, wanted: ExampleFilter, offset: int, limit: int
) -> tuple[Revisions, int]:
    """Find one page of a version's matching revisions, and the number of all matches."""
    if not offset and wanted == ExampleFilter():  # the usual first page needs no full list
        return _matches_in(store, version, wanted, limit)[:], version.size
    found = _matches_in(store, version, wanted)
    return found[offset : offset + limit], len(found)


def matches_among(store: Store, revisions: list[int], wanted: ExampleFilter) -> list[int]:
    """Keep the revisions that match, in the order given."""
    found = {r for page in pages(revisions) for r in _matches(store, _C.revision.in_(page), wanted)}
    return [revision for revision in revisions if revision in found]


def count_examples(store: Store, version: DatasetVersion) -> tuple[Counter[str], int]:
    """Count the examples in each split, `NO_SPLIT` included, and those that await review."""
    query = select(_C.splits, func.count(), func.count().filter(_AWAITS_REVIEW))
    query = query.where(in_version(version.dataset_pk, version.version)).group_by(_C.splits)
    with store.read() as connection:
        rows = list(raw_rows(connection, query))
    splits: Counter[str] = Counter()
    for names, size, _ in rows:
        splits.update(dict.fromkeys(loads(names) or [NO_SPLIT], size))
    return splits, sum(row[2] for row in rows)


# Clients read a version page by page, so its matches are found only once.
@lru_cache(maxsize=8)
def _matches_in(
    store: Store, version: DatasetVersion, wanted: ExampleFilter, limit: int | None = None
) -> Revisions:
    return _matches(store, in_version(version.dataset_pk, version.version), wanted, limit)


def _matches(
    store: Store, scope: ColumnElement[bool], wanted: ExampleFilter, limit: int | None = None
) -> Revisions:
    where = [scope]
    if wanted.splits:
        where.append(or_(*(_in_split(store, name) for name in wanted.splits)))
    if wanted.awaiting_review:
        where.append(_AWAITS_REVIEW)
    with store.read() as connection:
        for word in wanted.words:
            places = {"texts": [_C.metadata], "cells": [_C.inputs, _C.outputs]}
            is_named = (_C.id == word) | _C.uuid.in_(ids_in(word))
            where.append(is_named | mentions(connection, word, _C.revision, *where, **places))
        query = select(_C.revision).where(*where).order_by(_C.position, _C.revision).limit(limit)
        if (test := wanted.test) is None:
            return array("q", (revision for (revision,) in raw_rows(connection, query)))
        rows = raw_rows(connection, query.add_columns(_C.metadata, _C.splits))
        return array("q", (row[0] for row in rows if test(loads(row[1]), tuple(loads(row[2])))))


def _in_split(store: Store, name: str) -> ColumnElement[bool]:
    position = func.instr if store.is_sqlite else func.strpos
    return _C.splits == "[]" if name == NO_SPLIT else position(_C.splits, dumps(name)) > 0
