"""Support for other libraries: each framework's target adapter and tracer, and the HTTP hook."""
