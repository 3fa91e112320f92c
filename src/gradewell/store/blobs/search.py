"""Tests cells for a search term, with the blobs behind them. SQL can't read a compressed blob."""

from collections.abc import Iterable
from itertools import islice

from sqlalchemy import Connection

from gradewell.records.folding import fold
from gradewell.records.readable import is_simple, readable_texts
from gradewell.records.search import Term
from gradewell.records.values import BATCH_BYTES, dumps, loads
from gradewell.store.blobs import references as kinds
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.blobs.references import MARKER, TEMPLATES
from gradewell.store.bulk import PAGE


class CellSearch:
    """Reads each blob once, and none below a part that has the term."""

    def __init__(
        self, connection: Connection, term: Term, *, with_instructions: bool = True
    ) -> None:
        self._connection, self._term = connection, term
        self._with_instructions = with_instructions
        self._has_term: dict[str, bool] = {}
        """By reference, and for a while by cell."""
        self._children: dict[str, list[str]] = {}

    def among(self, cells: Iterable[str]) -> set[str]:
        """The cells whose value has the term. Each must be given only once."""
        found, packed, simple = set(), [], []
        is_quick = self._term.is_one_word and self._with_instructions
        for cell in cells:
            if MARKER in cell:
                packed.append(cell)
            elif is_quick and is_simple(cell):
                simple.append(cell)
            elif self._is_in_json(cell):
                found.add(cell)
        found.update(self._term.in_simple_json(simple))
        remaining, count = iter(packed), 1
        while page := list(islice(remaining, count)):
            blobs = BlobReader(self._connection, with_files=False)
            level = {child for cell in page for child in self._read_template(cell, cell)}
            while level := level - self._has_term.keys():
                level = set(self._read(blobs, level))
            found.update(filter(self._is_found, page))
            for cell in page:
                del self._has_term[cell]
            # Take as many cells next as would have filled a batch this time.
            count = max(1, min(4 * count, PAGE, count * BATCH_BYTES // (blobs.size + 1)))
        return found

    def _read(self, blobs: BlobReader, references: set[str]) -> list[str]:
        """Note which of these blobs have the term. Return the references in the others."""
        skipped = kinds.BASE64, kinds.CHUNKED_TEXT
        found, children = blobs.read({x[2:] for x in references if x[1] not in skipped}), []
        for reference in references:
            kind, text = reference[1], found.get(reference[2:], b"").decode(errors="replace")
            if kind == kinds.CHUNKED_TEXT:  # read whole, since a word may cross a cut
                text = blobs.unpack(dumps(reference))
            elif kind in TEMPLATES and text:
                children += self._read_template(reference, text)
                continue
            is_json = kind == kinds.JSON and text
            self._has_term[reference] = self._is_in_json(text) if is_json else self._is_in(text)
        return children

    def _read_template(self, key: str, template: str) -> list[str]:
        texts = list(readable_texts(loads(template), with_instructions=self._with_instructions))
        own = (text for text in texts if not text.startswith(MARKER))
        found = self._has_term[key] = self._may_be_in(template) and any(map(self._term.is_in, own))
        self._children[key] = [] if found else [x for x in texts if x.startswith(MARKER)]
        return self._children[key]

    def _is_found(self, key: str) -> bool:
        if children := self._children.pop(key, None):
            self._has_term[key] = any(map(self._is_found, children))
        return self._has_term[key]

    def _is_in_json(self, text: str) -> bool:
        return self._may_be_in(text) and self._is_in(loads(text))

    def _may_be_in(self, json: str) -> bool:
        return "\\u" in json or self._term.core in fold(json)

    def _is_in(self, value: object) -> bool:
        texts = readable_texts(value, with_instructions=self._with_instructions)
        return any(map(self._term.is_in, texts))
