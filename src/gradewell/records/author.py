"""Who is making a change: the name that is stored with a new version."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gradewell.records.values import storable

_LONGEST = 200

_author: ContextVar[str | None] = ContextVar("gradewell_author", default=None)


@contextmanager
def authored_by(name: str) -> Iterator[None]:
    """Name the author of the changes inside. A server does this for each request."""
    token = _author.set(name)
    try:
        yield
    finally:
        _author.reset(token)


def current_author() -> str:
    """The request's author, or else `GRADEWELL_AUTHOR` or the login name. Empty if unknown."""
    if (name := _author.get()) is None:
        name = os.environ.get("GRADEWELL_AUTHOR") or _login_name()
    return storable(" ".join(name.split()))[:_LONGEST]


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
