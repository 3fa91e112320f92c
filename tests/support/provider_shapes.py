"""Requests and replies in each provider's shape, for the loopback server."""

import json
import re
import uuid
from dataclasses import dataclass, field
from urllib.parse import unquote


@dataclass
class ToolUse:
    name: str
    arguments: dict = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:12]}")


@dataclass
class Say:
    """A model's turn. Cached tokens are part of the input, and reasoning tokens of the output."""

    text: str = ""
    tool_calls: list = field(default_factory=list)
    thinking: str = ""
    cut_off: bool = False
    input_tokens: int = 100
    output_tokens: int = 20
    cached_tokens: int = 0
    reasoning_tokens: int = 0

    @classmethod
    def of(cls, reply, request):
        if isinstance(reply, dict) and request.forced_tool:
            reply = ToolUse(request.forced_tool, reply)
        if isinstance(reply, dict):
            return cls(json.dumps(reply, ensure_ascii=False))
        if isinstance(reply, ToolUse):
            return cls(tool_calls=[reply])
        if isinstance(reply, list):
            return cls(tool_calls=reply)
        return cls(reply) if isinstance(reply, str) else reply


@dataclass
class Request:
    provider: str
    model: str
    headers: dict
    raw: bytes
    body: dict
    messages: list
    """(role, text) pairs. Roles are system, user, assistant and tool."""
    tools: dict
    """The schema of each tool's arguments, by its name."""
    forced_tool: str | None
    schema: dict | None
    """What the reply must fit: the response format's schema, or the forced tool's."""
    called: list
    """The names of the tools that were called earlier in the conversation."""
    time: float = 0.0
    status: int = 0
    path: str = ""

    @property
    def api(self):
        """The provider, or `responses` for that API of OpenAI."""
        return "responses" if self.path.partition("?")[0].endswith("/responses") else self.provider

    @property
    def streams(self):
        return bool(self.body.get("stream")) or ":streamGenerateContent" in self.path

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def system(self):
        return "\n".join(text for role, text in self.messages if role == "system")

    @property
    def user(self):
        """The last user message."""
        return [text for role, text in self.messages if role == "user"][-1]


def parse_request(path, headers, raw):
    body = json.loads(raw)
    path = path.partition("?")[0]
    if re.fullmatch(r"(/v1|/openai/v1|/openai/deployments/[^/]+)/chat/completions", path):
        provider, model, parts = "openai", body["model"], _openai_parts(body)
    elif re.fullmatch(r"(/openai)?/v1/responses", path):
        provider, model, parts = "openai", body["model"], _responses_parts(body)
    elif re.fullmatch(r"(/anthropic)?/v1/messages", path):
        provider, model, parts = "anthropic", body["model"], _anthropic_parts(body)
    elif found := re.fullmatch(r"/v1/projects/.+/anthropic/models/(.+):rawPredict", path):
        provider, model, parts = "anthropic", found[1], _anthropic_parts(body)
    elif found := re.fullmatch(r"/v1\w*/(?:.+/)?models/(.+):(?:g|streamG)enerateContent", path):
        provider, model, parts = "google", found[1], _google_parts(body)
    elif found := re.fullmatch(r"/model/(.+)/converse", path):
        provider, model, parts = "bedrock", unquote(found[1]), _bedrock_parts(body)
    elif path == "/api/chat":
        messages = [(turn["role"], turn["content"]) for turn in body["messages"]]
        provider, model, parts = (
            "ollama",
            body["model"],
            (messages, {}, None, body.get("format"), []),
        )
    else:
        return None
    messages, tools, forced, schema, called = parts
    schema = schema or tools.get(forced)
    return Request(provider, model, headers, raw, body, messages, tools, forced, schema, called)


def _text(content):
    if isinstance(content, list):
        return "".join(_text(part.get("text") or part.get("content")) for part in content)
    return content or ""


def _forced(choice, tools):
    if isinstance(choice, dict):
        choice = choice.get("function", choice).get("name") or choice["type"]
    if choice in ("required", "any") and len(tools) == 1:
        return next(iter(tools))
    return choice if choice in tools else None


def _openai_parts(body):
    turns = body["messages"]
    messages = [(m["role"].replace("developer", "system"), _text(m.get("content"))) for m in turns]
    tools = {t["function"]["name"]: t["function"].get("parameters") for t in body.get("tools", ())}
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    called = [call["function"]["name"] for m in turns for call in m.get("tool_calls") or ()]
    return messages, tools, _forced(body.get("tool_choice"), tools), schema, called


def _responses_parts(body):
    items = body["input"]
    messages, called = [("system", body.get("instructions") or "")], []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        if item.get("type") == "function_call":
            called.append(item["name"])
            messages.append(("assistant", ""))
        elif item.get("type") == "function_call_output":
            messages.append(("tool", _text(item["output"])))
        elif "role" in item:
            messages.append((item["role"].replace("developer", "system"), _text(item["content"])))
    tools = {t.get("name", t["type"]): t.get("parameters") for t in body.get("tools", ())}
    schema = body.get("text", {}).get("format", {}).get("schema")
    return messages, tools, _forced(body.get("tool_choice"), tools), schema, called


def _anthropic_parts(body):
    messages, called = [("system", _text(body.get("system")))], []
    for turn in body["messages"]:
        blocks = turn["content"] if isinstance(turn["content"], list) else []
        called += [block["name"] for block in blocks if block["type"] == "tool_use"]
        results = [("tool", _text([block])) for block in blocks if block["type"] == "tool_result"]
        messages += results or [(turn["role"], _text(turn["content"]))]
    tools = {tool["name"]: tool["input_schema"] for tool in body.get("tools", ())}
    schema = body.get("output_config", {}).get("format", {}).get("schema")
    return messages, tools, _forced(body.get("tool_choice"), tools), schema, called


def _google_parts(body):
    messages, called = [("system", _text(body.get("systemInstruction", {}).get("parts")))], []
    for turn in body["contents"]:
        parts = turn["parts"]
        called += [part["functionCall"]["name"] for part in parts if "functionCall" in part]
        results = [("tool", json.dumps(part)) for part in parts if "functionResponse" in part]
        messages += results or [(turn["role"].replace("model", "assistant"), _text(parts))]
    declared = [f for tool in body.get("tools", ()) for f in tool.get("functionDeclarations", ())]
    tools = {f["name"]: f.get("parametersJsonSchema") or f.get("parameters") for f in declared}
    return messages, tools, None, body.get("generationConfig", {}).get("responseJsonSchema"), called


def _bedrock_parts(body):
    messages = [("system", _text(body.get("system")))]
    messages += [(turn["role"], _text(turn["content"])) for turn in body["messages"]]
    config = body.get("toolConfig", {})
    specs = [tool["toolSpec"] for tool in config.get("tools", ())]
    tools = {spec["name"]: spec["inputSchema"]["json"] for spec in specs}
    forced = config.get("toolChoice", {}).get("tool", {}).get("name")
    shape = body.get("outputConfig", {}).get("textFormat")
    schema = shape and json.loads(shape["structure"]["jsonSchema"]["schema"])
    return messages, tools, forced, schema, []


def _openai_reply(request, say):
    message = {"role": "assistant", "content": say.text or (None if say.tool_calls else "")}
    if say.thinking:
        message["reasoning_content"] = say.thinking
    if say.tool_calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for call in say.tool_calls
        ]
    end = "length" if say.cut_off else "tool_calls" if say.tool_calls else "stop"
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": 1,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": end}],
        "usage": {
            "prompt_tokens": say.input_tokens,
            "completion_tokens": say.output_tokens,
            "total_tokens": say.input_tokens + say.output_tokens,
            "prompt_tokens_details": {"cached_tokens": say.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": say.reasoning_tokens},
        },
    }


def _responses_reply(request, say):
    def item(kind, **fields):
        return {"type": kind, "id": f"item_{uuid.uuid4().hex}", "status": "completed", **fields}

    summary = [{"type": "summary_text", "text": say.thinking}]
    content = [{"type": "output_text", "text": say.text, "annotations": []}]
    output = [item("reasoning", summary=summary)] * bool(say.thinking)
    output += [item("message", role="assistant", content=content)] * bool(say.text)
    output += [
        item("function_call", call_id=c.id, name=c.name, arguments=json.dumps(c.arguments))
        for c in say.tool_calls
    ]
    return {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "created_at": 1,
        "model": request.model,
        "status": "incomplete" if say.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.cut_off else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": request.body.get("tools", []),
        "usage": {
            "input_tokens": say.input_tokens,
            "output_tokens": say.output_tokens,
            "total_tokens": say.input_tokens + say.output_tokens,
            "input_tokens_details": {"cached_tokens": say.cached_tokens, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": say.reasoning_tokens},
        },
    }


def _anthropic_reply(request, say):
    blocks = [{"type": "thinking", "thinking": say.thinking, "signature": "s"}] * bool(say.thinking)
    blocks += [{"type": "text", "text": say.text}] * bool(say.text)
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in say.tool_calls
    ]
    end = "max_tokens" if say.cut_off else "tool_use" if say.tool_calls else "end_turn"
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": blocks,
        "stop_reason": end,
        "stop_sequence": None,
        "usage": {
            "input_tokens": say.input_tokens - say.cached_tokens,
            "cache_read_input_tokens": say.cached_tokens,
            "output_tokens": say.output_tokens,
            "output_tokens_details": {"thinking_tokens": say.reasoning_tokens},
        },
    }


def _google_reply(request, say):
    parts = [{"text": say.thinking, "thought": True}] * bool(say.thinking)
    parts += [{"text": say.text}] * bool(say.text)
    parts += [{"functionCall": {"name": c.name, "args": c.arguments}} for c in say.tool_calls]
    end = "MAX_TOKENS" if say.cut_off else "STOP"
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": end}],
        "modelVersion": request.model,
        "usageMetadata": {
            "promptTokenCount": say.input_tokens,
            "cachedContentTokenCount": say.cached_tokens,
            "candidatesTokenCount": say.output_tokens - say.reasoning_tokens,
            "thoughtsTokenCount": say.reasoning_tokens,
            "totalTokenCount": say.input_tokens + say.output_tokens,
        },
    }


def _bedrock_reply(request, say):
    blocks = [{"reasoningContent": {"reasoningText": {"text": say.thinking}}}] * bool(say.thinking)
    blocks += [{"text": say.text}] * bool(say.text)
    blocks += [
        {"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}}
        for call in say.tool_calls
    ]
    return {
        "output": {"message": {"role": "assistant", "content": blocks}},
        "stopReason": "max_tokens" if say.cut_off else "tool_use" if say.tool_calls else "end_turn",
        "usage": {
            "inputTokens": say.input_tokens - say.cached_tokens,
            "cacheReadInputTokens": say.cached_tokens,
            "outputTokens": say.output_tokens,
            "totalTokens": say.input_tokens + say.output_tokens,
        },
    }


def _ollama_reply(request, say):
    return {
        "model": request.model,
        "message": {"role": "assistant", "content": say.text, "thinking": say.thinking},
        "done": True,
        "done_reason": "length" if say.cut_off else "stop",
        "prompt_eval_count": say.input_tokens,
        "eval_count": say.output_tokens,
    }


SHAPES = {
    "openai": _openai_reply,
    "responses": _responses_reply,
    "anthropic": _anthropic_reply,
    "google": _google_reply,
    "bedrock": _bedrock_reply,
    "ollama": _ollama_reply,
}


def error_body(provider, status, message, code):
    if provider == "bedrock":
        return {"__type": code or "ServiceException", "message": message}
    if provider == "ollama":
        return {"error": message}
    if provider == "google":
        return {"error": {"code": status, "message": message, "status": code or "UNKNOWN"}}
    if provider == "anthropic":
        return {"type": "error", "error": {"type": code or "api_error", "message": message}}
    return {"error": {"message": message, "type": code or "api_error", "param": None, "code": code}}
