"""Detects credentials by their name and their shape."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from gradewell.records.base64_runs import split_at_base64
from gradewell.records.word_finder import WordFinder


class Doubt(IntEnum):
    """How likely it is that a value that looks like a credential is ordinary data."""

    NONE = 0
    """A vendor's key, or a random value under a name such as `api_key`."""
    SOME = 1
    """As in a code sample or a link: `api_key="abc12345"`, `?token=...`."""
    MUCH = 2
    """A `password` or `token`, which many tools take as an argument."""


_STRONG_NAME = re.compile(
    r"(?:(?:api|access|secret|private|subscription|account|auth|master|signing)[-_ ]?key"
    r"|(?:access|refresh|auth|bearer|session|security|api|id|bot)[-_ ]?token"
    r"|secret|credentials?|[?&]key|(?<!\w)(?<!prior )(?:authorization|cookie|bearer))$"
)
_LINK_NAME = re.compile(r"[?&](?:token|sig|(?:x-\w+-)?signature)$")
_IN_A_URL = re.compile(r"[?&][\w-]+$")
_PASSWORD_NAME = re.compile(r"(?:passw(?:or)?d|passphrase|[-_;](?:pwd|pass))$")
_TOKEN_NAME = re.compile(r"(?:(?<!page)(?<!page_)(?<!next_)token|(?<![a-z])auth)$")
_KEY_NAME = re.compile(r"(?:^|[-_])(?:(?:api)?keys?|secret|token|password|pat)(?:$|[-_\d])")
_DATA_NAME = re.compile(
    r"(?:partition|sort|cache|idempotency|order|routing|shard|row|object|public|page|next)[-_]"
    r"(?:key|token)|[-_](?:id|name|url|uri|path|file|dir|arn|prefix|version)$"
)
_ADDRESS = re.compile(
    r"\w+://|[~.]*/(?:[a-z._-]{1,20}|Users|Volumes)(?:/|$)|[A-Za-z]:\\|<.*>$|\$\{|.*\.(?:json|pem)$"
)
_CHANGE = re.compile(r"(?=[a-z][A-Z\d]|[A-Z]\d|\d[A-Za-z])")

# These run on lower-case text. Each is a plain start, which is quick to find, and what follows it.
_VALUE = rb"""(?(quote)[^\s"'\\\x80-\xff]|[\w.~+/=%!@#$*^:-])"""
_AFTER_NAME = (
    rb"""(?:\\*["'])?(?: provided| is)?(?P<sign> ?[:=] ?|, ?| )\[?(?P<quote>b?\\*["'])?"""
    rb"(?P<scheme>(?:bearer|basic|token) )?(?P<value>%s{8,4000})" % _VALUE
)
_NAME_ENDS = b"key secret password passwd pwd token auth authorization bearer credentials sig"
_LABELS = dict.fromkeys((*_NAME_ENDS.split(), b"signature"), _AFTER_NAME)
_COOKIES = {b"cookie": rb"""\\*["']?[:=,] ?\[?b?\\*["']?(\w[\w.-]{0,99}=[^"'\\\n]{8,4000})"""}
_URL_PASSWORDS = {b"://": rb"""[^/\s:@"\\]{0,200}:([^/\s"\\]{1,200})@"""}
_PRIVATE_KEYS = {b"private key-----": rb"[\w\s+/=\\]{16,8000}"}
_VENDORS = {
    (b"sk-", b"sk_live_", b"sk_test_", b"rk_live_", b"whsec_", b"lsv2_", b"gsk_", b"xai-"): 16,
    (b"ghp_", b"gho_", b"ghs_", b"ghu_", b"github_pat_", b"glpat-", b"xoxb-", b"xoxp-"): 20,
    (b"aiza", b"hf_", b"gw_", b"npm_", b"pplx-", b"tvly-", b"nvapi-", b"pcsk_", b"ya29."): 30,
}
"""How keys start, and the fewest characters that follow."""
_SHAPES = {
    **{start: rb"[\w-]{%d,}" % fewest for starts, fewest in _VENDORS.items() for start in starts},
    **dict.fromkeys((b"akia", b"asia"), rb"[a-z2-7]{16}\b"),
    b"eyj": rb"[\w-]{8,4000}+\.eyj[\w-]{8,}+\.[\w-]{8,}",
    b"hooks.slack.com/services/": rb"[\w/]{20,}",
}
_FINDER = WordFinder([*_SHAPES, *_PRIVATE_KEYS, *_URL_PASSWORDS, *_COOKIES, *_LABELS])
_ESCAPED_SPACE = re.compile(rb"\\[nrt]")
_KEY_PART = re.compile(r"[A-Za-z\d]{16}|\d{8}")
"""What a key has, and a name such as `sk-learn-is-a-library` lacks."""
_SAMPLE = re.compile(r"example|your|x{6}", re.I)


@lru_cache(maxsize=4096)
def is_credential(name: str, value: str) -> bool:
    """Whether a variable, header or setting holds one. `PARTITION_KEY=eu-2024` does not."""
    name = name.lower()
    if is_data_name(name) or _ADDRESS.match(value) or len(value) < 8:
        return False
    if any(each.search(name) for each in (_STRONG_NAME, _PASSWORD_NAME, _TOKEN_NAME)):
        # A short word is a placeholder such as `postgres`, and common in ordinary text.
        return len(value) >= 12 or _is_mixed(value)
    return _KEY_NAME.search(name) is not None and " " not in value and _is_random(value)


def is_data_name(name: str) -> bool:
    """Whether a name with `key` or `secret` in it is known to be that of plain data."""
    return _DATA_NAME.search(name.lower()) is not None


def credentials_in(text: bytes) -> Iterator[tuple[str, Doubt]]:
    """The credentials of a well-known shape in prose, a URL, a header, a `repr` or JSON."""
    # The random letters of an image would now and then look like a key.
    given = b" ".join(piece for piece, is_file in split_at_base64(text) if not is_file)
    given = _ESCAPED_SPACE.sub(b"\n", given)
    lowered = given.lower()
    places = defaultdict(list)
    for start, place in _FINDER.find(lowered):
        places[start].append(place)

    def spelt(found: re.Match[bytes], group: int | str = 0) -> str:
        return given[slice(*found.span(group))].decode()

    def matches(shapes: dict[bytes, bytes]) -> Iterator[re.Match[bytes]]:
        for start in filter(places.__contains__, shapes):
            match, end = re.compile(re.escape(start) + shapes[start]).match, 0
            for place in places[start]:
                if place >= end and (found := match(lowered, place)):
                    yield found
                    end = found.end()

    for found in matches(_SHAPES):
        key, is_in_a_word = spelt(found), lowered[found.start() - 1 : found.start()].isalnum()
        is_misread = key.lower().startswith(("akia", "asia")) and not key.isupper()
        if not is_in_a_word and not is_misread and (_is_random(key) or _KEY_PART.search(key)):
            yield key, Doubt.SOME if _SAMPLE.search(key) else Doubt.NONE
    for found in matches(_PRIVATE_KEYS):
        yield from ((line, Doubt.NONE) for line in re.findall(r"[\w+/=]{16,}", spelt(found)))
    for found in matches(_URL_PASSWORDS | _COOKIES):
        if not (value := spelt(found, 1)).startswith(("$", "{", "<", "[", "*")):
            yield value, Doubt.NONE if _is_random(value) else Doubt.SOME
    for found in matches(_LABELS):
        before = lowered[max(0, found.start() - 30) : found.start("sign")].decode("latin-1")
        name = re.sub(r"""(?:\\*["'])?(?: provided| is)?$""", "", before)
        value = spelt(found, "value") if found["quote"] else spelt(found, "value").rstrip(".:!")
        if (doubt := _doubt(name, value, found)) is not None:
            yield value, doubt


def _doubt(name: str, value: str, found: re.Match[bytes]) -> Doubt | None:
    """The doubt about a value that follows a name. None if it is clearly not a credential."""
    if _ADDRESS.match(value) or value.startswith(("[", "{", "*")):
        return None
    is_assigned = found["sign"].strip() in (b":", b"=")
    is_header = found["scheme"] or name.endswith("bearer")
    is_likely = (is_assigned or is_header) and (
        _is_mixed(value)
        or (len(value) >= 12 and bool(found["quote"] or found["scheme"]))
        or _IN_A_URL.search(name)
    )
    if _STRONG_NAME.search(name):
        return Doubt.NONE if _is_random(value) else Doubt.SOME if is_likely else None
    if _LINK_NAME.search(name):
        return Doubt.SOME if is_likely else None
    is_token = _TOKEN_NAME.search(name) and len(value) >= 16 and _is_mixed(value)
    return Doubt.MUCH if is_likely and (is_token or _PASSWORD_NAME.search(name)) else None


def _is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_random(value: str) -> bool:
    """Whether letters, capitals and digits alternate more than in a word, date or serial number."""
    return len(value) >= 12 and _is_mixed(value) and len(_CHANGE.findall(value)) >= 5
