"""Parses the Markdown that models write, and leaves other text as it was typed.

Most prompts and answers were never meant as CommonMark. So a construct counts only in its usual
form, and nothing that would hide or change characters is read: no HTML, entity, backslash escape,
link definition or indented code.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter
from markdown_it.token import Token

from gradewell.records.scripts import HANGUL
from gradewell.wire.shapes import decoded

BlockRule = Callable[[StateBlock, int, int, bool], bool]

_MAY_BE_MARKDOWN = re.compile(r"[*`|]|\]\(|\b_|^[ \t]*(?:[#>~-]|\d+[.)] )", re.M)
_ADDRESS = re.compile(r"(?:https?://|mailto:)\S+|\[[\w.+-]+/[\w.+-]+\]", re.I)
"""A web address, or what `named_files` left of an embedded file."""
_LETTER = re.compile(r"[^\W_]")
_ENDS = ["paragraph", "blockquote", "list"]
_BLOCKS: dict[str, tuple[BlockRule, str, list[str]]] = {
    # Not `>= 5`, or Python's `>>>`.
    "blockquote": (rules_block.blockquote, r">(?:\s|$)", _ENDS),
    # Not a masked `***`, or a blank `____`.
    "hr": (rules_block.hr, r"---", _ENDS),
    # Not a diff's `+`, the answer `42.`, or the Korean date `2027. 1. 2.`.
    "list": (rules_block.list_block, r"(?:[-*]|\d{1,3}[.)](?! \d+\.\s))\s+\S", _ENDS[:2]),
    "heading": (rules_block.heading, r"#+\s+[^#\s](?!.*#\s*$)", _ENDS[:2]),
}

# CommonMark fails on `**"인용"**은` and `**注意：**请`, and it reads emphasis into `a*b*c`.
_RUN = re.compile(r"\*+|_+")
_STARTS_PHRASE = r"(?<![^\s(\[\"'>:*_—“‘（「『：，。、；])"
_OPENS = {
    "*": re.compile(rf"{_STARTS_PHRASE}\*(?=[\w\"'`\[(“‘（「『《])"),
    "_": re.compile(rf"{_STARTS_PHRASE}_(?=[\w\"'*“‘])"),
    "**": re.compile(rf"(?<![A-Za-z0-9{HANGUL})\]\\])\*\*\*?(?![\s,;:)/\]，。、])"),
}
_CLOSES = {
    "*": re.compile(r"(?<![\s\\(^/])\*(?![A-Za-z0-9(])"),
    "_": re.compile(r"(?<![\s\\])_(?![A-Za-z0-9{])"),
    "**": re.compile(r"(?<![\s\\(])(?:(?<![A-Za-z0-9])\*|\*\*\*?(?![*0-9]))"),
}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_ADDRESS.fullmatch(url))

    def normalizeLink(self, url: str) -> str:
        return url


def parse(text: str) -> list[Token] | None:
    """The tokens in reading order. None if it is plain text or JSON, or if a word would be lost."""
    if not _MAY_BE_MARKDOWN.search(text) or decoded(text) is not text:
        return None
    blocks, lines = _parser().parse(text), re.split(r"\r\n?|\n", text)
    tokens = list(_flattened(blocks, lines))
    if all(each.type in ("text", "paragraph_open", "paragraph_close") for each in tokens):
        return None
    # A table drops the cells that its header lacks, and the parser drops what is nested too deep.
    kept = "".join(f"{x.content}{x.info}{_addresses(x)}" for x in tokens)
    return tokens if len(_LETTER.findall(kept)) >= len(_LETTER.findall(text)) else None


def _flattened(blocks: list[Token], lines: list[str]) -> Iterator[Token]:
    for block in blocks:
        if block.type != "inline":
            yield block
            continue
        if block.level == 1 and block.map:  # the parser strips a paragraph's first indentation
            line = lines[block.map[0]]
            yield Token("text", "", 0, content=line[: len(line) - len(line.lstrip())])
        yield from block.children or ()


def _addresses(token: Token) -> str:
    return "".join(str(token.attrs.get(name, "")) for name in ("href", "src", "title"))


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("zero").enable(
        [*_BLOCKS, "fence", "table", "backticks", "emphasis", "link", "image"]
    )
    for name, (rule, start, ends) in _BLOCKS.items():
        parser.block.ruler.at(name, _only_at(re.compile(start), rule), {"alt": ends})
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.parse("*a*")  # it builds its tables of rules at first use, which is not thread-safe
    return parser


def _only_at(start: re.Pattern[str], rule: BlockRule) -> BlockRule:
    def narrowed(state: StateBlock, line: int, end: int, silent: bool) -> bool:
        is_usual = start.match(
            state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line]
        )
        return bool(is_usual) and rule(state, line, end, silent)

    return narrowed


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Note a run of `*` or `_` as delimiters, which markdown-it then pairs."""
    if silent or not (found := _RUN.match(state.src, state.pos, state.posMax)):
        return False
    run = found[0]
    kind = "**" if run == "***" else run
    if kind in _OPENS:
        opens, closes = (bool(x[kind].match(state.src, state.pos)) for x in (_OPENS, _CLOSES))
        for sign in run:
            state.push("text", "", 0).content = sign
            place = len(state.tokens) - 1
            state.delimiters.append(Delimiter(ord(sign), len(run), place, -1, opens, closes))
    else:
        state.pending += run
    state.pos = found.end()
    return True
