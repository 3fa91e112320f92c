"""Groups in a spreadsheet, which name a source or category once for the rows below."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile

from gradewell.files.cells import tidy
from gradewell.files.roles import Roles
from gradewell.files.rows import Role, Table
from gradewell.records.conventions import GROUP, normalise
from gradewell.records.translation import _
from gradewell.records.values import Fields, as_text, is_blank


def with_groups_filled_in(
    records: Iterable[tuple[int, Fields]], head: list[Fields], roles: Roles, table: Table
) -> Iterator[tuple[int, Fields]]:
    """Each record with its group's name, and without the rows that only give that name."""
    groups = [n for n, role in roles.items() if role is Role.METADATA and normalise(n) in GROUP]
    leading = takewhile(lambda name: roles[name] is not Role.INPUT, roles)
    sparse = [name for name in leading if name in groups and _is_named_once(name, head)]
    table.notes += [
        _("An empty `%(name)s` was read as the one above it.", name=name) for name in sparse
    ]
    question = next((name for name, role in roles.items() if role is Role.INPUT), "")
    above: Fields = {}
    for number, record in records:
        asked = record.get(question)
        has_question = asked.strip() if type(asked) is str else asked is not None
        if has_question and not (above or sparse or number in table.banners):
            yield number, record  # most rows: no heading, and nothing to fill in
            continue
        filled = [name for name, value in record.items() if not is_blank(value)]
        if len(filled) == 1 and (filled[0] in groups or number in table.banners):
            above[filled[0] if filled[0] in groups else "group"] = tidy(as_text(record[filled[0]]))
            continue
        above.update((name, record[name]) for name in sparse if name in filled)
        if above:
            record |= {name: value for name, value in above.items() if name not in filled}
        yield number, record


def _is_named_once(column: str, head: list[Fields]) -> bool:
    """Whether a column is filled only where a group begins, as merged cells are saved in CSV."""
    values = [record[column] for record in head if not is_blank(record.get(column))]
    begins = not is_blank(head[0].get(column))
    return begins and 3 * len(values) <= 2 * len(head) and all(a != b for a, b in pairwise(values))
