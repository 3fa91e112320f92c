"""The Unicode ranges of Korean, Chinese and Japanese, for a regular expression's `[...]`."""

import re

HANGUL = "\uac00-\ud7a3"
KANA = "\u3041-\u30ff"
HAN = "\u3400-\u9fff"

_JAMO = "\u1100-\u11ff\u3130-\u318f"
_RARE_HAN = "\u3005-\u3007\U00020000-\U000323af"
_THAI_AND_LAO = "\u0e00-\u0eff"

UNSPACED = HANGUL + _JAMO + KANA + HAN + _RARE_HAN + _THAI_AND_LAO
"""Scripts in which spaces don't mark words."""

SCRIPTS = {"Korean": f"[{HANGUL}{_JAMO}]", "Japanese": f"[{KANA}]", "Chinese": f"[{HAN}]"}
"""A pattern for one letter of each language. Chinese is last, since the others use Han too."""

_LEAST_SHARE = 0.15
"""The least share of CJK letters. It is low, because technical text has many English words."""


def cjk_language(text: str) -> str | None:
    """The first language in `SCRIPTS` that the text has a letter of."""
    if text.isascii():
        return None
    return next((name for name, letter in SCRIPTS.items() if re.search(letter, text)), None)


def main_cjk_language(text: str) -> str | None:
    """The language in `SCRIPTS` that the text is written in, apart from some foreign words."""
    hangul, kana, han = (len(re.findall(script, text)) for script in SCRIPTS.values())
    if hangul + kana + han <= _LEAST_SHARE * sum(map(str.isalpha, text)):
        return None
    if hangul > kana + han:
        return "Korean"
    return "Japanese" if kana > han / 10 else "Chinese"
