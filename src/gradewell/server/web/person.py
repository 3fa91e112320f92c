"""Who is using the pages: a browser, and the name that it signs with."""

from functools import cached_property
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import Response

from gradewell.records.ids import new_id
from gradewell.records.values import digest, storable
from gradewell.server.sessions import caller_of
from gradewell.store import people
from gradewell.store.database import Store

LONGEST_NAME = 100
_BROWSER, _NAME = "gradewell_browser", "gradewell_name"
_YEAR = 365 * 86_400


class Person:
    """A name can't tell people apart, and a key may be shared, so each browser is one person."""

    def __init__(self, request: Request) -> None:
        self._store: Store = request.app.state.store
        self._key = caller_of(request).name
        self._token = request.cookies.get(_BROWSER) or new_id()
        self._remembered = storable(unquote(request.cookies.get(_NAME, "")))[:LONGEST_NAME]
        self._is_new, self._has_signed = _BROWSER not in request.cookies, False
        self.browser = digest(storable(self._token).encode())
        self.name = self._remembered or self._key or ""
        """As it was typed."""

    @property
    def full_name(self) -> str:
        """The name with its key's name, so that nobody can pose as another key."""
        if self._key is None or self.name in ("", self._key):
            return self._key or self.name
        return f"{self.name} ({self._key})"

    @cached_property
    def author(self) -> str:
        """What its work is signed with. Empty until it has a name. To store it, call `sign`."""
        return self.full_name and people.find_author(
            self._store, self.browser, self.full_name, used_before=self.name == self._remembered
        )

    def sign(self, name: str | None = None) -> str:
        """The author to store with a label or an edit. No other browser can then take it."""
        if name and name.strip():
            self.name = " ".join(name.split())[:LONGEST_NAME]
        self._has_signed = True
        self.author = self.full_name and people.claim_author(
            self._store, self.browser, self.full_name, used_before=self.name == self._remembered
        )
        return self.author

    def join_namesake(self) -> None:
        """Become the same person as the first browser that had this name."""
        people.share_author(self._store, self.browser, self.full_name)

    def remember(self, response: Response) -> None:
        if self._is_new or self._has_signed:
            response.set_cookie(_BROWSER, self._token, _YEAR, httponly=True)
        if self._has_signed and self.name:
            response.set_cookie(_NAME, quote(self.name), _YEAR, httponly=True)
