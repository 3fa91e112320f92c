"""The pages of the prompt registry."""

import shlex
from urllib.parse import quote

from starlette.responses import Response

from gradewell.analysis.prompts.changes import diff_of
from gradewell.records.author import current_author
from gradewell.records.errors import Conflict
from gradewell.records.prompt import LATEST, PromptVersion
from gradewell.records.template import Template
from gradewell.records.translation import _
from gradewell.server.web.request import PageRequest
from gradewell.server.web.routing import Pages
from gradewell.store.prompts import catalog, labels, versions
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.prompts.observed import seen_prompts
from gradewell.workspace.prompts.usage import used_by
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.prompt_traffic import TRACES_READ, production_of
from gradewell.workspace.views.prompts import version_rows

page = Pages()

_PAGE_SIZE, _MOVES_SHOWN = 50, 30


@page("/prompts")
def prompts(request: PageRequest) -> Response:
    listed = page_of(catalog.list_prompts(request.store), request.page_number, _PAGE_SIZE)
    return request.show("prompts.html", listed=listed, place_of=place_of)


@page("/prompts", "POST")
def create(request: PageRequest) -> Response:
    name, template = request.form.get("name_of_prompt", "").strip(), _typed(request)
    if any(each.name == name and each.latest for each in catalog.list_prompts(request.store)):
        raise Conflict(_("A prompt is already named `%(name)s`. Open it to change it.", name=name))
    return _save(request, name, template, None)


@page("/prompts/{name}")
@page("/prompts/{name}/{version}")
def prompt(request: PageRequest) -> Response:
    """The version is compared with `against`, or else with the one before it."""
    store, version = request.store, _version(request)
    found = catalog.find_prompt(store, version.name)
    number = request.page_number if "page" in request.query else None
    listed, chosen = version_rows(request.overviews, found, version, number)
    against = request.query.get("against") or version.number - 1
    other = versions.find_version(store, f"{found.name}@{against}") if against else None
    pair = [each.template for each in (other or version, version)]
    is_readable = not any(each.unreadable for each in pair)
    return request.show(
        "prompt.html",
        prompt=found,
        version=version,
        quoted=shlex.quote(version.reference),
        listed=listed,
        chosen=chosen,
        other=other,
        diff=diff_of(pair[0].as_text(), pair[1].as_text()) if is_readable else None,
        moves=labels.label_history(store, found, _MOVES_SHOWN),
        place_of=place_of,
    )


@page("/prompts/{name}/{version}/production")
def production(request: PageRequest) -> Response:
    version = _version(request)
    found = production_of(request.store, version)
    return request.show("prompt_production.html", version=version, found=found, most=TRACES_READ)


@page("/prompts/{name}/{version}/save", "POST")
def save(request: PageRequest) -> Response:
    """`latest` is the newest version that the page showed, so a later one is not overwritten."""
    return _save(request, request.part("name"), _typed(request), request.form.get("latest"))


@page("/prompts/{name}/{version}/label", "POST")
def label(request: PageRequest) -> Response:
    version, label = _version(request), request.form.get("label", "").strip()
    labels.move_label(request.store, version, label, current_author())
    notice = _("%(label)s is now on version %(number)s.", label=label, number=version.number)
    return request.done(notice, place_of(version.name, version.number))


@page("/experiments/{id}/prompts")
def of_experiment(request: PageRequest) -> Response:
    overview = request.overview()
    record, experiment = overview.record, StoredExperiment(request.store, overview.record)
    seen = overview.cached("prompts", lambda: seen_prompts(experiment, overview.results))
    return request.show(
        "seen_prompts.html", record=record, stored=used_by(record), seen=seen, place_of=place_of
    )


def place_of(name: str, version: int | None = None) -> str:
    return f"/prompts/{quote(name, safe='')}" + (f"/{version}" if version else "")


def _version(request: PageRequest) -> PromptVersion:
    wanted = request.part("version") if "version" in request.http.path_params else LATEST
    return versions.find_version(request.store, f"{request.part('name')}@{wanted}")


def _typed(request: PageRequest) -> Template:
    roles, texts = request.form_all("role"), request.form_all("content")
    messages = [each for each in zip(roles, texts, strict=False) if each[1].strip()]
    return Template.of(messages if roles else request.form.get("content", ""))


def _save(request: PageRequest, name: str, template: Template, parent: str | None) -> Response:
    note = request.form.get("note", "").strip()
    version, is_new = versions.add_version(
        request.store, name, template, author=current_author(), note=note, parent=parent
    )
    notice = _("Saved %(name)s.", name=version.reference) if is_new else _("Nothing has changed.")
    return request.done(notice, place_of(version.name, version.number))
