"""Fetches a prompt's version from the store or from a gradewell server."""

import os
import re
import ssl
from functools import cache, lru_cache

from gradewell.records.errors import BadInput, NotFound, StoreError, describe
from gradewell.records.prompt import PromptVersion
from gradewell.records.secrets import redact
from gradewell.store.database import FILE_NAME, Store, open_store, store_in_memory
from gradewell.store.location import locate
from gradewell.store.prompts.versions import find_version
from gradewell.workspace.prompts.cache import cached, forget

URL_SETTING = "GRADEWELL_PROMPT_URL"
MAX_AGE, TIMEOUT = 10.0, 10.0

_SERVER = re.compile(r"(https?://[^/?#@\s]+[^?#\s]*?)(?:/api(?:/v1)?)?/*")


def server_named(url: str | None) -> str | None:
    """The server's root, from the argument or the setting. None means the store."""
    if not (url := (url or os.environ.get(URL_SETTING, "")).strip()):
        return None
    if not (found := _SERVER.fullmatch(url)) or "@" in url:
        raise BadInput(
            "A prompt's server is a URL such as https://gradewell.example.com, with no query or "
            "password. Give its key as `api_key`, or in LANGSMITH_API_KEY."
        )
    return found[1]


def fetch_version(
    name: str,
    version: str,
    server: str | None = None,
    api_key: str | None = None,
    max_age: float = MAX_AGE,
    timeout: float = TIMEOUT,
) -> PromptVersion:
    """A file's store is read each time. A server, or a database on one, is behind the cache."""
    reference = f"{name}@{version}"
    if server is not None:
        key = (api_key or os.environ.get("LANGSMITH_API_KEY", "")).strip()
        return cached(
            (server, name, version), lambda: _ask(server, reference, key, timeout), max_age, timeout
        )
    database, folder = locate()
    if database is None:
        file = folder / FILE_NAME
        store = _opened(str(folder), file.stat().st_ino) if file.exists() else store_in_memory()
        return find_version(store, reference)
    place = _without_password(database), name, version
    return cached(place, lambda: find_version(_opened(database), reference), max_age, timeout)


def note_changed(name: str) -> None:
    """Make this process see its own change at once."""
    if (database := locate()[0]) is not None:
        forget(_without_password(database), name)


def _opened(location: str, inode: int = 0) -> Store:
    """Opening takes longer than reading. A new file, or a forked process, opens it again."""
    return _kept_open(location, inode, os.getpid())


@lru_cache(maxsize=1)
def _kept_open(location: str, _inode: int, _process: int) -> Store:
    return open_store(location, create=False)


def _without_password(database: str) -> str:
    return redact(re.sub(r"(?<=://).*@|(?<=[?&]password=)[^&]*", "", database))


@cache
def _tls_context() -> ssl.SSLContext:
    """Reading the certificates takes longer than a request."""
    import httpx2

    return httpx2.create_ssl_context()


def _ask(server: str, reference: str, key: str, timeout: float) -> PromptVersion:
    import httpx2

    if not (key.isascii() and key.isprintable()):
        raise BadInput("The key for the prompt's server has an invalid character.")
    try:
        # It follows no redirect, which could leak the key.
        reply = httpx2.get(
            f"{server}/api/v1/prompt-version",
            params={"reference": reference},
            headers={"x-api-key": key} if key else {},
            timeout=timeout,
            verify=_tls_context(),
        )
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise StoreError(f"Can't load `{reference}` from {server}: {describe(error)}") from error
    status = reply.status_code
    try:
        if reply.is_success:
            return PromptVersion.from_dict(reply.json())
        detail = f"{reply.json()['detail']!s:.500}"
    except (ValueError, KeyError, TypeError, AttributeError):
        detail = "That is not a gradewell server's answer. Check the URL."
    kind = NotFound if status == 404 else StoreError if status >= 500 else BadInput
    raise kind(f"Can't load `{reference}`: {server} answered {status}. {detail}")
