"""Terminal output, with users' text escaped."""

import re
import sys
from collections.abc import Iterable
from typing import TextIO

import orjson
from rich.console import Console
from rich.text import Text

from gradewell.records.audience import worded
from gradewell.records.values import Fields, storable

# Escape sequences could redraw the screen, and bidirectional controls could reorder its text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDTH_OFF_SCREEN = 120
_JSON_OPTIONS = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY


def safe(text: str, most: int | None = None, style: str = "") -> Text:
    """Escape text for a terminal. With `most`, cut it to one line of that many cells."""
    if most is not None:
        text = " ".join(text[: most * 20].split())
    shown = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], storable(text.replace("\r\n", "\n")))
    drawn = Text(shown, style=style)
    if most is not None:
        drawn.truncate(most, overflow="ellipsis")
    return drawn


def out() -> Console:
    """The console for results: stdout."""
    return _console(sys.stdout)


def err() -> Console:
    """The console for progress, notes and errors: stderr."""
    return _console(sys.stderr)


def note(text: str, style: str = "dim") -> None:
    """Print one line on stderr. It is not wrapped, so a command in it can be copied."""
    err().print(safe(worded(text), style=style), soft_wrap=True)


def print_json(value: object) -> None:
    """Print JSON on stdout, always as UTF-8."""
    sys.stdout.flush()
    sys.stdout.buffer.write(orjson.dumps(value, option=_JSON_OPTIONS))
    sys.stdout.buffer.flush()


def print_json_list(fields: Fields, name: str, items: Iterable[object]) -> None:
    """Print `fields` with one more field, a list that is never in memory at once."""
    opening = orjson.dumps(fields | {name: []}).removesuffix(b"]}")
    sys.stdout.flush()
    sys.stdout.buffer.write(opening)
    for number, item in enumerate(items):
        sys.stdout.buffer.write(b"," * bool(number) + orjson.dumps(item, option=_JSON_OPTIONS))
    sys.stdout.buffer.write(b"]}\n")
    sys.stdout.buffer.flush()


def _console(stream: TextIO) -> Console:
    width = None if stream.isatty() else _WIDTH_OFF_SCREEN
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=width)
