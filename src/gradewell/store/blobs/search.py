"""Finds words in blobs. SQL can't look into them, since they are compressed."""

from collections.abc import Iterable, Sequence
from itertools import islice

from sqlalchemy import Connection

from gradewell.records.values import BATCH_BYTES, dumps
from gradewell.store.blobs import references as kinds
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.blobs.references import REFERENCE, TEMPLATES
from gradewell.store.bulk import PAGE


def cells_with(connection: Connection, spellings: Sequence[str], cells: Iterable[str]) -> list[str]:
    """The cells whose value has a word in one of these spellings, in any case."""
    found, remaining, count = [], iter(cells), 1
    while page := list(islice(remaining, count)):
        scan = _BlobScan(connection, spellings)
        found += scan.among(page)
        # Take as many cells next as would have filled a batch this time.
        count = max(1, min(2 * count, PAGE, count * BATCH_BYTES // (scan.blobs.size + 1)))
    return found


class _BlobScan:
    """Reads each blob under some cells once, and none below a part that has the word."""

    def __init__(self, connection: Connection, spellings: Sequence[str]) -> None:
        self.blobs = BlobReader(connection, with_files=False)
        self._in_text = [each.lower() for each in spellings]
        self._in_json = [dumps(each)[1:-1] for each in self._in_text]
        self._has_word: dict[str, bool] = {}
        self._children: dict[str, list[str]] = {}

    def among(self, cells: list[str]) -> list[str]:
        level = {child for cell in cells for child in self._read_template(cell, cell)}
        while level := level - self._has_word.keys():
            level = set(self._read(level))
        return list(filter(self._is_found, cells))

    def _read(self, references: set[str]) -> list[str]:
        """Notes which of these blobs have the word. It returns the references of the others."""
        skipped = kinds.BASE64, kinds.CHUNKED_TEXT
        wanted = {each[2:] for each in references if each[1] not in skipped}
        found, children = self.blobs.read(wanted), []
        for reference in references:
            kind, text = reference[1], found.get(reference[2:], b"").decode(errors="replace")
            if kind == kinds.CHUNKED_TEXT:  # read whole, since a word may cross a cut
                text = self.blobs.unpack(dumps(reference))
            elif kind in TEMPLATES:
                children += self._read_template(reference, text)
                continue
            words = self._in_json if kind == kinds.JSON else self._in_text
            self._has_word[reference] = any(map(text.lower().__contains__, words))
        return children

    def _read_template(self, key: str, text: str) -> list[str]:
        pieces = REFERENCE.split(text)
        own = " ".join(pieces[::2]).lower()
        self._has_word[key] = any(map(own.__contains__, self._in_json))
        self._children[key] = children = [] if self._has_word[key] else pieces[1::2]
        return children

    def _is_found(self, key: str) -> bool:
        if children := self._children.pop(key, None):
            self._has_word[key] = any(map(self._is_found, children))
        return self._has_word[key]
