"""Sends a target's model call again when a rate limit refuses it.

A refused request did nothing, so repeating it is safe. Repeating the trial is not: the agent may
have sent an e-mail by then, and no trace need show that.
"""

import asyncio
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from functools import wraps
from inspect import iscoroutinefunction
from typing import Any
from urllib.parse import urlsplit

from gradewell.engine.file_reads import FilesRead
from gradewell.engine.settings import MOST_CONCURRENCY
from gradewell.engine.timing.clock import Clock
from gradewell.integrations.http_clients import SENDERS, Sender, status_of
from gradewell.models.errors import classify
from gradewell.models.throttle import MAX_ATTEMPTS, Throttle
from gradewell.records.errors import GradewellError, RateLimitedError
from gradewell.tracing.patching import Patches
from gradewell.tracing.recording import Recording, active

_BUSY = (429, 503, 529)
_MODEL_IN_PATH = re.compile("/(models?|deployments)/")

_is_paced = ContextVar("is_paced", default=False)
"""A redirect, or a client that sends through another, must not wait for a second turn."""


class HttpError(GradewellError):
    """Has the attributes by which a 429 and its Retry-After are recognised."""

    def __init__(self, message: str, response: Any) -> None:
        super().__init__(message)
        self.status_code = status_of(response)
        self.headers = response.headers


class PacedRecording(Recording):
    """It reaches the target's own threads too, so it carries what the hooks there need."""

    pacer: "Pacer"
    clock: Clock
    files: FilesRead
    refusals: tuple[tuple[float, str], ...] = ()
    """When each request was refused, and with what words."""


class Pacer:
    """A throttle for each host, on a loop of its own, since the caller may block the run's."""

    def __init__(self) -> None:
        self.throttles: dict[str, Throttle] = defaultdict(lambda: Throttle(MOST_CONCURRENCY))
        self.loop = asyncio.new_event_loop()
        self._patches = Patches()

    def __enter__(self) -> "Pacer":
        threading.Thread(target=self._serve, name="gradewell-pacer", daemon=True).start()
        self._patches.when_imported(dict.fromkeys(SENDERS, self._hook))
        return self

    def __exit__(self, *ending: object) -> None:
        self._patches.undo()
        self.loop.call_soon_threadsafe(self.loop.stop)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.get_loop().run_forever()

    def _hook(self, module: Any, patches: Patches) -> None:
        for sender in SENDERS[module.__name__]:
            owner = getattr(module, sender.owner)
            patches.replace(owner, sender.name, self._paced(getattr(owner, sender.name), sender))

    def _paced(self, send: Callable[..., Any], sender: Sender) -> Callable[..., Any]:
        def retrying_send(client: Any, *request: Any, **options: Any) -> Any:
            if (way := self._way_of(sender, request, options)) is None:
                return send(client, *request, **options)
            with way:
                response = refusal = None
                while way.turn(refusal).result():
                    response = send(client, *request, **options)
                    if status_of(response) not in _BUSY:
                        break
                    if not (refusal := way.refusal_in(response, sender.reply(response))):
                        break
                return response

        async def retrying_send_async(client: Any, *request: Any, **options: Any) -> Any:
            if (way := self._way_of(sender, request, options)) is None:
                return await send(client, *request, **options)
            with way:
                response = refusal = None
                while await asyncio.wrap_future(way.turn(refusal)):
                    response = await send(client, *request, **options)
                    if status_of(response) not in _BUSY:
                        break
                    if not (refusal := way.refusal_in(response, await sender.reply(response))):
                        break
                return response

        return wraps(send)(retrying_send_async if iscoroutinefunction(send) else retrying_send)

    def _way_of(self, sender: Sender, request: Any, options: Any) -> "_Request | None":
        """None but for a model call. A tool's refusal is the agent's to handle, under test."""
        recording = active()
        if (
            not isinstance(recording, PacedRecording)
            or recording.pacer is not self
            or _is_paced.get()
        ):
            return None
        method, address, body, is_ours = sender.request(*request, **options)
        body = body.encode(errors="replace") if isinstance(body, str) else body
        if not isinstance(body, bytes) or method != "POST":
            return None
        url = urlsplit(str(address))
        if is_ours or b'"model"' in body or _MODEL_IN_PATH.search(url.path):
            return _Request(recording, url.netloc, is_to_model=not is_ours)
        return None


class _Request:
    """One request's way through its host's throttle."""

    def __init__(self, recording: PacedRecording, host: str, *, is_to_model: bool) -> None:
        self._is_to_model = is_to_model
        self._recording, self._loop = recording, recording.pacer.loop
        self._throttle = recording.pacer.throttles[host]
        self._ticket: float | None = None
        self._refused = 0
        self._sent_at = time.monotonic()

    def __enter__(self) -> None:
        self._token = _is_paced.set(True)

    def __exit__(self, *ending: object) -> None:
        with suppress(ValueError):  # a dropped task is closed in another context
            _is_paced.reset(self._token)
        with suppress(RuntimeError):  # the run is over
            self._loop.call_soon_threadsafe(self._leave, None)

    def refusal_in(self, response: Any, body: bytes) -> RateLimitedError | None:
        """None if waiting would not help, so that the response stands."""
        said = f"{status_of(response)} {body.decode(errors='replace')}"
        fault = classify(HttpError(said, response), from_model=self._is_to_model)
        return fault if isinstance(fault, RateLimitedError) and not self._recording.closed else None

    def turn(self, refusal: RateLimitedError | None) -> Future[bool]:
        """Whether to send, known when its turn has come."""
        return asyncio.run_coroutine_threadsafe(self._wait(refusal), self._loop)

    async def _wait(self, refusal: RateLimitedError | None) -> bool:
        clock = self._recording.clock
        if refusal is not None:
            self._leave(refusal)
            self._refused += 1
            if self._throttle.spent or self._refused == MAX_ATTEMPTS:
                return False
            self._recording.refusals += ((time.time(), str(refusal)),)
        clock.held += 1
        try:
            self._ticket = await self._throttle.enter()
        finally:
            clock.excuse(self._sent_at, now := time.monotonic())
            clock.held -= 1
        self._sent_at = now
        return True

    def _leave(self, refusal: RateLimitedError | None) -> None:
        if self._ticket is not None:
            self._throttle.leave(self._ticket, refusal)
            self._ticket = None
