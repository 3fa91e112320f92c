"""Gemini, from Google's API or on Vertex AI."""

from typing import Any

import httpx2
from google import genai

from gradewell.models.llm.backend import JudgeReply, JudgeRequest
from gradewell.models.llm.providers import base
from gradewell.models.llm.settings import ProviderSettings, setting
from gradewell.records.media import TYPES, Media
from gradewell.records.values import Fields
from gradewell.wire.finish_reasons import finish_reason_of
from gradewell.wire.media import as_google_part

_PUBLIC_URL = "https://generativelanguage.googleapis.com"
_REQUEST_FIELDS = ("generationConfig", "safetySettings", "labels", "cachedContent", "serviceTier")
"""Any other extra field, such as `thinkingConfig`, belongs in `generationConfig`."""


class GenerateContent(base.ProviderBackend):
    methods = ("schema", "text")

    def __init__(self, settings: ProviderSettings, url: str | None, **login: Any) -> None:
        super().__init__(settings, url or "", login.get("location"))
        # Given no client, the SDK prefers aiohttp, which knows no SOCKS proxy.
        self._http = httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None))
        options: Any = {
            "base_url": url,
            "headers": settings.headers,
            "timeout": int(base.CALL_TIMEOUT * 1000),
            "retry_options": {"attempts": 1},
            "extra_body": base.placed(settings.fields, _REQUEST_FIELDS, "generationConfig"),
            "httpx_async_client": self._http,
        }
        self._client = genai.Client(http_options=options, **login)
        self._generate: Any = self._client.aio.models.generate_content

    def can_see(self, media: Media) -> bool:
        """It needs the type of a file that it fetches."""
        return super().can_see(media) or (media.is_remote and media.mime_type in TYPES.values())

    async def call(self, request: JudgeRequest) -> JudgeReply:
        config = base.temperature(request) | {
            "system_instruction": request.system,
            "automatic_function_calling": {"disable": True},
            "should_return_http_response": True,
        }
        if request.method == "schema":
            config["response_mime_type"] = "application/json"
            config["response_json_schema"] = request.schema
        contents = [
            {"role": "user", "parts": request.content(lambda text: {"text": text}, as_google_part)}
        ]
        response = await self._generate(model=self.model, contents=contents, config=config)
        return base.read_body(response.sdk_http_response.body or "", _read)

    async def aclose(self) -> None:
        await self._http.aclose()
        self._client.close()


def open_google(settings: ProviderSettings, concurrency: int) -> base.ProviderBackend:
    switch = setting("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI") or ""
    if switch.lower() in ("true", "1"):
        return open_vertex(settings, concurrency)
    url = settings.url("GOOGLE_GEMINI_BASE_URL") or _PUBLIC_URL
    key = settings.key("GOOGLE_API_KEY", "GEMINI_API_KEY")
    if not key and url == _PUBLIC_URL:
        raise settings.needs("a key", "GOOGLE_API_KEY")
    return GenerateContent(settings, url, vertexai=False, api_key=key or base.NO_KEY)


def open_vertex(settings: ProviderSettings, concurrency: int) -> base.ProviderBackend:
    if settings.model.startswith("claude"):
        from gradewell.models.llm.providers import anthropic

        return anthropic.open_vertex(settings, concurrency)
    url = settings.url("GOOGLE_VERTEX_BASE_URL")
    project = setting("GOOGLE_CLOUD_PROJECT")
    key = settings.key() if project else settings.key("GOOGLE_API_KEY", "GEMINI_API_KEY")
    if key:
        return GenerateContent(settings, url, vertexai=True, api_key=key)
    location = setting("GOOGLE_CLOUD_LOCATION") or "global"
    return GenerateContent(settings, url, vertexai=True, project=project, location=location)


def _read(body: Fields) -> JudgeReply:
    parts = base.dig(body, "candidates", 0, "content", "parts") or []
    content = "".join(part.get("text") or "" for part in parts if not part.get("thought"))
    return JudgeReply(content, ending=finish_reason_of(body))
