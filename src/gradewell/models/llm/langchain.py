"""A LangChain chat model as the model. It keeps its own settings, temperature included."""

import re
from typing import Any

from gradewell.models.llm.backend import (
    REPLY_DESCRIPTION,
    REPLY_NAME,
    JudgeBackend,
    JudgeReply,
    JudgeRequest,
)
from gradewell.models.llm.function import reply_of
from gradewell.records.media import Media
from gradewell.records.values import fingerprint

_CLIENTS = ("root_async_client", "_async_client")
"""Where ChatOpenAI and ChatAnthropic keep their SDK's client."""

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class LangChainBackend(JudgeBackend):
    def __init__(self, runnable: Any) -> None:
        from langchain_core.language_models import BaseChatModel

        self._runnable = runnable
        kind = type(runnable)
        settings = repr(runnable)
        self._is_chat_model = isinstance(runnable, BaseChatModel)
        if isinstance(runnable, BaseChatModel):
            described = runnable._get_ls_params()
            self.model, self.provider = described.get("ls_model_name"), described.get("ls_provider")
            self.methods = ("schema", "tool", "text")
            self._runnable = _without_retries_or_cache(runnable)
            settings = runnable._get_llm_string()
            # Only a provider's own class is known to list every setting.
            self.cacheable = (
                kind.__module__.startswith("langchain_")
                and runnable.is_lc_serializable()
                and "not_implemented" not in settings
            )
        self.name = f"langchain:{self.model or kind.__name__}"
        urls = [str(client.base_url) for client in _sdk_clients(runnable).values()]
        self.server = urls[0] if urls else None
        self.identity = fingerprint(kind.__qualname__, _ADDRESS.sub("", settings), urls)

    def can_see(self, media: Media) -> bool:
        """A chat model's profile says what it reads. Without one, the call will tell."""
        if not self._is_chat_model or media.kind == "file":
            return False
        reads = getattr(self._runnable, "profile", None) or {}
        is_read = reads.get("image_inputs" if media.is_image else "pdf_inputs") is not False
        return is_read and (media.is_inline or (media.is_remote and media.is_image))

    async def send(self, request: JudgeRequest) -> JudgeReply:
        if request.method == "text":
            return reply_of(await self._runnable.ainvoke(request.messages))
        schema = {"title": REPLY_NAME, "description": REPLY_DESCRIPTION, **request.schema}
        option = {"method": "function_calling"} if request.method == "tool" else {}
        try:
            structured = self._runnable.with_structured_output(schema, include_raw=True, **option)
        except (ValueError, TypeError) as error:
            raise NotImplementedError(str(error)) from error
        return reply_of((await structured.ainvoke(request.messages))["raw"])


def _sdk_clients(model: Any) -> dict[str, Any]:
    clients = {name: getattr(model, name, None) for name in _CLIENTS}
    return {name: client for name, client in clients.items() if hasattr(client, "with_options")}


def _without_retries_or_cache(model: Any) -> Any:
    """A copy whose refusals reach our throttle, and whose votes are really asked."""
    copy = model.model_copy(update={"cache": False})
    for name, client in _sdk_clients(model).items():
        vars(copy)[name] = client = client.with_options(max_retries=0)
        if hasattr(client, "chat"):
            copy.async_client = client.chat.completions
    return copy
