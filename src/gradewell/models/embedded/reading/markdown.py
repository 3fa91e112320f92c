"""Split Markdown into sentences and table rows, each with its clauses and its heading."""

import re
import textwrap
import unicodedata
from typing import NamedTuple

from gradewell.records.scripts import HAN, HANGUL


class Passage(NamedTuple):
    """A sentence, a list item or a table row."""

    text: str
    clauses: list[str]
    heading: str = ""
    """The heading, or the line ending in a colon, that it stands under."""
    bold: str = ""
    is_item: bool = False
    """Whether it is one of a list's items or a table's rows."""


_LONGEST = 600
_PUNCTUATION = str.maketrans("‘’“”–—−〜\t", "''\"\"---~ ")
_MARKUP = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"[\x00-\x08\r\u200b-\u200f\u2060\ufeff\ud800-\udfff]|~~[^~\n]{1,200}~~", ""),
        (r"\\n(?![a-z])|</?(?:p|br|li|ul|ol|div|h\d) ?/?>", "\n"),
        (r"!?\[([^\[\]\n]{0,200})\]\([^()\n]{0,500}\)", r"\1"),
        (r"(?<=.)\[\^?\d{1,2}\]|【[^【】\n]{0,40}†[^【】\n]{0,40}】|§ ?[\d.]*\d", ""),
        (r"\\(?:text\w*|mathrm|mathbf)\{([^{}]*)\}", r"\1"),
        (r"\\boxed\{([^{}]*)\}", r"**\1**"),
        (r"\\d?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1 / \2"),
        (r"\\approx|≈", "="),
        (r"\\times|\\cdot", "×"),
        (r"\{,\}", ","),
        (r"\\(?=[%$])|\\[\[\](),]|\$\$|\\left|\\right|`{3}\w*$|`", ""),
        (r"</?(?:b|strong)>|(?<!\w)__|__(?!\w)", "**"),
        (r"(?<![\w*])[*_]([^\s*_][^*_\n]{0,200})[*_](?![A-Za-z0-9*])", r"\1"),
        (r" {2,}", " "),
        (r"(?<=[a-z][:.!?]) \d{1,2}[.)] (?=\*{0,2}[A-Z])", "\n"),  # a list on one line
        (r"(?<=[a-z,]) ?\n(?=[a-z])", " "),  # a line wrapped in mid-sentence
        (r"(?<![^\s~($<>])\.(?=\d)", "0."),
        (r"(?i)\b([ap])\. ?m\b(?:\.(?! ?(?-i:[A-Z])))?", r"\1m"),
        (r"\bFY ?'?(?=\d{4}\b)", ""),
        (r"\bFY ?'?(?=\d\d\b)", "20"),
    ]
]
_BULLET = re.compile(r"^(?:#{1,6}|[-*+•>]|\d{1,2}[.)]) +(?=\S)")
_BOLD = re.compile(r"\*\*(.{1,200}?)\*\*")
_ABBREVIATIONS = "Mr Mrs Ms Dr St Jr Sr Mt Inc Ltd Co vs approx Jan Feb Aug Sep Sept Oct Nov Dec"
_SENTENCE_END = re.compile(
    rf"(?<=。)(?!\*\*)|(?<=[!?])(?![!?\"')*=\w])|(?<=[{HAN}{HANGUL}][.!?])(?![\d*\"')])"
    r"|(?<=[.!?。][\"')]) |(?<=[.!?。]\*\*) |(?<=\.)(?<!\b[A-Za-z]\.)"
    + "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS.split())
    + " "
)
_CLAUSE_END = re.compile(
    r"[;()]|(?<!\d),|,(?!\d{3})| - "
    r"| (?!and \w+ (?:months?|minutes?)\b)(?=(?:and|but|whereas|while|not"
    r"|rather than|instead of)\b)"
    r"|(?<=지만|으나|[는인]데|[이하되있없않][고며]|으며|니라) "
)


def plain(text: str) -> str:
    """The text in one spelling of each character, with no markup but for lines and bold."""
    text = re.sub("(?=[⁰¹²³⁴-⁹])(?<=[0-9])", "^", text)  # or 10² would become 102
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text.strip()


def split_passages(text: str) -> list[Passage]:
    passages: list[Passage] = []
    heading, columns = "", list[str]()
    for written in plain(text).splitlines():
        marked = _BULLET.sub("", written.strip())
        line = marked.replace("**", "").strip()
        if not any(map(str.isalnum, line)):
            continue
        if line.count("|") >= 2:
            cells = [cell.strip() for cell in line.strip("|").split("|")]
            if columns:
                passages.append(_row(cells, columns, heading, marked))
            columns = columns or cells
            continue
        columns = []
        for sentence in _SENTENCE_END.split(marked):
            bold = " ".join(_BOLD.findall(sentence)) or line * (f"**{line}**" == marked)
            for part in textwrap.wrap(sentence.replace("**", ""), _LONGEST, break_on_hyphens=False):
                if any(map(str.isalnum, part)):
                    clauses = [one.strip() for one in _CLAUSE_END.split(part) if one.strip()]
                    passages.append(
                        Passage(part, clauses, heading, bold, marked != written.strip())
                    )
        if passages and (line.endswith(":") or written.startswith("#")):
            heading = passages[-1].text
    return passages or [Passage(" ".join(columns), columns)] * bool(columns)


def _row(cells: list[str], columns: list[str], heading: str, marked: str) -> Passage:
    """Each cell is a clause that names its row and its column."""
    named = [f"{column}: {cell}" for column, cell in zip(columns[1:], cells[1:], strict=False)]
    clauses = [cells[0], *(f"{cells[0]} {cell}" for cell in named)]
    text = f"{cells[0]} - {'; '.join(named)}"[:_LONGEST]
    return Passage(text, clauses, f"{heading} {columns[0]}", " ".join(_BOLD.findall(marked)), True)
