"""The playground's pages."""

import math
import time
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from urllib.parse import quote

from starlette.responses import Response

from gradewell.analysis.prompts.changes import diff_of
from gradewell.playground.baselines import (
    Start,
    fresh_start,
    likely_cost,
    rows_of,
    start_from,
    starts_for,
)
from gradewell.playground.offer import offer_of
from gradewell.playground.order import Order
from gradewell.playground.service import Playground, Try
from gradewell.records.author import current_author
from gradewell.records.errors import BadInput, Conflict, NotFound
from gradewell.records.filter import OutcomeFilter
from gradewell.records.prompt import checked_name
from gradewell.records.template import Template
from gradewell.records.translation import _
from gradewell.records.values import Fields
from gradewell.server.web.prompts import place_of as place_of_prompt
from gradewell.server.web.request import PageRequest, go_to, whole_number
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.store.prompts import catalog, versions
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.views.compared_examples import (
    ChangeFilter,
    compared_example,
    list_compared,
)
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.side_by_side import side_by_side

page = Pages()

_TRIES_LISTED = 12
_PARAMETER = "parameter."
_SECONDS_WAITED = 3.0


@page("/playground")
def first(request: PageRequest) -> Response:
    if names := list(_playground(request).setup.targets):
        return go_to(_place(names[0]))
    return request.show("playground_closed.html")


@page("/playground/{name}")
def target(request: PageRequest) -> Response:
    """With `try`, the form starts from that try's text, and its answers stand beside it."""
    playground, name = _playground(request), request.part("name")
    setup, reference = playground.setup, playground.reference_of(name)
    tried = playground.find(name, request.query["try"]) if "try" in request.query else None
    starts = starts_for(request.store, setup, reference)
    start = starts[0] if starts else None
    wanted = request.query.get("baseline")
    if tried and not wanted:
        wanted = tried.order.baseline or tried.report.get("experiment")
    if wanted:
        with suppress(BadInput):  # it was deleted, or is still running
            start = _start(request, wanted)
    shown: Fields = {"offer": None, "prompt": None, "loading": None, "baseline": None}
    if start and start.record:
        shown["baseline"] = baseline = request.overviews.of(start.record)
        if request.caller.can_write:
            playground.load(name, start)
            _wait_briefly(playground, name, start)
        if description := playground.description(name, start):
            shown["offer"] = offer = offer_of(baseline, description)
            key = request.query.get("prompt") or (tried.order.change.prompt if tried else "")
            shown["prompt"] = offer.prompt(key) or next(iter(offer.prompts), None)
        else:
            shown["loading"] = playground.loading(name, start)
    return request.show(
        "playground.html",
        name=name,
        reference=reference,
        here=_place(name),
        place_of=_place,
        setup=setup,
        start=start,
        starts=starts,
        whole=_whole_dataset(request, shown["baseline"]),
        tried=tried,
        tries=playground.tries(name, _TRIES_LISTED),
        template_of=Template.from_dict,
        diff_of=diff_of,
        **shown,
        **_results(request, tried),
    )


@page("/playground/{name}/tries", "POST")
def start_try(request: PageRequest) -> Response:
    playground, name, form = _playground(request), request.part("name"), request.form
    start = _start(request, form.get("baseline", ""))
    playground.load(name, start)
    _wait_briefly(playground, name, start)
    if start.record is None or (description := playground.description(name, start)) is None:
        raise Conflict(_("The agent is not loaded yet. Try again, or reload the page."))
    offer = offer_of(request.overviews.of(start.record), description)
    typed = {k.removeprefix(_PARAMETER): v for k, v in form.items() if k.startswith(_PARAMETER)}
    change = offer.change(form.get("prompt", ""), request.form_all("content"), typed)
    sample = next((each for each in offer.samples if each.name == form.get("examples")), None)
    if sample is None:
        raise BadInput(_("Choose the examples to try it on."))
    order = Order(*_signed(request), change, start.record.id, sample.name)
    return _started(request, start, order)


@page("/playground/{name}/baselines", "POST")
def start_baseline(request: PageRequest) -> Response:
    playground, earlier = _playground(request), request.form.get("baseline")
    reference = playground.reference_of(request.part("name"))
    start = _start(request, earlier) if earlier else fresh_start(playground.setup, reference)
    dataset = start.record.dataset if start.record else playground.setup.dataset
    if dataset is None:
        raise BadInput(_("This server was given no examples to run."))
    return _started(request, start, Order(*_signed(request), dataset=dataset))


@page("/playground/{name}/load", "POST")
def load_again(request: PageRequest) -> Response:
    name, baseline = request.part("name"), request.form.get("baseline", "")
    _playground(request).load(name, _start(request, baseline), again=True)
    return request.done("", address(_place(name), baseline=baseline))


@page("/playground/{name}/tries/{id}/examples/{number}")
def example(request: PageRequest) -> Response:
    """For the side panel, which is on the page before the try has an experiment."""
    tried = _playground(request).find(request.part("name"), request.part("id"))
    compared = [tried.order.baseline or "", tried.report.get("experiment", "")]
    number = whole_number(request.part("number"), "The example's number")
    found = side_by_side([request.overview(each) for each in compared])
    up = _place(request.part("name"), tried.job.id)
    case = compared_example(found, number)
    return request.show("compared_example.html", found=found, case=case, up=up)


@page("/playground/{name}/tries/{id}/stop", "POST")
def stop(request: PageRequest) -> Response:
    tried = _playground(request).find(request.part("name"), request.part("id"))
    tried.job.stop()
    return request.done("", _place(request.part("name"), tried.job.id))


@page("/playground/{name}/tries/{id}/save", "POST")
def save(request: PageRequest) -> Response:
    """It saves the text that was tried. `latest` is the newest version that the page knew."""
    tried = _playground(request).find(request.part("name"), request.part("id"))
    if (draft := tried.order.change.text_to_save) is None:
        raise BadInput(_("This try changed no prompt."))
    name = checked_name(request.form.get("name_of_prompt", "").strip())
    latest = _latest(request, name)
    if latest and f"{name}@{latest}" != request.form.get("latest"):
        raise Conflict(
            _(
                "`%(name)s` already has version %(number)s, which this page did not show. Choose "
                "another name, or reload the page.",
                name=name,
                number=latest,
            )
        )
    version, is_new = versions.add_version(
        request.store,
        name,
        draft,
        author=current_author(),
        note=request.form.get("note", "").strip(),
        parent=str(latest) if latest else None,
    )
    notice = _("Saved %(name)s.", name=version.reference) if is_new else _("Nothing has changed.")
    return request.done(notice, place_of_prompt(version.name, version.number))


def _playground(request: PageRequest) -> Playground:
    playground: Playground = request.http.app.state.playground
    return playground


def _place(name: str, try_id: str | None = None) -> str:
    return address(f"/playground/{quote(name, safe='')}", **{"try": try_id})


def _start(request: PageRequest, baseline: str) -> Start:
    playground = _playground(request)
    reference = playground.reference_of(request.part("name"))
    record = request.experiment(baseline) if baseline else None
    if not (start := record and start_from(request.store, playground.setup, reference, record)):
        raise BadInput(_("That experiment can't be this agent's baseline. Choose a listed one."))
    return start


def _wait_briefly(playground: Playground, name: str, start: Start) -> None:
    """Most targets load in a moment. For a slower one the page updates itself."""
    job = playground.loading(name, start)
    while job.is_running and job.age() < _SECONDS_WAITED:
        time.sleep(0.05)


def _signed(request: PageRequest) -> tuple[str, float, float]:
    """An order's author, time and cap."""
    try:
        cap = float(request.form.get("cap", ""))
    except ValueError:
        cap = math.nan
    return request.person.sign(request.form.get("signer")), time.time(), cap


def _started(request: PageRequest, start: Start, order: Order) -> Response:
    job = _playground(request).start(request.part("name"), start, order)
    return request.done("", _place(request.part("name"), job.id))


def _whole_dataset(request: PageRequest, baseline: Overview | None) -> Fields | None:
    """The size and likely cost of a new baseline."""
    name = baseline.record.dataset if baseline else _playground(request).setup.dataset
    if name is None:
        return None
    size, cost = Dataset.load(name, store=request.store).record.size, None
    if baseline and len(rows := rows_of(baseline, "all")):
        known = likely_cost(baseline, rows)
        cost = known and known * size / len(rows)
    return {"name": name, "size": size, "cost": cost}


def _results(request: PageRequest, tried: Try | None) -> Fields:
    shown: Fields = {"own": None, "found": None, "saved_as": "", "latest": 0}
    if tried is None:
        return shown
    change = tried.order.change
    if change.text_to_save:
        name = change.prompt_name if change.draft else request.part("name")
        shown["saved_as"] = PurePath(name).stem if change.draft and change.is_of_a_file else name
        shown["latest"] = _latest(request, shown["saved_as"])
    with suppress(NotFound):  # either may have been deleted
        if "experiment" in tried.report:
            shown["own"] = own = request.overview(tried.report["experiment"])
            if tried.order.baseline:
                baseline = request.overview(tried.order.baseline)
                shown["found"] = found = side_by_side([baseline, own])
                # While answers come, rows keep their places.
                order = request.query.get("sort") or ("order" if tried.is_running else "")
                wanted = ChangeFilter(OutcomeFilter("all", "", "", order))
                shown["listed"] = list_compared(found, wanted, request.page_number)
                shown["link"] = partial(address, "/compare", e=[baseline.record.id, own.record.id])
    return shown


def _latest(request: PageRequest, name: str) -> int:
    return next((x.latest for x in catalog.list_prompts(request.store) if x.name == name), 0)
