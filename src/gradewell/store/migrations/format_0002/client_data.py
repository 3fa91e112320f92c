"""Migrates LangSmith's settings, and the bookkeeping of the spans that clients sent.

Format 0001 kept that bookkeeping among the client's own fields, in `spans.extras`.
"""

from contextlib import suppress

from sqlalchemy import bindparam, case, select

from gradewell.records.errors import BadInput
from gradewell.records.values import Fields, dumps, loads
from gradewell.store.migrations.kit import Migration
from gradewell.wire.times import seconds_of

_SKIPPED = 4
_RENAMED = {"trace_id": "trace_id", "displaced": "metadata", "remote_parent": "remote_parent_id"}
# These were read from the metadata again at each update. Now a message states them.
_NOW_STATED = ("thread_id", "model", "provider", "usage")


def migrate(migration: Migration) -> None:
    migration.copy("keepsakes", "langsmith_settings")
    old, traces, new = migration.old["spans"], migration.old["traces"], migration.new["spans"]
    trial_metadata = case((old.c.example_uuid.is_not(None), old.c.metadata))
    query = select(old.c.id, old.c.extras, trial_metadata, traces.c.status)
    query = query.outerjoin(traces, traces.c.id == old.c.id).where(old.c.extras.is_not(None))
    for batch in migration.batches(query):
        rows = []
        for identity, text, metadata, status in batch:
            extras, stated = split_extras(text)
            with suppress(BadInput):
                if as_of := seconds_of(loads(metadata or "{}").get("example_version")):
                    stated["example_as_of"] = as_of
            if status == _SKIPPED:
                stated["skipped"] = True
            rows.append({"span": identity, "extras": dumps(extras), "stated": dumps(stated)})
        migration.connection.execute(new.update().where(new.c.id == bindparam("span")), rows)


def split_extras(text: str) -> tuple[Fields, Fields]:
    """The client's own fields in an old `spans.extras`, and the value for `spans.stated`."""
    extras = loads(text)
    stated = {name: None for name in extras.pop("guessed", ()) if name not in _NOW_STATED}
    return extras, stated | {new: extras.pop(old) for old, new in _RENAMED.items() if old in extras}
