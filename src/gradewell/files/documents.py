"""A folder of documents as sections, each short enough to hand to a model."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gradewell.files.paragraphs import READERS, Paragraph
from gradewell.records.errors import BadInput, describe, listed

# In bytes of UTF-8, which follow tokens across languages better than characters do.
SHORTEST_SECTION = 60
LONGEST_SECTION = 2400

_OTHER_DOCUMENTS = {".doc", ".hwp", ".hwpx", ".wps", ".odt", ".rtf", ".pages", ".ppt", ".pptx"}
_OTHER_DOCUMENTS |= {".htm", ".html", ".rst", ".epub"}
_NOT_CONTENT = (".", "~$", "__MACOSX", "node_modules")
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


def read_documents(place: Path) -> Library:
    """Every document in a folder and below it, or one document."""
    if not place.exists():
        raise BadInput(f"There is no folder or file {place} in {Path.cwd()}. Check the path.")
    library = Library()
    root, paths = (place, _files_under(place)) if place.is_dir() else (place.parent, iter([place]))
    for path in paths:
        source = unicodedata.normalize("NFC", path.relative_to(root).as_posix())
        suffix = path.suffix.lower()
        if suffix in _OTHER_DOCUMENTS:
            library.skipped.append(f"Skipped {source}: save it as .docx, .pdf or .txt.")
        elif suffix in READERS:
            try:
                library.documents[source] = _read_sections(path, source)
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


def _read_sections(path: Path, source: str) -> list[Section]:
    try:
        paragraphs = READERS[path.suffix.lower()](path)
    except BadInput:
        raise
    except Exception as error:  # The parsers have no error class in common.
        raise BadInput(f"{describe(error).rstrip('.')}. Open it and save it again.") from error
    if sections := _sections(source, _short(paragraphs)):
        return sections
    raise BadInput("it holds no text.")


def _short(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    """The paragraphs, with those too long for a section cut between sentences."""
    for text, is_heading in paragraphs:
        text = unicodedata.normalize("NFC", text)
        piece = ""
        for sentence in _SENTENCE.findall(text) if _size(text) > LONGEST_SECTION else [text]:
            if piece and _size(piece + sentence) > LONGEST_SECTION:
                yield Paragraph(piece.strip())
                piece, is_heading = "", False
            piece += sentence
        if piece.strip():
            yield Paragraph(piece.strip(), is_heading)


def _sections(source: str, paragraphs: Iterable[Paragraph]) -> list[Section]:
    """Group paragraphs into sections, by heading and size. A very short one joins another."""
    sections: list[Section] = []
    texts: list[str] = []
    heading = latest_heading = ""
    size = 0
    for text, is_heading in paragraphs:
        if size >= SHORTEST_SECTION and (is_heading or size + _size(text) > LONGEST_SECTION):
            sections.append(Section(source, heading, "\n\n".join(texts)))
            texts, size = [], 0
        if is_heading:
            latest_heading = text
        else:
            heading = heading if size else latest_heading
            size += _size(text)
        texts.append(text)
    if sections and 0 < size < SHORTEST_SECTION:
        last = sections.pop()
        heading, texts = last.heading, [last.text, *texts]
    return [*sections, Section(source, heading, "\n\n".join(texts))] if size else sections


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
