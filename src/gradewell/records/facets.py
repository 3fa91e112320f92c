"""Facets: the short values by which a project's traces are filtered and grouped."""

from typing import TypeAlias

from gradewell.records.values import fingerprint, storable

Facets: TypeAlias = dict[str, list[str]]
"""A trace's values by facet name: one of `FACETS`, or `METADATA` and a key."""

USER, TAG, MODEL, TOOL, FAILED_TOOL, PROMPT = FACETS = (
    "user",
    "tag",
    "model",
    "tool",
    "failed_tool",
    "prompt",
)
METADATA = "metadata."

_LONGEST = 200


def facet_text(text: str) -> str:
    """A name or value as it is stored: short enough for an index, and still unique."""
    if len(text) <= _LONGEST:
        return storable(text)
    return storable(f"{text[:100]}…{fingerprint(text)}")
