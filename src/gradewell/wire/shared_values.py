"""Parses an agent's history once for each request. A graph sends all of it with most spans."""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, AnyStr, Generic

from gradewell.records.values import loads

_LONG = 1024
_COMPARED = 4  # a span ends after those inside it, so histories arrive only roughly in order


class SharedValues(Generic[AnyStr]):
    """A JSON parser whose values share what their texts repeat. The store then packs it once."""

    def __init__(self, parse: Callable[[AnyStr], Any]) -> None:
        self._parse: Callable[[AnyStr], Any] = parse
        self._by_start: defaultdict[AnyStr, deque[tuple[AnyStr, Any]]] = defaultdict(deque)

    def __call__(self, text: AnyStr) -> Any:
        if len(text) < _LONG:
            return self._parse(text)
        # Comparing two texts is many times quicker than hashing one.
        recent = self._by_start[text[: _LONG // 4]]
        for earlier, value in recent:
            if earlier == text:
                return value
        grown = (_grown(text, *each) for each in recent)
        value = next(filter(None, grown), None) or self._parse(text)
        recent.appendleft((text, value))
        if len(recent) > _COMPARED:
            recent.pop()
        return value


def _grown(text: AnyStr, earlier: AnyStr, value: Any) -> Any:
    """The value of `text`, if it is the earlier text with more items at the end of its list.

    The list may be the only entry of an object or a list, as in `{"messages": [[...]]}`.
    """
    wrappers = []
    while type(value) in (dict, list) and len(value) == 1:
        [inner] = value.values() if type(value) is dict else value
        if type(inner) is not list:
            break
        wrappers.append(value)
        value = inner
    opening, comma, closers = ("[", ",", "]}") if isinstance(text, str) else (b"[", b",", b"]}")
    end = len(earlier) - len(wrappers) - 1
    if type(value) is not list or not value or earlier[end:].strip(closers):
        return None
    if not (text.startswith(earlier[:end] + comma) and text.endswith(earlier[end:])):
        return None
    try:
        more = loads(opening + text[end + 1 : len(text) - len(wrappers)])
    except ValueError:
        return None
    value = value + more
    for wrapper in reversed(wrappers):
        value = dict.fromkeys(wrapper, value) if type(wrapper) is dict else [value]
    return value if more else None
