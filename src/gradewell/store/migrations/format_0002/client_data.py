"""Migrates LangSmith's settings, and the bookkeeping of the spans that clients sent.

Format 0001 kept that bookkeeping among the client's own fields, in `spans.extras`.
"""

from contextlib import suppress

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


def stated_columns(old: Fields, metadata: Fields, status: int | None) -> tuple[Fields, str]:
    """From an old span and its trace's status: the client's own fields, and `spans.stated`."""
    extras = loads(old["extras"])
    stated: Fields = {name: None for name in extras.pop("guessed", ()) if name not in _NOW_STATED}
    stated |= {new: extras.pop(name) for name, new in _RENAMED.items() if name in extras}
    with suppress(BadInput):
        if old["example_uuid"] and (as_of := seconds_of(metadata.get("example_version"))):
            stated["example_as_of"] = as_of
    if status == _SKIPPED:
        stated["skipped"] = True
    return extras, dumps(stated)
