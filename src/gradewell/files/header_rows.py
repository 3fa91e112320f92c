"""Finds the row, or the two rows, that name a sheet's columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from gradewell.files.cells import tidy
from gradewell.files.headers import ColumnKind, count_known, kind_of, may_be_answer, names_inputs
from gradewell.files.limits import MAX_COLUMNS
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput

_ANSWERS = (ColumnKind.REFERENCE, ColumnKind.ANSWER, ColumnKind.EXPECTATION, ColumnKind.OUTPUT)
_PHRASE = re.compile(r"[^\d?？]{2,60}")
_SAYS_INPUT = re.compile("question|query|input|prompt|질문|문의|입력|问题|提问|输入", re.IGNORECASE)
_REMARK = re.compile(
    r"[(（].*[)）]|str(ing)?|text|int(eger)?|number|float|bool(ean)?|list|json|required|optional"
    r"|필수|선택|문자열|텍스트|숫자|必填|选填|可选|字符串|文本|数字",
    re.IGNORECASE,
)


def find_header(rows: Sequence[list[str]], told: Sequence[str]) -> int:
    """The index of the row that names the columns."""
    if is_export(rows[0]):
        return 0
    names = [{tidy(cell) for cell in cells[:MAX_COLUMNS]} - {""} for cells in rows]
    known = [count_known(cells, told) for cells in names]
    widths = Counter(map(len, names))
    usual = max(widths, key=lambda width: (widths[width], width))
    full = next(i for i, cells in enumerate(names) if len(cells) >= usual or known[i] > 1)
    # A line such as `Owner, Kim, Date, 1 May` has known names too, but no question or answer.
    roles = [_count_roles(cells, told, is_first=i == full) for i, cells in enumerate(names)]
    if roles[full] < max(roles):
        full = roles.index(max(roles))
    elif known[full] < 2 and len(rows) > 1:
        # In a file of questions alone, an unquoted comma makes the rows wider than their header.
        return 0 if not known[full] and any(map(names_inputs, names[0])) else full
    # A row of group names, such as Input and Expected, has gaps that the next one fills.
    after = min(full + 1, len(rows) - 1)
    groups = roles[after] >= roles[full] and known[after] >= known[full] > 1
    return after if groups and _filled(rows[after]) > _filled(rows[full]) else full


def is_export(header: list[str]) -> bool:
    """Whether a program wrote the table, so that it has one header row and no totals."""
    return any(name.startswith(("inputs.", "inputs (")) for name in header)


def with_second_row(header: list[str], below: list[str], where: str) -> list[str] | None:
    """The columns' names if the row below the header belongs to it, and else None."""
    pairs = [(tidy(a), tidy(b)) for a, b in zip_longest(header, below, fillvalue="")]
    asked = next(((name, cell) for name, cell in pairs if names_inputs(name)), None)
    if asked is None or all(name == cell for name, cell in pairs):
        return None
    if asked[1] in ("", asked[0]) and any(cell and not name for name, cell in pairs):
        return _under_groups(pairs)
    filled = [(name, cell) for name, cell in pairs if cell]
    if len(filled) > 1 and all(_REMARK.fullmatch(cell) for _, cell in filled):
        return header
    if len(asked[1]) < 2 or not names_inputs(asked[1]) or not asked[1][-1].isalpha():
        return None
    if sum(_are_alike(*pair) for pair in filled) > 1:
        return header  # the same names in another language
    raise BadInput(
        f"{where} may be a second header, or an example that asks `{asked[1]}`. "
        "Give the last row of the header with --header-row."
    )


def describes_columns(header: list[str], rows: list[list[str]]) -> bool:
    """Whether the first row, and no other, speaks of a question and an answer in their columns."""

    def speaks_of_both(cells: list[str]) -> bool:
        pairs = [pair for pair in zip(header, cells, strict=False) if _PHRASE.fullmatch(pair[1])]
        return any(names_inputs(name) and _SAYS_INPUT.search(cell) for name, cell in pairs) and any(
            kind_of(name) in _ANSWERS and may_be_answer(cell) for name, cell in pairs
        )

    return len(rows) > 1 and speaks_of_both(rows[0]) and not any(map(speaks_of_both, rows[1:]))


def _under_groups(pairs: list[tuple[str, str]]) -> list[str]:
    """Names from two rows, where one cell of the first spans several of the second."""
    names, group = [], ""
    for name, cell in pairs:
        group = name or group
        is_own = cell and cell != name and kind_of(cell) is ColumnKind.UNKNOWN
        names.append(f"{group} {cell}" if is_own else cell or name)
    return names


def _are_alike(name: str, other: str) -> bool:
    kinds = {kind_of(name), kind_of(other)}
    return ColumnKind.UNKNOWN not in kinds and (len(kinds) == 1 or kinds <= {*_ANSWERS})


def _count_roles(cells: set[str], told: Sequence[str], is_first: bool) -> int:
    """Whether a row names an input, plus whether it names an answer."""
    words = [cell for cell in cells if len(cell) < 80 and (is_first or len(cell) > 1)]
    named = {*map(normalise, told)}.intersection(map(normalise, words))
    if not (is_first or named or count_known(words) > 1):
        return 0
    has_answer = any(kind_of(word) in _ANSWERS for word in words)
    has_input = any(map(names_inputs, words))
    return min(2, has_input + has_answer + len(named)) if is_first or named or has_input else 0


def _filled(cells: list[str]) -> int:
    """One-letter names do not count here: they are weak evidence that a row is the header."""
    return sum(len(cell.strip()) > 1 for cell in cells)
