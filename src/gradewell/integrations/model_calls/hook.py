"""Patches the method through which each HTTP client sends. Only model calls are touched."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from inspect import iscoroutinefunction
from typing import Any

from gradewell.integrations.model_calls.clients import CLIENTS, Request
from gradewell.integrations.model_calls.recorder import CallRecorder, model_call_in
from gradewell.integrations.model_calls.sending import HttpCall, Sender, headers_of, status_of
from gradewell.records.errors import describe
from gradewell.records.values import json_bytes
from gradewell.tracing.interceptors import CallRefused, outside, untraced, untraced_meter
from gradewell.tracing.patching import Hook, Patches, warn_of_misfit
from gradewell.tracing.recording import Recording, active, guarded
from gradewell.tracing.strays import strays

_LOSS = "its model calls are not recorded, nor sent again after a rate limit"

_is_sending = ContextVar("is_sending", default=False)
"""A redirect, or a client that sends through another client, is still one call."""


class _HookedRequest:
    """A model call, or a request to a target's URL, on its way through the hook."""

    def __init__(self, request: Request, recording: Recording, recorder: CallRecorder | None):
        self._request, self._recorder = request, recorder
        self.pacer: Sender | None = getattr(recording, "pacer", None)

    def answer(self) -> Any:
        """The client's own kind of response if an interceptor gives a reply, and else None."""
        if (recorder := self._recorder) is None:
            return None
        asked = recorder.call.request
        if (reply := recorder.begin()) is not None:
            with _as_refusal():
                return self._request.answer(reply)
        if recorder.call.request is not asked:
            with _as_refusal():
                self._request.replace_body(json_bytes(recorder.call.request))
        return None

    def http_call(self, send: Callable[..., Any]) -> HttpCall:
        request = self._request
        again = partial(send, request.client, *request.arguments, **request.options)
        return HttpCall(request.url.netloc, self._recorder is not None, again, request.read)

    def failed(self, error: BaseException) -> None:
        if self._recorder:
            self._recorder.end(error)

    @guarded
    def received(self, response: Any) -> None:
        if self._recorder:
            content_type = headers_of(response).get("content-type", "")
            self._recorder.note_head(status_of(response), content_type)
            self._request.tap(response, self._recorder)


@contextmanager
def _as_refusal() -> Iterator[None]:
    """The call must not go out as it is, and the fault is not the agent's."""
    try:
        yield
    except Exception as error:
        raise CallRefused(f"gradewell does not fit this HTTP client. {describe(error)}") from error


def _hooked(send: Any, read_request: Callable[..., Request]) -> Callable[..., Any]:
    def pick(client: Any, arguments: Any, options: Any) -> _HookedRequest | None:
        """None for any other request. The agent itself must handle a tool's 429."""
        if _is_sending.get():
            return None
        recording = active()
        try:
            request = read_request(client, arguments, options)
            call = None if request.is_to_target or request.is_to_app else model_call_in(request)
        except (AttributeError, TypeError, LookupError) as error:
            warn_of_misfit(send.__module__, _LOSS, error)
            return None
        except Exception:  # such as a bad URL, which the client reports in its own way
            return None
        if call and call.api != "free" and (recording or not untraced.get()):
            guarded(strays.note)(call)
        if recording is None and call and (source := untraced.get()):
            recording = Recording("", "")  # its span is not kept
            recording.interceptors += filter(None, (source(), untraced_meter.get()))
        if recording is None and call:
            for check in tuple(outside):
                check(call.url)
        if recording is None or not (call or request.is_to_target):
            return None
        return _HookedRequest(request, recording, CallRecorder(recording, call) if call else None)

    def hooked(client: Any, *arguments: Any, **options: Any) -> Any:
        if (request := pick(client, arguments, options)) is None:
            return send(client, *arguments, **options)
        _is_sending.set(True)
        try:
            if (response := request.answer()) is not None:
                return response
            call = request.http_call(send)
            response = request.pacer.send(call) if request.pacer else call.send()
        except BaseException as error:
            request.failed(error)
            raise
        finally:
            _is_sending.set(False)
        request.received(response)
        return response

    async def hooked_async(client: Any, *arguments: Any, **options: Any) -> Any:
        if (request := pick(client, arguments, options)) is None:
            return await send(client, *arguments, **options)
        _is_sending.set(True)
        try:
            if (response := request.answer()) is not None:
                return response
            call = request.http_call(send)
            response = await (request.pacer.asend(call) if request.pacer else call.send())
        except BaseException as error:
            request.failed(error)
            raise
        finally:
            _is_sending.set(False)  # not `reset`: a dropped task is closed in another context
        request.received(response)
        return response

    return wraps(send)(hooked_async if iscoroutinefunction(send) else hooked)


def _hook_client(module: Any, patches: Patches) -> None:
    kind = CLIENTS[module.__name__]
    for owner_name, method in kind.senders:
        owner = getattr(module, owner_name)
        patches.replace(owner, method, _hooked(getattr(owner, method), partial(kind, module)))


HOOKS = dict.fromkeys(CLIENTS, Hook(_hook_client, _LOSS))
