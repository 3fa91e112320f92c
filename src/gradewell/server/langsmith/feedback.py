"""Routes for feedback, and for the configs of its keys."""

import time
from functools import partial

from gradewell.records.errors import BadInput, NotFound
from gradewell.records.ids import new_id
from gradewell.records.values import Fields
from gradewell.server.langsmith.client_projects import require_projects
from gradewell.server.langsmith.routing import ApiRequest, Routes
from gradewell.server.langsmith.tracing import take
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.annotations.scales import declare_scale
from gradewell.store.annotations.writing import change_annotation, delete_annotation
from gradewell.store.langsmith_settings import delete_setting, read_settings, save_setting
from gradewell.wire.field_reader import FieldReader, dashed
from gradewell.wire.langsmith import TENANT
from gradewell.wire.langsmith.feedback import SENDERS, changed_by, feedback_out, scale_in
from gradewell.wire.langsmith.incoming import Delivery
from gradewell.wire.times import iso

route = Routes()

_CONFIG_TYPES = ("continuous", "categorical", "freeform")


@route("POST", "/feedback")
def create(call: ApiRequest) -> object:
    delivery = Delivery()
    delivery.add_feedback(call.json)
    return take(call, delivery, next(map(feedback_out, delivery.feedback), None))


@route("GET", "/feedback")
def search(call: ApiRequest) -> object:
    query = call.query
    query.refuse("user", "has_comment", "has_score", "level", "comparative_experiment_id")
    query.refuse("min_created_at", "max_created_at", "feedback_thread_id")
    ids = query.uuids("session")
    pks = None if ids is None else [each.pk for each in require_projects(call.store, ids)]
    wanted = AnnotationFilter(query.uuids("run"), pks, query.texts("key"), _senders(query))
    with call.store.read() as connection:
        return list(map(feedback_out, read_annotations(connection, wanted, *call.window)))


@route("GET", "/feedback/{id}")
def read(call: ApiRequest) -> object:
    with call.store.read() as connection:
        for found in list(read_annotations(connection, AnnotationFilter(id=call.id))):
            return feedback_out(found)
    raise NotFound(f"No feedback has the id {dashed(call.id)}.")


@route("PATCH", "/feedback/{id}")
def update(call: ApiRequest) -> object:
    change_annotation(call.store, call.id, partial(changed_by, call.body))
    return read(call)


@route("DELETE", "/feedback/{id}")
def delete(call: ApiRequest) -> None:
    delete_annotation(call.store, call.id)


@route("POST", "/feedback-configs")
def create_config(call: ApiRequest) -> object:
    key = call.body.name("feedback_key")
    if held := read_settings(call.store, "feedback_config").get(key):
        if held["feedback_config"] != call.body.object("feedback_config"):
            raise BadInput(f"`{key}` has other settings already. Update or delete those.")
        return held
    return _save(call, {"id": dashed(new_id()), "feedback_key": key, "tenant_id": TENANT})


@route("GET", "/feedback-configs")
def search_configs(call: ApiRequest) -> object:
    keys, part = call.query.texts("key"), (call.query.text("name_contains") or "").casefold()
    enforced = call.query.flag("is_enforced")
    return call.page(
        config
        for key, config in read_settings(call.store, "feedback_config").items()
        if (keys is None or key in keys) and part in key.casefold() and not enforced
    )


@route("PATCH", "/feedback-configs")
def update_config(call: ApiRequest) -> object:
    return _save(call, _config(call, call.body))


@route("DELETE", "/feedback-configs")
def delete_config(call: ApiRequest) -> None:
    key = _config(call, call.query)["feedback_key"]
    declare_scale(call.store, key, None)
    delete_setting(call.store, "feedback_config", key)


def _senders(query: FieldReader) -> list[str] | None:
    """Python's SDK may send an enum's name: `FeedbackSourceType.MODEL`."""
    sources = query.texts("source")
    return sources and [SENDERS.get(each.rpartition(".")[2].lower(), "") for each in sources]


def _config(call: ApiRequest, given: FieldReader) -> Fields:
    for key, config in read_settings(call.store, "feedback_config").items():
        if key == given.text("feedback_key") or config["id"] == given.text("id"):
            return config
    raise NotFound("That feedback key has no settings.")


def _save(call: ApiRequest, config: Fields) -> Fields:
    given = call.body
    given.refuse("is_enforced")
    config["feedback_config"] = given.object("feedback_config") or config.get("feedback_config")
    if (config["feedback_config"] or {}).get("type") not in _CONFIG_TYPES:
        raise BadInput("A key's `type` is `continuous`, `categorical` or `freeform`.")
    if (is_lower_better := given.flag("is_lower_score_better")) is not None:
        config["is_lower_score_better"] = is_lower_better
    config["modified_at"] = iso(time.time())
    declare_scale(call.store, config["feedback_key"], scale_in(config))
    save_setting(call.store, "feedback_config", config["feedback_key"], config)
    return config
