"""The options that filter a project's traces."""

from dataclasses import asdict, dataclass
from typing import Any

from cyclopts import Group, Parameter

from gradewell.records.errors import BadInput


@Parameter(name="*", group=Group("A project's traces", sort_key=2))
@dataclass(frozen=True)
class TraceOptions:
    user: list[str] | None = None
    """Only this user's. Repeat a filter to allow any of several values."""
    tag: list[str] | None = None
    """Only those with this tag."""
    metadata: list[str] | None = None
    """`KEY=VALUE`: only those with this in their metadata."""
    model: list[str] | None = None
    """Only those that called this model."""
    tool: list[str] | None = None
    """Only those that called this tool."""
    failed_tool: list[str] | None = None
    """Only those in which this tool failed."""
    prompt: list[str] | None = None
    """`NAME@VERSION` or `NAME`: only those that used this prompt."""
    error: list[str] | None = None
    """Only those that ended in this kind of error, such as TimeoutError."""
    search: str | None = None
    """Only those with these words or "quoted phrases", or with this id."""
    only: str | None = None
    """`failed`, `passed`, `disliked`, `errors` or `labelled`."""

    def filters(self) -> dict[str, Any]:
        """As the keywords of `Project.report`."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        metadata: dict[str, list[str]] = {}
        for entry in given.pop("metadata", ()):
            key, equals, value = entry.partition("=")
            if not key or not equals:
                raise BadInput(f"Write --metadata as KEY=VALUE, not `{entry:.60}`.")
            metadata.setdefault(key, []).append(value)
        return given | ({"metadata": metadata} if metadata else {})

    def flags(self) -> dict[str, object]:
        return {f"--{name.replace('_', '-')}": value for name, value in asdict(self).items()}


ALL_TRACES = TraceOptions()
