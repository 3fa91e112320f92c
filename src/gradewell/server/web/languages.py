"""Chooses the language of a reader's pages."""

import re

from babel.core import negotiate_locale

from gradewell.records.translation import ENGLISH, LANGUAGES

_RANGE = re.compile(r"([a-z0-9-]+)(?:;q=([01](?:\.[0-9]*)?))?")
_MOST_RANGES = 50
# Every region and script of a language gets its one catalogue, so `zh-TW` gets Simplified Chinese.
_BY_PRIMARY_TAG = {tag.partition("-")[0]: tag for tag in LANGUAGES}


def choose_language(chosen: str, accepted: str) -> str:
    """The language that the reader chose, or else the best for an `Accept-Language` header."""
    if chosen in LANGUAGES:
        return chosen
    ranges = map(_RANGE.fullmatch, "".join(accepted.lower().split()).split(",")[:_MOST_RANGES])
    weighted = [(each[1], float(each[2] or 1)) for each in ranges if each]
    preferred = [tag for tag, weight in sorted(weighted, key=lambda each: -each[1]) if weight]
    return _BY_PRIMARY_TAG[negotiate_locale(preferred, _BY_PRIMARY_TAG, "-", {}) or ENGLISH]
