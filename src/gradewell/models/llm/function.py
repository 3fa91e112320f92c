"""A user's function as the model."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from gradewell.models.llm.backend import JudgeBackend, JudgeReply, JudgeRequest
from gradewell.records.errors import BadInput
from gradewell.records.identity import identity
from gradewell.records.values import fingerprint, plain
from gradewell.wire.finish_reasons import finish_reason_of
from gradewell.wire.usage import read_usage


class FunctionBackend(JudgeBackend):
    """Calls `function(prompt)`, or `function(messages)`, with `schema=` if it asks for that.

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
        try:
            signature.bind("", **({"schema": {}} if self._wants_schema else {}))
        except TypeError:
            raise BadInput(
                f"The judge `{self.name}` must take the prompt as its one argument, and may also "
                "take `schema`. A function that grades an answer itself is an evaluator."
            ) from None

    async def send(self, request: JudgeRequest) -> JudgeReply:
        prompt = request.messages if self._wants_messages else f"{request.system}\n\n{request.user}"
        schema = {"schema": plain(request.schema)} if self._wants_schema else {}
        call = partial(self._function, prompt, **schema)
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
    usage = read_usage(getattr(returned, "usage_metadata", None))
    calls = getattr(returned, "tool_calls", None)
    has_refused = getattr(returned, "additional_kwargs", {}).get("refusal")
    ending = "refusal" if has_refused else finish_reason_of(returned.response_metadata)
    return JudgeReply(calls[0]["args"] if calls else str(returned.text), usage, ending)
