"""Searches a project's traces: for pasted ids and whole values by an index, and then their text."""

import math
import time
from typing import NamedTuple

import numpy as np

from gradewell.analysis.outcomes import Mask
from gradewell.records.pasted_ids import ids_in
from gradewell.records.search import is_phrase, search_words
from gradewell.store.database import Connection
from gradewell.store.traces.by_id import roots_named
from gradewell.store.traces.rollups import Slots, TraceSet
from gradewell.store.traces.slots import TraceIndex
from gradewell.store.traces.text_search import traces_with

ALWAYS_READ = 2000
"""A search among this many traces reads them all."""
_FIRST_READ, _MOST_AT_ONCE = 50, 5000


class Effort(NamedTuple):
    """When a search of text, which goes from the newest trace back, may stop."""

    enough: float = math.inf
    """A number of hits."""
    seconds: float = math.inf
    reads_text: bool = True
    """If False, and the index knows every word, only the newest traces' text is read."""


WHOLE = Effort()


class Hits(NamedTuple):
    has_every_word: Mask
    unread: int
    """How many of the oldest traces' text was not read."""
    is_indexed: bool
    """Whether the index gave hits among those."""


def pasted_traces(connection: Connection, index: TraceIndex, search: str) -> Slots | None:
    """The project's traces that the search names, if it is only whole ids or links."""
    ids = [ids_in(word) for word in search_words(search)]
    if not ids or not all(ids) or any(len(each) not in (16, 32) for its in ids for each in its):
        return None
    slots = index.named(roots_named(connection, [each for its in ids for each in its]))
    return slots if len(slots) else None


def search_in(
    connection: Connection, index: TraceIndex, traces: TraceSet, search: str, effort: Effort
) -> Hits:
    hits = {word: traces.has(_indexed(connection, index, word)) for word in search_words(search)}
    is_indexed = not effort.reads_text and all(each.any() for each in hits.values())
    unread, found, deadline = len(traces), 0, time.monotonic() + effort.seconds
    size = _FIRST_READ if unread > ALWAYS_READ else ALWAYS_READ
    while unread:
        rows = np.arange(max(unread - size, 0), unread)
        left = dict(zip(index.ids(traces.take(rows)), rows.tolist(), strict=True))
        for word, has_it in hits.items():
            doubtful = [identity for identity, row in left.items() if not has_it[row]]
            mentioning = traces_with(connection, index.project_pk, word, doubtful)
            has_it[[left[identity] for identity in mentioning]] = True
            left = {identity: row for identity, row in left.items() if has_it[row]}
        unread, found, size = unread - len(rows), found + len(left), min(2 * size, _MOST_AT_ONCE)
        if is_indexed or found >= effort.enough or time.monotonic() > deadline:
            break
    has_all: Mask = np.logical_and.reduce(list(hits.values()))
    if not is_indexed:  # older hits would be listed with gaps between them
        has_all[:unread] = False
    return Hits(has_all, unread, is_indexed)


def _indexed(connection: Connection, index: TraceIndex, word: str) -> Slots:
    if is_phrase(word):
        return np.zeros(0, np.int64)
    roots = roots_named(connection, ids_in(word))
    return np.concatenate([index.with_value_anywhere(word), index.named(roots)])
