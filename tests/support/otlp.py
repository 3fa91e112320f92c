"""OTLP requests, written as JSON and sent in either encoding."""

import base64
import gzip
import json

import httpx2
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

START = 1_700_000_000 * 10**9
JSON, PROTOBUF = "application/json", "application/x-protobuf"
_IDS = ("traceId", "spanId", "parentSpanId")


def any_value(value):
    if value is None:
        return {}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(any_value, value))}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    kinds = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}
    return {kinds[type(value)]: value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(number, parent=None, attributes=None, *, trace=1, **more):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"step {number}",
        "startTimeUnixNano": str(START + number % 1000),
        "endTimeUnixNano": str(START + 10**9),
        "attributes": pairs(attributes or {}),
    } | more


def export_request(spans, resource=None):
    scoped = [{"scope": {"name": "tests"}, "spans": list(spans)}]
    described = {"attributes": pairs(resource or {})}
    return {"resourceSpans": [{"resource": described, "scopeSpans": scoped}]}


def log_request(records):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": list(records)}]}]}


def as_protobuf(request):
    def with_base64_ids(fields):
        ids = {name: fields[name] for name in _IDS if len(fields.get(name, "")) in (16, 32)}
        return fields | {k: base64.b64encode(bytes.fromhex(v)).decode() for k, v in ids.items()}

    converted = json.loads(json.dumps(request), object_hook=with_base64_ids)
    kind = ExportLogsServiceRequest if "resourceLogs" in request else ExportTraceServiceRequest
    return ParseDict(converted, kind()).SerializeToString()


def export(url, request, media_type=JSON, *, packed=False, project="shop"):
    body, signal = (
        request,
        "logs" if type(request) is dict and "resourceLogs" in request else "traces",
    )
    if not isinstance(body, bytes):
        body = as_protobuf(request) if media_type == PROTOBUF else json.dumps(request).encode()
    headers = {"content-type": media_type} | ({"langsmith-project": project} if project else {})
    if packed:
        body, headers["content-encoding"] = gzip.compress(body), "gzip"
    options = {"headers": headers, "trust_env": False, "verify": False, "timeout": 60}
    return httpx2.post(f"{url}/v1/{signal}", content=body, **options)
