"""What the providers' backends share: their identity, and how a call's errors are passed on."""

import asyncio
import contextvars
from abc import abstractmethod
from collections.abc import Callable, Container
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from gradewell.models.errors import causes
from gradewell.models.llm.backend import (
    REPLY_DESCRIPTION,
    REPLY_NAME,
    ClientRecording,
    JudgeBackend,
    JudgeReply,
    JudgeRequest,
    OutputMethod,
)
from gradewell.models.llm.settings import ProviderSettings, merged
from gradewell.records.errors import GradewellError, describe
from gradewell.records.media import PDF, Media
from gradewell.records.secrets import is_secret_name, keep_secret
from gradewell.records.values import Fields, fingerprint, loads
from gradewell.tracing.recording import active, position
from gradewell.wire.usage import response_info

CALL_TIMEOUT = 300.0
CONNECT_TIMEOUT = 10.0
NO_KEY = "none"
"""For a server of one's own, since the SDKs refuse to call without a key."""

TOOL = {"name": REPLY_NAME, "description": REPLY_DESCRIPTION}


class ProviderError(GradewellError):
    """A failed call. The SDK's own error is its cause."""

    def __init__(self, text: str, status_code: int | None = None) -> None:
        super().__init__(text)
        self.status_code = status_code


class ProviderBackend(JudgeBackend):
    cacheable = True
    methods: tuple[OutputMethod, ...] = ("schema", "tool", "text")

    def __init__(self, settings: ProviderSettings, url: object, *more: object) -> None:
        """`more` is whatever else decides which model answers, such as a region."""
        self.settings = settings
        self.name = settings.name
        self.model = settings.model
        self.provider = settings.provider
        self.sets_temperature = "temperature" not in settings.fields
        address = urlsplit(str(url))
        # A gateway may choose the model by a header. A new key changes no reply.
        named = [*parse_qsl(address.query), *sorted(settings.headers.items())]
        routing = [(name.lower(), value) for name, value in named if not is_secret_name(name)]
        extras = [extra for extra in (routing, settings.fields, *more) if extra]
        host = address.netloc.rpartition("@")[2]
        self.server = f"{address.scheme}://{host}{address.path}" if host else None
        self.identity = fingerprint(self.name, host, address.path.rstrip("/"), extras or "")
        keep_secret({"api_key": settings.api_key or "", **dict(named)})

    def can_see(self, media: Media) -> bool:
        """Every provider takes an image or a PDF in the request. We fetch no URL for it."""
        return media.is_inline and (media.is_image or media.mime_type == PDF)

    async def send(self, request: JudgeRequest) -> JudgeReply:
        # Without a new context, a traced SDK would add this call to the agent's trace.
        context = contextvars.Context()
        context.run(position.set, None)  # or it would look like a stray call of the agent's
        if isinstance(recording := active(), ClientRecording):
            context.run(recording.activate)
        try:
            return await asyncio.create_task(self.call(request), context=context)
        except Exception as error:
            *_, root = causes(error)
            # An SDK says only "Connection error", where the cause names a certificate or a proxy.
            text = describe(error) + (f" ({describe(root)})" if root is not error else "")
            raise ProviderError(text[:4000]) from error

    @abstractmethod
    async def call(self, request: JudgeRequest) -> JudgeReply:
        """One call, with the SDK's own retries switched off."""


def read_body(body: str | bytes, read: Callable[[Fields], JudgeReply]) -> JudgeReply:
    """From the raw reply, since compatible servers leave out fields that an SDK's types need."""
    try:
        answered = loads(body)
        # A gateway that has sent its headers already can report a failure only in the body.
        if error := answered.get("error"):
            code = dig(error, "code")
            raise ProviderError(str(error), code if isinstance(code, int) else 500)
        info = response_info(answered)
        return replace(read(answered), usage=info.usage, model=info.model)
    except (ValueError, TypeError, AttributeError):
        return JudgeReply(None)


def add_custom_headers(settings: ProviderSettings, lines: str | None) -> None:
    """Adds the headers that an SDK reads from a variable, so that they count in the identity."""
    pairs = (line.partition(":") for line in (lines or "").splitlines())
    given = {name.lower() for name in settings.headers}
    for name, colon, value in pairs:
        if colon and name.strip().lower() not in given:
            settings.headers[name.strip()] = value.strip()


def client_options(sdk: Any, settings: ProviderSettings, proxy: str | None) -> Fields:
    """For the SDKs of OpenAI and Anthropic, whose clients are built alike."""
    return {
        "max_retries": 0,
        "timeout": sdk.Timeout(CALL_TIMEOUT, connect=CONNECT_TIMEOUT),
        "default_headers": settings.headers,
        "http_client": sdk.DefaultAsyncHttpxClient(proxy=proxy) if proxy else None,
    }


def base_and_query(url: str | None) -> Fields:
    base, _, query = (url or "").partition("?")
    return {"base_url": base or None, "default_query": dict(parse_qsl(query))}


def placed(fields: Fields, on_top: Container[str], section: str) -> Fields:
    """Extra fields, with those that the API does not take at the top level moved to `section`."""
    inner = {name: value for name, value in fields.items() if name not in on_top}
    outer = {name: value for name, value in fields.items() if name in on_top}
    return merged(outer, {section: inner} if inner else {})


def temperature(request: JudgeRequest) -> Fields:
    return {} if request.temperature is None else {"temperature": request.temperature}


def dig(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
