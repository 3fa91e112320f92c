"""Ollama, through its own API, which unlike its /v1 lets a call ask for a larger window."""

from dataclasses import replace
from typing import Any

import ollama

from gradewell.models.llm.backend import JudgeReply, JudgeRequest
from gradewell.models.llm.providers import base
from gradewell.models.llm.settings import ProviderSettings, merged, setting
from gradewell.models.llm.truncation import fewest_tokens
from gradewell.records.media import Media
from gradewell.records.values import Fields
from gradewell.wire.usage import read_usage

_DEFAULT_WINDOW = 4096
_ROOM_FOR_REPLY = 1024
_ROOM_FOR_IMAGE = 2048


class OllamaChat(base.ProviderBackend):
    methods = ("schema", "text")

    def __init__(self, settings: ProviderSettings, concurrency: int) -> None:
        host = settings.url("OLLAMA_BASE_URL") or setting("OLLAMA_HOST") or "127.0.0.1:11434"
        host = host.removesuffix("/v1")
        if key := settings.key("OLLAMA_API_KEY"):
            settings.headers.setdefault("Authorization", f"Bearer {key}")
        super().__init__(settings, host if "://" in host else f"http://{host}")
        self._client: Any = ollama.AsyncClient(
            host, headers=settings.headers, timeout=base.CALL_TIMEOUT
        )
        self._fields = base.placed(settings.fields, ("think", "keep_alive", "options"), "options")
        self._window = _DEFAULT_WINDOW

    def can_see(self, media: Media) -> bool:
        return media.is_inline and media.is_image

    async def call(self, request: JudgeRequest) -> JudgeReply:
        images = _ROOM_FOR_IMAGE * len(request.media)
        # The window only grows, since each change loads the model again.
        while self._window < 2 * fewest_tokens(request) + _ROOM_FOR_REPLY + images:
            self._window *= 2
        window = {"num_ctx": self._window} if self._window > _DEFAULT_WINDOW else {}
        fields: Fields = {"options": base.temperature(request) | window}
        if request.method == "schema":
            fields["format"] = request.schema
        messages = replace(request, media={}).messages
        if request.media:
            messages[-1]["content"] += f"\n\nThe images, in order: {' '.join(request.media)}"
            messages[-1]["images"] = [media.content for media in request.media.values()]
        response = await self._client.chat(self.model, messages, **merged(fields, self._fields))
        usage = read_usage(response.model_dump())
        return JudgeReply(response.message.content, usage, response.done_reason)

    async def aclose(self) -> None:
        await self._client.close()
