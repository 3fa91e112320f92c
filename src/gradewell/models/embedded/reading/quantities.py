"""Amounts, dates, times and identifiers, and how well one agrees with another."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gradewell.models.embedded.reading import units
from gradewell.models.embedded.reading.numerals import Numeral, find_numerals
from gradewell.models.embedded.reading.units import Unit
from gradewell.records.scripts import HANGUL

_CALENDAR = {"year", "month", "date", "weekday", "clock", "century", "rate"}
_UNITLESS = {"", "count"}
# Conversions are rounded: 30 days make a month, and 10 km make 6.2 miles.
_CONVERSION = 0.015


@dataclass(frozen=True, slots=True)
class Quantity:
    number: float
    unit: Unit
    start: int
    end: int
    text: str = ""
    step: float = 1.0
    """What its last digit counts: 0.1 in 2.5, and 100,000 in 2.5 million."""
    firm: bool = True
    """False for "one" or 사원 (a worker, or four won), which confirm a number and refute none."""
    side: int = 0
    """-1 for "up to" or "before", and 1 for "over" or "after"."""
    falls: bool = False
    """Whether words may give it a minus sign, as in "fell by 3%"."""

    @property
    def kind(self) -> str:
        return self.unit.kind

    @property
    def is_identifier(self) -> bool:
        return math.isnan(self.number)

    def agreement(self, other: "Quantity", scale: float = 1.0) -> float:
        """1 for the same value, less if it is rounded, and 0 for another.

        `scale` is that of a question that asks "in millions", which either side may leave out.
        """
        if self.is_identifier or other.is_identifier:
            return float(self.text.casefold() == other.text.casefold())
        kinds = {self.kind, other.kind}
        if kinds == {"year"}:
            return float(self.number == other.number)
        if "year" in kinds:  # or a count that looks like one
            one, two = (
                replace(q, unit=units.BARE) if q.kind == "year" else q for q in (self, other)
            )
            return one.agreement(two, scale)
        if self.side * other.side < 0 or (not self.is_comparable(other) and len(kinds) > 1):
            return float(kinds == {"date", "time"} and self.number == other.number)
        if "clock" in kinds:
            period = 24 if self.unit == other.unit == units.CLOCK else 12
            return float(abs(self.number - other.number) % period < 1e-6)
        if len(kinds) == 1 and self.unit != other.unit:
            mine, theirs = self.number * self.unit.size, other.number * other.unit.size
            return float(math.isclose(mine, theirs, rel_tol=_CONVERSION))
        factors = {1.0: 1.0}
        if kinds == {"", "percent"} or kinds == {"times", "percent"}:
            factors[100 if self.kind == "percent" else 0.01] = 1.0
        for unscaled, scaled, power in [(self, other, -1), (other, self, 1)]:
            if unscaled.step <= 1 and not kinds & _CALENDAR:
                if (
                    scale == 1 and unscaled.kind == "" and scaled.step > 1
                ):  # 5818 for $5,818 million
                    factors |= {(1000.0**n) ** power: 0.8 for n in (1, 2, 3)}
                factors[scale**power] = 1.0
        return max(trust * self._closeness(other, by) for by, trust in factors.items())

    def _closeness(self, other: "Quantity", factor: float) -> float:
        mine, theirs = self.number, other.number * factor
        if (mine < 0 and other.falls) or (theirs < 0 and self.falls):
            mine, theirs = abs(mine), abs(theirs)
        gap, size = abs(mine - theirs), max(abs(mine), abs(theirs))
        if gap <= size * 1e-9:
            return 1.0
        step = max(self.step, other.step * factor)
        if gap <= step * 0.501 and gap <= size * 0.06:
            return 0.8
        return 0.5 if step != 1 and gap <= size * 0.003 else 0.0

    def is_comparable(self, other: "Quantity") -> bool:
        """Whether the two could be values of one thing."""
        kinds = {self.kind, other.kind}
        if len(kinds) == 1 or kinds in ({"times", "percent"}, {"", "date"}):
            return True
        is_amount = not (self.is_identifier or other.is_identifier or kinds & _CALENDAR)
        return is_amount and bool(kinds & _UNITLESS)

    def rivals(self, other: "Quantity") -> bool:
        """Whether `other` could stand in this one's place."""
        same_number = self.number == other.number and not {self.kind, other.kind} & _CALENDAR
        return other.firm and (same_number or self.is_comparable(other))


_IDENTIFIER = re.compile(
    r"(?<![\w-])(?P<flag>--?[A-Za-z][\w-]*)"
    r"|(?<![\w.$])(?!(?:USD|EUR|KRW|RMB|CNY)\d)(?P<code>[A-Za-z]+[-_]?\d(?:[\w.-]*\w)?)"
    rf"|(?P<rate>\bper (?!cent|the|our)[a-z]+"
    rf"|[{HANGUL}]{{1,4}}(?<![해담정식배적상합부할수])당(?= \d))"
    r"|(?<![\w.])(?P<version>\d+(?:\.\d+){2,})"
    r"|(?<![\w'.&/°-])(?P<letter>[B-HJ-Z]|A(?! [a-z]+ ))(?![\w'&/-]|\.\w|\. [A-Z]\.)",
    re.ASCII,
)
_SCORE = re.compile(r"(?<![\d.:/-])(\d{1,2}) ?[-:대比] ?(\d)(?![\d:/-]|\.\d| ?[=%])")
_VERSIONED = re.compile(r"(?:\b(?:[A-Z][a-z]+|version)|버전|版本) ?$")
_FULL_DATE = re.compile(
    r"(?<!\d)(\d{4})[-./] ?(\d\d?)[-./] ?(\d\d?)(?!\d)|(?<!\d)(\d\d?)/(\d\d?)/(\d{4})(?!\d)"
)
_TIME_AFTER = re.compile(
    r"(?::(?P<minutes>[0-5]\d))? ?(?P<half>[ap]m\b)|:(?P<exact>[0-5]\d)(?!\d)| o'clock"
    r"|(?: ?시(?!간)|[点點时]钟?)(?: ?(?P<thirty>[반半])| ?(?P<counted>[0-5]?\d) ?[분分])?",
    re.IGNORECASE,
)
_HALF_BEFORE = re.compile(r"(?:(오전|아침|새벽|上午|早上|凌晨)|오후|저녁|밤|下午|晚上|傍晚) ?$")
_SYLLABLE = re.compile(f"[{HANGUL}]")  # 오 is five, and also the start of 오후
_AND_A_HALF = re.compile(rf" ?반(?![{HANGUL}])|半")
_RANGE = re.compile(r" ?(?:,? ?(?:to|or|and|或者?|至|到|또는|에서)|[-~、]) ?", re.IGNORECASE)
_SIDE_BEFORE = re.compile(
    r"(?:(up to|within|at most|under|below|before|(?:no|not) (?:more|later) than|less than|최대"
    r"|不得?超过|最多|低于)|at least|(?<!carry )over|above|after|(?<!not )more than|최소|至少|超过)"
    r" ?$",
    re.IGNORECASE,
)
_SIDE_AFTER = re.compile(
    r" ?(?:(이[하내전]|미만|까지|[以之]?内|以下|[以之]前)|이[상후]|초과|以[上后])"
)
_FALL = re.compile(
    r"\b(?:fell|decreas|declin|drop|down|lower|loss|negative|shr[ai]nk|outflow|deficit)"
    r"|감소|하락|줄|적자|손실|[下]?[降跌]|减少|亏损"
)


def find_quantities(text: str) -> list[Quantity]:
    found: list[Quantity] = []
    taken = bytearray(len(text))
    amounts = (_time(text, one) or _amount(text, one) for one in find_numerals(text))
    for source in (_dates(text), _words(text), _identifiers(text), amounts):
        for quantity in source:
            is_syllable = quantity.unit == units.BARE and _SYLLABLE.fullmatch(
                text, quantity.start, quantity.end
            )
            if not (taken[quantity.start] or is_syllable):
                found.append(quantity)
                taken[quantity.start : quantity.end] = b"\1" * (quantity.end - quantity.start)
    found = _in_context(text, sorted(found, key=lambda quantity: quantity.start))
    for match in _SCORE.finditer(text):
        if units.unit_around(text, *match.span(2))[0] == units.BARE:
            found.append(Quantity(math.nan, Unit("score"), *match.span(), f"{match[1]}-{match[2]}"))
    return [replace(one, text=one.text or text[one.start : one.end]) for one in found]


def _identifiers(text: str) -> Iterator[Quantity]:
    """Only one of the same form can take an identifier's place."""
    for match in _IDENTIFIER.finditer(text):
        form = re.sub("[A-Za-z]+", "a", re.sub(r"\d+", "0", match[0])) if match["code"] else None
        written = re.sub(r"^v(?=\d)", "", match[0])
        yield Quantity(math.nan, Unit(form or str(match.lastgroup)), *match.span(), written)


def _words(text: str) -> Iterator[Quantity]:
    for number, unit, span in units.quantity_words(text):
        yield Quantity(number, unit, *span)


def _dates(text: str) -> Iterator[Quantity]:
    for match in _FULL_DATE.finditer(text):
        groups = (1, 2, 3) if match[1] else (6, 5, 4) if int(match[4]) > 12 else (6, 4, 5)
        for group, unit in zip(groups, units.PARTS_OF_DATE, strict=True):
            yield Quantity(int(match[group]), unit, *match.span(group))


def _time(text: str, numeral: Numeral) -> Quantity | None:
    after = _TIME_AFTER.match(text, numeral.end)
    if not after or not 0 <= numeral.value <= 24:
        return None
    before = _HALF_BEFORE.search(text, max(0, numeral.start - 3), numeral.start)
    minutes = after["minutes"] or after["exact"] or after["counted"] or 30 * bool(after["thirty"])
    hour, unit = numeral.value, units.CLOCK
    if after["half"] or before:
        is_morning = before[1] if before else after["half"].lower() == "am"
        hour = hour % 12 + (0 if is_morning else 12)
    elif hour <= 12 and text[numeral.start] != "0":
        unit = units.HALF_DAY_CLOCK
    start = before.start() if before else numeral.start
    firm = bool(before) or not numeral.spelled or numeral.value > 2
    return Quantity(hour + int(minutes) / 60, unit, start, after.end(), firm=firm)


def _amount(text: str, numeral: Numeral) -> Quantity:
    unit, start, end = units.unit_around(text, numeral.start, numeral.end)
    number, written = numeral.value, text[numeral.start : numeral.end]
    half = _AND_A_HALF.match(text, end) if unit.kind == "time" else None
    if half or re.search("and a half|个半", text[start:end]):
        number, end = number + 0.5, half.end() if half else end
    if unit in (units.BARE, units.YEAR) and len(written) == 4 and 1000 <= number <= 2100:
        unit = units.CALENDAR_YEAR
    is_decimal = unit == units.BARE and re.fullmatch(r"\d\d?\.\d\d?", written)
    if is_decimal and _VERSIONED.search(text, max(0, start - 20), start):
        return Quantity(math.nan, Unit("version"), start, end)  # Python 3.10 is not Python 3.1
    before, after = (
        _SIDE_BEFORE.search(text, max(0, start - 15), start),
        _SIDE_AFTER.match(text, end),
    )
    side = (-1 if bound[1] else 1) if (bound := after or before) else 0
    firm = not numeral.spelled or _is_surely_a_number(
        written, number, unit, text[numeral.end : end]
    )
    falls = bool(_FALL.search(text, max(0, start - 40), end + 12))
    return Quantity(number, unit, start, end, "", numeral.step, firm, side, falls)


def _is_surely_a_number(written: str, number: float, unit: Unit, suffix: str) -> bool:
    if written.isascii():
        is_ordinal = written.lower().endswith(("first", "second", "third", "th"))
        return not is_ordinal and (number > 1 or unit != units.BARE)
    if unit == units.BARE or (number == 1 and unit.kind in ("count", "times")):
        return False
    return written[0] < "가" or len(written) > 1 or (suffix.startswith(" ") and written != "이")


def _in_context(text: str, found: list[Quantity]) -> list[Quantity]:
    """Apply what a neighbour tells: 5 is a date in "March 5", and days in "5 to 7 days"."""
    for place in reversed(range(len(found) - 1)):
        left, right = found[place : place + 2]
        between = text[left.end : right.start]
        ratio = round(left.unit.size / right.unit.size)
        if left.kind == "month" and between in ("", " ", " the ") and _could_be_date(right):
            found[place + 1] = replace(right, unit=units.DATE, firm=True)
        elif right.kind == "month" and re.fullmatch(r"\w{0,2} (of )?", between):
            found[place] = replace(left, unit=units.DATE) if _could_be_date(left) else left
        elif (left.unit, ratio) in [(units.YEAR, 12), (units.HOUR, 60)] and len(between) <= 5:
            if right.kind == "time" and between.strip() in ("", "and", "하고", "又", "零"):
                whole = left.number * ratio + right.number
                found[place : place + 2] = [replace(right, number=whole, start=left.start)]
        elif left.unit == units.BARE and left.is_comparable(right) and _RANGE.fullmatch(between):
            found[place] = replace(left, unit=right.unit)
    return found


def _could_be_date(quantity: Quantity) -> bool:
    return quantity.unit in (units.BARE, units.DAY) and 1 <= quantity.number <= 31
