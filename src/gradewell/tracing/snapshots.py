"""Copies the values that pass through spans, as they are at that moment.

An agent passes its whole history to every step. So the spans of a trial share one copy of each
message while it is unchanged, and one object for each long text. The store relies on that to handle
each only once. Nothing may change a copy.
"""

import string
from operator import attrgetter
from typing import Any

from gradewell.records.values import Fields, identity_of, plain, storable

MAX_TEXT_IN_TRIAL = 100_000_000
"""Characters in a trial's distinct long texts. One that does not fit is cut to `SHORT_TEXT`."""
SHORT_TEXT = 1_000

_KEY_CHARACTERS = string.ascii_letters + string.digits + "-_+/="
_EXTRA_FIELDS = attrgetter("__pydantic_extra__")
_DEEPEST = 32


class Snapshots:
    """The copies of one trial. They equal what `plain` gives, and cost far less."""

    def __init__(self) -> None:
        self.has_cut = False
        self._room = MAX_TEXT_IN_TRIAL
        self._numbers = 0
        self._texts: dict[str, str] = {}
        self._history: list[Any] = []
        self._messages: dict[int, Fields] = {}
        """The last copy of each message, by its id. It is used only if it still equals that."""

    def fields(self, value: object, name: str) -> Fields:
        """A copy of any value. One that is not a dict goes under this name."""
        copy = self.copy(value)
        return copy if type(copy) is dict else {name: copy}

    def copy(self, value: object) -> Any:
        try:
            return self._copy(value, _DEEPEST)
        except Exception:  # a cycle, deep nesting, or a change by another thread
            return plain(value)

    def _copy(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            return value if len(value) <= SHORT_TEXT and value.isascii() else self._text(value)
        if not depth:
            raise RecursionError
        if kind is dict:
            return self._shared(value, value, depth - 1) if value else {}
        if kind is list or kind is tuple:
            if len(value) > 1 and hasattr(type(value[0]), "__pydantic_extra__"):
                return self._models(value, depth - 1)
            return [self._copy(item, depth - 1) for item in value]
        if value is None:
            return None
        if kind is bool or kind is int or kind is float:
            self._numbers += 1
            return value if -1e18 < value < 1e18 else plain(value)
        if hasattr(kind, "__pydantic_extra__"):  # as LangChain's messages and SDKs' replies are
            extra = value.__pydantic_extra__
            return self._shared(value, vars(value) | extra if extra else vars(value), depth - 1)
        return self._copy(plain(value), depth)

    def _models(self, models: Any, depth: int) -> list[Any]:
        """A history usually starts with the last one, which one comparison can confirm."""
        start = self._history
        head = models[: len(start)]
        try:
            if any(map(_EXTRA_FIELDS, head)) or [*map(vars, head)] != start:
                start = []
        except (AttributeError, ValueError):  # an item is not a model, or holds an array
            start = []
        if len(start) == len(models):
            return start
        copy = start + [self._copy(item, depth) for item in models[len(start) :]]
        if "content" in copy[0]:
            self._history = copy
        return copy

    def _shared(self, value: object, fields: dict[Any, Any], depth: int) -> Fields:
        """A message's last copy if that is still right, and else a new copy."""
        is_message = "role" in fields or "type" in fields
        if not is_message and fields is value:
            return self._dict(fields, depth)
        known = self._messages.get(identity_of(value)) if is_message else None
        try:
            if known and known == fields:
                return known
        except ValueError:  # it holds an array
            pass
        if type(value) is not dict:
            fields = {name: item for name, item in fields.items() if not name.startswith("_")}
        numbers, copy = self._numbers, self._dict(fields, depth)
        if known and known == copy:  # it holds values that JSON lacks
            return known
        # A new dict may get an old one's id, and `==` would take its 1 for the old one's True.
        if is_message and (type(value) is not dict or numbers == self._numbers):
            self._messages[identity_of(value)] = copy
        return copy

    def _dict(self, fields: dict[Any, Any], depth: int) -> Fields:
        copy = fields.copy()
        for name, item in copy.items():
            if type(name) is not str or not name.isascii():
                return {next(iter(plain({n: 0}))): self._copy(v, depth) for n, v in fields.items()}
            is_short_text = type(item) is str and len(item) <= SHORT_TEXT and item.isascii()
            if not is_short_text and item is not None:
                copy[name] = self._copy(item, depth)
        return copy

    def _text(self, text: str) -> str:
        if len(text) <= SHORT_TEXT:
            return _encodable(text)
        if known := self._texts.get(text):
            return known
        if len(text) > self._room:
            self.has_cut = True
            return cut(text, SHORT_TEXT, len(text))
        self._room -= len(text)
        return self._texts.setdefault(text, _encodable(text))


def cut(text: str, most: int, size: int, gap: str = "") -> str:
    """The start of a text of this size, with a note if that is not all of it."""
    if size > most:
        # Cut between words, since half of a key could not be recognised and hidden.
        whole_words = text[: most + 1].rstrip(_KEY_CHARACTERS)[:most]
        text = whole_words if 0 < len(whole_words) > most - SHORT_TEXT else text[:most]
        text += f"{gap}[{size - len(text)} more characters]"
    return text if text.isascii() and "\0" not in text else storable(text)


def _encodable(text: str) -> str:
    """The same object, unless it holds half of a surrogate pair."""
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace").decode()
    return text
