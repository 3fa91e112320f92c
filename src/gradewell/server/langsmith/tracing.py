"""Routes that receive runs and feedback from the SDK."""

from starlette.responses import Response

from gradewell.server.errors import RequestError, partly_refused
from gradewell.server.langsmith.routing import ApiRequest, Routes
from gradewell.store.attachments import read_attachment
from gradewell.store.traces.projects import projects_by
from gradewell.wire.langsmith.incoming import Delivery, delivery_of
from gradewell.workspace.projects.ingest import ingest

route = Routes()

# This is the API's version, not gradewell's. The SDK chooses its routes by it.
INFO = {
    "version": "0.18.15",
    "batch_ingest_config": {
        "use_multipart_endpoint": True,
        "size_limit": 100,
        "size_limit_bytes": 20 * 2**20,
        "scale_up_nthreads_limit": 16,
        "scale_up_qsize_trigger": 1000,
        "scale_down_nempty_trigger": 4,
    },
    "instance_flags": {
        "zstd_compression_enabled": True,
        "dataset_examples_multipart_enabled": True,
    },
}


@route("POST", "/runs/multipart")
def take_parts(call: ApiRequest) -> object:
    return take(call, delivery_of(call.parts))


@route("POST", "/runs/batch")
def take_batch(call: ApiRequest) -> object:
    delivery = Delivery()
    for operation in ("post", "patch"):
        for run in call.body.items(operation) or ():
            delivery.add_run(run, operation == "patch")
    return take(call, delivery)


@route("POST", "/runs")
def start_run(call: ApiRequest) -> object:
    delivery = Delivery()
    delivery.add_run(call.json, False)
    return take(call, delivery)


@route("PATCH", "/runs/{id}")
def update_run(call: ApiRequest) -> object:
    delivery = Delivery()
    delivery.add_run(call.body.fields | {"id": call.id}, True)
    return take(call, delivery)


@route("GET", "/info")
def info(call: ApiRequest) -> object:
    return INFO


@route("GET", "/attachments/{id}")
def attachment(call: ApiRequest) -> Response:
    file = read_attachment(call.store, call.id)
    # A client chose its type, so a browser must not run it as one of our pages.
    headers = {
        "content-disposition": "attachment",
        "content-security-policy": "sandbox; default-src 'none'",
        "x-content-type-options": "nosniff",
    }
    return Response(file.content, headers=headers, media_type=file.mime_type)


def take(call: ApiRequest, delivery: Delivery, reply: object = None) -> object:
    """Store the valid items before refusing the rest: the SDK never retries a refused request."""
    if named := {each.project_id for each in delivery.feedback if each.span_id is None}:
        with call.store.read() as connection:
            unknown = named - projects_by(connection, "id", named).keys()
        sent, delivery.feedback = delivery.feedback, []
        for each in sent:
            if each.span_id is None and each.project_id in unknown:
                delivery.refused.append(f"No project or experiment has the id {each.project_id}.")
            else:
                delivery.feedback.append(each)
    ingest(call.store, delivery.updates, delivery.feedback)
    stored = len(delivery.updates) + len(delivery.feedback)
    metrics = call.request.app.state.metrics
    metrics.count("sdk_item", accepted=stored, refused=len(delivery.refused))
    if delivery.refused:
        raise RequestError(422, partly_refused(stored, delivery.refused))
    return reply
