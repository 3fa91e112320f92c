"""OTLP: the requests in which OpenTelemetry exports spans and log records."""
