"""A PDF as headings, paragraphs and tables. Each may continue on the next page."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

import pdfplumber

from gradewell.files.blocks import Paragraph, table_paragraph
from gradewell.files.pdf_layout import Line, lines_of
from gradewell.records.errors import BadInput

_PAGE_NUMBER = re.compile(r"\W*(page|p\.|第)?\s*\d+\s*((/|of)\s*\d+)?\s*(쪽|페이지|页)?\W*", re.I)
_ARTICLE = re.compile(
    r"(제\s?\d+\s?[조장절]|第.{1,5}[条條章节]|(Article|Section|Chapter) \d).{0,40}"
)
_SENTENCE_END = tuple(".!?。！？")
_LONGEST_HEADING = 100


def read_pdf(path: Path) -> list[Paragraph]:
    logging.getLogger("pdfminer").setLevel(logging.ERROR)  # it warns of each odd font
    lines: list[Line] = []
    with pdfplumber.open(path) as pdf:
        for page in pdf.pages:
            lines += lines_of(page)
            page.close()
    lines = _without_margins(lines)
    text = "".join(line.text for line in lines)
    if not text.strip() or 10 * text.count("(cid:") > len(text):
        raise BadInput("it holds no text that can be read. If it is a scan, run OCR on it first.")
    return list(_paragraphs(lines))


def _without_margins(lines: list[Line]) -> list[Line]:
    """Drop the pages' numbers. A running header or footer is kept once, at the start."""

    def key(line: Line) -> tuple[str, int]:
        text = re.sub(rf"\b{line.page}\b", "", line.text) if line.margin == "bottom" else line.text
        return text, round(line.top)

    lines = [line for line in lines if not (line.margin and _PAGE_NUMBER.fullmatch(line.text))]
    counts = Counter(key(line) for line in lines if line.margin)
    elsewhere = {line.text for line in lines if not line.margin}
    running: dict[object, Line] = {}
    body = []
    for line in lines:
        is_table_header = len(line.cells) > 1 and line.text in elsewhere
        if line.margin and counts[key(line)] > 1 and not is_table_header:
            running.setdefault(key(line), line)
        else:
            body.append(line)
    return [*running.values(), *body]


def _paragraphs(lines: list[Line]) -> Iterator[Paragraph]:
    styles: Counter[tuple[float, bool]] = Counter()
    for line in lines:
        styles[line.size, line.is_bold] += len(line.text) * (not line.is_ruled)
    body_size, is_body_bold = styles.most_common(1)[0][0]

    def kind(line: Line) -> str:
        if len(line.cells) > 1:
            return "ruled" if line.is_ruled else "unruled"
        stands_out = line.size > 1.1 * body_size or line.is_bold > is_body_bold
        is_short = len(line.text) < _LONGEST_HEADING and not line.text.endswith((".", "。", ","))
        return "heading" if is_short and (stands_out or _ARTICLE.fullmatch(line.text)) else "text"

    gaps = [b.top - a.bottom for a, b in pairwise(lines) if kind(a) == kind(b) == "text"]
    usual_gap = median([gap for gap in gaps if gap > -body_size] or [0])
    for name, group in groupby(lines, kind):
        run = list(group)
        if name == "text":
            yield from _prose(run, usual_gap + body_size / 3)
        elif name == "heading":
            for _, same in groupby(run, lambda line: line.size):
                heading = list(same)
                yield Paragraph(" ".join(line.text for line in heading), True, page=heading[0].page)
        else:
            yield from _tables(run)


def _prose(lines: list[Line], paragraph_gap: float) -> Iterator[Paragraph]:
    texts, page = [lines[0].text], lines[0].page
    for above, line in pairwise(lines):
        if above.page == line.page:
            is_new = line.top - above.bottom > paragraph_gap
        else:
            is_new = above.text.endswith(_SENTENCE_END)
        if is_new:
            yield Paragraph(_unhyphenated(texts), page=page)
            texts, page = [], line.page
        texts.append(line.text)
    yield Paragraph(_unhyphenated(texts), page=page)


def _unhyphenated(lines: list[str]) -> str:
    return re.sub(r"(?<=[a-z])[-\xad]\n(?=[a-z])", "", "\n".join(lines))


def _tables(lines: list[Line]) -> Iterator[Paragraph]:
    """A header that is repeated on the next page is left out."""
    tables = [lines]
    if lines[0].is_ruled:
        tables = [list(rows) for _, rows in groupby(lines, lambda line: len(line.cells))]
    for table in tables:
        fullest = max(table, key=lambda line: len(line.cells))
        header, *rows = (_in_columns(line, fullest) for line in table)
        yield table_paragraph([header, *(row for row in rows if row != header)], table[0].page)


def _in_columns(line: Line, fullest: Line) -> list[str]:
    """A row's texts. With no borders, only the cells' positions show an empty one."""
    if len(line.cells) == len(fullest.cells):
        return [cell.text for cell in line.cells]
    texts = [""] * len(fullest.cells)
    for cell in line.cells:
        overlaps = [min(cell.right, c.right) - max(cell.left, c.left) for c in fullest.cells]
        texts[overlaps.index(max(overlaps))] += f" {cell.text}"
    return [text.strip() for text in texts]
