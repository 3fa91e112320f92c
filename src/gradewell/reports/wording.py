"""Formats numbers and users' fields as text, for every kind of report."""

from gradewell.records.conventions import USER_TURNS, named
from gradewell.records.example import SHORT_ID, TEST_CASE
from gradewell.records.time_zone import local_time
from gradewell.records.translation import _
from gradewell.records.values import Fields, as_text
from gradewell.wire.media import named_files

TITLE = ("subject", "title", "제목", "标题", "主题", "標題", "件名")
"""The names of the field that heads an e-mail, a ticket or a post."""
_DEEPEST = 6
_MAIN_FIELDS = ("question", "query", "input", "answer", "output", "response", "content")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(value: float | None, *, signed: bool = False) -> str:
    """A number with two decimals, or more if two would round it to 0 or 1."""
    if value is None:
        return "–"
    value = round(value, 12) + 0.0
    sign, size = "+" if signed and value else "", abs(value)
    if 0 < size < 0.01:
        return f"{value:{sign}.2g}"
    if 0.99 < size < 1:
        digits = next((n for n in range(3, 7) if round(size, n) < 1), 6)
        return f"{value:{sign}.{digits}f}"
    return f"{value:{sign},.{0 if size >= 1000 else 2}f}"


def between(low: float | None, high: float | None, *, signed: bool = False) -> str:
    if low is None or high is None:
        return "–"
    if not signed and high - low > 0.1:
        low, high = round(low, 2), round(high, 2)
    return _(
        "%(low)s to %(high)s", low=figure(low, signed=signed), high=figure(high, signed=signed)
    )


def about(text: str) -> str:
    return _("about %(range)s", range=text)


def with_direction(text: str, lower_is_better: bool) -> str:
    return _("%(text)s (lower is better)", text=text) if lower_is_better else text


def percent(share: float) -> str:
    if 0 < share < 0.001 or 0.999 < share < 1:
        return _("under 0.1%%") if share < 0.5 else _("over 99.9%%")
    return f"{share:.1%}".replace(".0%", "%")


def seconds(value: float) -> str:
    if value < 0.9995:
        return f"{value * 1000:.3g} ms" if value >= 0.001 else f"{value * 1e6:.0f} µs"
    return f"{value:.3g} s" if value < 100 else f"{value:,.0f} s"


def when(moment: float) -> str:
    """A date and time in the local time zone."""
    try:
        return f"{local_time(moment):%Y-%m-%d %H:%M}"
    except (OverflowError, ValueError):  # a client sent a time at the calendar's end
        return "–"


def dollars(value: float) -> str:
    if value >= 0.1 or not value:
        return f"${value:,.2f}"
    return f"${value:.{4 if value >= 0.001 else 6}f}"


def gist(fields: Fields | None, role: str | None = None) -> str:
    """The main text of a trial's inputs or outputs, with each embedded file shown as its type.

    For messages, it is the last text of `role`, or else the last message.
    """
    return named_files(_main_text(fields, role)) if fields else ""


def _main_text(fields: Fields, role: str | None) -> str:
    if USER_TURNS in fields:  # the other outputs are those of the last turn
        fields = {
            name: value for name, value in fields.items() if name not in (USER_TURNS, "turns")
        }
    for name in (x for x in fields if x in ("messages", "choices") or len(fields) == 1):
        if isinstance(value := fields[name], list):
            from gradewell.wire.last_text import last_text

            if text := last_text(name, value, role) or last_text(name, value):
                return text
    if len(fields) == 1:
        [value] = fields.values()
        if isinstance(value, dict) and named(value, TITLE):
            return _main_text(value, role)
        is_texts = isinstance(value, list) and value and all(isinstance(x, str) for x in value)
        return " | ".join(value) if is_texts else as_text(value)
    titles = named(fields, TITLE)
    first = sorted(fields, key=lambda name: (name.lower() not in _MAIN_FIELDS, name not in titles))
    return "; ".join(f"{name}: {as_text(fields[name])}" for name in first)


def in_words(value: object, depth: int = 0) -> str:
    """A value on one line, without JSON's quotation marks."""
    if not value or not isinstance(value, dict | list) or depth > _DEEPEST:
        return as_text(value)
    if isinstance(value, list):
        text = ", ".join(in_words(item, depth + 1) for item in value)
        return f"[{text}]" if depth else text
    text = ", ".join(f"{name}: {in_words(item, depth + 1)}" for name, item in value.items())
    return f"({text})" if depth else text


def short_id(example_id: str) -> str:
    """The start of a generated id, a test's name, or a user's own id in full."""
    if example_id.startswith(TEST_CASE):
        return example_id.rpartition("::")[2]
    return example_id[:SHORT_ID] if len(example_id) >= 4 * SHORT_ID else example_id


def first_few(items: list[str], most: int) -> list[str]:
    """The first items, and a count of the rest."""
    return items[:most] + [_("%(count)s more", count=f"{len(items) - most:,}")] * (
        len(items) > most
    )
