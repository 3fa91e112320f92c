"""Reads and validates the fields of a client's request."""

import json
import re
from collections.abc import Mapping
from typing import Any

from gradewell.records.errors import BadInput
from gradewell.records.values import Fields, loads, plain, storable
from gradewell.wire.times import seconds_of

_HEX = re.compile("[0-9a-f]{32}")
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_LARGEST = 2**31 - 1
_LONGEST_NAME = 500


def json_in(data: bytes | str, what: str) -> Any:
    try:
        return loads(data)
    except ValueError:
        pass
    try:  # JavaScript writes half an emoji as an escape, and Python writes NaN
        return plain(json.loads(data))
    except (ValueError, RecursionError):
        raise BadInput(f"{what} is not JSON, or is nested too deeply.") from None


def uuid_in(value: object, what: str = "An id") -> str:
    """As the store keeps it: 32 hexadecimal digits."""
    if isinstance(value, str) and _HEX.fullmatch(digits := value.replace("-", "").lower()):
        return digits
    raise BadInput(f"{what} must be a UUID, not {value!r:.80}.")


def dashed(digits: str | None) -> str | None:
    if digits is None:
        return None
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


class FieldReader:
    """A JSON object or a query string. A field that is null or absent reads as None."""

    __slots__ = ("fields",)

    def __init__(self, fields: object, what: str = "The body") -> None:
        if not isinstance(fields, dict):
            raise BadInput(f"{what} must be a JSON object.")
        self.fields: Fields = fields

    def text(self, name: str) -> str | None:
        value = self.fields.get(name)
        if value is not None and not isinstance(value, str):
            raise BadInput(f"`{name}` must be text.")
        return value if value is None or value.isprintable() else storable(value)

    def short(self, name: str) -> str | None:
        """Text that names something, and so must fit an index. Blank reads as None."""
        value = self.text(name)
        if value and len(value) > _LONGEST_NAME:
            raise BadInput(f"`{name}` may have at most {_LONGEST_NAME} characters.")
        return value if value and value.strip() else None

    def name(self, name: str = "name") -> str:
        if (value := self.short(name)) is None:
            raise BadInput(f"`{name}` is required.")
        return value

    def uuid(self, name: str) -> str | None:
        value = self.fields.get(name)
        return None if value is None else uuid_in(value, f"`{name}`")

    def time(self, name: str) -> float | None:
        return seconds_of(self.fields.get(name))

    def flag(self, name: str) -> bool | None:
        value = self.fields.get(name)
        if value is not None and str(value).lower() not in _TRUTHS:
            raise BadInput(f"`{name}` must be true or false.")
        return None if value is None else _TRUTHS[str(value).lower()]

    def count(self, name: str, default: int = 0, most: int = _LARGEST) -> int:
        value = self.fields.get(name)
        if value is not None and not re.fullmatch("[0-9]{1,30}", str(value)):
            raise BadInput(f"`{name}` must be a whole number, 0 or more.")
        return default if value is None else min(int(value), most)

    def object(self, name: str) -> Fields | None:
        """In a query string it is JSON text."""
        value = self.fields.get(name)
        value = json_in(value, f"`{name}`") if isinstance(value, str) else value
        return None if value is None else FieldReader(value, f"`{name}`").fields

    def inner(self, name: str) -> "FieldReader":
        return FieldReader(self.object(name) or {})

    def items(self, name: str) -> list[Any] | None:
        """A lone value counts as a list of one."""
        value = self.fields.get(name)
        return value if value is None or isinstance(value, list) else [value]

    def texts(self, name: str) -> list[str] | None:
        items = self.items(name)
        if items is not None and not all(isinstance(item, str) for item in items):
            raise BadInput(f"`{name}` must be a list of texts.")
        return None if items is None else list(map(storable, items))

    def uuids(self, name: str) -> list[str] | None:
        items = self.items(name)
        return None if items is None else [uuid_in(item, f"Each of `{name}`") for item in items]

    def refuse(self, *names: str) -> None:
        """For options that would change the answer, and so can't be ignored."""
        for name in names:
            if self.fields.get(name):
                raise BadInput(f"gradewell does not support `{name}`. Leave it out.")


def contains(whole: Any, part: Any) -> bool:
    """Whether JSON holds all that `part` does, as PostgreSQL's `@>` has it."""
    if isinstance(part, Mapping):
        return isinstance(whole, Mapping) and all(
            name in whole and contains(whole[name], item) for name, item in part.items()
        )
    if isinstance(part, list) and isinstance(whole, list):
        return all(any(contains(each, item) for each in whole) for item in part)
    return bool(whole == part) and isinstance(whole, bool) == isinstance(part, bool)
