"""Tokens that change whenever an experiment does, to invalidate caches.

Every transaction that changes an experiment's trials, scores or labels gives it a new token.
Tokens never repeat, so a cache made from a backup or another store never matches by chance.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from gradewell.records.ids import new_id
from gradewell.store.bulk import Row, insert_rows
from gradewell.store.schema import change_tokens

_REPLACE = "ON CONFLICT (experiment_pk, part) DO UPDATE SET token = excluded.token"


class ChangeTokens(NamedTuple):
    """Empty until the first change."""

    results: str = ""
    labels: str = ""


def note_change(
    connection: Connection,
    experiment_pks: Iterable[int],
    part: Literal["results", "labels"] = "results",
) -> None:
    rows: list[Row] = [(pk, part, new_id()) for pk in sorted(set(experiment_pks))]
    insert_rows(connection, change_tokens, ("experiment_pk", "part", "token"), rows, _REPLACE)


def change_tokens_of(connection: Connection, experiment_pk: int) -> ChangeTokens:
    query = select(change_tokens).filter_by(experiment_pk=experiment_pk)
    return ChangeTokens(**{row.part: row.token for row in connection.execute(query)})
