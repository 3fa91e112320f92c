"""Reads a URL target's reply, whole or streamed."""

import re
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from gradewell.integrations.model_calls.sending import HttpError
from gradewell.integrations.target import Conversation
from gradewell.records.secrets import redact
from gradewell.records.values import as_text, loads
from gradewell.wire.agent_events import (
    Event,
    brings_answer,
    event_of,
    is_error_reply,
    is_failure,
    join_events,
)
from gradewell.wire.provider_streams import joined_stream

if TYPE_CHECKING:
    import httpx2

MOST_REPLY_BYTES = 64 * 2**20
_JSON_LINES = re.compile(r"ndjson|jsonl|json-lines|stream\+json")
_FIRST_EVENT = re.compile(rb"(data|event):")
_VERCEL_CODES = {"0": "text", "3": "error"}
_END = "[DONE]"


class EndpointReply:
    def __init__(self, response: "httpx2.Response", sender: str) -> None:
        self._response, self._sender = response, sender
        self._kind = response.headers.get("Content-Type", "").lower()
        self._chunks = self._limited()
        self._unread: list[bytes] = []
        self._first_came: float | None = None

    async def text(self) -> str:
        self._unread += [chunk async for chunk in self._chunks]
        return b"".join(self._unread).decode(self._response.encoding or "utf-8", errors="replace")

    async def outputs(self, conversation: Conversation) -> object:
        """Also notes when the first token of a stream came."""
        async with aclosing(self._chunks):
            self._unread.append(first := await anext(self._chunks, b""))
            # Many servers send events as plain text.
            if "event-stream" in self._kind or _FIRST_EVENT.match(first):
                return await self._joined(self._server_sent_events(), conversation)
            if _JSON_LINES.search(self._kind):
                return await self._joined(self._json_lines(), conversation)
            if "x-vercel-ai-data-stream" in self._response.headers:
                return await self._joined(self._numbered_lines(), conversation)
            text = await self.text()
        reply = _parsed(text, self._kind)
        if is_error_reply(reply):
            raise self._failure("answered with an error", text)
        if reply is text and "json" in self._kind and text.startswith("{") and "}\n{" in text:
            joined = await self._joined(self._json_lines(), conversation)
            conversation.first_token = None  # these lines were not timed as they came
            return joined
        is_in_pieces = len(self._unread) > 1 and "Content-Length" not in self._response.headers
        if reply is text and is_in_pieces:
            conversation.first_token = conversation.first_token or self._first_came
        return reply

    async def _joined(self, stream: AsyncIterator[Event], conversation: Conversation) -> object:
        events, has_ended = [], False
        async for event in stream:
            if has_ended := event.data == _END:
                break
            if is_failure(event):
                raise self._failure("sent an error in its stream", as_text(event.data))
            if conversation.first_token is None and brings_answer(event):
                conversation.first_token = time.time()
            events.append(event)
        if not events:
            raise self._failure("sent a stream with no events", "")
        from_model = joined_stream([event.data for event in events])
        if not from_model.response:
            return join_events(events)
        if not (has_ended or from_model.is_finished):
            raise self._failure("ended its stream before the reply was complete", "")
        return from_model.response

    async def _server_sent_events(self) -> AsyncIterator[Event]:
        name, data = "", list[str]()
        async for line in self._lines():
            field, _, value = line.partition(":")
            if field == "event":
                name = value.strip()
            elif field == "data":
                data.append(value.removeprefix(" "))
            elif not line:
                if name or data:
                    yield event_of(name, "\n".join(data))
                name, data = "", []

    async def _json_lines(self) -> AsyncIterator[Event]:
        async for line in self._lines():
            if line.strip():
                yield event_of("", line)

    async def _numbered_lines(self) -> AsyncIterator[Event]:
        """The stream of Vercel's AI SDK before version 5, as in `0:"Hello"`."""
        async for line in self._lines():
            code, _, value = line.partition(":")
            if value:
                yield event_of(_VERCEL_CODES.get(code, "info"), value)

    async def _lines(self) -> AsyncIterator[str]:
        """The body's lines, and then an empty line, which ends an unfinished last event."""
        pending = bytearray()
        chunk: bytes | None = b"".join(self._unread)
        while chunk is not None:
            *endings, rest = chunk.split(b"\n")
            for ending in endings:
                yield (pending + ending).decode(errors="replace").removesuffix("\r")
                pending.clear()
            pending += rest
            chunk = await anext(self._chunks, None)
        yield pending.decode(errors="replace")
        yield ""

    async def _limited(self) -> AsyncGenerator[bytes, None]:
        size = 0
        async for chunk in self._response.aiter_bytes():
            self._first_came = self._first_came or time.time()
            if (size := size + len(chunk)) > MOST_REPLY_BYTES:
                raise HttpError("The reply is longer than 64 MB.", self._response)
            yield chunk

    def _failure(self, what: str, text: str) -> HttpError:
        return HttpError(
            f"{self._sender} {what}{f': {quoted(text)}' if text else '.'}", self._response
        )


def quoted(text: str) -> str:
    return redact(text[:10_000])[:500].strip()


def _parsed(text: str, content_type: str) -> object:
    """An object or list is parsed even if it is sent as plain text. `3.10` stays text."""
    if "json" in content_type or text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return loads(text)
    return text
