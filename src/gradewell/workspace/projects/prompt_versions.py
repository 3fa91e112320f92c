"""Matches the ways in which traces name a prompt's version: by number, or by hash."""

from collections.abc import Iterable
from contextlib import suppress

from gradewell.records.errors import BadInput, NotFound
from gradewell.records.facets import PROMPT
from gradewell.store.database import Connection
from gradewell.store.prompts.versions import references_by_hash, version_named
from gradewell.store.traces.slots import TraceIndex

_MOST_VERSIONS = 2000
_SHORTEST_HASH = 8


def spellings_of(
    connection: Connection, index: TraceIndex, references: Iterable[str]
) -> tuple[str, ...]:
    """The values that traces have for these versions. A name alone means all its versions."""
    found: list[str] = []
    for reference in references:
        name, _, version = reference.partition("@")
        found.append(reference)
        if not version or len(version) >= _SHORTEST_HASH:
            start = f"{name}@{version}"
            found += [x for x in index.values(PROMPT, _MOST_VERSIONS) if x.startswith(start)]
        if version:
            with suppress(BadInput, NotFound):  # it may be in another registry
                found += version_named(connection, reference).spellings
    return tuple(found)


def by_number(connection: Connection, by_spelling: dict[str, str]) -> dict[str, str]:
    """Join the texts of slots that belong to one version."""
    references, joined = references_by_hash(connection), dict[str, list[str]]()
    for spelling, slots in by_spelling.items():
        joined.setdefault(references.get(spelling, spelling), []).append(slots)
    return {reference: ",".join(parts) for reference, parts in joined.items()}
