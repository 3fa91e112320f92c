"""Finds the boundaries of numbers in a text, so that only whole numbers match."""

import re
from functools import cache

from gradewell.evaluators.wording import folded, tidy
from gradewell.records.scripts import HANGUL

_CHINESE_NUMERAL = "[〇零一二两兩三四五六七八九十百千万萬亿億]"
_KOREAN_DIGIT, _KOREAN_POWER = "[일이삼사오육칠팔구]", "[십백천만억]"
_COUNTER = " ?(?:[일원명개년월분초회번세살건장층배]|시간|퍼센트|달러)"
_POWER = r"(?:[십백천만억十百千万萬亿億](?![克米瓦卡分])|조(?= ?[\d원]))"
_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_SCALE = r"(?: (?:hundred|thousand|million|billion|trillion)\b)"

# After a word or a number, as in `covid-19` and `3일-5일`, a hyphen is not a minus sign.
_SIGN = (
    r"(?<![a-z\d)-])(?<!\d[^ :=(,/])[-–][$€£¥₩]?|\b(?:minus|negative) [$€£¥₩]?"
    "|(?:마이너스|영하|零下|负|負) ?"
)
_DIGITS = rf"(?:\d+|(?<![a-z\d.){HANGUL}])\.\d+)(?:[.,:]\d+)*(?:e[-+]?\d+\b)?"
_FORMS = (
    r"(?<![\d/])\d+/\d+(?![\d/]|[.,]\d)",
    rf"{_DIGITS}(?:{_POWER}+(?: ?{_DIGITS}{_POWER}+)*(?: ?\d{{3}}[\d,]*|\d+)?)?"
    rf"[²³⁰-⁹¼-¾]*{_SCALE}*",
    rf"{_CHINESE_NUMERAL}+(?:(?:点|點|分之){_CHINESE_NUMERAL}+)*",
    rf"(?<![{HANGUL}])(?:{_KOREAN_DIGIT}?{_KOREAN_POWER})+"
    rf"(?:{_KOREAN_DIGIT}(?={_COUNTER})|(?={_COUNTER}))",
    rf"\b(?:(?:{_TENS})[- ](?:{_ONES})\b{_SCALE}*|(?:{_TENS}|{_ONES}|ten){_SCALE}+)",
)
# Chinese has no space after a full stop or a comma, which must not join two numbers.
_BETWEEN_NUMBERS = re.compile(r"(?<=。)(?=\d)|(?<=，)(?=\d)(?!\d{3}(?!\d))")
_BREAK, _START, _END = "\x01\x02\x03"


def with_numbers_marked(text: str, ignore_case: bool) -> str:
    """Folded text in which each number is bracketed, so that a search finds only the whole."""
    text = _numbers().sub(_marked, tidy(_BETWEEN_NUMBERS.sub(_BREAK, text), ignore_case))
    return folded(text.replace(_BREAK, ""), ignore_case)


def _marked(number: re.Match[str]) -> str:
    return _START + number[0].replace("–", "-") + _END


@cache
def _numbers() -> re.Pattern[str]:
    return re.compile(f"(?:{_SIGN})?(?:{'|'.join(_FORMS)})", re.I)
