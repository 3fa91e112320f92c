"""A Markdown, text, PDF or Word file as the headings and paragraphs that a reader sees."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from html.parser import HTMLParser
from itertools import count, product
from pathlib import Path

from gradewell.files.blocks import Paragraph, table_paragraph
from gradewell.files.text import read_lines
from gradewell.records.errors import BadInput

MAX_TEXT_BYTES = 50_000_000
"""For a text file, or the unpacked text of a Word file. A long novel is about a twentieth of it."""

_FRONT_MATTER = re.compile(r"\A---\n(?=\w[^\n]*:).*?\n---\n", re.S)
_UNSPACED_HEADING = re.compile(r"#{1,6}([^#\n]{1,80})")
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = {"p", "li", "pre", "div", "dt", "dd", *_HEADINGS}
_MOST_SPANNED = 100
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
_UNSEEN = {"script", "style"}


def _from_text(path: Path, encoding: str | None) -> list[Paragraph]:
    return [Paragraph(text) for text in re.split(r"\n\s*\n", _whole_text(path, encoding))]


def _from_markdown(path: Path, encoding: str | None) -> list[Paragraph]:
    from markdown_it import MarkdownIt

    markdown = _FRONT_MATTER.sub("", _whole_text(path, encoding))
    return _from_html(MarkdownIt().enable("table").render(markdown))


def _from_word(path: Path, _encoding: str | None) -> list[Paragraph]:
    import mammoth

    if not zipfile.is_zipfile(path):
        raise BadInput("it is damaged, has a password or is an old .doc. Save it again as .docx.")
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    _refuse_oversize(sum(part.file_size for part in parts))
    with path.open("rb") as file:
        converted = mammoth.convert_to_html(
            file, style_map="p[style-name='Title'] => h1:fresh", convert_image=lambda image: []
        )
    return _from_html(converted.value)


def _from_pdf(path: Path, _encoding: str | None) -> list[Paragraph]:
    from gradewell.files.pdf import read_pdf

    return read_pdf(path)


READERS: dict[str, Callable[[Path, str | None], list[Paragraph]]] = {
    ".md": _from_markdown,
    ".markdown": _from_markdown,
    ".txt": _from_text,
    ".pdf": _from_pdf,
    ".docx": _from_word,
}


def _whole_text(path: Path, encoding: str | None) -> str:
    """`encoding` is for the files that are not Unicode, since a folder may hold both."""
    _refuse_oversize(path.stat().st_size)
    if encoding is not None:
        unicode = "utf-16" if path.read_bytes().startswith(_UTF_16) else "utf-8"
        with suppress(BadInput):
            return "".join(read_lines(path, path.name, MAX_TEXT_BYTES, encoding=unicode))
    return "".join(read_lines(path, path.name, MAX_TEXT_BYTES, encoding=encoding))


def _refuse_oversize(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise BadInput(f"it holds over {MAX_TEXT_BYTES // 10**6} MB of text. Split it.")


def _from_html(html: str) -> list[Paragraph]:
    page = _Page()
    page.feed(html + "</table><p>")
    return page.paragraphs


class _Page(HTMLParser):
    """Collects paragraphs. A merged cell's text stands in each row and column that it spans."""

    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[Paragraph] = []
        self._pieces: list[str] = []
        self._tables = 0
        self._cells: defaultdict[int, dict[int, list[str]]] = defaultdict(dict)
        """The pieces of each cell of the open table, by row and column."""
        self._row = 0
        self._unseen = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen = tag in _UNSEEN
        if tag == "table" or tag in _BLOCKS:
            self._end_paragraph()
        self._tables += tag == "table"
        if self._tables == 1 and tag == "tr":
            self._row += 1
        elif self._tables == 1 and tag in ("td", "th"):
            self._begin_cell(dict(attrs))
        elif tag in ("br", "td", "th"):
            self.handle_data("\n")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = False
        if tag == "caption" and self._tables == 1 and not self._cells:
            self._add_paragraph(is_heading=False)
        elif tag == "table" and self._tables:
            self._tables -= 1
            if not self._tables and self._cells:
                rows = (row for number, row in sorted(self._cells.items()) if number <= self._row)
                texts = [["".join(row[n]).strip() for n in sorted(row)] for row in rows]
                self.paragraphs.append(table_paragraph(texts))
                self._cells, self._pieces = defaultdict(dict), []
        elif tag in _BLOCKS:
            self._end_paragraph(is_heading=tag in _HEADINGS)

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._pieces.append(data)

    def _begin_cell(self, attributes: dict[str, str | None]) -> None:
        spans = (attributes.get(name) or "" for name in ("rowspan", "colspan"))
        rows, columns = (min(int(n[:4]) or 1, _MOST_SPANNED) if n.isdecimal() else 1 for n in spans)
        first = next(column for column in count() if column not in self._cells[self._row])
        self._pieces = []
        for row, column in product(range(rows), range(columns)):
            self._cells[self._row + row][first + column] = self._pieces

    def _end_paragraph(self, is_heading: bool = False) -> None:
        if self._tables:
            self._pieces.append(" ")
        else:
            self._add_paragraph(is_heading)

    def _add_paragraph(self, is_heading: bool) -> None:
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))
        text = "\n".join(filter(None, lines))
        self._pieces = []
        # People type `#Title`, which strict Markdown takes for plain text.
        if typed := _UNSPACED_HEADING.fullmatch(text):
            text, is_heading = typed[1].strip(), True
        if text:
            self.paragraphs.append(Paragraph(text, is_heading))
