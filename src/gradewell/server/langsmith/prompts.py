"""Routes for LangSmith's prompt hub. A repo is a prompt, a commit a version, and a tag a label."""

from starlette.responses import JSONResponse

from gradewell.records.author import current_author
from gradewell.records.errors import BadInput, Conflict, NotFound
from gradewell.records.prompt import PromptRecord, PromptVersion
from gradewell.records.values import Fields, folded
from gradewell.server.langsmith.routing import ApiRequest, Routes
from gradewell.store.prompts import catalog, labels, versions
from gradewell.store.prompts.manifests import last_manifest
from gradewell.wire.field_reader import FieldReader, dashed
from gradewell.wire.langsmith import TENANT
from gradewell.wire.langsmith.manifests import manifest_for, template_in, with_model, without_model
from gradewell.wire.times import iso

route = Routes()

HANDLE = "gradewell"
"""The owner of every prompt. The SDK writes `-` for its own."""

_REPO, _COMMITS = "/repos/{owner}/{name}", "/commits/{owner}/{name}"
_EXTRAS = {"readme": "", "tags": [], "is_public": False, "is_archived": False, "num_likes": 0}
_SORTED_BY = ("updated_at", "created_at", "num_likes", "num_downloads", "num_views")


@route("GET", "/prompt-version", ("/api/v1",))
def own_version(call: ApiRequest) -> object:
    """The one route that is not LangSmith's: `gw.Prompt.load` reads it."""
    found = versions.find_version(call.store, call.query.name("reference"))
    return JSONResponse(found.as_dict(), headers={"cache-control": "no-store"})  # a label moves


@route("GET", "/settings")
def settings(call: ApiRequest) -> object:
    return {"id": TENANT, "display_name": HANDLE, "tenant_handle": HANDLE, "created_at": iso(0)}


@route("GET", "/repos")
@route("GET", "/repos/")
def search(call: ApiRequest) -> object:
    given = call.query
    part, tags = folded(given.text("query") or ""), set(given.texts("tags") or ())
    flags = {name: given.flag(name) for name in ("is_public", "is_archived")}
    found = [
        repo
        for repo in map(_repo_out, catalog.list_prompts(call.store))
        if all(wanted in (None, repo[name]) for name, wanted in flags.items())
        and tags.issubset(repo["tags"])
        and part in folded("\n".join([repo["repo_handle"], repo["description"], *repo["tags"]]))
    ]
    # The SDK may send the name of its enum before the value.
    field = (given.text("sort_field") or _SORTED_BY[0]).rpartition(".")[2]
    if field not in _SORTED_BY:
        raise BadInput(f"Prompts can't be sorted by `{field:.40}`.")
    found.sort(key=lambda repo: repo[field], reverse=given.text("sort_direction") != "asc")
    return {"repos": call.page(found), "total": len(found)}


@route("POST", "/repos")
@route("POST", "/repos/")
def create(call: ApiRequest) -> object:
    given = call.body
    if given.text("repo_type") not in (None, "prompt"):
        raise BadInput("gradewell stores prompts, and no agents, skills or files.")
    name, description = given.name("repo_handle"), given.text("description") or ""
    return {"repo": _repo_out(catalog.create_prompt(call.store, name, description, _extras(given)))}


@route("GET", _REPO)
def read(call: ApiRequest) -> object:
    return {"repo": _repo_out(_prompt(call))}


@route("PATCH", _REPO)
def update(call: ApiRequest) -> object:
    changes = call.body.text("description"), _extras(call.body)
    return {"repo": _repo_out(catalog.update_prompt(call.store, _name(call), *changes))}


@route("DELETE", _REPO)
def delete(call: ApiRequest) -> None:
    catalog.delete_prompt(call.store, _name(call))


@route("POST", "/likes/{owner}/{name}")
def like(call: ApiRequest) -> object:
    """The server has one account, so a prompt has at most one like."""
    likes = int(bool(call.body.flag("like")))
    catalog.update_prompt(call.store, _name(call), None, {"num_likes": likes})
    return {"likes": likes}


@route("GET", _COMMITS)
@route("GET", _COMMITS + "/")
def list_commits(call: ApiRequest) -> object:
    prompt, (offset, limit) = _prompt(call), call.window
    found = versions.list_versions(call.store, prompt, offset, limit + 1)
    pairs = zip(found[:limit], [*found[1:], None], strict=False)
    return {"commits": [_commit_out(prompt, *each) for each in pairs], "total": prompt.latest}


@route("POST", _COMMITS)
def commit(call: ApiRequest) -> object:
    prompt, given = _prompt(call), call.body
    manifest = given.object("manifest") or {}
    version, is_new = versions.add_version(
        call.store,
        prompt.name,
        template_in(manifest),
        author=current_author(),
        note=given.text("description") or "",
        manifest=manifest,
        parent=given.short("parent_commit"),
    )
    if not is_new:
        raise Conflict(f"Nothing to commit: prompt has not changed since {version.reference}.")
    return {"commit": _commit_out(prompt, version, None) | {"manifest": manifest}}


@route("GET", _COMMITS + "/{version}")
def pull(call: ApiRequest) -> object:
    version = _version(call, call.request.path_params["version"])
    number, manifest = last_manifest(call.store, version)
    if manifest is None or number != version.number:
        manifest = manifest_for(version.template, manifest)
    shaped = with_model if call.query.flag("include_model") else without_model
    about = {"commit_hash": version.hash, "description": version.note or None}
    return about | {"manifest": shaped(manifest), "examples": []}


@route("GET", _REPO + "/tags")
def list_tags(call: ApiRequest) -> object:
    return [_tag_out(label, _version(call, label)) for label in _prompt(call).labels]


@route("POST", _REPO + "/tags")
@route("PATCH", _REPO + "/tags/{tag}")
def tag(call: ApiRequest) -> object:
    label = call.request.path_params.get("tag") or call.body.name("tag_name")
    if (commit_id := call.body.uuid("commit_id")) is None:
        raise BadInput("`commit_id` is required.")
    labels.move_label(call.store, version := _version(call, commit_id), label, current_author())
    return _tag_out(label, version)


@route("DELETE", _REPO + "/tags/{tag}")
def untag(call: ApiRequest) -> None:
    labels.remove_label(call.store, _name(call), call.request.path_params["tag"], current_author())


def _name(call: ApiRequest) -> str:
    given = call.request.path_params
    if given["owner"] not in ("-", HANDLE):
        raise NotFound(
            f"This server has no prompts of `{given['owner']:.80}`, and does not reach the public "
            "hub. Name a prompt without its owner."
        )
    return str(given["name"])


def _prompt(call: ApiRequest) -> PromptRecord:
    return catalog.find_prompt(call.store, _name(call))


def _version(call: ApiRequest, version: str) -> PromptVersion:
    return versions.find_version(call.store, f"{_name(call)}@{version}")


def _extras(given: FieldReader) -> Fields:
    found: Fields = {name: given.flag(name) for name in ("is_public", "is_archived")}
    found |= {"readme": given.text("readme"), "tags": given.texts("tags")}
    return {name: value for name, value in found.items() if value is not None}


def _id_of(version: PromptVersion) -> str | None:
    """The start of its hash, so that it also finds the version."""
    return dashed(version.hash[:32])


def _repo_out(prompt: PromptRecord) -> Fields:
    return {
        **_EXTRAS,
        **prompt.extras,
        "id": dashed(prompt.id),
        "tenant_id": TENANT,
        "owner": HANDLE,
        "repo_handle": prompt.name,
        "full_name": f"{HANDLE}/{prompt.name}",
        "description": prompt.description,
        "created_at": iso(prompt.created_at),
        "updated_at": iso(prompt.updated_at),
        "last_commit_hash": prompt.latest_hash,
        "num_commits": prompt.latest,
        "num_downloads": 0,
        "num_views": 0,
        "liked_by_auth_user": bool(prompt.extras.get("num_likes")),
    }


def _commit_out(
    prompt: PromptRecord, version: PromptVersion, parent: PromptVersion | None
) -> Fields:
    return {
        "id": _id_of(version),
        "repo_id": dashed(prompt.id),
        "commit_hash": version.hash,
        "parent_id": parent and _id_of(parent),
        "parent_commit_hash": parent and parent.hash,
        "description": version.note or None,
        **dict.fromkeys(("created_at", "updated_at"), iso(version.created_at)),
    }


def _tag_out(label: str, version: PromptVersion) -> Fields:
    return {"tag_name": label, "commit_id": _id_of(version), "commit_hash": version.hash}
