"""A request for a page: its parameters, its form, and helpers for the response."""

import math
import re
from contextlib import suppress
from functools import cached_property
from urllib.parse import parse_qsl, quote, unquote

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from gradewell.records.errors import BadInput, NotFound
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.filter import Range
from gradewell.records.translation import _
from gradewell.records.values import storable
from gradewell.server.sessions import caller_of, local_path
from gradewell.server.web.languages import choose_language
from gradewell.server.web.person import Person
from gradewell.server.web.templating import address, templates
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import find_experiment
from gradewell.wire.multipart import Part, parts_of
from gradewell.workspace.views.overview import Overview, Overviews

_NOTICE, _THEME = "gradewell_notice", "gradewell_theme"
_ZONE, _LANGUAGE = "gradewell_zone", "gradewell_language"
_PLACE = ("page", "after", "peek")
"""The parameters that say where in a list the reader is."""
_MOST_FIELDS, _LONGEST_NOTICE = 10_000, 300


class PageRequest:
    def __init__(self, request: Request, content: bytes = b"") -> None:
        self.http, self._content = request, content
        self.store: Store = request.app.state.store
        self.overviews: Overviews = request.app.state.overviews
        self.caller = caller_of(request)
        self.person = Person(request)
        self.path: str = quote(request.scope["path"])
        self.origin = str(request.base_url).rstrip("/")
        self.query = {name: storable(value) for name, value in request.query_params.items()}
        self.is_scripted = "x-gradewell-script" in request.headers
        """Whether our script sent it, and will put the response into the open page."""

    def part(self, name: str) -> str:
        return storable(self.http.path_params[name])

    def id(self, name: str = "id") -> str:
        return self.part(name).replace("-", "").lower()

    def all(self, name: str) -> list[str]:
        return [storable(value) for value in self.http.query_params.getlist(name)]

    @property
    def page_number(self) -> int:
        return max(whole_number(self.query.get("page") or "1", _("The page")), 1)

    @cached_property
    def parts(self) -> list[Part]:
        kind = self.http.headers.get("content-type", "")
        return list(parts_of(self._content, kind)) if kind.startswith("multipart/") else []

    @cached_property
    def form(self) -> dict[str, str]:
        return dict(self.form_pairs)

    def form_all(self, name: str) -> list[str]:
        return [value for each, value in self.form_pairs if each == name]

    @cached_property
    def form_pairs(self) -> list[tuple[str, str]]:
        """The form's text fields. Browsers send line breaks as CRLF, which is undone here."""
        pairs = [
            (x.name, x.content.decode(errors="replace")) for x in self.parts if not x.file_name
        ]
        if not self.parts:
            if self._content.count(b"&") > _MOST_FIELDS:
                raise BadInput(_("A form has at most %(most)s fields.", most=f"{_MOST_FIELDS:,}"))
            pairs = parse_qsl(self._content.decode(errors="replace"), keep_blank_values=True)
        return [(name, storable(value).replace("\r\n", "\n")) for name, value in pairs]

    @property
    def seen(self) -> int:
        """The dataset version whose changes a refusal showed, if the person went on anyway."""
        return whole_number(self.form.get("seen") or "0", _("The version"))

    @property
    def theme(self) -> str:
        return self.http.cookies.get(_THEME, "")

    @property
    def language(self) -> str:
        accepted = self.http.headers.get("accept-language", "")
        return choose_language(self.http.cookies.get(_LANGUAGE, ""), accepted)

    @property
    def time_zone(self) -> str:
        return unquote(self.http.cookies.get(_ZONE, ""))

    @property
    def list_parameters(self) -> dict[str, list[str]]:
        """The URL's parameters, without the reader's place in the list."""
        return {name: self.all(name) for name in self.query if name not in _PLACE}

    def prefixed(self, prefix: str) -> dict[str, str]:
        """The parameters that start with this prefix and have a value, named without it."""
        found = (each for each in self.query.items() if each[0].startswith(prefix) and each[1])
        return {name.removeprefix(prefix): value for name, value in found}

    @property
    def ranges(self) -> tuple[Range, ...]:
        """The ranges that `min.NAME` and `max.NAME` give."""
        least, most = self.prefixed("min."), self.prefixed("max.")
        return tuple(
            Range(name, _limit(least.get(name), -math.inf), _limit(most.get(name), math.inf))
            for name in least | most
        )

    def experiment(self, reference: str | None = None) -> ExperimentRecord:
        try:
            return find_experiment(self.store, reference or self.part("id"))
        except BadInput as error:
            raise NotFound(str(error)) from None

    def overview(self, reference: str | None = None) -> Overview:
        return self.overviews.of(self.experiment(reference))

    def here(self, fragment: str = "", /, **changes: object) -> str:
        """The URL of this list's first page, with some parameters changed."""
        return address(self.path + fragment, **self.list_parameters | changes)

    def show(self, template: str, status: int = 200, **shown: object) -> Response:
        notice = "" if self.is_scripted else unquote(self.http.cookies.get(_NOTICE, ""))
        text = templates().get_template(template).render(request=self, notice=notice, **shown)
        response = HTMLResponse(text, status)
        if notice:
            response.delete_cookie(_NOTICE)
        return response

    def done(self, notice: str, then: str, *, stay: bool = False) -> Response:
        """Respond to a form. With `stay`, the script shows the notice without leaving the page."""
        if self.is_scripted and stay:
            return JSONResponse({"notice": notice, "action": then})
        response = JSONResponse({"then": then}) if self.is_scripted else go_to(then)
        if notice:
            response.set_cookie(_NOTICE, quote(notice[:_LONGEST_NOTICE]), 30, httponly=True)
        return response

    def back_or(self, otherwise: str) -> str:
        """The page that the form wants to return to."""
        return local_path(self.form.get("back") or otherwise)


def go_to(place: str) -> Response:
    return RedirectResponse(place, 303)


def download(content: str | bytes, file_name: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"
    return Response(content, media_type=media_type, headers={"content-disposition": disposition})


def _limit(text: str | None, otherwise: float) -> float:
    if text is None:
        return otherwise
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise BadInput(_("A range needs a number, not `%(text)s`.", text=text[:40]))


def whole_number(text: str, what: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()):
        raise BadInput(
            _("%(what)s must be a whole number, not %(text)s.", what=what, text=f"{text!r:.40}")
        )
    return int(text)
