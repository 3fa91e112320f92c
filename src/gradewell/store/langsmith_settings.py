"""Settings that LangSmith's clients keep on the server, and that only they read."""

from typing import Literal

from sqlalchemy import select

from gradewell.records.values import Fields, dumps, loads
from gradewell.store.bulk import insert_rows
from gradewell.store.schema import langsmith_settings
from gradewell.store.transactions import Store

Kind = Literal["comparison", "feedback_config"]
_REPLACE = "ON CONFLICT (kind, id) DO UPDATE SET content = excluded.content"


def save_setting(store: Store, kind: Kind, identity: str, content: Fields) -> None:
    with store.write() as connection:
        row = kind, identity, dumps(content)
        insert_rows(connection, langsmith_settings, ("kind", "id", "content"), [row], _REPLACE)


def read_settings(store: Store, kind: Kind) -> dict[str, Fields]:
    query = select(*langsmith_settings.c["id", "content"]).filter_by(kind=kind).order_by("id")
    with store.read() as connection:
        return {identity: loads(content) for identity, content in connection.execute(query)}


def delete_setting(store: Store, kind: Kind, identity: str) -> None:
    with store.write() as connection:
        connection.execute(langsmith_settings.delete().filter_by(kind=kind, id=identity))
