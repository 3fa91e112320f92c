"""Copies the values that pass through spans, as they are at that moment.

An agent passes its whole history to every step. So the spans of a trial share one copy of each
message while it is unchanged, and one object for each long text. The store relies on that to handle
each only once. Nothing may change a copy.
"""

import string
from typing import Any

from gradewell.records.values import Fields, plain, storable

MAX_TEXT_IN_TRIAL = 100_000_000
"""Characters in a trial's distinct long texts. One that does not fit is cut to `SHORT_TEXT`."""
SHORT_TEXT = 1_000

_KEY_CHARACTERS = string.ascii_letters + string.digits + "-_+/="
_DEEPEST = 32


class Snapshots:
    """The copies of one trial. They equal what `plain` gives, and cost far less."""

    def __init__(self) -> None:
        self.has_cut = False
        self._room = MAX_TEXT_IN_TRIAL
        self._texts: dict[str, str] = {}
        self._known: dict[int, tuple[object, Fields]] = {}
        """By id, a dict or model and its last copy. It is held so that its id is not reused."""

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
            return self._dict(value, depth - 1)
        if kind is list or kind is tuple:
            return [self._item(item, depth - 1) for item in value]
        if value is None or kind is bool:
            return value
        if kind is int or kind is float:
            return value if -1e18 < value < 1e18 else plain(value)
        if _is_model(value):
            return self._item(value, depth - 1)
        return self._copy(plain(value), depth)

    def _item(self, value: Any, depth: int) -> Any:
        """The last copy of a dict or model if that is still right, and else a new one."""
        known = self._known.get(id(value))
        if type(value) is dict:
            fields = value
        elif known or _is_model(value):
            extra = value.__pydantic_extra__
            fields = value.__dict__ | extra if extra else value.__dict__
        else:
            return self._copy(value, depth)
        try:
            if known and known[1] == fields:
                return known[1]
        except ValueError:  # it holds an array
            pass
        copy = self._dict(fields, depth) if type(value) is dict else self._model(value, depth)
        if known and known[1] == copy:  # it holds values that JSON lacks
            return known[1]
        self._known[id(value)] = value, copy
        return copy

    def _model(self, model: Any, depth: int) -> Fields:
        fields = {name: item for name, item in model.__dict__.items() if name[0] != "_"}
        return self._dict(fields | (model.__pydantic_extra__ or {}), depth)

    def _dict(self, fields: dict[Any, Any], depth: int) -> Fields:
        copy = {}
        for name, item in fields.items():
            if type(name) is not str or not name.isascii():
                (name,) = plain({name: None})
            copy[name] = item if item is None else self._copy(item, depth)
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


def _is_model(value: object) -> bool:
    """Whether it is a Pydantic model, as LangChain's messages and most SDKs' replies are."""
    return hasattr(type(value), "__pydantic_extra__")
