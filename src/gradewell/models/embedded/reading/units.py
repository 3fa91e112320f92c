"""The units that quantities come in: each with its kind, its size and its spellings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gradewell.records.scripts import HANGUL


class Unit(NamedTuple):
    kind: str
    size: float = 1.0


BARE = Unit("")
DAY, WEEK, MONTH, YEAR = (Unit("time", days) for days in (1, 7, 365.25 / 12, 365.25))
HOUR, QUARTER = Unit("time", 1 / 24), Unit("time", 365.25 / 4)
TIMES, PERCENT = Unit("times"), Unit("percent")
CALENDAR_YEAR, CALENDAR_MONTH, DATE = Unit("year"), Unit("month"), Unit("date")
PARTS_OF_DATE = CALENDAR_YEAR, CALENDAR_MONTH, DATE
CLOCK, HALF_DAY_CLOCK = Unit("clock"), Unit("clock", 0.5)

_AFTER = {
    Unit("time", 1 / 86_400_000): "milliseconds?|ms|밀리초|毫秒",
    Unit("time", 1 / 86_400): "seconds?|secs?|초|秒钟?",
    Unit("time", 1 / 1440): "minutes?|mins?|분(?!기|의)|分钟|分鐘",
    HOUR: "hours?|hrs?|h|시간|个?小[时時]|个?钟头",
    WEEK: "weeks?|wks?|주일|주|个?星期|个?礼拜|[周週](?![岁歲]|年(?!假))",
    DAY: "days?|영업일|근무일|일|天|个?(?:工作|自然|日历)?日",
    MONTH: "months?|개월|달(?!러)|[个個]月",
    QUARTER: "quarters?|분기|个?季度",
    YEAR: "years?|yrs?|년|해|살|세(?!기)|周?[年岁歲]",
    CALENDAR_MONTH: "월|月份?",
    DATE: "[号號]",
    Unit("century"): "century|세기|世纪",
    PERCENT: "%|percent|per cent|퍼센트|프로",
    Unit("percent", 10): "成",
    Unit("price share"): "折",
    Unit("dollar"): r"(?:us )?dollars?|usd|bucks|\$|달러|불|美元|美金",
    Unit("dollar", 0.01): "cents?|센트|美分",
    Unit("euro"): "euros?|eur|€|유로|欧元",
    Unit("pound"): "pounds?|gbp|파운드|英镑",
    Unit("won"): "won|krw|원|韩元",
    Unit("yuan"): "yuan|rmb|cny|위안|元|块钱?",
    Unit("yen"): "yen|jpy|엔|日元",
    Unit("length", 0.001): "millimet(?:er|re)s?|mm|밀리미터|毫米",
    Unit("length", 0.01): "centimet(?:er|re)s?|cm|센티미터|厘米",
    Unit("length"): "met(?:er|re)s?|m|미터|米|公尺",
    Unit("length", 1000): "kilomet(?:er|re)s?|km|킬로미터|公里|千米",
    Unit("length", 0.0254): "inch(?:es)?|인치|英寸",
    Unit("length", 0.3048): "feet|foot|ft|피트|英尺",
    Unit("length", 1609.344): "miles?|mi|마일|英里",
    Unit("mass", 1e-6): "micrograms?|mcg|[μu]g|마이크로그램|微克",
    Unit("mass", 0.001): "milligrams?|mg|밀리그램|毫克",
    Unit("mass"): "grams?|g|그램|克",
    Unit("mass", 500): "斤",
    Unit("mass", 1000): "kilo(?:gram)?s?|kg|킬로그램|公斤|千克",
    Unit("mass", 453.592): "lbs?|磅",
    Unit("mass", 1e6): "tons?|tonnes?|톤|吨",
    Unit("volume", 0.001): "millilit(?:er|re)s?|ml|밀리리터|毫升",
    Unit("volume"): "lit(?:er|re)s?|l|리터|升",
    Unit("data", 1e3): "kilobytes?|kb|킬로바이트",
    Unit("data", 1e6): "megabytes?|mb|메가(?:바이트)?",
    Unit("data", 1e9): "gigabytes?|gigs|gb|기가(?:바이트)?",
    Unit("data", 1e12): "terabytes?|tb|테라(?:바이트)?",
    Unit("celsius"): "(?:° ?|degrees )c(?:elsius)?|摄氏度",
    Unit("fahrenheit"): "(?:° ?|degrees )f(?:ahrenheit)?|华氏度",
    TIMES: "times|x|회|번|차례|배|次|倍",
    Unit("count"): "명|개|곳|건|대|권|장|자리|자|가지|층|점|[个個名人位件台本张份种家条层项篇座]",
}
_BEFORE = {
    Unit("dollar"): r"(?:us)?\$|usd",
    Unit("euro"): "€|eur",
    Unit("pound"): "£|gbp",
    Unit("won"): "₩|krw",
    Unit("yuan"): "¥|rmb|cny",
    PERCENT: "百分之",
}
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_PER = r"(?:\b(?:per|each|every|an?) |/ ?)"
_WORDS = {
    "half an hour|반 ?시간|(?<!个)半个?小时": (0.5, HOUR),
    "half a day|half-day|반나절|半天": (0.5, DAY),
    f"half a year|(?<![{HANGUL}])반 ?년|(?<![上下])半年": (0.5, YEAR),
    "(?<!个)半个月|보름": (15, DAY),
    r"(?<!and a )\bhalf\b|절반|一半": (50, PERCENT),
    r"\btwice\b": (2, TIMES),
    r"\bnoon\b|정오|中午(?![\d十])": (12, CLOCK),
    r"\bmidnight\b|자정|午夜": (0, CLOCK),
    rf"{_PER}(?:hour|hr)\b|\bhourly\b|시간당|每个?小时": (HOUR.size, Unit("rate")),
    rf"{_PER}day\b|\bdaily\b|매일|하루에|每[天日]": (DAY.size, Unit("rate")),
    rf"{_PER}week\b|\bweekly\b|매주|일주일에|每个?(?:周|星期)(?![一二三四五六日])": (
        WEEK.size,
        Unit("rate"),
    ),
    rf"{_PER}month\b|\bmonthly\b|매[월달]|한 ?달에|每个?月": (MONTH.size, Unit("rate")),
    rf"{_PER}quarter\b|\bquarterly\b|분기(?:마다|별)|每个?季度?": (QUARTER.size, Unit("rate")),
    rf"{_PER}year\b|\b(?:yearly|annually)\b|매[년해]|연간|1 ?년에|每年": (YEAR.size, Unit("rate")),
    r"\bmay(?= \d)|(?:(?<=\d )|(?<=\b(?:in|of) ))may\b|^may\W*$": (5, CALENDAR_MONTH),
    **{word: (days, DAY) for days, word in enumerate(["하루", "이틀", "사흘", "나흘", "닷새"], 1)},
    **{
        rf"\b{name}s?\b|{korean}요일|(?<![\d一两二三四五六])(?:周|星期){chinese}": (
            n,
            Unit("weekday"),
        )
        for n, (name, korean, chinese) in enumerate(
            zip(_WEEKDAYS.split(), "월화수목금토일", "一二三四五六日", strict=True), 1
        )
    },
    **{
        rf"\b(?:{name}\b|{name[:3]}t?\b\.?(?= \d))": (number, CALENDAR_MONTH)
        for number, name in enumerate(_MONTHS.split(), 1)
        if name != "May"
    },
}
_WORD, _MEANINGS = re.compile("|".join(f"({word})" for word in _WORDS), re.I), [*_WORDS.values()]
_UNITS_AFTER, _UNITS_BEFORE = list(_AFTER), list(_BEFORE)
_UNIT_AFTER = re.compile(
    r"(?:st|nd|rd|th)?(?: and a half|个半)?[ +-]?[多余여]?"
    r"(?:(?:business|working|work|calendar|full|paid|unpaid|consecutive|vacation|sick) ?){0,2}"
    rf"(?:{'|'.join(f'({spellings})' for spellings in _AFTER.values())})(?![a-z])",
    re.IGNORECASE,
)
_UNIT_BEFORE = re.compile(
    rf"(?:{'|'.join(f'({spellings})' for spellings in _BEFORE.values())}) ?$", re.IGNORECASE
)


def quantity_words(text: str) -> Iterator[tuple[float, Unit, tuple[int, int]]]:
    """The quantities that are written with no numeral, such as "monthly" and "Friday"."""
    for match in _WORD.finditer(text):
        yield *_MEANINGS[(match.lastindex or 1) - 1], match.span()


def unit_around(text: str, start: int, end: int) -> tuple[Unit, int, int]:
    """The unit of the number at text[start:end], and the span of the two together."""
    if (before := _UNIT_BEFORE.search(text, max(0, start - 4), start)) and before.lastindex:
        return _UNITS_BEFORE[before.lastindex - 1], before.start(), end
    if (after := _UNIT_AFTER.match(text, end)) and after.lastindex:
        return _UNITS_AFTER[after.lastindex - 1], start, after.end()
    return BARE, start, end
