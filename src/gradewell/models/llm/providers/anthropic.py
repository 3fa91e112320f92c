"""Claude, from Anthropic or on Vertex AI."""

from typing import Any

import anthropic

from gradewell.models.llm.backend import REPLY_NAME, JudgeReply, JudgeRequest
from gradewell.models.llm.providers import base
from gradewell.models.llm.settings import ProviderSettings, langsmith_gateway, merged, setting
from gradewell.records.media import Media
from gradewell.records.values import Fields
from gradewell.wire.media import text_block

_PUBLIC_URL = "https://api.anthropic.com"


class Messages(base.ProviderBackend):
    def __init__(self, settings: ProviderSettings, client: Any, url: str | None) -> None:
        super().__init__(settings, url or client.base_url)
        self._client = client
        self._create = client.messages.with_raw_response.create

    def can_see(self, media: Media) -> bool:
        return media.kind != "file" and (media.is_inline or media.is_remote)

    async def call(self, request: JudgeRequest) -> JudgeReply:
        fields = base.temperature(request)
        if request.method == "schema":
            fields["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        elif request.method == "tool":
            fields["tools"] = [{**base.TOOL, "input_schema": request.schema}]
            fields["tool_choice"] = {"type": "tool", "name": REPLY_NAME}
        content = request.content(text_block, _block) if request.media else request.user
        response = await self._create(
            model=self.model,
            max_tokens=request.max_tokens,
            system=request.system,
            messages=[{"role": "user", "content": content}],
            extra_body=merged(fields, self.settings.fields),
        )
        return base.read_body(await response.http_response.aread(), _read)

    async def aclose(self) -> None:
        await self._client.close()


def open_anthropic(settings: ProviderSettings, concurrency: int) -> Messages:
    url = settings.url("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")
    url = url or langsmith_gateway(settings, "anthropic")
    key = settings.key("ANTHROPIC_API_KEY")
    token = None if key else settings.key("ANTHROPIC_AUTH_TOKEN")
    address = base.base_and_query(url)
    client = anthropic.AsyncAnthropic(
        api_key=key, auth_token=token, **address, **_options(settings)
    )
    if not str(client.base_url):  # The SDK takes a blank ANTHROPIC_BASE_URL for an address.
        client.base_url = _PUBLIC_URL
    # Without a key or a token, the SDK looks for a profile or a federated identity.
    if not (key or token or getattr(client, "credentials", None)):
        if url in (None, _PUBLIC_URL):
            raise settings.needs("a key", "ANTHROPIC_API_KEY")
        client.api_key = base.NO_KEY
    return Messages(settings, client, url)


def open_vertex(settings: ProviderSettings, concurrency: int) -> Messages:
    url = settings.url("ANTHROPIC_VERTEX_BASE_URL")
    place: Fields = {"region": setting("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION") or "global"}
    if project := setting("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"):
        place["project_id"] = project
    if not url and (gateway := settings.url("GOOGLE_VERTEX_BASE_URL")):
        url = f"{gateway}/v1"
    client = anthropic.AsyncAnthropicVertex(
        access_token=settings.key(), **place, **base.base_and_query(url), **_options(settings)
    )
    return Messages(settings, client, url)


def _options(settings: ProviderSettings) -> Fields:
    base.add_custom_headers(settings, setting("ANTHROPIC_CUSTOM_HEADERS"))
    return base.client_options(anthropic, settings, setting("ANTHROPIC_PROXY"))


def _block(media: Media) -> Fields:
    source = {"type": "url", "url": media.url}
    if media.is_inline:
        source = {"type": "base64", "media_type": media.mime_type, "data": media.base64}
    return {"type": "image" if media.is_image else "document", "source": source}


def _read(body: Fields) -> JudgeReply:
    blocks = body.get("content") or []
    calls = [block.get("input") for block in blocks if block.get("type") == "tool_use"]
    content = calls[0] if calls else "".join(block.get("text") or "" for block in blocks)
    ending = body.get("stop_reason")
    is_void = ending == "schema_enforcement_failed"
    return JudgeReply("" if is_void else content, ending=ending)
