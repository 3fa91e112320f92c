"""Users' Markdown as HTML. Every tag is our own, and nothing is fetched."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it.token import Token
from markupsafe import Markup, escape

from gradewell.records.translation import _
from gradewell.reports.html.files import shown_files
from gradewell.reports.html.markdown_syntax import parse
from gradewell.reports.html.text import (
    IN_FULL,
    Mark,
    cut_note,
    escaped,
    in_full,
    language_attribute,
    scrolled,
    shown_length,
)
from gradewell.wire.media import media_in, named_files

_LONGEST = 200_000
"""A longer text stays plain, since parsing is slow."""
_LINK = '<a href="{0}" title="{0}" rel="noopener noreferrer">'
_TAGS = {
    # These are not the page's own headings, so they stay out of its outline.
    "heading_close": "</p>",
    "table_open": '<div class="scroll" tabindex="0"><table>',
    "table_close": "</table></div>",
    "hr": "<hr>",
}
_ONCE = re.compile(r' (?:id|data-number)="[^"]*"')


class _Text(NamedTuple):
    content: str


def markdown(
    text: str, marks: Sequence[Mark] = (), most: int = IN_FULL, boxed: bool = True
) -> Markup:
    """As `in_full`, with Markdown drawn and embedded images shown."""
    files = shown_files((("", each) for each in media_in(text)), most)
    text = named_files(text)
    most = shown_length(most, marks)
    if min(len(text), most) > _LONGEST or (tokens := parse(text[:most])) is None:
        return in_full(text, marks, most, boxed) + files
    html = "".join(_with_marks(list(_pieces(tokens)), text, marks))
    shown = Markup(f'<div class="markdown" dir="auto"{language_attribute(text)}>{html}</div>')
    shown += cut_note(text, most)
    return (scrolled(shown, text) if boxed else shown) + files


def _pieces(tokens: list[Token]) -> Iterator[str | _Text]:
    """Our tags, and the user's text between them."""
    for token in tokens:
        if token.type == "text":
            yield _Text(token.content)
        elif token.type == "code_inline":
            yield from ("<code>", _Text(token.content), "</code>")
        elif token.type == "fence":
            name = f'<span class="name">{escaped(token.info)}</span>' if token.info else ""
            yield from (f"<pre>{name}<code>", _Text(token.content.rstrip("\n")), "</code></pre>")
        elif token.type == "image":
            yield from _image(token)
        else:
            yield _tag(token)


def _image(token: Token) -> Iterator[str | _Text]:
    """An embedded image stands under the text. A remote one is a link, since loading it is seen."""
    address = str(token.attrs["src"])
    if address.startswith("["):
        yield from ('<span class="dim">', _Text(f"{token.content} {address}"), "</span>")
    else:
        yield from (_LINK.format(escape(address)), _Text(token.content or address), "</a>")
        yield from (' <span class="dim">', str(escape(_("image not loaded"))), "</span>")


def _tag(token: Token) -> str:
    if token.type in _TAGS:
        return _TAGS[token.type]
    if token.nesting < 0:
        return f"</{token.tag}>"
    if token.type == "heading_open":
        return f'<p class="heading {token.tag}">'
    if token.type == "link_open":
        address = str(token.attrs["href"])
        return "<a>" if address.startswith("[") else _LINK.format(escape(address))
    if token.type == "list_item_open" and token.info:  # a browser would number the items anew
        return f'<li value="{int(token.info)}">'
    if alignment := str(token.attrs.get("style", "")).removeprefix("text-align:"):
        return f'<{token.tag} class="{alignment}">'
    return f"<{token.tag}>"


def _with_marks(pieces: list[str | _Text], source: str, marks: Sequence[Mark]) -> Iterator[str]:
    """Marks are places in the source. One that crosses tags is drawn in several parts."""
    if not marks:
        yield from (each if isinstance(each, str) else escaped(each.content) for each in pieces)
        return
    placed = list(_placed(pieces, source))
    texts = [(start, start + len(each)) for each, start in placed if start is not None]
    last = {m: max((a for a, b in texts if a < m.end and m.start < b), default=-1) for m in marks}
    for each, start in placed:
        if start is None:
            yield each
            continue
        at = 0
        for mark in sorted(marks):
            if start <= last[mark] and mark.start < start + len(each):
                left, right = max(mark.start - start, at), max(mark.end - start, at)
                own = mark.attributes if start == last[mark] else _ONCE.sub("", mark.attributes)
                yield f"{escaped(each[at:left])}<{mark.tag}{own}>"
                yield f"{escaped(each[left:right])}</{mark.tag}>"
                at = right
        yield escaped(each[at:])


def _placed(pieces: list[str | _Text], source: str) -> Iterator[tuple[str, int | None]]:
    """Each line of text with its place in the source, and the rest as HTML with no place."""
    at = 0
    for each in pieces:
        if isinstance(each, str):
            yield each, None
            continue
        for line in filter(None, re.split("(\n)", each.content)):
            if line.isspace() or (start := source.find(line, at)) < 0:
                yield escaped(line), None
            else:
                yield line, start
                at = start + len(line)
