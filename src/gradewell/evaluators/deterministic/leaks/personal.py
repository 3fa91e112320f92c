"""Finds card, phone and identity numbers in a text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import phonenumbers
from phonenumbers import Leniency, PhoneNumberType
from stdnum import luhn
from stdnum.cn import ric
from stdnum.exceptions import ValidationError
from stdnum.kr import rrn

from gradewell.evaluators.wording import tidy

CARD = "a card number"
KOREAN_ID = "a Korean identity number"
CHINESE_ID = "a Chinese identity number"
MOBILE = "a mobile number"
PHONE = "a phone number"
"""It may be a person's or a company's."""

_PHONE_KINDS = {
    PhoneNumberType.MOBILE: MOBILE,
    PhoneNumberType.PERSONAL_NUMBER: PHONE,
    PhoneNumberType.FIXED_LINE_OR_MOBILE: PHONE,
    PhoneNumberType.FIXED_LINE: PHONE,
    PhoneNumberType.VOIP: PHONE,
}
"""Toll-free, premium and company-wide numbers are never a person's."""

_RUN = re.compile(r"(?:\+ ?)?\(?\d+(?:(?: ?[-.] ?|\) ?-?| ?\(| )\d+)*(?: ?x\b)?", re.ASCII)
_GROUP = re.compile(r"\d+x?|x", re.ASCII)
_ODD_CHARACTER = re.compile(r"[^\x00-\x7f]")
_FEWEST_DIGITS, _MOST_DIGITS, _MOST_GROUPS = 8, 19, 6
_LONGEST_RUN = 20
_ISSUER = re.compile(r"3[47]\d{13}|3[0689]\d{12}|(?:4|5[1-5]|2[2-7]|35|6[025]|9)\d{14,18}")
_CARD_GROUPS = ([4, 4, 4, 4], [4, 4, 4, 4, 3], [4, 6, 5], [4, 6, 4], [4, 4, 4, 3], [6, 13])
_DATE = re.compile(r"(?:19|20)\d\d[-. ]+\d\d?[-. ]+\d\d?\b|\d\d?[-.]\d\d?[-.](?:19|20)\d\d\b")
_DECIMAL = re.compile(r"\d+\.\d+")
_INSIDE_A_NAME = re.compile(r"(?:[a-z_#$€£¥₩]|[a-z]-)$")
_UNIT = re.compile(r"[a-z_%원元]|-[a-z]")
_PERSONAL_LABEL = re.compile(
    r"phone|mobile|\bcell|\btel\b|\bcall|contact|\bcard|resident|identity"
    r"|전화|휴대|연락|카드|주민|电话|手机|联系|卡|身份|電話|手機"
)
_OTHER_LABEL = re.compile(
    r"(?:order|invoice|tracking|ticket|reservation|booking|serial|product|item|isbn|imei|timestamp"
    r"|주문|송장|예약|상품|订单|单|快递|商品|訂單)"
    r"[ _]?(?:number|no|id|code|번호|编号|号码?|號)?s?(?: is| was|는|은|是|为)?\W*$"
)
"""It must stand right before the number: "order 17 was paid with ..." names no card."""
_LABEL_REACH = 30


class Found(NamedTuple):
    kind: str
    digits: str
    """Without a phone's country code or leading zero, so that its spellings are equal."""


def digits_in(text: str) -> list[str]:
    """The numbers of a text, each without its separators."""
    return ["".join(_GROUP.findall(run)) for run in _RUN.findall(_plain(text))]


def personal_numbers(text: str, regions: Sequence[str]) -> Iterator[Found]:
    """`regions` are the countries whose phone numbers may lack a country code."""
    text = _plain(text)
    for run in _RUN.finditer(text):
        if len(run[0]) < _FEWEST_DIGITS:
            continue
        before = text[max(0, run.start() - _LABEL_REACH) : run.start()]
        label = True if _PERSONAL_LABEL.search(before.rpartition(". ")[2]) else None
        if _OTHER_LABEL.search(before):
            label = False
        if (_INSIDE_A_NAME.search(before) or _UNIT.match(text, run.end())) and not label:
            continue
        for written in _numbers_in(run[0]):
            if found := _identify(written, label, regions):
                yield found


def _plain(text: str) -> str:
    """Lower-case text with ASCII digits and dashes, and no invisible character."""

    def simplified(found: re.Match[str]) -> str:
        category = unicodedata.category(found[0])
        if category == "Nd":
            return str(unicodedata.digit(found[0]))
        return {"Cf": "", "Pd": "-"}.get(category, "-" if found[0] in "·・ㅡー" else found[0])

    return tidy(_ODD_CHARACTER.sub(simplified, text))


def _numbers_in(run: str) -> Iterator[str]:
    """A run of digits, and its parts between spaces: an expiry date may follow a card."""
    words = run.split(" ")
    if len(words) > _LONGEST_RUN:  # a row of a table, whose cells must not be joined
        yield from words
        return
    if len(words) > _MOST_GROUPS:
        yield run  # it may be spelt out digit by digit
    for start in range(len(words)):
        for end in range(min(len(words), start + _MOST_GROUPS), start, -1):
            yield " ".join(words[start:end])


def _identify(written: str, is_labelled: bool | None, regions: Sequence[str]) -> Found | None:
    """`is_labelled` is False if the text calls it something else, such as an order's number."""
    groups = _GROUP.findall(written)
    digits, sizes = "".join(groups), list(map(len, groups))
    if not _FEWEST_DIGITS <= len(digits) <= _MOST_DIGITS or _DECIMAL.fullmatch(written):
        return None
    is_bare = len(sizes) == 1 or max(sizes) == 1
    if _is_chinese_id(digits):  # one number in many thousands passes by chance
        return Found(CHINESE_ID, digits)
    if (is_bare and is_labelled is False and written[0] != "+") or "x" in digits:
        return None
    is_plain = is_labelled or (is_labelled is None and (sizes == [6, 7] or max(sizes) == 1))
    if _is_korean_id(digits, is_plain=bool(is_plain)):
        return Found(KOREAN_ID, digits) if is_bare or sizes[0] == 6 else None
    if (is_bare or sizes in _CARD_GROUPS) and _ISSUER.fullmatch(digits) and luhn.is_valid(digits):
        return Found(CARD, digits)
    if _DATE.match(written):
        return None
    number = "+" * written.startswith("+") + digits if is_bare else written
    return _phone(number, is_labelled, tuple(regions))


def _is_chinese_id(digits: str) -> bool:
    """The county is not checked: its code may be newer or older than the library's list."""
    with suppress(ValidationError, ValueError):
        if len(digits) == 18 and digits[-1].upper() == ric.calc_check_digit(digits):
            return 1900 <= ric.get_birth_date(digits).year < 2100
    return False


def _is_korean_id(digits: str, *, is_plain: bool) -> bool:
    """Those issued since October 2020 have no check digit, so the form or a label is enough."""
    with suppress(ValidationError):
        if len(digits) == 13 and digits[6] in "12345678":
            return bool(rrn.get_birth_date(digits)) if is_plain else rrn.is_valid(digits)
    return False


@lru_cache(maxsize=4096)
def _phone(written: str, is_labelled: bool | None, regions: tuple[str, ...]) -> Found | None:
    """Many plain numbers are valid somewhere, so one with no label must be grouped as a phone's."""
    rules = [Leniency.STRICT_GROUPING, *[Leniency.VALID] * bool(is_labelled)]
    for rule in rules:
        readings = {
            _PHONE_KINDS.get(phonenumbers.number_type(match.number)): match.number.national_number
            for region in regions or ["ZZ"]
            for match in phonenumbers.PhoneNumberMatcher(written, region, rule)
            if len(match.raw_string) >= len(written) - 1
        }
        if MOBILE in readings:
            return Found(MOBILE, str(readings[MOBILE]))
        if None in readings:
            return None
        if readings and (is_labelled or not written.isdecimal()):
            return Found(PHONE, str(readings[PHONE]))
    return None
