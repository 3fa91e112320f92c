"""A document's headings, paragraphs and tables."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Paragraph(NamedTuple):
    text: str
    is_heading: bool = False
    is_table: bool = False
    """A table has a line for each row, the header first."""
    page: int | None = None


def table_paragraph(rows: Iterable[Sequence[str]], page: int | None = None) -> Paragraph:
    lines = (" | ".join(" ".join(cell.split()) for cell in row).strip() for row in rows if any(row))
    return Paragraph("\n".join(lines), is_table=True, page=page)
