"""Translates the pages' own words with gettext catalogues. Outside a page, they stay English."""

import gettext
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

LOCALES = Path(__file__).parents[1] / "locale"
ENGLISH = "en"
LANGUAGES = {ENGLISH: "English", "ko": "한국어", "zh-Hans": "简体中文"}
"""By BCP 47 tag, what each language calls itself."""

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


def catalogue_path(name: str) -> Path:
    return LOCALES / name.replace("-", "_") / "LC_MESSAGES" / "messages.po"


@cache
def catalogue(name: str) -> gettext.NullTranslations:
    """A language's messages, compiled from its PO file so that no MO file can be out of date."""
    if name == ENGLISH:
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with catalogue_path(name).open("rb") as file:
        write_mo(compiled, read_po(file), use_fuzzy=False)
    return gettext.GNUTranslations(BytesIO(compiled.getvalue()))


def translate(message: str) -> str:
    return catalogue(language()).gettext(message)


def translate_plural(singular: str, plural: str, number: int) -> str:
    return catalogue(language()).ngettext(singular, plural, number)


def translate_in(context: str, message: str) -> str:
    return catalogue(language()).pgettext(context, message)


def _(message: str, /, **values: object) -> str:
    """A message in the reader's language, with each `%(name)s` filled in."""
    return translate(message) % _localized_values(values)


def ngettext(singular: str, plural: str, number: int, /, **values: object) -> str:
    """As `_`, for a message that depends on a number, which is `%(num)s`."""
    values = {"num": f"{number:,}", **_localized_values(values)}
    return translate_plural(singular, plural, number) % values


def pgettext(context: str, message: str, /, **values: object) -> str:
    """As `_`, for English words that have another meaning elsewhere."""
    return translate_in(context, message) % _localized_values(values)


class Deferred(str):
    """English text that remembers its message, so that a page can translate it later."""

    message: str
    values: dict[str, object]

    def filled(self, **values: object) -> "Deferred":
        return N_(self.message, **self.values | values)


def N_(message: str, /, **values: object) -> Deferred:
    """As `_`, but English until `localized`. For constants, and text that is compared or stored.

    If no value is given, its placeholders stay until it is `filled`.
    """
    text = Deferred(message % values if values else message)
    text.message, text.values = message, values
    return text


def localized(text: T) -> T | str:
    """The result of `N_` in the reader's language. Anything else is returned as it is."""
    if isinstance(text, Deferred) and language() != ENGLISH:
        return _(text.message, **text.values)
    return text


def _localized_values(values: dict[str, object]) -> dict[str, object]:
    if language() == ENGLISH:
        return values
    return {name: localized(value) for name, value in values.items()}
