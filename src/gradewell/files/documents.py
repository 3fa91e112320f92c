"""A folder of documents as sections, each short enough to hand to a model."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gradewell.files.blocks import Paragraph
from gradewell.files.paragraphs import READERS
from gradewell.files.text import checked_encoding
from gradewell.records.errors import BadInput, describe, listed

# In bytes of UTF-8, which follow tokens across languages better than characters do.
SHORTEST_SECTION = 60
LONGEST_SECTION = 2400

_OTHER_DOCUMENTS = {".doc", ".hwp", ".hwpx", ".wps", ".odt", ".rtf", ".pages", ".ppt", ".pptx"}
_OTHER_DOCUMENTS |= {".htm", ".html", ".rst", ".epub"}
_NOT_CONTENT = (".", "~$", "__MACOSX", "node_modules")
_LEAD_IN = re.compile(r"[^\n]{0,80}[^\n.!?。！？]")
"""A short line that is not a sentence: a heading that was not marked as one, or a caption."""
_SENTENCE = re.compile(r".{1,600}?(?:[.!?]\s+|[。！？]|\Z)|.{1,600}\s|.{1,600}", re.S)


@dataclass(frozen=True, slots=True)
class Section:
    source: str
    """Its document's path within the folder."""
    heading: str
    text: str


@dataclass(slots=True)
class Library:
    documents: dict[str, list[Section]] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    """A sentence for each document that could not be read."""


def read_documents(place: Path, encoding: str | None = None) -> Library:
    """Every document in a folder and below it, or one document."""
    if not place.exists():
        raise BadInput(f"There is no folder or file {place} in {Path.cwd()}. Check the path.")
    library, encoding = Library(), encoding and checked_encoding(encoding)
    root, paths = (place, _files_under(place)) if place.is_dir() else (place.parent, iter([place]))
    for path in paths:
        source = unicodedata.normalize("NFC", path.relative_to(root).as_posix())
        suffix = path.suffix.lower()
        if suffix in _OTHER_DOCUMENTS:
            library.skipped.append(f"Skipped {source}: save it as .docx, .pdf or .txt.")
        elif suffix in READERS:
            try:
                library.documents[source] = _read_sections(path, source, encoding)
            except BadInput as error:
                library.skipped.append(f"Skipped {source}: {error}")
    if not library.documents:
        advice = " ".join(library.skipped[:5]) or f"Documents end in {listed(READERS)}."
        raise BadInput(f"{place} holds no document that can be read. {advice}")
    return library


def _files_under(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(_NOT_CONTENT))
        paths = (Path(folder, name) for name in sorted(names) if not name.startswith(_NOT_CONTENT))
        yield from filter(Path.is_file, paths)


def _read_sections(path: Path, source: str, encoding: str | None) -> list[Section]:
    try:
        paragraphs = READERS[path.suffix.lower()](path, encoding)
    except BadInput:
        raise
    except Exception as error:  # The parsers have no error class in common.
        raise BadInput(f"{describe(error).rstrip('.')}. Open it and save it again.") from error
    if sections := _sections(source, _short(paragraphs)):
        return sections
    raise BadInput("it holds no text.")


def _short(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    """The paragraphs, with those too long for a section cut between sentences or rows."""
    for paragraph in paragraphs:
        text = unicodedata.normalize("NFC", paragraph.text)
        header, parts = "", [text]
        if _size(text) > LONGEST_SECTION:
            rows = text.splitlines(keepends=True) if paragraph.is_table else [text]
            if len(rows) > 1 and _size(rows[0]) < LONGEST_SECTION / 4:
                header = rows[0]
            room = LONGEST_SECTION - _size(header)
            parts = [
                p for row in rows for p in (_SENTENCE.findall(row) if _size(row) > room else [row])
            ]
            paragraph = paragraph._replace(is_heading=False)
        piece = ""
        for part in parts:
            if piece and _size(piece + part) > LONGEST_SECTION:
                yield paragraph._replace(text=piece.strip())
                piece = header
            piece += part
        if piece.strip():
            yield paragraph._replace(text=piece.strip())


def _sections(source: str, paragraphs: Iterable[Paragraph]) -> list[Section]:
    """Group paragraphs into sections, by heading and size. A very short one joins another.

    A section that goes on from the one before it repeats their heading.
    """
    sections: list[Section] = []
    texts: list[str] = []
    repeated: list[str] = []
    heading = latest_heading = place = ""
    size = 0
    for text, is_heading, _, page in paragraphs:
        if size >= SHORTEST_SECTION and (is_heading or size + _size(text) > LONGEST_SECTION):
            leads_in = not is_heading and len(texts) > 1 and _LEAD_IN.fullmatch(texts[-1])
            carried = [texts.pop()] if leads_in else []
            sections.append(Section(source, heading, "\n\n".join(repeated + texts)))
            repeated = [latest_heading] if latest_heading and not is_heading else []
            texts, size = carried, 0
        if is_heading:
            latest_heading = text
        else:
            if not size or (heading == place and latest_heading):
                place = f"Page {page}" if page else ""
                heading = latest_heading or place
            size += _size(text)
        texts.append(text)
    if sections and size < SHORTEST_SECTION:
        last = sections.pop()
        return [*sections, Section(source, last.heading, "\n\n".join([last.text, *texts]))]
    return [*sections, Section(source, heading, "\n\n".join(repeated + texts))] if size else []


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
