"""An HTTP endpoint as a target: the inputs go in a POST as JSON, and its reply is the outputs."""

import os
import re
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gradewell.engine.targets.replies import EndpointReply, quoted
from gradewell.integrations.inputs import with_files, with_one_question, without_files
from gradewell.integrations.model_calls.sending import REPEATABLE, HttpError
from gradewell.integrations.target import Conversation, Target, with_history
from gradewell.records.conventions import QUESTION, named
from gradewell.records.errors import BadInput, GradewellError, listed
from gradewell.records.secrets import keep_secret
from gradewell.records.values import Fields, dumps

if TYPE_CHECKING:
    import httpx2

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CHAT_FIELDS = ("model", "temperature", "max_tokens", "tools", "response_format", "stream", "user")
_NO_MODEL = re.compile(
    r"(provide|missing|required|unknown|invalid).{0,40}\bmodel\b"
    r"|\bmodel\b.{0,80}(required|not found|does not exist)",
    re.I,
)
_FIXES = {
    401: "Check the key that --header sends.",
    402: "Add credit to the account behind it.",
    403: "Check the key that --header sends.",
    404: "Check the URL.",
    405: "It must accept POST.",
}


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class Endpoint:
    """An agent behind a URL. `${NAME}` in the URL or a header stands for that variable."""

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


class EndpointTarget(Target):
    is_remote = True

    def __init__(self, endpoint: Endpoint) -> None:
        import httpx2

        try:
            self._url = httpx2.URL(_expanded(endpoint.url))
        except httpx2.InvalidURL as error:
            raise BadInput(f"The target's URL is not valid: {error}") from None
        if not self._url.host:
            raise BadInput("The target's URL has no host. Write it as http://HOST:PORT/PATH.")
        # The user part or the query may hold a key, so neither is shown or stored.
        self.name = str(self._url.copy_with(userinfo=b"", query=None))
        self._headers = {name: _expanded(value) for name, value in endpoint.headers.items()}
        for name, value in self._headers.items():
            if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
                raise BadInput(f"The header {name!r} can't be sent. Write it as `Name: value`.")
        keep_secret(self._headers | dict(self._url.params) | {"password": self._url.password})
        self._speaks_chat = self._url.path.rstrip("/").endswith("/chat/completions")
        self._parameters: Fields = {}
        self._client: httpx2.AsyncClient | None = None

    def with_parameters(self, parameters: Fields) -> Target:
        """They are extra fields of each request."""
        target = copy(self)
        target._parameters = parameters
        return target

    def check(self, inputs: Fields) -> str | None:
        is_a_message = self._speaks_chat and "messages" not in inputs
        return "The URL gets the question as a user message." if is_a_message else None

    async def call(self, inputs: Fields, conversation: Conversation) -> object:
        import httpx2

        if self._client is None:
            headers = httpx2.Headers({"Content-Type": "application/json"}, encoding="utf-8")
            headers.update(httpx2.Headers(self._headers, encoding="utf-8"))
            # A server may close a kept connection just as it is reused. That looks like the
            # agent's crash, and a second try could repeat an action, so none is kept.
            limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
            self._client = httpx2.AsyncClient(headers=headers, timeout=None, limits=limits)
        request = dumps(self._request(inputs, conversation))
        try:
            async with self._client.stream(
                "POST", self._url, content=request, extensions={REPEATABLE: True}
            ) as response:
                reply = EndpointReply(response, self.name)
                if not response.is_success:
                    raise self._refusal(response, await reply.text())
                return await reply.outputs(conversation)
        except httpx2.ConnectError as error:
            raise BadInput(f"Can't reach {self.name}: {error}. Is it running?") from None

    def _request(self, inputs: Fields, conversation: Conversation) -> Fields:
        request = with_history(inputs, conversation) | self._parameters
        if not self._speaks_chat:
            return request
        # Such a server may refuse a field that it does not know.
        fields, files = without_files(with_one_question(inputs))
        fields.pop("messages", None)
        messages = request.get("messages", [])
        if not isinstance(messages, list):
            messages = [{"role": "user", "content": messages}]
        asked = named(fields, QUESTION)[:1] or ([] if messages else list(fields))
        if len(asked) > 1 or (asked and fields.keys() - {*asked, *_CHAT_FIELDS}):
            raise BadInput(
                f"{self.name} takes messages, and the examples' inputs are {listed(inputs)}. "
                "Choose the one text input with --input."
            )
        if asked:
            question = {"role": "user", "content": fields.pop(asked[0])}
            if conversation.history is None and messages[-1:] != [question]:
                messages = [*messages, question]
        request = fields | {"messages": with_files(messages, files)} | self._parameters
        usage = {"stream_options": {"include_usage": True}} if request.get("stream") else {}
        return usage | request

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.aclose()
            self._client = None

    def _refusal(self, response: "httpx2.Response", text: str) -> GradewellError:
        status = response.status_code
        said = f"{self.name} answered {status} {response.reason_phrase}: {quoted(text)}"
        if self._speaks_chat and status in (400, 404, 422) and _NO_MODEL.search(text):
            return BadInput(f"{said} Name its model with --set model=NAME.")
        if status in _FIXES:
            return BadInput(f"{said} {_FIXES[status]}")
        if 300 <= status < 400:
            return BadInput(f"{said} Use the URL that it points to, as redirects are not followed.")
        if status == 422 and re.search(r'"type":\s*"missing"', text):
            return BadInput(f"{said} Name the examples' input fields as the endpoint does.")
        return HttpError(said, response)


def _expanded(text: str) -> str:
    def value_of(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise BadInput(f"The target needs the variable {found[1]}. Set it, or put it in .env.")
        return os.environ[found[1]]

    return _VARIABLE.sub(value_of, text)
