"""The strings that stand for blobs: a marker, a kind and a hash."""

import hashlib
import re
from base64 import urlsafe_b64encode

MARKER = "\x7f"
"""A user's string that holds it always goes into a blob, so it is never misread."""

# The kinds. The letters are stored.
TEXT = "s"
BASE64 = "b"
"""Text that encodes a file. Search skips it."""
CHUNKED_TEXT = "c"
"""A template of a list of texts, to be joined."""
JSON = "j"
TEMPLATE = "t"
"""JSON that holds references."""
CHUNKED_LIST = "l"
"""A template of a list of lists, to be joined."""

TEMPLATES = (TEMPLATE, CHUNKED_TEXT, CHUNKED_LIST)
REFERENCE = re.compile(rf'"({MARKER}[a-z][\w-]{{24}})"(?!:)')
"""Finds them in a cell or a template."""


def hash_of(data: bytes) -> str:
    # Most processors compute SHA-256 in hardware, twice as fast as BLAKE2.
    return urlsafe_b64encode(hashlib.sha256(data).digest()[:18]).decode()
