"""SQL conditions that look for a word, in plain columns and in the blobs behind cells."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from sqlalchemy import JSON, ColumnElement, Connection, Text, cast, func, literal, or_, select

from gradewell.records.errors import BadInput
from gradewell.records.values import dumps, storable
from gradewell.store.blobs.references import MARKER
from gradewell.store.blobs.search import cells_with
from gradewell.store.schema import blobs

Sql = ColumnElement[Any]

MOST_WORDS, MOST_SEARCHED = 50, 1000


def words_in(search: str) -> list[str]:
    if len(search) > MOST_SEARCHED or len(search.split()) > MOST_WORDS:
        raise BadInput(f"Search for at most {MOST_WORDS} words and {MOST_SEARCHED} characters.")
    return storable(search).split()


def holds(is_sqlite: bool, word: str, texts: Sequence[Sql] = (), json: Sequence[Sql] = ()) -> Sql:
    """Whether one of these columns, of plain text and of JSON, has the word."""
    places = []
    for form in _spellings(word):
        places += [(column, form) for column in texts]
        places += [(column, dumps(form)[1:-1]) for column in json]
    # SQLite's LIKE ignores case by itself, and far faster than with lower().
    return or_(
        *(
            (column.contains if is_sqlite else column.icontains)(text, autoescape=True)
            for column, text in places
        )
    )


def cells_hold(connection: Connection, word: str, columns: Sequence[Sql], *scope: Sql) -> Sql:
    """Whether one of these columns of cells has the word. It holds only for rows in the `scope`.

    The blobs of those rows are searched now, so keep the scope narrow.
    """
    is_sqlite = connection.dialect.name == "sqlite"
    if connection.scalar(select(blobs.c.hash).limit(1)) is None:
        return holds(is_sqlite, word, json=columns)
    # The letters of a hash must not count as text.
    tests: list[ColumnElement[bool]] = [
        holds(is_sqlite, word, json=[each]) & ~each.contains(MARKER) for each in columns
    ]
    query = select(*columns).where(*scope, or_(*(each.contains(MARKER) for each in columns)))
    with connection.execute(query.execution_options(yield_per=1000)) as rows:
        packed = (cell for row in rows for cell in row if cell and MARKER in cell)
        found = cells_with(connection, _spellings(word), packed)
    if found:
        given = literal(dumps(found), Text)  # one parameter, however many there are
        if is_sqlite:
            listed = select(func.json_each(given).table_valued("value").c.value)
        else:
            listed = select(func.json_array_elements_text(cast(given, JSON)))
        tests += [each.in_(listed) for each in columns]
    return or_(*tests)


def _spellings(word: str) -> list[str]:
    return list({unicodedata.normalize(name, word) for name in ("NFC", "NFD")})
