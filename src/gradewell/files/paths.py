"""Nested fields, named by a dotted path such as `answers.text` or `turns.0.question`."""

from typing import Any


def value_at(value: Any, path: str) -> Any:
    """The value at a path, or None. A name after a list picks that field of every item."""
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        if path in value:
            return value[path]
        return value_at(value.get(step), rest) if rest else None
    if not isinstance(value, list):
        return None
    if step.removeprefix("-").isdecimal():
        item = value[int(step)] if -len(value) <= int(step) < len(value) else None
        return value_at(item, rest) if rest else item
    return [found for item in value if (found := value_at(item, path)) is not None] or None


def without_path(value: Any, path: str) -> Any:
    """A copy of the value that lacks what the path names."""
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        kept = {name: item for name, item in value.items() if name != path}
        return kept | {step: without_path(value[step], rest)} if rest and step in kept else kept
    if not isinstance(value, list):
        return value
    if not step.removeprefix("-").isdecimal():
        return [without_path(item, path) for item in value]
    place = int(step) + (len(value) if int(step) < 0 else 0)
    if rest:
        return [without_path(item, rest) if n == place else item for n, item in enumerate(value)]
    return [item for n, item in enumerate(value) if n != place]


def last_name(path: str) -> str:
    """What the field at a path is called: `text` for `answers.text.0`."""
    names = [step for step in path.split(".") if not step.removeprefix("-").isdecimal()]
    return names[-1] if names else path
