"""A user's function as the model."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from gradewell.models.llm.backend import JudgeBackend, JudgeReply, JudgeRequest
from gradewell.records.errors import BadInput
from gradewell.records.identity import identity
from gradewell.records.media import Media, opened
from gradewell.records.values import Fields, fingerprint, plain
from gradewell.wire.finish_reasons import finish_reason_of
from gradewell.wire.usage import response_info


class FunctionBackend(JudgeBackend):
    """Calls `function(prompt)`, or `function(messages)`, and passes the extras that it names.

    It is not cacheable: a function can read any state, and we would not see that change.
    """

    def __init__(self, function: Callable[..., Any], concurrency: int) -> None:
        inner = getattr(function, "func", function)
        self.name = f"function:{getattr(inner, '__name__', type(inner).__name__)}"
        self.identity = fingerprint(self.name, identity(function))
        self._function = function
        self._threads = ThreadPoolExecutor(concurrency, "gradewell-judge")
        signature = inspect.signature(function)
        self._wants_messages = next(iter(signature.parameters), None) == "messages"
        self._wants_schema = "schema" in signature.parameters
        self._wants_files = "attachments" in signature.parameters
        try:
            signature.bind("", **self._extras({}, {}))
        except TypeError:
            raise BadInput(
                f"The judge `{self.name}` must take the prompt as its one argument, and may also "
                "take `schema` and `attachments`. A function that grades an answer itself is an "
                "evaluator."
            ) from None

    def can_see(self, media: Media) -> bool:
        return self._wants_files and (media.is_inline or media.is_remote)

    def _extras(self, schema: Fields, media: Mapping[str, Media]) -> Fields:
        extras = {"schema": plain(schema)} if self._wants_schema else {}
        return extras | ({"attachments": opened(media)} if self._wants_files else {})

    async def send(self, request: JudgeRequest) -> JudgeReply:
        prompt = request.messages if self._wants_messages else f"{request.system}\n\n{request.user}"
        call = partial(self._function, prompt, **self._extras(request.schema, request.media))
        if inspect.iscoroutinefunction(self._function):
            returned = call()
        else:
            in_context = partial(contextvars.copy_context().run, call)
            returned = await asyncio.wrap_future(self._threads.submit(in_context))
        return reply_of(await returned if inspect.isawaitable(returned) else returned)

    async def aclose(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def reply_of(returned: Any) -> JudgeReply:
    """From text, a parsed value, or a LangChain message."""
    if not hasattr(returned, "response_metadata"):
        return JudgeReply(returned)
    parts = ("usage_metadata", "response_metadata")
    info = response_info({name: getattr(returned, name, None) for name in parts})
    calls = getattr(returned, "tool_calls", None)
    has_refused = getattr(returned, "additional_kwargs", {}).get("refusal")
    ending = "refusal" if has_refused else finish_reason_of(returned.response_metadata)
    return JudgeReply(
        calls[0]["args"] if calls else str(returned.text), info.usage, ending, info.model
    )
