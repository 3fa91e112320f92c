"""Gives a target an example's attachments through its inputs."""

import atexit
import tempfile
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from shutil import rmtree

from gradewell.integrations.target import Target
from gradewell.records.ids import new_id
from gradewell.records.media import Media
from gradewell.records.values import Fields, digest, map_texts
from gradewell.wire.media import type_by_suffix


def with_attachments(inputs: Fields, attachments: dict[str, str], target: Target) -> Fields:
    """An attachment's name in the inputs becomes a path that opens, or else a `data:` URL.

    A function asks for the other attachments by parameter. Any other target gets them as inputs.
    """
    named: set[str] = set()

    def given(value: str, as_path: bool) -> str:
        if not (value in attachments and type_by_suffix(value)):
            return value
        named.add(value)
        return _path_to(value, attachments[value]) if as_path else attachments[value]

    inputs = {
        name: map_texts(value, partial(given, as_path=target.reads_files or name in target.fields))
        for name, value in inputs.items()
    }
    if target.reads_files:
        return inputs
    return inputs | {n: x for n, x in attachments.items() if n not in named and n not in inputs}


def _path_to(name: str, url: str) -> str:
    """The name itself if that opens the same file here. Otherwise the path of a copy."""
    content, path = Media.of_data_url(url).content, Path(name)
    with suppress(OSError, ValueError):
        if path.stat().st_size == len(content) and path.read_bytes() == content:
            return name
    copy = _folder() / digest(content) / path.name[-100:]
    if not copy.is_file():
        copy.parent.mkdir(exist_ok=True)
        draft = copy.with_name(new_id())
        draft.write_bytes(content)
        draft.replace(copy)
    return str(copy)


@cache
def _folder() -> Path:
    folder = tempfile.mkdtemp(prefix="gradewell-")
    atexit.register(rmtree, folder, ignore_errors=True)
    return Path(folder)
