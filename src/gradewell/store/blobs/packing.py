"""Splits JSON values into cells and blobs. Only sizes decide, so any framework's values fit."""

from math import isfinite
from typing import Any

import orjson

from gradewell.records.base64_runs import split_at_base64
from gradewell.records.values import Fields, dumps, identity_of, json_bytes, loads, plain
from gradewell.store.blobs import references as kinds
from gradewell.store.blobs.chunking import list_chunks, text_chunks
from gradewell.store.blobs.references import MARKER, hash_of

LONG_TEXT = 1024
"""A string of this many characters is a blob."""
_CHUNKED_TEXT = 16_384
_LARGE_JSON, _LARGE_TEMPLATE = 256, 128
"""An object or a list of this many bytes is a blob, as a message usually is."""
_LONG_LIST = 48
"""Past this many items, the small ones are kept in chunks, which compress far better."""
_DEEPEST = 32

_SCALARS = frozenset((type(None), bool, int))
_MARKER = ord(MARKER)


class Packer:
    """Packs the values of one owner. An object that several of them share is read only once."""

    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}
        """By hash, all that the cells so far need."""
        # By identity. Each entry holds its object, so that no other takes its place in memory.
        self._parts: dict[int, tuple[Any, Any]] = {}
        self._items: dict[int, tuple[Any, bytes]] = {}
        self._texts: dict[str, str] = {}
        self._by_json: dict[bytes, Any] = {}

    def pack(self, value: object) -> str:
        """The value's cell."""
        if known := self._parts.get(identity_of(value)):
            return _json(known[1]).decode()
        data = _json(self._contents(value, 0))
        return (_json(self._json_reference(data)) if _is_large(data) else data).decode()

    def pack_entries(self, fields: Fields) -> str:
        """A cell in which SQL can still read each key, each short value and the tags."""

        def entry(name: str, value: Any) -> Any:
            data = json_bytes(value)
            stays = _MARKER not in data and (len(data) < LONG_TEXT or name == "tags")
            return value if stays else self._part(value, 1)

        return dumps({name: entry(name, value) for name, value in fields.items()})

    def add(self, data: bytes) -> str:
        """Keep these bytes whole. It returns their hash."""
        self.blobs[found := hash_of(data)] = data
        return found

    def _reference(self, kind: str, data: bytes) -> str:
        return MARKER + kind + self.add(data)

    def _json_reference(self, data: bytes) -> str:
        return self._reference(kinds.TEMPLATE if _MARKER in data else kinds.JSON, data)

    def _part(self, value: Any, depth: int) -> Any:
        """A reference to the value, or the value with references to its large parts."""
        if known := self._parts.get(identity_of(value)):
            return known[1]
        if type(value) is str:
            return self.text(value)
        part = self._contents(value, depth)
        if type(part) in (dict, list) and _is_large(data := _json(part)):
            part = self._json_reference(data)
        self._parts[identity_of(value)] = value, part
        return part

    def _contents(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind in _SCALARS:
            return value
        if kind is float:
            return value if isfinite(value) else str(value)
        if kind is str:
            return self.text(value)
        if depth >= _DEEPEST:
            return self._reference(kinds.JSON, json_bytes(value))
        depth += 1
        if kind is dict:
            copy = value.copy()
            for name, item in value.items():
                if (kind := type(item)) is str:
                    if len(item) >= LONG_TEXT or MARKER in item:
                        copy[name] = self.text(item)
                elif kind not in _SCALARS and (kind not in (dict, list) or item):
                    copy[name] = self._part(item, depth)
            return copy
        if kind is not list:
            return self._contents(plain(value), depth)
        if len(value) <= _LONG_LIST:
            # Most items are messages that an earlier span had.
            known = map(self._parts.get, map(identity_of, value))
            pairs = zip(value, known, strict=True)
            return [each[1] if each else self._listed(item, depth) for item, each in pairs]
        chunks = list_chunks(self._item(item, depth) for item in value)
        return self._joined(kinds.CHUNKED_LIST, [self._chunk(items) for items in chunks])

    def _listed(self, value: Any, depth: int) -> Any:
        """`_part` for an item of a short list. A message with no long text is kept whole."""
        if type(value) is not dict or len(data := json_bytes(value)) >= _CHUNKED_TEXT:
            return self._part(value, depth)
        # A client sends the same message in many spans, and each time it is a new object.
        if (part := self._by_json.get(data)) is None:
            if len(data) >= LONG_TEXT or _MARKER in data:
                part = self._part(value, depth)
            else:
                part = self._json_reference(data) if _is_large(data) else loads(data)
            self._by_json[data] = part
        self._parts[identity_of(value)] = value, part
        return part

    def _item(self, value: Any, depth: int) -> bytes:
        """The JSON of an item of a long list."""
        if type(value) in _SCALARS or type(value) is float:
            return json_bytes(value)
        if (known := self._items.get(identity_of(value))) is None:
            data = _json(self._contents(value, depth))
            if len(data) >= LONG_TEXT:
                data = json_bytes(self._json_reference(data))
            known = self._items[identity_of(value)] = value, data
        return known[1]

    def _chunk(self, items: list[bytes]) -> str:
        return self._json_reference(b"[%s]" % b",".join(items))

    def _joined(self, kind: str, parts: list[str]) -> str:
        """A reference to what the parts make together. Very many parts are chunked in turn."""
        if len(parts) == 1:
            return parts[0]
        chunks = list(list_chunks(map(json_bytes, parts)))
        if len(chunks) == 1:
            return self._reference(kind, json_bytes(parts))
        listed = self._joined(kinds.CHUNKED_LIST, list(map(self._chunk, chunks)))
        return self._reference(kind, json_bytes(listed))

    def text(self, text: str) -> str:
        """A short text as it is, or the reference to a long one."""
        if len(text) < LONG_TEXT and MARKER not in text:
            return text
        if (known := self._texts.get(text)) is None:
            data = text.encode(errors="backslashreplace")
            if len(text) < _CHUNKED_TEXT:
                known = self._reference(kinds.TEXT, data)
            else:
                known = self._joined(kinds.CHUNKED_TEXT, self._text_parts(data))
            self._texts[text] = known
        return known

    def _text_parts(self, data: bytes) -> list[str]:
        """A file stays whole, so it is one blob whatever text is around it."""
        parts = []
        for piece, is_file in split_at_base64(data):
            if is_file:
                parts.append(self._reference(kinds.BASE64, piece))
            elif len(piece) < LONG_TEXT:
                parts.append(self.text(piece.decode()))
            else:
                parts += (self._reference(kinds.TEXT, chunk) for chunk in text_chunks(piece))
        return parts


def _json(part: Any) -> bytes:
    try:
        return orjson.dumps(part)
    except TypeError:  # a huge number, a lone surrogate, or a key that is not a string
        return json_bytes(part)


def _is_large(data: bytes) -> bool:
    return len(data) >= _LARGE_JSON or (len(data) >= _LARGE_TEMPLATE and _MARKER in data)
