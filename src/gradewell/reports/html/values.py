"""Any JSON value as HTML for people: named fields, lists and tables in place of brackets."""

from typing import Any

import orjson
from markupsafe import Markup

from gradewell.records.translation import ngettext
from gradewell.records.values import dumps
from gradewell.reports.html.text import IN_FULL, excerpt, in_full
from gradewell.wire.media import named_files
from gradewell.wire.shapes import decoded

_DEEPEST, _MOST_COLUMNS, _LONGEST_CELL, _LONGEST_LINE = 5, 6, 40, 100
_COST_OF_TAGS = 20
_CODE = Markup('<span class="code">{}</span>')


def readable(value: object, most: int = IN_FULL) -> Markup:
    """A text that is JSON is drawn as its value. About `most` characters are shown in all."""
    return _Drawing(most).of(value, 0)


def as_json(value: object, most: int = IN_FULL) -> Markup:
    try:
        text = orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    except orjson.JSONEncodeError:  # nested too deep for it, or a very large integer
        text = dumps(value)
    return Markup('<div class="code json">{}</div>').format(
        in_full(named_files(text), most=most, boxed=False)
    )


class _Drawing:
    def __init__(self, room: int) -> None:
        self._room = room

    def of(self, value: Any, depth: int) -> Markup:
        value = decoded(value)
        if isinstance(value, str) and value:
            return self._text(value)
        if depth >= _DEEPEST or not _is_nested(value):
            return _CODE.format(self._text(dumps(value)))
        if isinstance(value, dict):
            rows = (self._field(name, item, depth) for name, item in value.items())
            return self._within_room('<dl class="fields">{}</dl>', rows, len(value))
        if _is_table(value):
            head = Markup().join(Markup('<th scope="col">{}</th>').format(x) for x in value[0])
            return Markup('<div class="scroll" tabindex="0">{}</div>').format(
                self._within_room(
                    '<table class="cells"><thead><tr>{head}</tr></thead><tbody>{}</tbody></table>',
                    (self._row(item, depth) for item in value),
                    len(value),
                    head=head,
                )
            )
        items = (Markup("<li>{}</li>").format(self.of(item, depth + 1)) for item in value)
        return self._within_room('<ol class="items">{}</ol>', items, len(value))

    def _text(self, text: str) -> Markup:
        text = named_files(text)
        # One long text must not hide the short fields after it, so it takes only half the room.
        most = max(self._room, _LONGEST_LINE)
        self._room -= min(len(text), most // 2) + _COST_OF_TAGS
        return in_full(text, most=most, boxed=False)

    def _field(self, name: str, item: object, depth: int) -> Markup:
        wide = Markup(' class="wide"') if _is_nested(decoded(item)) else ""
        row = Markup("<dt{0}>{1}</dt><dd{0}>{2}</dd>")
        return row.format(wide, excerpt(name, most=80), self.of(item, depth + 1))

    def _row(self, item: dict[str, Any], depth: int) -> Markup:
        cells = (Markup("<td>{}</td>").format(self.of(x, depth + 1)) for x in item.values())
        return Markup("<tr>{}</tr>").format(Markup().join(cells))

    def _within_room(self, frame: str, parts: Any, count: int, **named: Markup) -> Markup:
        shown = []
        for part in parts:
            shown.append(part)
            if self._room <= 0:
                break
        html = Markup(frame).format(Markup().join(shown), **named)
        if left := count - len(shown):
            note = ngettext("%(num)s more item", "%(num)s more items", left)
            html += Markup('<span class="cut">… {}</span>').format(note)
        return html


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
