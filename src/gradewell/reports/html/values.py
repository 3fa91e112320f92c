"""Any JSON value as HTML for people: named fields, lists and tables in place of brackets."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import orjson
from markupsafe import Markup

from gradewell.records.translation import ngettext
from gradewell.records.values import dumps
from gradewell.reports.html.text import IN_FULL, escaped, in_full, marked
from gradewell.wire.media import named_files
from gradewell.wire.shapes import decoded

_DEEPEST, _MOST_COLUMNS, _LONGEST_CELL, _LONGEST_LINE = 5, 6, 40, 100
_COST_OF_TAGS = 20


def readable(value: object, most: int = IN_FULL) -> Markup:
    """A text that is JSON is drawn as its value. About `most` characters are shown in all."""
    return Markup(_Drawing(most).of(value, 0))


def as_json(value: object, most: int = IN_FULL) -> Markup:
    try:
        text = orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    except orjson.JSONEncodeError:  # nested too deep for it, or a very large integer
        text = dumps(value)
    return Markup('<div class="code json">{}</div>').format(
        in_full(named_files(text), most=most, boxed=False)
    )


class _Drawing:
    """It builds plain strings, since `Markup` is slow for the thousands of values on a page."""

    def __init__(self, room: int) -> None:
        self._room = room

    def of(self, value: Any, depth: int) -> str:
        value = decoded(value)
        if isinstance(value, str) and value:
            return self._text(value)
        if depth >= _DEEPEST or not _is_nested(value):
            return f'<span class="code">{self._text(dumps(value))}</span>'
        if isinstance(value, dict):
            rows = (self._field(name, item, depth) for name, item in value.items())
            return self._within_room('<dl class="fields">', rows, "</dl>", len(value))
        if _is_table(value):
            head = "".join(f'<th scope="col">{_name(name)}</th>' for name in value[0])
            start = f'<div class="scroll" tabindex="0"><table class="cells"><thead><tr>{head}</tr>'
            rows = (self._row(item, depth) for item in value)
            end = "</tbody></table></div>"
            return self._within_room(f"{start}</thead><tbody>", rows, end, len(value))
        items = (f"<li>{self.of(item, depth + 1)}</li>" for item in value)
        return self._within_room('<ol class="items">', items, "</ol>", len(value))

    def _text(self, text: str) -> str:
        # One long text must not hide the short fields after it, so it takes only half the room.
        most = max(self._room, _LONGEST_LINE)
        self._room -= min(len(text), most // 2) + _COST_OF_TAGS
        if len(text) <= _LONGEST_CELL:
            return _name(text)
        return str(in_full(named_files(text), most=most, boxed=False))

    def _field(self, name: str, item: object, depth: int) -> str:
        wide = ' class="wide"' if _is_nested(item := decoded(item)) else ""
        return f"<dt{wide}>{_name(name)}</dt><dd{wide}>{self.of(item, depth + 1)}</dd>"

    def _row(self, item: dict[str, Any], depth: int) -> str:
        cells = "".join(f"<td>{self.of(each, depth + 1)}</td>" for each in item.values())
        return f"<tr>{cells}</tr>"

    def _within_room(self, start: str, parts: Iterable[str], end: str, count: int) -> str:
        shown = []
        for part in parts:
            shown.append(part)
            if self._room <= 0:
                break
        if left := count - len(shown):
            note = ngettext("%(num)s more item", "%(num)s more items", left)
            end += f'<span class="cut">… {escaped(note)}</span>'
        return start + "".join(shown) + end


def _name(text: str) -> str:
    return _short(text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…")


@lru_cache(maxsize=4096)
def _short(text: str) -> str:
    """Names and short values are repeated in every item of a list."""
    return str(marked(text))


def _is_nested(value: object) -> bool:
    """A short list of plain values, or a vector, reads better as one line of JSON."""
    if not isinstance(value, list):
        return isinstance(value, dict) and bool(value)
    if all(isinstance(item, int | float) for item in value):
        return False
    return any(isinstance(item, dict | list) for item in value) or len(dumps(value)) > _LONGEST_LINE


def _is_table(items: list[Any]) -> bool:
    names = list(items[0]) if isinstance(items[0], dict) and items[1:] else []
    return 1 < len(names) <= _MOST_COLUMNS and all(
        isinstance(item, dict)
        and list(item) == names
        and all(not _is_nested(x) and len(str(x)) <= _LONGEST_CELL for x in item.values())
        for item in items
    )
