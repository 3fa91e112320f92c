"""A tool's reply: its data is marked, has no credentials, and comes a page at a time."""

import json
import re
import secrets
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from itertools import count

import regex

from gradewell.records.errors import BadInput
from gradewell.records.secrets import redact
from gradewell.reports.terminal import safe

MOST_TOKENS = 3_900
"""Of a reply's text. The rest of 4,000 is for the message around it."""
_FRAME = 400
"""Room for the tags, the advice and the cursor."""
_REPLIES_KEPT, _CHARACTERS_BEFORE_MATCH = 20, 200
# A model reads these although a person sees nothing. The two joiners are part of ordinary text.
_INVISIBLE = regex.compile(r"[[\p{Cf}\p{Zl}\p{Zp}\U000e0100-\U000e01ef]--[\u200c\u200d]]", regex.V1)
_TAG = re.compile(r"<(?=\s{0,9}/?\s{0,9}data-)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Reply:
    data: str
    """All that comes from the store, users' code or the caller."""
    advice: str = ""
    """The server's own words, which stand outside the tags. Never put data here."""
    is_error: bool = False


def most_tokens(text: str) -> int:
    """An upper bound for any language: a token holds at least one byte of UTF-8.

    Some tokenizers normalise the text first, and some clients pass it on as JSON.
    """
    forms = text, unicodedata.normalize("NFKC", text)
    return max(len(json.dumps(each, ensure_ascii=False).encode()) for each in forms)


class Pages:
    """Cuts replies into pages, and keeps the last long ones for `more`."""

    def __init__(self) -> None:
        self._kept: dict[int, str] = {}
        self._numbers = count(1)

    def first(self, reply: Reply) -> str:
        return self._page(next(self._numbers), _cleaned(reply.data), 0, reply.advice)

    def more(self, cursor: str, find: str | None = None) -> str:
        parts = re.fullmatch(r"(\d{1,9}):(\d{1,12})", cursor.strip())
        if not parts or int(parts[2]) >= len(text := self._kept.get(int(parts[1]), "")):
            raise BadInput("That cursor is unknown or too old. Call the first tool again.")
        start = int(parts[2])
        if find is not None:
            if not (found := re.compile(re.escape(find), re.IGNORECASE).search(text, start)):
                raise BadInput("The rest of that reply does not have these words.")
            start = max(start, found.start() - _CHARACTERS_BEFORE_MATCH)
        return self._page(int(parts[1]), text, start)

    def _page(self, number: int, text: str, start: int, advice: str = "") -> str:
        end = start + _fitting(text[start : start + MOST_TOKENS])
        # The text was written before the tag was drawn, so it can't hold the closing one.
        tag = f"data-{secrets.token_hex(4)}"
        lines = [f"<{tag}>", text[start:end].strip("\n"), f"</{tag}>"] if text else []
        if end < len(text):
            self._kept[number] = text
            if len(self._kept) > _REPLIES_KEPT:
                del self._kept[next(iter(self._kept))]
            lines.append(f'{len(text) - end:,} characters are left: more(cursor="{number}:{end}")')
        return "\n".join(filter(None, [*lines, advice]))


def _cleaned(data: str) -> str:
    """Credentials go before the text is cut, since half of one is not recognised."""
    visible = _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], safe(data).plain)
    return _TAG.sub("&lt;", redact(visible)).strip()


def _fitting(text: str) -> int:
    """How many characters fit on a page. It ends with a line, unless that wastes much of it."""
    sizes = range(1, len(text) + 1)
    end = bisect_right(sizes, MOST_TOKENS - _FRAME, key=lambda size: most_tokens(text[:size]))
    return end if end == len(text) else text.rfind("\n", end * 3 // 4, end) + 1 or end
