"""Finds the rows that have a search's word. SQL picks the candidates, and `Term` decides."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    LargeBinary,
    Text,
    cast,
    false,
    func,
    literal,
    or_,
    select,
)

from gradewell.records.folding import other_forms
from gradewell.records.scripts import HAN, HANGUL, KANA
from gradewell.records.search import term_of
from gradewell.records.values import dumps
from gradewell.store.blobs.references import MARKER
from gradewell.store.blobs.search import CellSearch
from gradewell.store.bulk import row_batches
from gradewell.store.schema import blobs

Sql = ColumnElement[Any]

_CASELESS = f"[{HANGUL}{HAN}{KANA}]+"


def keys_with(
    connection: Connection,
    word: str,
    key: Sql,
    *scope: Sql,
    texts: Sequence[Sql] = (),
    cells: Sequence[Sql] = (),
    with_instructions: bool = True,
) -> set[Any]:
    """The `key` of each row in the scope that has the word. `texts` are plain text or JSON."""
    term, is_sqlite = term_of(word), connection.dialect.name == "sqlite"
    tests = [_may_hold(is_sqlite, term.core, each) for each in (*texts, *cells)]
    if cells and connection.scalar(select(blobs.c.hash).limit(1)):
        tests += [_has(is_sqlite, each, MARKER) for each in cells]
    search, found = CellSearch(connection, term, with_instructions=with_instructions), set[Any]()
    for batch in row_batches(connection, select(key, *texts, *cells).where(*scope, or_(*tests))):
        for place in range(1, 1 + len(texts) + len(cells)):
            rows = [row for row in batch if row[0] not in found] if found else batch
            values = set(filter(None, map(itemgetter(place), rows)))
            is_text = place <= len(texts)
            having = set(filter(term.is_in_value, values)) if is_text else search.among(values)
            found.update([row[0] for row in rows if row[place] in having] if having else ())
    return found


def mentions(
    connection: Connection,
    word: str,
    key: Sql,
    *scope: Sql,
    texts: Sequence[Sql] = (),
    cells: Sequence[Sql] = (),
) -> Sql:
    """`keys_with` as a condition. The rows are searched now, so keep the scope narrow."""
    return is_among(
        connection, key, keys_with(connection, word, key, *scope, texts=texts, cells=cells)
    )


def is_among(connection: Connection, column: Sql, values: Collection[Any]) -> Sql:
    """`IN` with one parameter, however many values there are."""
    if not values:
        return false()
    given = literal(dumps(list(values)), Text)
    if connection.dialect.name == "sqlite":
        return column.in_(select(func.json_each(given).table_valued("value").c.value))
    return column.in_(select(cast(func.json_array_elements_text(cast(given, JSON)), column.type)))


def _may_hold(is_sqlite: bool, core: str, column: Sql) -> Sql:
    """True for every text that folds to something with these letters, and for few others."""
    if not core:
        return column.is_not(None)
    is_escaped = _has(is_sqlite, column, "\\u")
    if re.fullmatch(_CASELESS, core):
        return or_(*(_has(is_sqlite, column, each) for each in _spellings(core)), is_escaped)
    size = func.length(cast(column, LargeBinary)) if is_sqlite else func.octet_length(column)
    may_fold = (func.length(column) < size) | is_escaped
    if not core.isascii():
        return may_fold
    # SQLite's LIKE ignores case by itself, and far faster than with lower().
    return (column.contains if is_sqlite else column.icontains)(core, autoescape=True) | may_fold


def _spellings(core: str) -> set[str]:
    """Texts of which every match has one."""
    runs = "".join(" " if other_forms(letter) else letter for letter in core).split()
    part = max(runs, key=len, default=core[0])
    forms = {unicodedata.normalize(name, part) for name in ("NFC", "NFD")}
    return forms if runs else forms | set(other_forms(part))


def _has(is_sqlite: bool, column: Sql, text: str) -> Sql:
    return (func.instr if is_sqlite else func.strpos)(column, text) > 0
