"""The two encodings of OTLP over HTTP, by their media type."""

from gradewell.wire.otlp import from_json, from_protobuf

JSON = "application/json"
ENCODINGS = {"application/x-protobuf": from_protobuf, JSON: from_json}
