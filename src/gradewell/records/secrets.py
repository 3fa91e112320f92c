"""Knows this process's credentials, and hides credentials in any text or JSON value."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote, unquote

from gradewell.records.credentials import Doubt, credentials_in, is_credential, is_data_name
from gradewell.records.values import dumps, identity_of

HIDDEN = "[hidden]"
SHORTEST_SECRET = 12
"""A shorter value may be a word, so it is hidden only where it stands alone."""

_SECRET_NAME = re.compile(
    r"api[-_]?key|secret|passw(or)?d|authorization|cookie|credential"
    r"|(^|[-_])(token|key|auth|sig|signature)$",
    re.I,
)
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s:@]{0,200}:([^/\s]{1,200})(?=@)")
_URL_PARAMETER = re.compile(r"([?&])([\w-]{1,50})=([^&#\s]+)")
_SCHEME = re.compile(r"^(?:bearer|basic|token|key|api-?key) +", re.I)

_given: dict[str, str] = {}


def keep_secret(named: Mapping[str, str]) -> None:
    """From now on, hide the credentials among these headers or parameters of a request."""
    for name, value in named.items():
        secret = _SCHEME.sub("", value.strip())
        if is_secret_name(name) and not is_data_name(name) and is_credential("secret", secret):
            _given[secret] = name


def known_secrets() -> dict[str, str]:
    """The credentials that this process holds, each with the name of its variable or header."""
    # `os.environ` decodes every item on each read, which is slow enough to show in a test suite.
    variables = getattr(os.environ, "_data", os.environ).items()
    return _given | {
        secret: os.fsdecode(name) for name, value in variables for secret in _held_by(name, value)
    }


def secrets_in(
    text: str | bytes, known: Iterable[str], most: Doubt = Doubt.MUCH
) -> dict[str, Doubt]:
    """The known credentials in a text or its JSON, and those that look like one."""
    text = text if isinstance(text, bytes) else text.encode(errors="replace")
    found: dict[str, Doubt] = {}
    for secret, doubt in credentials_in(text):
        if doubt <= most:
            found[secret] = min(doubt, found.get(secret, doubt))
    return found | {each: Doubt.NONE for each in known if is_in(each, text)}


def is_in(secret: str, text: bytes) -> bool:
    """Whether a text has the secret, as it is or with JSON's escapes."""
    return any(map(text.__contains__, {secret.encode(errors="replace"), _in_json(secret).encode()}))


def redact(text: str) -> str:
    """An error or a log line without anything that may be a credential."""
    hidden: str = hide(text, secrets_in(text, known_secrets()))
    return hidden


def without_secrets(settings: Any) -> Any:
    """A copy of plain settings, in which a field's name can mark a credential too."""
    if isinstance(settings, dict):
        return {
            name: HIDDEN
            if isinstance(item, str) and is_credential(name, item)
            else without_secrets(item)
            for name, item in settings.items()
        }
    if isinstance(settings, list):
        return [without_secrets(item) for item in settings]
    return redact(settings) if isinstance(settings, str) else settings


def hide(value: Any, secrets: Iterable[str]) -> Any:
    """A copy of plain JSON with a mark in place of each secret."""
    secrets = list(secrets)
    return Hider(secrets).copy(value, []) if secrets else value


class Hider:
    """Hides some secrets in many values. What the values share, their copies share too."""

    def __init__(
        self, secrets: Iterable[str], mark_of: Callable[[str], str] = lambda secret: HIDDEN
    ) -> None:
        self._mark_of = mark_of
        self._secrets = [HIDDEN, *sorted(secrets, key=len, reverse=True)]
        patterns = re.escape(HIDDEN), *map(_pattern_of, self._secrets[1:])
        self._pattern = re.compile("|".join(patterns))
        # By identity. Each entry holds its object, so that no other takes its place in memory.
        self._copies: dict[int, tuple[Any, Any, list[str]]] = {}

    def copy(self, value: Any, replaced: list[str]) -> Any:
        """`replaced` gains the text under each mark, in order. An earlier mark counts too."""
        if known := self._copies.get(identity_of(value)):
            replaced += known[2]
            return known[1]
        start = len(replaced)
        copy: Any
        if isinstance(value, dict):
            copy = {self.copy(k, replaced): self.copy(v, replaced) for k, v in value.items()}
        elif isinstance(value, list):
            copy = [self.copy(item, replaced) for item in value]
        else:
            copy = with_texts(value, partial(self._marked, replaced))
        self._copies[identity_of(value)] = value, copy, replaced[start:]
        return copy

    def _marked(self, replaced: list[str], text: str) -> str:
        if not any(secret in text for secret in self._secrets):  # far quicker than the pattern
            return text
        replaced += self._pattern.findall(text)
        return self._pattern.sub(lambda x: x[0] if x[0] == HIDDEN else self._mark_of(x[0]), text)


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of plain JSON with each text changed. A number that changes becomes text."""
    if isinstance(value, dict):
        return {change(name): with_texts(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    if type(value) is int:
        return value if (text := change(str(value))) == str(value) else text
    return change(value) if isinstance(value, str) else value


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a header or a URL's parameter of this name may hold a credential."""
    return _SECRET_NAME.search(name) is not None


def as_variables(text: str) -> str:
    """A URL or header with each secret as the `${VARIABLE}` that holds it, or else hidden."""
    for name, value in os.environ.items():
        if len(value) >= SHORTEST_SECRET // 2 and value in text and is_secret_name(name):
            text = text.replace(value, f"${{{name}}}")

    def hide_parameter(found: re.Match[str]) -> str:
        is_exposed = is_secret_name(found[2]) and "${" not in found[3]
        return f"{found[1]}{found[2]}={HIDDEN}" if is_exposed else found[0]

    text = _URL_PASSWORD.sub(lambda found: found[0] if "${" in found[0] else HIDDEN, text)
    text = _URL_PARAMETER.sub(hide_parameter, text)
    hidden: str = hide(text, secrets_in(text, (), Doubt.NONE))
    return hidden


@lru_cache(maxsize=4096)
def _held_by(name: str | bytes, value: str | bytes) -> set[str]:
    """A variable's credentials, in each escaped form that a text may hold."""
    name, value = os.fsdecode(name), os.fsdecode(value).encode(errors="replace").decode().strip()
    held = set(secrets_in(value, (), Doubt.NONE))
    held.update(each for each in _URL_PASSWORD.findall(value) if is_credential("password", each))
    if is_credential(name, value):
        held.add(value)
    spellings = str, _in_json, partial(quote, safe=""), unquote
    quoted = {spell(each)[1:-1] for each in held for spell in (repr, json.dumps)}
    return quoted | {spell(each) for each in held for spell in spellings}


@lru_cache(maxsize=4096)
def _in_json(text: str) -> str:
    return dumps(text)[1:-1]


def _pattern_of(secret: str) -> str:
    text = re.escape(secret)
    if len(secret) >= SHORTEST_SECRET:
        return text
    if len(secret) < 8 or secret.isalpha():  # only one in a URL can be as plain as this
        return rf"(?<=:){text}(?=@)|(?<==){text}\b"
    return rf"(?<![A-Za-z0-9]){text}(?![A-Za-z0-9])"
