"""Any model on Amazon Bedrock, through its Converse API."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import boto3
from botocore.config import Config
from botocore.utils import get_environ_proxies

from gradewell.models.llm.backend import REPLY_NAME, JudgeReply, JudgeRequest
from gradewell.models.llm.providers import base
from gradewell.models.llm.settings import ProviderSettings, merged, setting
from gradewell.records.errors import BadInput
from gradewell.records.values import Fields, dumps
from gradewell.wire.media import as_bedrock_block
from gradewell.wire.usage import response_info


class Converse(base.ProviderBackend):
    methods = ("tool", "schema", "text")  # More of its models take a tool than a schema.

    def __init__(self, settings: ProviderSettings, concurrency: int) -> None:
        if settings.api_key:
            raise BadInput("Bedrock takes no `api_key`. Set AWS_BEARER_TOKEN_BEDROCK instead.")
        session = boto3.Session(region_name=setting("AWS_REGION"))
        if not session.region_name:
            raise settings.needs("a region", "AWS_REGION")
        config = Config(
            retries={"total_max_attempts": 1},
            connect_timeout=base.CONNECT_TIMEOUT,
            read_timeout=base.CALL_TIMEOUT,
            max_pool_connections=concurrency,
        )
        self._client = session.client("bedrock-runtime", endpoint_url=settings.url(), config=config)
        super().__init__(settings, self._client.meta.endpoint_url)
        url = self._client.meta.endpoint_url
        if get_environ_proxies(url).get(url.partition(":")[0], "").startswith("socks"):
            raise BadInput("Bedrock's SDK can't use a SOCKS proxy. Set HTTPS_PROXY to an HTTP one.")
        self._client.meta.events.register("before-call", self._add_headers)
        known = self._client.meta.service_model.operation_model("Converse").input_shape.members
        fields = dict(settings.fields)
        inference = {n: fields.pop(n) for n in known["inferenceConfig"].members if n in fields}
        fields = merged({"inferenceConfig": inference}, fields)
        self._fields = base.placed(fields, known, "additionalModelRequestFields")
        self._threads = ThreadPoolExecutor(concurrency, "gradewell-judge")

    async def call(self, request: JudgeRequest) -> JudgeReply:
        fields: Fields = {
            "modelId": self.model,
            "system": [{"text": request.system}],
            "messages": [{"role": "user", "content": request.content(_text, as_bedrock_block)}],
            "inferenceConfig": base.temperature(request),
        }
        if request.method == "tool":
            tool = {"toolSpec": {**base.TOOL, "inputSchema": {"json": request.schema}}}
            fields["toolConfig"] = {"tools": [tool], "toolChoice": {"tool": {"name": REPLY_NAME}}}
        elif request.method == "schema":
            schema = {"jsonSchema": {"name": REPLY_NAME, "schema": dumps(request.schema)}}
            fields["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": schema}}
        sent = self._threads.submit(self._client.converse, **merged(fields, self._fields))
        body = await asyncio.wrap_future(sent)
        blocks = base.dig(body, "output", "message", "content") or []
        calls = [block["toolUse"].get("input") for block in blocks if "toolUse" in block]
        content = calls[0] if calls else "".join(block.get("text", "") for block in blocks)
        return JudgeReply(content, response_info(body).usage, body.get("stopReason"))

    async def aclose(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._client.close()

    def _add_headers(self, params: Fields, **_: Any) -> None:
        params["headers"].update(self.settings.headers)


def _text(text: str) -> Fields:
    return {"text": text}
