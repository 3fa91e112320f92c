"""One page of a PDF as lines of text and rows of tables."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from pdfplumber.table import merge_edges

_CELL_GAP = 0.9
"""A gap of this many letter heights is wider than any space between words."""
_MOST_LINES_IN_A_CELL = 6
_NEAR = 3
_MARGIN = 0.1
_MARKER = re.compile(r"[^\w\s]|\(?\w{1,2}[.)]|\d+(\.\d+)+\.?|[①-⑳]|第.{1,5}[条條章]|제\d+[조장]")

Word = dict[str, Any]


@dataclass(slots=True)
class Cell:
    """Words with no wide gap between them, on one line or several."""

    text: str
    left: float
    right: float
    top: float
    bottom: float


@dataclass(slots=True)
class Line:
    """A line of text, or a table's row if it has several cells."""

    cells: list[Cell]
    size: float = 0
    is_bold: bool = False
    is_ruled: bool = False
    page: int = 0
    margin: str = ""
    """`top` or `bottom`, if it stands in that margin of its page."""
    top: float = field(init=False)
    bottom: float = field(init=False)

    def __post_init__(self) -> None:
        self.top = min(cell.top for cell in self.cells)
        self.bottom = max(cell.bottom for cell in self.cells)

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


def lines_of(page: Any) -> list[Line]:
    """In the order in which the file draws them, which keeps two columns of prose apart."""
    words = page.extract_words(use_text_flow=True, return_chars=True, x_tolerance_ratio=0.15)
    # In some Korean and Chinese fonts, one space is as wide as the gap between two cells.
    spaces = {(round(c["x0"]), round(c["top"])): c["x1"] for c in page.chars if c["text"].isspace()}
    for word in words:
        word["end"] = spaces.get((round(word["x1"]), round(word["chars"][-1]["top"])), word["x1"])
    tables = _ruled_tables(page)
    lines: list[Line] = []
    prose: list[Word] = []
    drawn = set()
    for word in words:
        table = next((each for each in tables if _is_in(word, each.bbox)), None)
        if table is None:
            prose.append(word)
        elif table.bbox not in drawn:
            drawn.add(table.bbox)
            lines += [*_unruled(prose), *_rows(table, [w for w in words if _is_in(w, table.bbox)])]
            prose = []
    lines += _unruled(prose)
    for line in lines:
        line.page = page.page_number
        if not line.is_ruled and line.bottom < _MARGIN * page.height:
            line.margin = "top"
        elif not line.is_ruled and line.top > (1 - _MARGIN) * page.height:
            line.margin = "bottom"
    return lines


def _ruled_tables(page: Any) -> list[Any]:
    def is_rule(item: Word) -> bool:
        """A cell's shading has edges too, and they are not where its borders are."""
        is_area = item["object_type"] == "rect" and min(item["width"], item["height"]) > _NEAR
        return item["object_type"] != "char" and (not is_area or item["stroke"])

    rules = page.filter(is_rule)
    edges = merge_edges([dict(edge) for edge in rules.edges if edge["orientation"]], *[_NEAR] * 4)
    across = [edge for edge in edges if edge["orientation"] == "h"]
    sides = []  # many tables have no border at their left and right
    for down in (edge for edge in edges if edge["orientation"] == "v"):
        box = (0, down["top"] - _NEAR, page.width, down["bottom"] + _NEAR)
        met = [e for e in across if _is_in(e, box) and e["x0"] < down["x0"] < e["x1"]]
        ends = (min(e["x0"] for e in met), max(e["x1"] for e in met)) if len(met) > 1 else ()
        sides += [down | {"x0": x, "x1": x, "object_type": "line"} for x in ends]
    tables = rules.find_tables({"explicit_vertical_lines": sides})
    return [table for table in tables if len({cell[0] for cell in table.cells}) > 1]


def _rows(table: Any, words: list[Word]) -> list[Line]:
    """A merged cell's text stands in each row and column that it spans."""
    texts = {box: " ".join(w["text"] for w in words if _is_in(w, box)) for box in table.cells}
    lefts, tops = (sorted({box[side] for box in texts if texts[box]}) for side in (0, 1))

    def cell(x: float, y: float) -> Cell:
        box = next((b for b in texts if b[0] <= x < b[2] and b[1] <= y < b[3]), None)
        return Cell(texts.get(box, ""), x, x, y, y)

    return [Line([cell(x, y) for x in lefts], is_ruled=True) for y in tops]


def _is_in(item: Word, box: tuple[float, float, float, float]) -> bool:
    x, y = (item["x0"] + item["x1"]) / 2, (item["top"] + item["bottom"]) / 2
    return bool(box[0] <= x < box[2] and box[1] <= y < box[3])


def _unruled(words: list[Word]) -> list[Line]:
    """Lines of text. Where text goes on to the right after a wide gap, they are a table's row."""
    lines: list[Line] = []
    for run in _runs(words):
        letters = [letter for word in run for letter in word["chars"]]
        size = max(letter["size"] for letter in letters)
        cell = Cell(
            " ".join(word["text"] for word in run),
            run[0]["x0"],
            run[-1]["x1"],
            min(word["top"] for word in run),
            max(word["bottom"] for word in run),
        )
        if not (lines and (_continues_cell(lines[-1], cell, size) or _begins_cell(lines, cell))):
            is_bold = all("bold" in letter["fontname"].lower() for letter in letters)
            lines.append(Line([cell], round(size, 1), is_bold))
    return lines


def _runs(words: list[Word]) -> list[list[Word]]:
    runs = [[word] for word in words[:1]]
    for before, word in pairwise(words):
        height = word["bottom"] - word["top"]
        is_level = abs(word["bottom"] - before["bottom"]) < height / 2
        is_marker = len(runs[-1]) == 1 and _MARKER.fullmatch(before["text"])
        if is_level and -height < word["x0"] - before["end"] < height * (
            3 if is_marker else _CELL_GAP
        ):
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def _continues_cell(line: Line, cell: Cell, size: float) -> bool:
    """Add a wrapped line to the row's last cell, if it belongs there."""
    last = line.cells[-1]
    is_under = len(line.cells) > 1 and cell.left > line.cells[-2].right and cell.left < last.right
    if not (is_under and -size / 2 < cell.top - last.bottom < size):
        return False
    line.cells[-1] = _joined([last, cell])
    line.bottom = max(line.bottom, cell.bottom)
    return True


def _begins_cell(lines: list[Line], cell: Cell) -> bool:
    """Add a cell to the row at its left. That row's first cell may be the last few lines."""
    last = lines[-1]
    height = cell.bottom - cell.top
    if cell.left < last.cells[-1].right or cell.top > last.bottom:
        return False
    count = 1
    while len(last.cells) == 1 and count < min(len(lines), _MOST_LINES_IN_A_CELL):
        above, below = lines[-count - 1], lines[-count]
        is_wrapped = below.top > above.top and above.cells[-1].right < cell.left
        is_centred = above.top + last.bottom > cell.top + cell.bottom - height / 4
        is_beside = is_centred or above.bottom > cell.top + height / 4
        if len(above.cells) > 1 or not is_wrapped or not is_beside:
            break
        count += 1
    if cell.bottom < lines[-count].top - 3 * height:
        return False  # the top of the next column of prose
    cells = last.cells if count == 1 else [_joined([line.cells[0] for line in lines[-count:]])]
    lines[-count:] = [Line([*cells, cell], last.size, last.is_bold)]
    return True


def _joined(cells: list[Cell]) -> Cell:
    left, right = min(cell.left for cell in cells), max(cell.right for cell in cells)
    return Cell(" ".join(cell.text for cell in cells), left, right, cells[0].top, cells[-1].bottom)
