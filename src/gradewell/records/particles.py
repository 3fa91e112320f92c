"""Korean particles, so that a search for 책이 finds 책을."""

import re

from gradewell.records.scripts import HANGUL

_AFTER_CONSONANT = ("이", "은", "을", "과", "으로", "이랑", "이란", "이나")
_AFTER_VOWEL = ("가", "는", "를", "와", "랑", "란")
_CASES = "에서|에게|한테|께서|으로|까지|부터|처럼|보다|마다|에|로|와|과"
_PARTICLE = re.compile(rf"(?:{_CASES})[는도의만]?|이[랑란나]|[은는이가을를의도만랑란]")
_ENDS_NOUNS = frozenset("이가도의과와로만랑란")
"""These also end many nouns, as in 고양이, 휴가 and 회의."""
_ENDS_SHORT_NOUNS = frozenset("도의로만랑란")
_COPULA = "입니|이[다에었고며라야]|예요|였|인가|인데"
_AFTER_A_NOUN = rf"(?=(?:들?(?:{_PARTICLE.pattern}){{0,2}}(?![{HANGUL}])|들?(?:{_COPULA})))"
_SYLLABLE = re.compile(f"[{HANGUL}]")
_FINALS, _RIEUL = 28, 8


def without_particle(word: str) -> tuple[str, str]:
    """The word's stem, and a pattern for the word with any particle.

    If the ending may be part of a noun, the stem must stand as a whole noun. So 고양이 does not
    find 고양시, and 책이 finds neither 책상 nor 정책.
    """
    for cut in range(max(1, len(word) - 3), len(word)):
        stem, ending = word[:cut], word[cut:]
        if not (_PARTICLE.fullmatch(ending) and stem[-1].isalnum() and _agrees(stem[-1], ending)):
            continue
        literal, alone = re.escape(word), re.escape(stem)
        if _SYLLABLE.fullmatch(stem):
            if ending not in _ENDS_SHORT_NOUNS:
                return stem, rf"{literal}|(?<![{HANGUL}]){alone}{_AFTER_A_NOUN}"
        elif ending in _ENDS_NOUNS and _SYLLABLE.match(stem[-1]):
            return stem, f"{literal}|{alone}{_AFTER_A_NOUN}"
        else:
            return stem, alone
    return word, re.escape(word)


def _agrees(last: str, particle: str) -> bool:
    """Whether the particle has the form that follows this syllable."""
    if not _SYLLABLE.match(last):
        return True
    final = (ord(last) - ord("가")) % _FINALS
    if particle.startswith("로"):
        return final in (0, _RIEUL)
    return not particle.startswith(_AFTER_VOWEL if final else _AFTER_CONSONANT)
