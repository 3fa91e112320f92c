"""`gradewell serve`"""

from contextlib import suppress

from gradewell.records.errors import BadInput
from gradewell.reports.terminal import note

_MOST_WORKERS = 64


def serve(*, host: str = "127.0.0.1", port: int = 8765, workers: int = 1) -> None:
    """Serve the web pages, the LangSmith-compatible API and OTLP.

    Args:
        host: The address to listen on. All but localhost need keys: see `gradewell keys`.
        port: The port to listen on, or 0 for any free port.
        workers: The number of server processes.
    """
    from gradewell.models.prices import prepare_prices
    from gradewell.server import running
    from gradewell.store.database import open_store
    from gradewell.store.keys import list_keys

    if not 1 <= workers <= _MOST_WORKERS:
        raise BadInput(f"--workers is a number from 1 to {_MOST_WORKERS}.")
    prepare_prices()
    with running.listen(host, port) as listener:
        store = open_store()
        keys, origin = list_keys(store), running.origin_of(listener)
        note(f"gradewell is at {origin}", "bold")
        note(f"  LangSmith SDK   LANGSMITH_ENDPOINT={running.sdk_endpoint(origin)}", "")
        note(f"  OpenTelemetry   OTEL_EXPORTER_OTLP_ENDPOINT={origin}", "")
        note(f"  Store           {store.address}", "")
        if any(key.revoked_at is None for key in keys):
            note("Every request needs a key. Ctrl-C stops the server.")
        elif keys or running.is_public(listener):
            note("Every request needs a key, but there is no active key.", "yellow")
            note("Run `gradewell keys create NAME`. No restart is needed.", "yellow")
        else:
            note("Only this machine can connect, and it needs no key. Ctrl-C stops the server.")
        with suppress(KeyboardInterrupt):
            running.run(listener, workers)
