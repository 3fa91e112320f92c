"""The terms that carry meaning: stems of words, and Korean or Chinese characters in pairs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from gradewell.records.scripts import HAN, HANGUL

_STOP_WORDS = re.compile(
    "an?|the|o[fnr]|i[nfst]?|a[stm]|to|for|from|by|with|into|about|and|but|so|th[ae]n|th(?:at|is)"
    "|th[eo]se|its|are|was|were|be(?:en|ing)?|do(?:es)?|did|ha(?:s|ve|d)|will|[wc]ould|should|can"
    "|may|might|must|your?|s?he|his|her|the(?:y|ir|m|re)|we|our|us|my|me|here|wh(?:at|ich|om?|y)"
    "|when|where|how|many|much|[stdm]|ll|[rv]e|also|just|each|per|any|some|such|very|not?|yes"
    "|수|것|거|등|및|그|이|저|때|[있없않하되해할한된될안]|[합됩입]니다|[있없않]습니다|무엇|뭐|몇"
    "|며칠|얼마나?|언제|어디|누[구가]|어[떻떤느]|또는|그리|[은는가을를의에로간씩도만요네]|으로"
    "|까지|부터|이다|예요|이에요|[하되]나요|인가요|아니요"
)
_CHINESE_STOP_WORDS = re.compile(
    "什么|多少|多久|怎么|如何|哪[个些里一位]?|是否|可以|需要|[我你他]们|请问"
    "|[的了是在和与及或吗呢吧啊我你您他她它这那就都也还被把谁几个为有不没每]"
)
_KOREAN_ENDING = re.compile(
    "(?:(?:[하되]|해야|되어|돼|[했됐였었았겠])?"
    "(?:습니다|습니까|나요|어요|는지|지만|는데|려면|[다고며면지기는게요])"
    "|[입합됩]니[다까]|[이인한된]다|인가요|이에요|예요|이[고며면]|[해하]여?야|해서|하여|[한할된될인]"
    "|들?(?:에서|에게|으로|부터|까지|보다|마다|이나|[에로와과의])?[은는이가을를도만의]?)$"
)
_ENGLISH_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|(?<!s)s|ly|e|y)$")
_WORD = re.compile(rf"[{HAN}]+|[{HANGUL}]+|[^\W\d_{HAN}{HANGUL}]+[+#]*")
_ACCENT = re.compile("[\u0300-\u036f]")
_DOTTED = re.compile(r"\b(?:[a-z]\. ?){1,5}[a-z]\b")
_DENSE = re.compile(f"[{HAN}{HANGUL}]")
_PREFIX = 5


class Term(NamedTuple):
    """A word, or a character of Korean or Chinese. Any of its `keys` finds it in another text."""

    keys: tuple[str, ...]
    weight: float
    near: str
    """What half finds it: the start of the word, or the character alone."""


def fold(text: str) -> str:
    """The text without case, accents or the dots of an abbreviation."""
    text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
    return _DOTTED.sub(lambda match: re.sub("[. ]", "", match[0]), text.casefold())


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def find_terms(text: str) -> list[Term]:
    return list(dict.fromkeys(term for word in words(text) for term in _terms(word)))


def vocabulary(terms: Iterable[Term]) -> set[str]:
    return {key for term in terms for key in (*term.keys, term.near)}


def beyond(terms: Iterable[Term], known: set[str]) -> list[Term]:
    return [term for term in terms if known.isdisjoint(term.keys)]


def weight(terms: Iterable[Term]) -> float:
    """About how many words the terms come to."""
    return sum(term.weight for term in terms)


def weight_in(terms: Iterable[Term], known: set[str]) -> float:
    return sum(
        term.weight * (0.5 * (term.near in known) if known.isdisjoint(term.keys) else 1)
        for term in terms
    )


def share_in(terms: list[Term], known: set[str]) -> float:
    return weight_in(terms, known) / weight(terms) if terms else 0.0


def length(text: str) -> int:
    """The length in letters of English. A Korean or Chinese character says as much as three."""
    return len(text) + 2 * len(_DENSE.findall(text))


def script(text: str) -> int:
    """Tells the three languages apart: 0 for English, 1 for Chinese and 2 for Korean."""
    dense = _DENSE.findall(text)
    return (1 + (max(dense) >= "가")) if 6 * len(dense) > len(text) else 0


@lru_cache(maxsize=50_000)
def _terms(word: str) -> tuple[Term, ...]:
    if _STOP_WORDS.fullmatch(word):
        return ()
    if not _DENSE.match(word):
        stem = _ENGLISH_ENDING.sub("", _ENGLISH_ENDING.sub("", word))
        return (Term((stem,), 1.0, stem[:_PREFIX]),)
    if word[0] < "가":
        return tuple(term for run in _CHINESE_STOP_WORDS.split(word) for term in _characters(run))
    ending = _KOREAN_ENDING.search(word, 1)
    stem = word[: ending.start()] if ending else word
    if len(stem) == 1 and len(word) == 2 and word[1] not in "은는을를이에의":
        stem = word  # 휴가 and 회사 are nouns, though 가 is an ending too
    return () if _STOP_WORDS.fullmatch(stem) else tuple(_characters(stem))


def _characters(run: str) -> Iterator[Term]:
    for place, character in enumerate(run):
        pairs = [run[start : start + 2] for start in (place - 1, place) if start >= 0]
        keys = tuple(pair for pair in pairs if len(pair) == 2) or (character,)
        # One Korean syllable is a sound, and says little.
        yield Term(keys, 0.5, character if character < "가" else keys[0])
