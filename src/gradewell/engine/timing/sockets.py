"""Polls the event loop's sockets on a thread, to learn when replies arrive."""

import asyncio
import contextlib
import fcntl
import select
import sys
import termios
import threading
from collections.abc import Callable
from contextvars import Context
from functools import cache, partial
from time import monotonic
from typing import Any

from gradewell.engine.timing.clock import Clock, current_clock
from gradewell.tracing.patching import Patches

_POLL_SECONDS = 0.01


class Sockets:
    def __init__(self, run: Callable[..., None]) -> None:
        """`run` takes the moment at which a callback was due, the callback and its arguments."""
        self._run = run
        self._asked: dict[int, tuple[Clock, float]] = {}
        """By socket, the call that last wrote to it, and when."""
        self._ready: dict[int, tuple[int, float]] = {}
        """By socket, how many bytes wait to be read, and when the last of them came."""

    def install(self, loop: Any, patches: Patches, stop: threading.Event) -> None:
        """Patches private methods, since asyncio's transports bypass the public ones. The thread
        starts only when a socket is used."""
        selector, running_loop = loop._selector, asyncio._get_running_loop

        @cache
        def start_polling() -> None:
            poll = partial(self._poll, selector, stop)
            thread = threading.Thread(target=poll, name="gradewell-sockets", daemon=True)
            Context().run(thread.start)  # it belongs to no trial

        def add_socket(add: Callable[..., Any], socket: Any, *call: Any) -> Any:
            start_polling()
            return add(socket, self._on_ready, socket, *call)

        def noted(write: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
            def write_and_note(transport: Any, data: Any) -> None:
                clock = current_clock.get()
                if clock and running_loop() is loop and not transport.is_closing():
                    start_polling()
                    self._asked[transport.get_extra_info("socket").fileno()] = clock, monotonic()
                write(transport, data)

            return write_and_note

        kind = vars(asyncio.selector_events)["_SelectorSocketTransport"]
        for name in ("_add_reader", "_add_writer"):
            patches.replace(loop, name, partial(add_socket, getattr(loop, name)))
        for name in ("write", "writelines"):
            patches.replace(kind, name, noted(getattr(kind, name)))

    def _on_ready(self, socket: Any, *call: Any) -> None:
        unread = _unread(socket)
        seen, arrived = self._ready.pop(socket, (None, 0.0))
        if seen != unread:
            arrived = monotonic()
        if unread and (asked := self._asked.get(socket)):
            asked[0].note_service(asked[1], arrived)
        self._run(arrived, *call)

    def _poll(self, selector: Any, stop: threading.Event) -> None:
        """It reads nothing. A socket that was written to may not be in the selector yet."""
        while not stop.wait(_POLL_SECONDS):
            with contextlib.suppress(OSError, RuntimeError, ValueError):  # the loop has closed
                asked = select.poll()
                for socket in list(self._asked):
                    asked.register(socket, select.POLLIN)
                ready = {key.fd for key, _ in selector.select(0)}
                ready.update(socket for socket, event in asked.poll(0) if event & select.POLLIN)
                now, before = monotonic(), self._ready
                counts = {socket: _unread(socket) for socket in ready}
                self._ready = {
                    socket: seen if (seen := before.get(socket)) and seen[0] == n else (n, now)
                    for socket, n in counts.items()
                }
        self._ready, self._asked = {}, {}


def _unread(socket: Any) -> int:
    try:
        return int.from_bytes(fcntl.ioctl(socket, termios.FIONREAD, bytes(4)), sys.byteorder)
    except OSError:
        return 0
