"""OpenAI, Azure OpenAI, and any server that speaks Chat Completions."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import openai

from gradewell.models.llm.backend import REPLY_NAME, JudgeReply, JudgeRequest
from gradewell.models.llm.providers import base
from gradewell.models.llm.settings import ProviderSettings, langsmith_gateway, merged, setting
from gradewell.records.errors import missing_extra
from gradewell.records.media import Media
from gradewell.records.values import Fields

_PUBLIC_URL = "https://api.openai.com/v1"
_AZURE_VERSION = "2024-10-21"
_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"


class ChatCompletions(base.ProviderBackend):
    def __init__(self, settings: ProviderSettings, client: openai.AsyncOpenAI, url: str) -> None:
        super().__init__(settings, url)
        self._client = client
        self._create: Any = client.chat.completions.with_raw_response.create

    def can_see(self, media: Media) -> bool:
        return super().can_see(media) or (media.is_remote and media.is_image)

    async def call(self, request: JudgeRequest) -> JudgeReply:
        fields = base.temperature(request)
        if request.method == "schema":
            schema = {"name": REPLY_NAME, "strict": True, "schema": request.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif request.method == "tool":
            tool = {**base.TOOL, "parameters": request.schema}
            fields["tools"] = [{"type": "function", "function": tool}]
            fields["tool_choice"] = {"type": "function", "function": {"name": REPLY_NAME}}
        response = await self._create(
            model=self.model,
            messages=request.messages,
            extra_body=merged(fields, self.settings.fields),
        )
        return base.read_body(response.http_response.content, _read)

    async def aclose(self) -> None:
        await self._client.close()


def open_openai(settings: ProviderSettings, concurrency: int) -> ChatCompletions:
    if setting("OPENAI_API_TYPE") == "azure" and not settings.url("OPENAI_BASE_URL"):
        settings.base_url = settings.url("AZURE_OPENAI_ENDPOINT", "OPENAI_API_BASE")
        settings.api_key = settings.key("AZURE_OPENAI_API_KEY", "OPENAI_API_KEY")
        return open_azure(settings, concurrency)
    url = settings.url("OPENAI_BASE_URL", "OPENAI_API_BASE")
    url = url or langsmith_gateway(settings, "openai/v1") or _PUBLIC_URL
    key = settings.key("OPENAI_API_KEY")
    if not key and url == _PUBLIC_URL:
        raise settings.needs("a key", "OPENAI_API_KEY")
    client = openai.AsyncOpenAI(
        api_key=key or base.NO_KEY, **base.base_and_query(url), **_options(settings)
    )
    return ChatCompletions(settings, client, url)


def open_azure(settings: ProviderSettings, concurrency: int) -> ChatCompletions:
    """The model's name is that of a deployment."""
    if not (url := settings.url("AZURE_OPENAI_ENDPOINT")):
        raise settings.needs("the address of your resource", "AZURE_OPENAI_ENDPOINT")
    address = base.base_and_query(url)
    token = None if settings.api_key else settings.key("AZURE_OPENAI_AD_TOKEN")
    key = None if token else settings.key("AZURE_OPENAI_API_KEY")
    sign_in = None if token or key else _entra_id(settings)
    # Azure's v1 API is OpenAI's own: it has no deployment in the path, and no dated version.
    if address["base_url"].endswith("/v1"):
        client = openai.AsyncOpenAI(
            api_key=token or key or sign_in, **address, **_options(settings)
        )
    else:
        version = setting("OPENAI_API_VERSION", "AZURE_OPENAI_API_VERSION") or _AZURE_VERSION
        client = openai.AsyncAzureOpenAI(
            azure_endpoint=address["base_url"].partition("/openai/deployments/")[0],
            api_version=address["default_query"].get("api-version", version),
            api_key=key,
            azure_ad_token=token,
            azure_ad_token_provider=sign_in,
            default_query=address["default_query"],
            **_options(settings),
        )
    return ChatCompletions(settings, client, url)


def _entra_id(settings: ProviderSettings) -> Callable[[], Awaitable[str]]:
    try:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider
    except ImportError:
        need = f"Set AZURE_OPENAI_API_KEY for `{settings.name}`. Signing in with Entra ID"
        raise missing_extra(need, "azure") from None
    token = get_bearer_token_provider(DefaultAzureCredential(), _AZURE_SCOPE)
    return lambda: asyncio.to_thread(token)


def _options(settings: ProviderSettings) -> Fields:
    base.add_custom_headers(settings, setting("OPENAI_CUSTOM_HEADERS"))
    organization = setting("OPENAI_ORG_ID", "OPENAI_ORGANIZATION")
    options = base.client_options(openai, settings, setting("OPENAI_PROXY"))
    return options | {"organization": organization}


def _read(body: Fields) -> JudgeReply:
    message = base.dig(body, "choices", 0, "message") or {}
    content = base.dig(message, "tool_calls", 0, "function", "arguments") or message.get("content")
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    ending = "refusal" if message.get("refusal") else base.dig(body, "choices", 0, "finish_reason")
    return JudgeReply(content, ending=ending)
