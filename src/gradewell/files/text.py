"""Reads a text file's lines, in any encoding and with any line ends."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, cast

from gradewell.files.limits import MAX_ROW, too_large
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.translation import _

ENCODINGS = {
    "utf-8": "Unicode",
    "utf-16": "Unicode",
    "cp949": "Korean",
    "gb18030": "Simplified Chinese",
    "big5hkscs": "Traditional Chinese",
    "cp932": "Japanese",
    "euc_jis_2004": "Japanese, EUC-JP",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "koi8-r": "Russian",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
}
"""The encodings that are detected. The user may name any that Python knows."""

_WORD = re.compile(rb"[0-9@-\xff]+")
_FEW_BYTES = 12
"""With this many bytes outside ASCII, a code page must be twice as likely as the next that reads
differently. More bytes need less of a lead, and fewer need more."""


def read_lines(
    path: Path,
    name: str,
    longest: int = MAX_ROW,
    notes: list[str] | None = None,
    encoding: str | None = None,
) -> Iterator[str]:
    """Each line with its end. The fence of code copied from a chat reads as blank lines."""
    number = 0
    try:
        with cast(
            BinaryIO, (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb")
        ) as raw:
            if encoding is None:
                codec = _detect(_telling_words(iter(partial(raw.readline, 4 * MAX_ROW), b"")), name)
                if notes is not None and not codec.startswith("utf"):
                    notes.append(
                        _("Read as %(codec)s. If it looks garbled, set --encoding.", codec=codec)
                    )
                raw.seek(0)
            else:
                codec = checked_encoding(encoding)
            with io.TextIOWrapper(raw, codec) as text:
                lines = iter(partial(text.readline, longest), "")
                for number, line in enumerate(_unfenced(lines), 1):
                    if len(line) >= longest:
                        raise too_large(f"{name}, line {number}", longest)
                    yield line
    except UnicodeDecodeError as error:
        number += error.object.count(b"\n", 0, error.start)
        raise BadInput(
            f"{name}, line {number + 1}: this is not {encoding or codec}. "
            "Name its encoding with --encoding, or save the file again as UTF-8."
        ) from None
    except UnicodeError as error:  # UTF-16 with no byte-order mark
        raise BadInput(f"{name} is not {encoding} ({error}). Set --encoding to another.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{name} is not a whole gzip file ({error}). Get it again.") from None


def checked_encoding(encoding: str) -> str:
    """The codec for a name that the user gave. UTF-8 may have a byte-order mark."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        hint = did_you_mean(encoding.lower(), ENCODINGS)
        raise BadInput(f"--encoding: there is no encoding `{encoding}`. {hint}") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _detect(sample: bytes, name: str) -> str:
    """The encoding of the sample. If another is nearly as likely, the user is asked."""
    if not sample:
        return "utf-8"
    import chardet

    found = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=(*ENCODINGS, "utf-8-sig"),
        compat_names=False,
    )
    if (best := found[0]["encoding"]) is None:
        raise BadInput(f"{name} is not text. Give it the suffix of its real format.")
    readings = {sample.decode(best, "replace"): best}
    evidence = sum(byte > 127 for byte in sample)
    # Almost any four bytes are a word in Korean, and another in Chinese.
    is_one_word = evidence <= 4 and not best.startswith(("utf", "cp125"))
    lead = 1000 if is_one_word else 1 + _FEW_BYTES / max(evidence, 1)
    for other in found[1:]:
        if other["encoding"] and lead * other["confidence"] >= found[0]["confidence"]:
            with suppress(UnicodeDecodeError):
                readings.setdefault(sample.decode(other["encoding"]), other["encoding"])
    if len(readings) > 1:
        shown = [f"`{text[:30]}` in {codec}" for text, codec in islice(readings.items(), 4)]
        raise BadInput(
            f"{name} could be in several encodings: it reads {', or '.join(shown)}. "
            "Name it with --encoding, or save the file as UTF-8."
        )
    return best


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
