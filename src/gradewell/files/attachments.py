"""Reads the images and PDFs that examples name by their paths."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gradewell.files.boundary import require_inside
from gradewell.files.headers import ColumnKind, kind_of
from gradewell.files.limits import too_large
from gradewell.files.rows import Row
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.media import PDF, TYPES, Media
from gradewell.records.values import Fields
from gradewell.wire.media import media_of_block, type_by_suffix

MAX_FILE = 50_000_000
_FILE_URL = "file://"
_LONGEST_PATH = 1000
_SUFFIXES = tuple(TYPES)
_ATTACHED = re.compile("pdf|attach|첨부|附件", re.I)
_OF_A_RESULT = re.compile("expect|answer|output|result|ref|gold|target|source|정답|答案", re.I)


def with_files(rows: Iterable[Row], folder: Path) -> Iterator[Row]:
    """Only for examples from this machine. A path is tried in `folder`, then as it is."""
    for row in rows:
        example = row.example
        for part in (example.inputs, example.outputs, row.outputs or {}):
            for name, value in part.items():
                if type(value) is not str or ("." in value[-5:-1] and _has_suffix(value)):
                    attached = example.attachments if part is example.inputs else None
                    part[name] = _resolved(value, folder, attached)
        for name, place in example.attachments.items():
            if not place.startswith("data:"):
                example.attachments[name] = _required(place, folder)
        yield row


def holds_files(column: str, records: list[Fields]) -> bool:
    """Whether a column of no known role holds the question's images. A PDF there may be only the
    question's source, so it needs a name that says otherwise, and must not be a web address."""
    cells = [cell for record in records if (cell := record.get(column))]
    if not cells or kind_of(column) is not ColumnKind.UNKNOWN or _OF_A_RESULT.search(column):
        return False
    texts = [text for cell in cells for text in (cell if isinstance(cell, list) else [cell])]
    return all(
        isinstance(text, str)
        and (kind := _type_of(text.strip()))
        and (kind != PDF or text.startswith("data:") or _ATTACHED.search(column))
        and not (kind == PDF and text.startswith(("https://", "http://")))
        for text in texts
    )


def _has_suffix(text: str) -> bool:
    return text[-5:].lower().endswith(_SUFFIXES)


def _type_of(text: str) -> str | None:
    if text.startswith("data:"):
        return Media.of_data_url(text).mime_type
    return type_by_suffix(text) if len(text) <= _LONGEST_PATH else None


def attach(example: Example, given: object, where: str) -> None:
    """Set an example's attachments from a record's field of that name."""
    if not isinstance(given, dict):
        raise BadInput(f'{where}: `attachments` must be an object, as in {{"photo": "cat.png"}}.')
    for name, file in given.items():
        if not isinstance(file, str) or file.startswith(("https://", "http://")):
            raise BadInput(
                f"{where}: the attachment `{name}` must be a path or a data: URL. "
                "A web address belongs in `inputs`."
            )
        example.attachments[name] = file


def _resolved(value: Any, folder: Path, attached: dict[str, str] | None) -> Any:
    """A plain path stays, and its file is attached. A model takes no path, so one in a content
    block becomes a data URL, as does `file://PATH`."""
    if isinstance(value, str):
        if len(value) > _LONGEST_PATH or not _has_suffix(value):
            return value
        if attached is None:  # outside the inputs, a PDF's name is a citation
            is_image = value.startswith(_FILE_URL) and type_by_suffix(value) != PDF
            return (is_image and _read(value.removeprefix(_FILE_URL), folder)) or value
        if value.startswith(_FILE_URL):
            return _required(value, folder)
        if url := _read(value, folder):
            attached[value] = url
        return value
    if isinstance(value, list):
        return [_resolved(item, folder, attached) for item in value]
    if not isinstance(value, dict):
        return value
    media = media_of_block(value)
    if media and type_by_suffix(media.url) and not media.is_inline and not media.is_remote:
        is_url = "://" in media.url.removeprefix(_FILE_URL)
        return value if is_url else _replaced(value, media.url, _required(media.url, folder))
    return {name: _resolved(item, folder, attached) for name, item in value.items()}


def _replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {n: x if n == "filename" else _replaced(x, old, new) for n, x in value.items()}
    return new if value == old else value


def _required(place: str, folder: Path) -> str:
    if (url := _read(place.removeprefix(_FILE_URL), folder)) is None:
        raise BadInput(
            f"An example names the file {place[:200]}, which is not an image or a PDF in "
            f"{folder.resolve()}. Correct its path."
        )
    return url


def _read(place: str, folder: Path) -> str | None:
    """The file as a data URL. None if there is no such image or PDF."""
    mime_type = type_by_suffix(place)
    try:
        path = next((path for path in (folder / place, Path(place)) if path.is_file()), None)
    except (OSError, ValueError):  # a sentence that ends in a file's name
        return None
    if path is None or mime_type is None:
        return None
    require_inside(path)
    if path.stat().st_size > MAX_FILE:
        raise too_large(place, MAX_FILE)
    try:
        return Media.of(mime_type, path.read_bytes()).url
    except OSError as error:
        raise BadInput(f"Can't read {path}, which an example names: {error.strerror}.") from None
