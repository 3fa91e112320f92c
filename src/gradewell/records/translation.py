"""Translates the pages' own words with gettext catalogues. Outside a page, they stay English."""

import gettext
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from io import BytesIO
from pathlib import Path

LOCALES = Path(__file__).parents[1] / "locale"
ENGLISH = "en"

_language: ContextVar[str] = ContextVar("gradewell_language", default=ENGLISH)


def language() -> str:
    return _language.get()


@contextmanager
def in_language(name: str) -> Iterator[None]:
    token = _language.set(name)
    try:
        yield
    finally:
        _language.reset(token)


@cache
def catalogue(name: str) -> gettext.NullTranslations:
    """A language's messages, compiled from its PO file so that no MO file can be out of date."""
    if name == ENGLISH:
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with (LOCALES / name / "LC_MESSAGES" / "messages.po").open("rb") as file:
        write_mo(compiled, read_po(file), use_fuzzy=False)
    return gettext.GNUTranslations(BytesIO(compiled.getvalue()))


def translate(message: str) -> str:
    return catalogue(language()).gettext(message)


def translate_plural(singular: str, plural: str, number: int) -> str:
    return catalogue(language()).ngettext(singular, plural, number)


def _(message: str, /, **values: object) -> str:
    """A message in the reader's language, with each `%(name)s` filled in."""
    return translate(message) % values


def ngettext(singular: str, plural: str, number: int, /, **values: object) -> str:
    """As `_`, for a message that depends on a number, which is `%(num)s`."""
    return translate_plural(singular, plural, number) % {"num": f"{number:,}", **values}
