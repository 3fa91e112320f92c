"""The change of an environment's state during a trial, as it is stored."""

from dataclasses import dataclass, field, fields
from typing import Any

from gradewell.records.conventions import STATE_REFERENCES, named
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.values import Fields, as_text, copy_of, fingerprint, is_blank, shallow_fields

ABSENT: Any = object()
"""Stands for a field or item that one of the states lacks."""

_MARK = "gradewell.state_change"


@dataclass(slots=True)
class StateChange:
    """`before`, `after` and `expected` hold only the parts in which they differ. An item of a list
    that is the same in all of them is None, so that the others keep their places."""

    before: Any = None
    after: Any = None
    expected: Any = None
    """None if the example expects no state, or if that state could not be made."""
    state: Any = None
    """The whole final state, if it is small."""
    turns: list[int] = field(default_factory=list)
    """The turns in which the state changed, counted from 1."""
    unreadable: str | None = None
    """Why the states are unknown."""
    expected_error: str | None = None
    reference: str = ""
    """The `reference_hash` of what `expected` was made from."""

    def start(self) -> Any:
        """The whole state at the start. It needs `state`."""
        return _undone(self.before, self.after, self.state)

    def as_span(self, root: Span) -> Span:
        """A span, so that it is stored, exported and cleared of credentials as any trace is."""
        end = root.end or root.start
        span = Span(new_id(), root.id, root.id, "environment", "chain", end, end)
        values = shallow_fields(self)
        span.outputs = {name: value for name, value in values.items() if value is not None}
        span.thread_id, span.metadata = root.thread_id, {_MARK: True}
        return span

    @classmethod
    def in_spans(cls, spans: list[Span]) -> "StateChange | None":
        for span in reversed(spans):
            if span.metadata and _MARK in span.metadata and span.outputs:
                known = (each.name for each in fields(cls) if each.name in span.outputs)
                return cls(**{name: copy_of(span.outputs[name]) for name in known})
        return None


def state_references(reference_outputs: Fields) -> Fields:
    """The references that say how the state should end."""
    found = named(reference_outputs, STATE_REFERENCES)
    return {n: reference_outputs[n] for n in found if not is_blank(reference_outputs[n])}


def reference_hash(reference_outputs: Fields) -> str:
    return fingerprint(state_references(reference_outputs))


def differing_parts(states: list[Any]) -> list[Any]:
    """The states, without what is the same in all of them."""
    if all(type(each) is dict for each in states):
        kept: list[Any] = [{} for _ in states]
        for name in dict.fromkeys(name for each in states for name in each):
            values = [each.get(name, ABSENT) for each in states]
            if values.count(values[0]) < len(values):
                for part, value in zip(kept, differing_parts(values), strict=True):
                    if value is not ABSENT:
                        part[name] = value
        return kept
    if all(type(each) is list for each in states):
        kept = [each[:] for each in states]
        for index, items in enumerate(zip(*states, strict=False)):
            if items.count(items[0]) == len(items):
                for part in kept:
                    part[index] = None
        return kept
    return states


def _undone(before: Any, after: Any, whole: Any) -> Any:
    if before == after:
        return whole
    if type(before) is dict and type(after) is dict:
        states = before, after, whole
        parts = {name: _undone(*(x.get(name, ABSENT) for x in states)) for name in whole | before}
        return {name: value for name, value in parts.items() if value is not ABSENT}
    if type(before) is list and type(after) is list:
        shared = zip(before, after, whole, strict=False)
        return [item if was == now else was for was, now, item in shared] + before[len(after) :]
    return before


class StoredState(dict[str, Any]):
    """A stored state in the place of its environment. Fields can be read as attributes too."""

    @classmethod
    def of(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return cls({name: cls.of(item) for name, item in value.items()})
        return list(map(cls.of, value)) if isinstance(value, list) else value

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        if name == "state":
            return lambda: self
        raise AttributeError(f"The environment is gone, and its stored state has no `{name}`.")

    # JSON has made every key a text.
    def __getitem__(self, name: object) -> Any:
        return super().__getitem__(as_text(name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(as_text(name))

    def get(self, name: object, default: Any = None) -> Any:
        return super().get(as_text(name), default)
