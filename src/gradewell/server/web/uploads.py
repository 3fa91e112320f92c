"""The page that previews and stores an uploaded dataset."""

from starlette.responses import Response

from gradewell.records.dataset import Outdated
from gradewell.records.errors import BadInput
from gradewell.records.translation import _
from gradewell.server.web.datasets import change_notice
from gradewell.server.web.request import PageRequest, whole_number
from gradewell.server.web.routing import Pages
from gradewell.store.datasets.catalog import all_datasets
from gradewell.workspace.views import dataset_versions, uploads

page = Pages()

_MEANWHILE_SHOWN = 10


@page("/datasets/new")
def ask_for_file(request: PageRequest) -> Response:
    name, known = request.query.get("name", ""), all_datasets(request.store)
    return request.show("upload.html", preview=None, name=name, known=known)


@page("/datasets/new", "POST")
def upload(request: PageRequest) -> Response:
    form, sent = request.form, _upload_in(request)
    if form.get("action") != "save":
        return _preview(request, sent)
    version = whole_number(form.get("version") or "0", _("The version"))
    try:
        stored = uploads.store_upload(request.store, sent, form.get("previewed"), version)
    except uploads.NotPreviewed as error:
        return _preview(request, sent, str(error))
    except Outdated as error:
        meanwhile = dataset_versions.signed_changes(request.store, error.pairs[:_MEANWHILE_SHOWN])
        return _preview(request, sent, str(error), meanwhile)
    [dataset] = all_datasets(request.store, stored.name)
    return request.done(change_notice(stored), f"/datasets/{dataset.id}")


def _preview(
    request: PageRequest,
    sent: uploads.Upload,
    refusal: str = "",
    meanwhile: list[dataset_versions.Change] | None = None,
) -> Response:
    preview = uploads.preview_upload(request.store, sent)
    number = max(whole_number(request.form.get("page") or "1", _("The page")), 1)
    diff = preview.diffs.get(sent.replaces)
    return request.show(
        "preview.html" if request.is_scripted else "upload.html",
        409 if refusal else 200,
        preview=preview,
        listed=diff and dataset_versions.planned_page(diff, number),
        sent=sent,
        name=sent.name,
        known=(),
        refusal=refusal,
        meanwhile=meanwhile,
    )


def _upload_in(request: PageRequest) -> uploads.Upload:
    form, file = request.form, next((part for part in request.parts if part.file_name), None)
    if file is None:
        raise BadInput(_("Choose a file."))
    is_same_file = form.get("shown.file", file.file_name) == file.file_name
    is_same_sheet = form.get("shown.sheet", form.get("sheet")) == form.get("sheet")
    chosen = form if is_same_file else {}
    numbers = (name.removeprefix("column.") for name in form if name.startswith("column."))
    sent = uploads.Upload(
        file.file_name,
        file.content,
        form.get("dataset_name", ""),
        {form[f"column.{n}"]: form.get(f"role.{n}", "") for n in numbers},
        sheet=chosen.get("sheet", ""),
        header_row=chosen.get("header_row", "") if is_same_sheet else "",
        encoding=chosen.get("encoding", ""),
        lists=chosen.get("lists", ""),
        replaces=form.get("mode") == "replace",
    )
    is_as_shown = form.get("shown.layout", sent.layout) == sent.layout
    return sent if is_as_shown else uploads.with_valid_roles(sent)
