"""Converts any Python value to JSON, so that every output can be stored."""

import dataclasses
import enum
import hashlib
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, time
from typing import Any, TypeVar

import orjson

Fields = dict[str, Any]
T = TypeVar("T")

MAX_DEPTH = 100
"""Anything nested deeper is stored as a note that says so."""

BATCH_BYTES = 4_000_000
"""About how much of users' values a batch or a queue holds, so that memory stays level."""

_LONGEST_KEY = 4000  # a text that may be a credential stays beside each of its names
_SAMPLED = 13  # a prime, so that items of alternating kinds are all sampled
_INT64 = range(-(2**63), 2**64)
_ONLY_JSON = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_SUBCLASS
_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")|(?:[\d.eE+-]*+\[hidden\])+[\d.eE+-]*')

loads = orjson.loads
identity_of = object.__hash__
"""Like `id`, which is several times slower during a run, since it calls our audit hook."""


def dumps(value: object) -> str:
    """JSON text of any value. It never raises."""
    return json_bytes(value).decode()


def quick_json(value: object) -> bytes:
    """JSON to measure or search. It is quicker than `dumps`, since NaN may become null."""
    try:
        return orjson.dumps(value, option=_ONLY_JSON)
    except TypeError:
        return json_bytes(value)


def distinct_json(value: object) -> bytes:
    """JSON of a plain value, in which a shared object or a long text stands only once.

    A trace repeats its history in every span, and this is about as long as one history.
    """
    try:
        return quick_json(_without_repeats(value, set()))
    except (ValueError, RecursionError):
        return json_bytes(value)


def _without_repeats(part: Any, seen: set[int | str]) -> Any:
    kind = type(part)
    if kind is not dict and kind is not list and (kind is not str or len(part) <= _LONGEST_KEY):
        return part
    if (key := part if kind is str else identity_of(part)) in seen:
        return 0
    seen.add(key)
    if kind is list:
        return [_without_repeats(item, seen) for item in part if identity_of(item) not in seen]
    if kind is dict:
        part = part.copy()
        for name, item in part.items():
            if item and (type(item) is not str or len(item) > _LONGEST_KEY):
                part[name] = _without_repeats(item, seen)
    return part


def batched_by_size(
    items: Iterable[T], value_of: Callable[[T], object], most: int = 500, room: int = BATCH_BYTES
) -> Iterator[list[T]]:
    """Lists of the most items, or of about `room` bytes. A sample of the items gives the size."""
    batch: list[T] = []
    size = sampled = 0
    for item in items:
        if len(batch) % _SAMPLED == 0:
            sampled = len(distinct_json(value_of(item)))
        size += sampled
        batch.append(item)
        if len(batch) >= most or size >= room:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def stored_json(text: str) -> Any:
    """Parse stored JSON. The first release could make it invalid, with `[hidden]` for a number."""
    try:
        return loads(text)
    except ValueError:
        mended = _TOKEN.sub(lambda found: found[1] or '"[hidden]"', text)
    try:
        return loads(mended)
    except ValueError:
        return {"output": text}


def plain(value: object) -> Any:
    """A deep copy made only of JSON's types, equal to what the store returns for the value."""
    return loads(json_bytes(value))


def copy_of(value: object) -> Any:
    """A deep copy of a value that is plain already."""
    return loads(orjson.dumps(value))


def as_fields(value: object) -> Fields:
    """A plain copy of a result. One that is not a dict becomes `{"output": ...}`."""
    copy = plain(value)
    is_dict = type(value) is dict or isinstance(value, Mapping)
    return copy if is_dict and type(copy) is dict else plain({"output": copy})


def shallow_fields(record: Any) -> Fields:
    """A dataclass as a dict. Unlike with `asdict`, what its values share stays shared."""
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def map_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy of plain JSON with each text changed. Keys stay as they are."""
    if isinstance(value, dict):
        return {name: map_texts(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def as_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else dumps(value)


def storable(text: str) -> str:
    """The text with lone surrogates and NUL, which databases refuse, written as escapes."""
    if text.isprintable():
        return text
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def folded(text: str) -> str:
    """The text as it is compared in a search: without case, width or Unicode composition."""
    return unicodedata.normalize("NFKC", text).casefold()


def is_blank(value: object) -> bool:
    """Whether a reference is absent. An empty list is not: it expects nothing."""
    return value is None or (isinstance(value, str) and not value.strip())


def canonical(value: object) -> bytes:
    """Equal bytes for plain values that differ only in key order or Unicode composition."""
    encoded = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    if encoded.isascii() or unicodedata.is_normalized("NFC", encoded.decode()):
        return encoded
    composed = unicodedata.normalize("NFC", encoded.decode())
    return orjson.dumps(loads(composed), option=orjson.OPT_SORT_KEYS)


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def fingerprint(*parts: object) -> str:
    """A hash of any values."""
    return digest(canonical(plain(parts)))


def json_bytes(value: object) -> bytes:
    """`dumps` as UTF-8."""
    try:
        encoded = orjson.dumps(value, option=_ONLY_JSON)
        # orjson writes NaN as null, which would hide it. `find` is twice as quick as `in`.
        if encoded.find(b"null") < 0 or loads(encoded) == value:
            return encoded
    except Exception:
        pass
    return orjson.dumps(_readable(value, set()))


def _readable(value: Any, ancestors: set[int]) -> Any:
    try:
        return _converted(value, ancestors)
    except Exception:
        return _described(value)


def _converted(value: Any, ancestors: set[int]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, enum.Enum):
        return _readable(value.value, ancestors)
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, int):
        return int(value) if int(value) in _INT64 else _described(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(float(value))
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode(errors="backslashreplace")
    if isinstance(value, date | time):
        return value.isoformat()
    if identity_of(value) in ancestors:
        return "<cycle>"
    if len(ancestors) >= MAX_DEPTH:
        return f"<nested deeper than {MAX_DEPTH}>"
    ancestors.add(identity_of(value))
    try:
        return _readable_parts(value, ancestors)
    finally:
        ancestors.remove(identity_of(value))


def _readable_parts(value: Any, ancestors: set[int]) -> Any:
    if isinstance(value, Mapping):
        items = list(value.items())
    elif isinstance(value, list | tuple):
        return [_readable(item, ancestors) for item in value]
    elif isinstance(value, set | frozenset):
        return sorted((_readable(item, ancestors) for item in value), key=repr)
    elif hasattr(type(value), "model_dump"):
        # Iterating keeps subclasses' fields and leaves bytes and cycles to us.
        items = list(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        items = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    elif hasattr(type(value), "tolist"):
        return _readable(value.tolist(), ancestors)
    else:
        return _described(value)
    return {as_text(_readable(key, ancestors)): _readable(item, ancestors) for key, item in items}


def _described(value: object) -> str:
    try:
        return storable(str(value))
    except Exception:
        return f"<{type(value).__name__}>"
