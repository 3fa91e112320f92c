"""Reads a text file's lines, in any encoding and with any line ends."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, cast

from gradewell.files.limits import MAX_ROW, too_large
from gradewell.records.errors import BadInput

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp949", "gb18030", "big5hkscs", "cp932", "cp1252")
_WORD = re.compile(rb"[0-9@-\xff]+")


def read_lines(
    path: Path, name: str, longest: int = MAX_ROW, notes: list[str] | None = None
) -> Iterator[str]:
    """Each line with its end. The fence of code copied from a chat reads as blank lines."""
    import chardet

    number = 0
    try:
        with cast(
            BinaryIO, (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb")
        ) as raw:
            sample = _telling_words(iter(partial(raw.readline, 4 * MAX_ROW), b""))
            found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
            if found["encoding"] is None:
                raise BadInput(f"{name} is not text. Give it the suffix of its real format.")
            if notes is not None and not found["encoding"].startswith("utf"):
                notes.append(f"Read as {found['encoding']}. If it looks garbled, save it as UTF-8.")
            raw.seek(0)
            with io.TextIOWrapper(raw, found["encoding"]) as text:
                lines = iter(partial(text.readline, longest), "")
                for number, line in enumerate(_unfenced(lines), 1):
                    if len(line) >= longest:
                        raise too_large(f"{name}, line {number}", longest)
                    yield line
    except UnicodeDecodeError as error:
        number += error.object.count(b"\n", 0, error.start)
        raise BadInput(
            f"{name}, line {number + 1}: this is not {error.encoding} like the rest of the file. "
            "Save the file again as UTF-8."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{name} is not a whole gzip file ({error}). Get it again.") from None


def _telling_words(lines: Iterator[bytes]) -> bytes:
    """Sample only non-ASCII lines, or one Korean cell in an English file would not count."""
    words = (word[0] for line in lines if not line.isascii() for word in _WORD.finditer(line))
    return b" ".join(dict.fromkeys(islice((word for word in words if not word.isascii()), 5000)))


def _unfenced(lines: Iterator[str]) -> Iterator[str]:
    held = next(lines, "")
    if not held.startswith("```"):
        yield held
        yield from lines
        return
    held = "\n"
    for line in lines:
        if held.strip() == "```" and not line.strip():
            continue
        yield held
        held = line
    if held.strip() != "```":
        yield held
