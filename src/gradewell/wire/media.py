"""Finds the images, PDFs and other files in any value, whichever provider's form they have."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gradewell.records.media import PDF, TYPES, Media
from gradewell.records.values import Fields, digest
from gradewell.wire.shapes import as_dict, text_of

_SIGNATURES = {
    **{"iVBORw0KGgo": "image/png", "/9j/": "image/jpeg", "_9j_": "image/jpeg"},
    **{"R0lGOD": "image/gif", "UklGR": "image/webp", "JVBERi0": PDF},
}
"""How each format starts in base64, which shows a file even where nothing names its type."""
_EMBEDDED = re.compile(
    r"data:([\w.+-]{1,50}/[\w.+-]{1,100})(?:;[\w-]{1,30}=[\w.%-]{1,200}){0,4};base64,([\w+/-]{8,}={0,2})"
    rf"|(?<![\w+/-])((?:{'|'.join(_SIGNATURES)})[\w+/-]{{40,}}={{0,2}})",
    re.ASCII,
)
_URL_SAFE = str.maketrans("-_", "+/")
_WAV_OR_AVI = ("XQVZF", "BVkkg")
"""These start as WebP does."""
_LINK = re.compile(r"https?://[^\s?#]{1,2000}(\.\w{3,4})(?:[?#]\S*)?")
_ANY_IMAGE, _ANY_FILE = "image/*", "application/octet-stream"
_BLOCK_TYPES = {
    **dict.fromkeys(("image", "image_url", "input_image", "image-url"), _ANY_IMAGE),
    **dict.fromkeys(("document", "document_url", "document-url", "file", "input_file"), PDF),
    **dict.fromkeys(("blob", "uri", "media", "binary", "audio", "input_audio", "video"), _ANY_FILE),
}
_WRAPPERS = ("inline_data", "inlineData", "file_data", "fileData", "image", "document")
_INNER = (*_WRAPPERS, "image_url", "file", "source", "input_audio")
_MIME_FIELDS = ("mime_type", "mimeType", "media_type", "mediaType")
_DATA_FIELDS = ("data", "base64", "bytes", "file_data", "content", "image")
_PLACE_FIELDS = ("url", "image_url", "file_url", "uri", "file_uri", "fileUri", "file_id")
_MARKER = re.compile(r"\[(?:image|PDF|file) [0-9a-f]{12}\]")


def media_of_block(block: Fields) -> Media | None:
    """The file that a content block holds or points to. None for any other object."""
    kind = block.get("type") or block.get("kind")
    guess = _BLOCK_TYPES.get(kind) if isinstance(kind, str) else None
    if guess is None:
        # Google's and Bedrock's blocks have no type, and one field that is an object.
        names = [name for name in _WRAPPERS if isinstance(block.get(name), dict)]
        if not names or sum(value is not None for value in block.values()) > 1:
            return None
        guess = _BLOCK_TYPES.get(names[0], _ANY_FILE)
    fields = dict(block)
    for _ in range(2):
        for inner in [as_dict(fields.get(name)) for name in _INNER]:
            fields |= inner
    mime_type = text_of(fields, *_MIME_FIELDS)
    data, place = text_of(fields, *_DATA_FIELDS), text_of(fields, *_PLACE_FIELDS)
    if (whole := _whole_file(data or place or "")) is not None:
        return whole
    if place and not place.startswith("data:"):
        # A search result or a citation may also have such a type and a `url`.
        if data or ("url" in block and not (mime_type or guess == _ANY_IMAGE or "kind" in block)):
            return None
        return Media(mime_type or type_by_suffix(place) or guess, place)
    if data and (mime_type or "format" in fields) and fields.get("type") not in ("text", "content"):
        is_base64 = re.fullmatch(r"[\w+/=\s-]+", data, re.ASCII)
        mime_type = mime_type or _ANY_FILE
        return _inline(mime_type, "".join(data.split())) if is_base64 else Media(mime_type, "")
    return Media.of_data_url(place) if place else None


def media_of_link(text: str) -> Media | None:
    """For a text that is only the web address of an image or a PDF."""
    found = _LINK.fullmatch(text)
    mime_type = found and TYPES.get(found[1].lower())
    return Media(mime_type, text) if mime_type else None


def type_by_suffix(path: str) -> str | None:
    return TYPES.get("." + path.partition("?")[0][-6:].rpartition(".")[2].lower())


def media_in(value: Any, *, links: bool = False) -> list[Media]:
    """Each file once, in order. With `links`, a field that is only a file's address counts too."""
    gallery = Gallery()
    gallery.marked(value, links=links)
    return list(gallery.files.values())


def named_files(text: str) -> str:
    """A text for people, with each file in base64 shown as its type."""
    return _replaced(text, lambda found: f"[{_type_of(found)}]")


def _replaced(text: str, by: Callable[[re.Match[str]], str]) -> str:
    # Most texts hold no file, and these searches are far quicker than the pattern.
    may_have_one = ";base64," in text or any(start in text for start in _SIGNATURES)
    return _EMBEDDED.sub(by, text) if may_have_one else text


def as_block(media: Media) -> Fields:
    """A file as a content block of Chat Completions, which LangChain reads too."""
    if media.is_image:
        return {"type": "image_url", "image_url": {"url": media.url}}
    if media.is_inline:
        name = "document.pdf" if media.mime_type == PDF else "file"
        return {"type": "file", "file": {"filename": name, "file_data": media.url}}
    return {"type": "file", "url": media.url, "mime_type": media.mime_type}


def text_block(text: str) -> Fields:
    return {"type": "text", "text": text}


def as_google_part(media: Media) -> Fields:
    if media.is_inline:
        return {"inline_data": {"mime_type": media.mime_type, "data": media.content}}
    return {"file_data": {"mime_type": media.mime_type, "file_uri": media.url}}


def as_bedrock_block(media: Media, name: str | None = None) -> Fields:
    """An inline file as a block of Bedrock's Converse API, which Strands uses too."""
    file = {"format": media.mime_type.partition("/")[2], "source": {"bytes": media.content}}
    if media.is_image:
        return {"image": file}
    return {"document": file | {"name": name or digest(media.content)}}  # names must differ


class Gallery:
    """Puts a short marker in the place of each file, and keeps the files by their markers.

    So a file can pass through code that handles text. Equal files get equal markers.
    """

    def __init__(self) -> None:
        self.files: dict[str, Media] = {}

    def marker(self, media: Media) -> str:
        marker = f"[{media.kind} {digest(media.url.encode(errors='replace'))[:12]}]"
        self.files[marker] = media
        return f"{marker} {media.url}" if media.is_remote else marker

    def marked(self, value: Any, *, links: bool = False) -> Any:
        """A copy with markers. `links` reaches a field and its list, and nothing deeper."""
        if isinstance(value, str):
            if links and (linked := media_of_link(value)):
                return self.marker(linked)
            return _replaced(value, lambda found: self.marker(_embedded(found)))
        if isinstance(value, list):
            return [self.marked(each, links=links and isinstance(each, str)) for each in value]
        if not isinstance(value, dict):
            return value
        if (media := media_of_block(value)) is not None:
            return text_block(self.marker(media))
        return {
            name: self.marked(each, links=links and not isinstance(each, dict))
            for name, each in value.items()
        }

    def named_in(self, texts: Iterable[str]) -> dict[str, Media]:
        return {marker: self.files[marker] for marker in self._markers(texts)}

    def _markers(self, texts: Iterable[str]) -> Iterator[str]:
        for text in texts if self.files else ():
            yield from (marker for marker in _MARKER.findall(text) if marker in self.files)


def _whole_file(text: str) -> Media | None:
    """Only its ends are checked, since each model call of a trial repeats the file."""
    ends = text if len(text) <= 2000 else text[:1000] + text[-1000:]
    found = _EMBEDDED.fullmatch(ends)
    return found and _inline(_type_of(found), text[max(found.start(2), 0) :])


def _embedded(found: re.Match[str]) -> Media:
    return _inline(_type_of(found), found[2] or found[3])


def _type_of(found: re.Match[str]) -> str:
    data = found[2] or found[3]
    # A provider refuses a file whose stated type is not its real one.
    real = next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None)
    if real == "image/webp" and data[11:16] in _WAV_OR_AVI:
        real = None
    return real or (found[1] or _ANY_FILE).lower()


def _inline(mime_type: str, data: str) -> Media:
    if "-" in data or "_" in data:
        data = data.translate(_URL_SAFE)
    return Media(mime_type, f"data:{mime_type};base64,{data}{'=' * (-len(data) % 4)}")
