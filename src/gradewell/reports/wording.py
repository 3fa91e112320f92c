"""Formats numbers and users' fields as text, for every kind of report."""

from gradewell.records.conventions import USER_TURNS
from gradewell.records.example import SHORT_ID, TEST_CASE
from gradewell.records.time_zone import local_time
from gradewell.records.values import Fields, as_text
from gradewell.wire.media import named_files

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
    return f"{figure(low, signed=signed)} to {figure(high, signed=signed)}"


def percent(share: float) -> str:
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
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
    if len(fields) == 1 and _is_conversation(only := next(iter(fields.values()))):
        fields = {"messages": only}
    is_response = isinstance(fields.get("choices"), list)  # of Chat Completions
    if is_response or isinstance(fields.get("messages"), list):
        from gradewell.wire.messages import messages_in

        messages = messages_in(fields.get("messages") or {"choices": fields.get("choices")}) or []
        of_role = (each for each in reversed(messages) if each.role == role)
        for message in (*of_role, *messages[-1:]):
            if message.text.strip():
                return message.text
    if len(fields) == 1:
        [value] = fields.values()
        is_texts = isinstance(value, list) and value and all(isinstance(x, str) for x in value)
        return " | ".join(value) if is_texts else as_text(value)
    first = sorted(fields, key=lambda name: name.lower() not in _MAIN_FIELDS)
    return "; ".join(f"{name}: {as_text(fields[name])}" for name in first)


def _is_conversation(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(x, dict) and "role" in x for x in value)


def short_id(example_id: str) -> str:
    """The start of a generated id, a test's name, or a user's own id in full."""
    if example_id.startswith(TEST_CASE):
        return example_id.rpartition("::")[2]
    return example_id[:SHORT_ID] if len(example_id) >= 4 * SHORT_ID else example_id


def first_few(items: list[str], most: int) -> list[str]:
    """The first items, and a count of the rest."""
    return items[:most] + [f"{len(items) - most:,} more"] * (len(items) > most)
