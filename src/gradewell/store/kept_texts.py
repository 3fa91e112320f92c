"""Keeps the folded texts of a large experiment in memory, where a search is ten times quicker.

Folding them takes longer than a search in SQL, so a page asks for it while a person types.
"""

import sys
import time
from array import array
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from gradewell.records.search import searched_text, term_of
from gradewell.records.values import loads
from gradewell.store.blobs.references import MARKER
from gradewell.store.blobs.search import CellSearch
from gradewell.store.bulk import pages, raw_rows
from gradewell.store.transactions import Store
from gradewell.store.word_search import Sql, keys_with

Integers = NDArray[np.int64]

MOST_BYTES = 250_000_000
"""For all experiments. One may have half."""
_MOST_KEPT, _RECENT_VALUES = 32, 10_000

_kept: OrderedDict[Hashable, list["_Texts"]] = OrderedDict()
"""By version. An empty list stands for texts that are not ready, or too long to keep."""
_using, _folding = Lock(), Lock()
_searching: list[str] = []
"""The words that SQL is reading rows for now."""


class Searched(NamedTuple):
    """The arguments of `keys_with`, with an integer as the key."""

    key: Sql
    scope: Sequence[Sql]
    texts: Sequence[Sql] = ()
    cells: Sequence[Sql] = ()

    def keys_with(self, store: Store, word: str) -> Integers:
        with store.read() as connection:
            key, scope, texts, cells = self
            found = keys_with(connection, word, key, *scope, texts=texts, cells=cells)
        return np.fromiter(found, np.int64, len(found))


class _Texts:
    """The row `keys[n]` has the value `folded[places[n]]`."""

    def __init__(self, connection: Connection, searched: Searched, most_bytes: int) -> None:
        """It stops reading once it is larger than `most_bytes`."""
        self._keys, self._places, self._folded = array("q"), array("i"), list[str]()
        self._packed: dict[str, int] = {}
        """The places of the cells that refer to blobs, which stay in the store."""
        self.size = 0
        key, scope, texts, cells = searched
        recent: list[dict[str, int]] = [{} for _ in (*texts, *cells)]
        for rows in pages(raw_rows(connection, select(key, *texts, *cells).where(*scope)), 50):
            for column, seen in enumerate(recent, 1):
                if len(seen) > _RECENT_VALUES:
                    seen.clear()
                for row in rows:
                    if value := row[column]:
                        if value not in seen:
                            seen[value] = self._add(value, is_cell=column > len(texts))
                        self._keys.append(row[0])
                        self._places.append(seen[value])
                        self.size += 12
            if self.size > most_bytes:
                break
            # SQLite's driver waits for the GIL after each row, so other requests go first.
            time.sleep(0.02 if _searching else 0)

    def _add(self, value: str, *, is_cell: bool) -> int:
        place, text = len(self._folded), ""
        if is_cell and MARKER in value:
            place = self._packed.setdefault(value, place)
            self.size += sys.getsizeof(value) + 100
        else:
            text = searched_text(loads(value) if is_cell else value)
            self.size += sys.getsizeof(text) + 16
        self._folded.append(text)
        return place

    def keys_with(self, store: Store, word: str) -> Integers:
        term = term_of(word)
        has_it = np.fromiter(map(term.is_in_searched, self._folded), np.bool_, len(self._folded))
        with store.read() as connection:
            cells = CellSearch(connection, term).among(self._packed)
        has_it[[self._packed[each] for each in cells]] = True
        found: Integers = np.asarray(self._keys)[has_it[np.asarray(self._places)]]
        return found


def keys_in_each(
    store: Store, parts: Sequence[Searched], version: Hashable, word: str
) -> list[Integers]:
    """For each part, the keys of its rows that have the word, perhaps repeated."""
    if kept := _kept.get(version):
        return [each.keys_with(store, word) for each in kept]
    _searching.append(word)
    try:
        with ThreadPoolExecutor(3) as threads:
            return list(threads.map(lambda part: part.keys_with(store, word), parts))
    finally:
        _searching.remove(word)


def keep_texts(store: Store, parts: Sequence[Searched], version: Hashable) -> None:
    """`version` names the texts, and must change when any of them does."""
    with _using:
        if version in _kept:
            _kept.move_to_end(version)
            return
        _kept[version] = []
    texts, room = [], MOST_BYTES // 2
    with _folding, store.read() as connection:
        for part in parts:
            texts.append(_Texts(connection, part, room))
            if (room := room - texts[-1].size) < 0:
                texts = []
                break
    with _using:
        _kept[version] = texts
        while (
            len(_kept) > _MOST_KEPT
            or sum(each.size for its in _kept.values() for each in its) > MOST_BYTES
        ):
            _kept.popitem(last=False)
