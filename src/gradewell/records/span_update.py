"""Partial updates of a span, which may arrive in any order, or twice."""

from dataclasses import dataclass, field, fields
from operator import attrgetter

from gradewell.records.span import Span, SpanKind, Usage
from gradewell.records.trial import Measures
from gradewell.records.values import Fields

Links = dict[str, list[str]]
"""The id and MIME type of each stored attachment, by its name."""


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    mime_type: str
    content: bytes


@dataclass(slots=True)
class SpanUpdate:
    """The fields of a span that one message gives. None is "not given". Ids are 32 hex digits."""

    id: str
    is_update: bool = False
    """False for the message that starts the span. An update's fields win, whichever came first."""
    project_name: str | None = None
    project_id: str | None = None
    trace_id: str | None = None
    parent_id: str | None = None
    name: str | None = None
    kind: SpanKind | None = None
    start: float | None = None
    end: float | None = None
    inputs: Fields | None = None
    outputs: Fields | None = None
    error: str | None = None
    thread_id: str | None = None
    model: str | None = None
    provider: str | None = None
    usage: Usage | None = None
    first_token: float | None = None
    metadata: Fields | None = None
    tags: list[str] | None = None
    example_uuid: str | None = None
    example_as_of: float | None = None
    """When the client read that example."""
    skipped: bool | None = None
    """True for a test that did not run."""
    remote_parent_id: str | None = None
    """A parent in another process, which may never be sent."""
    extras: Fields = field(default_factory=dict)
    """Other fields, which only the client's own API reads back. They are merged by key."""
    attachments: tuple[Attachment, ...] = ()

    @classmethod
    def of_span(cls, span: Span, project_name: str | None = None) -> "SpanUpdate":
        """A whole span in one update."""
        return cls(span.id, False, project_name, None, *_span_values(span))

    def to_span(self) -> Span:
        """A span with the same fields. The caller must set the required ones that are None."""
        return Span(self.id, *_span_values(self))

    @property
    def names_a_project(self) -> bool:
        return bool(self.project_id or self.project_name)

    def copy(self) -> "SpanUpdate":
        """A shallow copy, several times faster than `dataclasses.replace`."""
        return SpanUpdate(*_all_values(self))

    def merge(self, other: "SpanUpdate") -> None:
        """Add an update of the same span that arrived later."""
        wins = other.is_update
        if other.names_a_project and (wins or not self.names_a_project):
            self.project_id, self.project_name = other.project_id, other.project_name
        for name, value in zip(_MERGED, _merged_values(other), strict=True):
            if value is not None and (wins or getattr(self, name) is None):
                setattr(self, name, value)
        self.extras = self.extras | other.extras if wins else other.extras | self.extras
        self.attachments += other.attachments


_FIELDS = [each.name for each in fields(SpanUpdate)]
_MERGED = _FIELDS[_FIELDS.index("trace_id") : _FIELDS.index("extras")]
_all_values, _merged_values = attrgetter(*_FIELDS), attrgetter(*_MERGED)
_span_values = attrgetter(*_FIELDS[_FIELDS.index("trace_id") : _FIELDS.index("tags")])


@dataclass(slots=True)
class StoredSpan:
    """A span, with its project and what is needed to merge its later updates."""

    span: Span
    project_pk: int
    example_uuid: str | None = None
    extras: Fields = field(default_factory=dict)
    stated: Fields = field(default_factory=dict)
    """The fields of the merged update that `span` lacks, or has with another value. None marks a
    value that was inferred. `metadata` has only the entries that differ."""
    measures: Measures | None = None
    """The whole trace's measures, for a root that a search found."""
    revision: int | None = None
    """The example's revision, for a trial's root that a search found."""

    @property
    def names_a_project(self) -> bool:
        return "project_id" not in self.stated

    def as_update(self, project_id: str) -> SpanUpdate:
        """All that the client sent for this span, in one update."""
        update = SpanUpdate.of_span(self.span)
        update.project_id, update.example_uuid = project_id, self.example_uuid
        update.extras = self.extras
        for name, value in self.stated.items():
            if name == "metadata":
                metadata = update.metadata or {}
                update.tags = metadata.get("tags") if "tags" in value else None
                value = with_entries(metadata, value) or None
            setattr(update, name, value)
        return update


def with_entries(metadata: Fields, changes: Fields) -> Fields:
    """A copy with these changes. None removes an entry."""
    kept = {name: value for name, value in metadata.items() if name not in changes}
    return kept | {name: value for name, value in changes.items() if value is not None}
