"""The smallest PDF and Word files that hold given text."""

import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

_LATIN = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
_KOREAN = (
    "<</Type/Font/Subtype/Type0/BaseFont/HYSMyeongJo-Medium/Encoding/UniKS-UCS2-H/DescendantFonts"
    "[<</Type/Font/Subtype/CIDFontType0/BaseFont/HYSMyeongJo-Medium"
    "/CIDSystemInfo<</Registry(Adobe)/Ordering(Korea1)/Supplement 1>>>>]>>"
)
_OFFICE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def write_pdf(name, *pages):
    """Each page is a list of lines. `# ` begins a heading. A list is a row of a table with
    borders, and a tuple of one with none."""

    def shown(text, x, y):
        font, encoding = ("L", "ascii") if text.isascii() else ("K", "utf-16-be")
        size, text = 14 if text.startswith("# ") else 10, text.removeprefix("# ")
        return f"BT /{font} {size} Tf {x} {y} Td <{text.encode(encoding).hex()}> Tj ET"

    def drawn(line, y):
        for column, text in enumerate([line] if isinstance(line, str) else line):
            yield shown(text, 40 + 120 * column, y)
            if isinstance(line, list):
                yield f"{36 + 120 * column} {y - 4} 120 14 re S"

    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for lines in pages:
        content = " ".join(
            part for n, line in enumerate(lines) for part in drawn(line, 740 - 14 * n)
        )
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</L{_LATIN}/K{_KOREAN}>>>>>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    Path(name).write_bytes(f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode())


def write_word(name, *blocks):
    """A block is a paragraph's text, `# ` and a heading's, or a table as a list of rows."""

    def paragraph(text):
        style = '<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>' if text.startswith("# ") else ""
        return f"<w:p>{style}<w:r><w:t>{escape(text.removeprefix('# '))}</w:t></w:r></w:p>"

    def table(rows):
        cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
        return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"

    body = "".join(paragraph(b) if isinstance(b, str) else table(b) for b in blocks)
    document = f'<w:document xmlns:w="{_OFFICE}"><w:body>{body}</w:body></w:document>'
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", document)
