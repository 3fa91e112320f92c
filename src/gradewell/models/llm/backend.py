"""The interface of an LLM backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from gradewell.records.media import Media
from gradewell.records.span import Usage
from gradewell.records.values import Fields
from gradewell.tracing.recording import Recording
from gradewell.wire.finish_reasons import means_cut_off, means_declined
from gradewell.wire.media import as_block, text_block

OutputMethod = Literal["schema", "tool", "text"]
"""How a reply's shape is enforced: by the server, as a tool's arguments, or by the prompt alone."""

REPLY_NAME = "reply"
REPLY_DESCRIPTION = "Record your reply."


@dataclass(frozen=True, slots=True)
class JudgeRequest:
    system: str
    user: str
    schema: Fields
    method: OutputMethod
    temperature: float | None
    max_tokens: int
    """For a provider that demands a limit; the others use their own."""
    media: Mapping[str, Media] = field(default_factory=dict)
    """The files to show after the text, by the marker that stands for each in the text."""

    @property
    def messages(self) -> list[Fields]:
        """As Chat Completions takes them."""
        user = self.content(text_block, as_block) if self.media else self.user
        return [{"role": "system", "content": self.system}, {"role": "user", "content": user}]

    def content(
        self, text: Callable[[str], Fields], file: Callable[[Media], Fields]
    ) -> list[Fields]:
        """The user's message as blocks: the text, then each file after its marker."""
        shown = ((text(marker), file(media)) for marker, media in self.media.items())
        return [text(self.user), *(block for pair in shown for block in pair)]


@dataclass(frozen=True, slots=True)
class JudgeReply:
    content: object
    """Text, or a value that is parsed already."""
    usage: Usage | None = None
    ending: object = None
    """The provider's finish reason, such as `stop` or `length`."""
    model: str | None = None
    """The model that answered, where the request names only an alias or a deployment."""

    @property
    def cut_off(self) -> bool:
        return means_cut_off(self.ending)

    @property
    def declined(self) -> bool:
        return means_declined(self.ending)


class ClientRecording(Recording):
    """A recording that the built-in providers' calls belong in, as a simulated user's do."""


class JudgeBackend(ABC):
    """One LLM as a judge. A subclass needs only `send`.

    The run adds the prompts, retries, rate limiting, the cache and the cost.
    """

    name = ""
    """By default, from its model or class."""
    identity = ""
    """A hash of what decides its replies. By default, of its code and attributes."""
    model: str | None = None
    provider: str | None = None
    """With `model`, it finds the price of a reply that states no cost."""
    server: str | None = None
    """Its URL, which decides whose price applies."""
    methods: tuple[OutputMethod, ...] = ("text",)
    """Those that it supports, best first."""
    sets_temperature = False
    cacheable = False
    """Whether `identity` covers everything that decides a reply."""

    def prepare(self) -> None:  # noqa: B027
        """Do slow setup, such as loading a model. It runs in a thread, before any trial."""

    def can_see(self, media: Media) -> bool:
        """Whether `send` passes such a file to the model. If not, the request never has one."""
        return False

    @abstractmethod
    async def send(self, request: JudgeRequest) -> JudgeReply:
        """Make one call, with no retry."""

    async def aclose(self) -> None:  # noqa: B027
        """Close what the backend opened. Each run calls it at its end."""
