"""Reads which stored prompts a span's metadata names."""

from gradewell.records.prompt import SHORT_HASH
from gradewell.records.values import Fields

OURS = "gradewell_prompt"
"""The metadata field with `NAME@NUMBER`, or a list of those."""
HUB_NAME, HUB_HASH = "lc_hub_repo", "lc_hub_commit_hash"
"""The fields that LangSmith's SDK puts on the span of a prompt that it pulled."""


def prompts_named_in(metadata: Fields | None) -> list[str]:
    """Each as `NAME@NUMBER` or `NAME@` and a short hash. A version's `spellings` has both."""
    if not metadata:
        return []
    ours = metadata.get(OURS)
    named = list(ours) if isinstance(ours, list) else [ours]
    name, commit = metadata.get(HUB_NAME), metadata.get(HUB_HASH)
    if isinstance(name, str) and isinstance(commit, str):
        named.append(f"{name}@{commit[:SHORT_HASH]}")
    return [each for each in named if isinstance(each, str) and "@" in each]
