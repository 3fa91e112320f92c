"""Runs the server on an address, in one process or several."""

import errno
import gc
import os
import socket
from functools import partial
from tempfile import TemporaryDirectory

import uvicorn
from prometheus_client.multiprocess import mark_process_dead
from starlette.applications import Starlette
from uvicorn.supervisors import Multiprocess

from gradewell.playground.setup import Setup
from gradewell.records.audience import speak_to
from gradewell.records.errors import BadInput
from gradewell.records.garbage_collection import IN_A_RUN
from gradewell.server.app import create_app
from gradewell.server.auth import is_loopback
from gradewell.server.metrics import SHARED_FOLDER
from gradewell.store.database import open_store

_SHUTDOWN_SECONDS = 10
_IDLE_SECONDS = 75
"""Longer than the keep-alive of clients and proxies, so they never reuse a closed connection."""

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "%(asctime)s %(message)s", "datefmt": "%H:%M:%S"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "loggers": {
        "gradewell": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
    },
}


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 picks a free port."""
    if not 0 <= port <= 65_535:
        raise BadInput(f"A port is a number from 0 to 65535, not {port}.")
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0])  # IPv4, if the name has both
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None)
        if number == errno.EADDRINUSE:
            raise BadInput(
                f"Port {port} is in use. Stop that program, or choose another with --port."
            ) from error
        if number == errno.EACCES:
            raise BadInput(f"You may not listen on port {port}. Try --port 8765.") from error
        raise BadInput(
            f"`{host}` is not an address of this machine. --host takes 127.0.0.1 for this machine "
            "alone, or 0.0.0.0 for all its networks."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_public(listener: socket.socket) -> bool:
    return not is_loopback(listener.getsockname()[0])


def origin_of(listener: socket.socket) -> str:
    """The URL at which a browser or a client reaches the socket."""
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    elif host in ("127.0.0.1", "::1"):
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def sdk_endpoint(origin: str) -> str:
    """The value for LANGSMITH_ENDPOINT. Without a user name, the SDK's links lose the port."""
    return f"{origin.replace('//localhost:', '//gradewell@localhost:')}/api/v1"


def run(listener: socket.socket, workers: int, playground: Setup) -> None:
    """Serve the store that the environment names, until a signal ends it."""
    config = uvicorn.Config(
        partial(_app, is_public(listener), playground),
        factory=True,
        workers=workers,
        ws="none",
        log_config=_LOGGING,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=60,
    )
    if workers == 1:
        uvicorn.Server(config).run([listener])
        return
    with TemporaryDirectory(prefix="gradewell-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        _Workers(config, [listener]).run()


class _Workers(Multiprocess):
    """Uvicorn's supervisor. It also removes the gauges of a worker that has ended."""

    _known: frozenset[int | None] = frozenset()

    def keep_subprocess_alive(self) -> None:
        known = self._known | {each.pid for each in self.processes}
        super().keep_subprocess_alive()
        self._known = frozenset(each.pid for each in self.processes)
        for pid in known - self._known:
            mark_process_dead(pid)  # type: ignore[no-untyped-call]


def _app(public: bool, playground: Setup) -> Starlette:
    gc.set_threshold(IN_A_RUN)  # a request's objects are freed when it ends
    speak_to("pages")
    store = open_store()
    store.sync_every_commit()  # a client drops what the server has acknowledged
    app = create_app(store, public=public, playground=playground)
    app.state.overviews.preload()
    return app
