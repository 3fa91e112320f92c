"""Numbers in digits, in English, Korean and Chinese words, and in mixtures such as 1만 5천."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gradewell.records.scripts import HANGUL


class Numeral(NamedTuple):
    value: float
    start: int
    end: int
    spelled: bool
    step: float
    """What its last digit counts."""


def _counting(words: str, start: int = 1, step: int = 1) -> dict[str, float]:
    return {
        word: start + place * step
        for place, spellings in enumerate(words.split())
        for word in spellings.split("/")
    }


def _any_of(words: dict[str, float]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


_ENGLISH = _counting(
    "zero one/first two/second three/third four/fourth five/fifth six/sixth seven/seventh "
    "eight/eighth nine/ninth ten/tenth eleven/eleventh twelve/twelfth thirteen/thirteenth "
    "fourteen/fourteenth fifteen/fifteenth sixteen/sixteenth seventeen/seventeenth "
    "eighteen/eighteenth nineteen/nineteenth",
    start=0,
)
_ENGLISH_TENS = _counting(
    "twenty/twentieth thirty/thirtieth forty fifty sixty seventy eighty ninety", 20, 10
)
_ENGLISH_SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 1e3,
    "million": 1e6,
    "billion": 1e9,
    "trillion": 1e12,
}
_SHORT_SCALES = {"k": 1e3, "grand": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_SINO = _counting(
    "零/〇 一/일/壹 二/两/兩/이/贰 三/삼/叁 四/사 五/오/伍 六/육 七/칠 八/팔 九/구", start=0
)
_SINO_SCALES = {
    scale: 10.0**power
    for power, scales in [
        (1, "十십"),
        (2, "百백"),
        (3, "千천"),
        (4, "万萬만"),
        (8, "亿億억"),
        (12, "조"),
    ]
    for scale in scales
}
_NATIVE = _counting("한/하나 두/둘 세/셋/석 네/넷/넉 다섯 여섯 일곱 여덟 아홉")
_NATIVE_TENS = _counting("열 스물/스무 서른 마흔 쉰 예순 일흔 여든 아흔", 10, 10)
_VALUES = _ENGLISH | _ENGLISH_TENS | _SINO | _NATIVE | _NATIVE_TENS
_SCALES = _ENGLISH_SCALES | _SHORT_SCALES | _SINO_SCALES

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,30})(?:\.\d{1,30})?"
_SCALE = f"(?:{_any_of(_ENGLISH_SCALES)})"
_ONES = _any_of(_ENGLISH)
_SMALL = rf"(?:(?:{_any_of(_ENGLISH_TENS)})(?:[ -](?:{_ONES}))?|{_ONES})\b"
_SINO_SCALE = f"[{''.join(_SINO_SCALES)}]"
_HAN_DIGIT = "[零〇一壹二两兩贰三叁四五伍六七八九]"
_NUMERAL = re.compile(
    rf"(?<![\d/.,])(?P<over>\d{{1,2}})/(?P<under>[1-9]\d?)(?![\d/]|[.,]\d| ?=)"
    rf"|(?<!제)(?:{_DIGITS} ?{_SINO_SCALE}{{1,2}}(?: (?=[\d,]+(?:[천백만억]| ?[원명])))?){{1,4}}"
    rf"(?:{_DIGITS})?"
    rf"|(?<=[$€£]){_DIGITS} ?(?:mn?|bn?)\b|(?!401k){_DIGITS}(?:k| grand| ?[bm]n|(?-i:[MB]))\b"
    rf"|{_DIGITS}(?:[ -]{_SCALE}\b){{0,2}}"
    rf"|\b(?:{_SMALL}|a(?= {_SCALE}))(?:[ -]{_SCALE}\b(?:(?: and)? {_SMALL})?){{0,5}}(?: grand\b)?"
    rf"|(?!百分之)(?:{_HAN_DIGIT}|[十百千万萬亿億]){{1,20}}(?:点{_HAN_DIGIT}{{1,4}}(?![十刻]))?"
    rf"|(?<![{HANGUL}])(?:(?:{_any_of(_NATIVE_TENS)})(?: ?(?:{_any_of(_NATIVE)}))?"
    rf"|{_any_of(_NATIVE)})"
    rf"|(?<![{HANGUL}])(?=[일이삼사오육칠팔구십백천만])"
    r"(?:[일이삼사오육칠팔구]?[십백천만억](?: (?=[이삼사오육칠팔구]?[십백천만]))?){0,8}"
    r"(?:[이삼사오육칠팔구]|(?<![십백천만])일|일(?= ?[일년개원명분]))?",
    re.IGNORECASE,
)
_PART = re.compile(rf"{_DIGITS}|[a-z]+|{_any_of(_NATIVE | _NATIVE_TENS)}|\S")
_MINUS = re.compile(
    r"(?:(?<![^ (:])(?<!\d )-[$€£]?|\bminus |\bnegative |零下|负|영하 ?|마이너스 ?)$"
)


def find_numerals(text: str) -> Iterator[Numeral]:
    for match in _NUMERAL.finditer(text):
        written, start = match[0].lower().rstrip(), match.start()
        if not written:
            continue
        value = int(match["over"]) / int(match["under"]) if match["over"] else _value(written)
        step = 1e-9 if match["over"] else _step(written, value)
        if minus := _MINUS.search(text, max(0, start - 9), start):
            value, start = -value, minus.start()
        yield Numeral(value, start, match.start() + len(written), not written[0].isdigit(), step)


def _step(written: str, value: float) -> float:
    if not (digits := re.findall(_DIGITS, written)) or not value:
        return 1.0
    last = digits[-1].replace(",", "")
    scale = _value("1" + written.rpartition(digits[-1])[2])
    return scale / 10.0 ** len(last.partition(".")[2])


def _value(written: str) -> float:
    whole, _, decimals = written.partition("点")
    if decimals:
        return _value(whole) + _value(decimals) / 10.0 ** len(decimals)
    if all(character in _SINO for character in written):  # digit by digit, as in 二〇一八
        return float("".join(str(_SINO[character]) for character in written))
    groups: list[float] = []
    pending = 0.0
    for part in _PART.findall(written):
        if part in _SCALES:
            while groups and groups[-1] < _SCALES[part]:
                pending += groups.pop()
            groups.append((pending or 1) * _SCALES[part])
            pending = 0
        else:
            pending += float(part.replace(",", "")) if part[0].isdigit() else _VALUES.get(part, 0)
    if written[-2:-1] in ("百", "千", "万"):  # 一万五 is 15,000
        pending *= _SCALES[written[-2]] / 10
    return sum(groups) + pending
