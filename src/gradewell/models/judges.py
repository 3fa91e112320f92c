"""The judges of a run: the embedded one, an LLM, or the first and then the second."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from gradewell.records.errors import BadInput, NoVerdict
from gradewell.records.media import Media
from gradewell.records.span import Usage
from gradewell.records.values import Fields, as_text, fingerprint, plain
from gradewell.wire.media import Gallery

if TYPE_CHECKING:
    from gradewell.models.embedded import EmbeddedJudge
    from gradewell.models.llm.backend import JudgeBackend
    from gradewell.models.llm.client import JudgeClient, VerdictCache
    from gradewell.models.local.backend import LocalBackend
    from gradewell.models.local.judge import LocalJudge

EMBEDDED = "embedded"
LOCAL = "local"


class Judges:
    """Opens each judge once, so that evaluators share its limits. It serves one event loop."""

    def __init__(
        self,
        *,
        default: object = None,
        ceiling: int = 4,
        cache: "VerdictCache | None" = None,
        offline: bool = False,
    ) -> None:
        self._offline = offline
        self._default = default
        self._concurrency = ceiling
        self._cache = cache
        self._judges: dict[object, tuple[object, Judge]] = {}
        """Each with its spec, which must stay alive while its id is the key."""
        self._clients: dict[object, JudgeClient] = {}

    def open(self, spec: object) -> "Judge":
        """From `embedded`, an LLM (`local`, `PROVIDER:MODEL`, a LangChain chat model or a
        function), `embedded,LLM` or `("embedded", LLM)`. None is the run's judge."""
        if spec is None:
            spec = self._default
        if spec is None:
            spec = os.environ.get("GRADEWELL_JUDGE", "").strip() or EMBEDDED
        if _key(spec) not in self._judges:
            self._judges[_key(spec)] = spec, self._make(spec)
        return self._judges[_key(spec)][1]

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.backend.aclose()

    def _make(self, spec: object) -> "Judge":
        stages = _stages(spec)
        embedded = None
        if stages and _is_embedded(stages[0]):
            from gradewell.models.embedded import embedded_judge

            embedded, stages = embedded_judge(), stages[1:]
            if not stages:
                return Judge(embedded, None)
        if len(stages) != 1 or _is_embedded(stages[0]):
            raise BadInput(
                "A cascade is the embedded judge, then one LLM: embedded,local or "
                "embedded,PROVIDER:MODEL"
            )
        return Judge(embedded, self.client(stages[0]), self._cache)

    def client(self, spec: object, role: str = "judge") -> "JudgeClient":
        from gradewell.models.llm.client import JudgeClient

        if _key(spec) not in self._clients:
            self._clients[_key(spec)] = JudgeClient(
                self._backend(spec), self._concurrency, self._cache, role
            )
            self._clients[_key(spec)].is_offline = self._offline and not _is_local(spec)
        return self._clients[_key(spec)]

    def _backend(self, spec: object) -> "JudgeBackend":
        if _is_local(spec):
            from gradewell.models.local.backend import LocalBackend

            return LocalBackend(str(spec))
        from gradewell.models.llm.specs import backend_for

        return backend_for(spec, self._concurrency)


@dataclass(frozen=True, eq=False)
class Judge:
    """With both parts it is a cascade: the LLM gets what the embedded judge is not sure of."""

    embedded: "EmbeddedJudge | None"
    llm: "JudgeClient | None"
    cache: "VerdictCache | None" = None

    @property
    def local(self) -> "LocalBackend | None":
        """The LLM, if it runs in this process."""
        if self.llm is None or not _is_local(self.llm.name):
            return None
        return cast("LocalBackend", self.llm.backend)

    @property
    def is_local(self) -> bool:
        """Whether all of its work is done by this machine's cores."""
        return self.llm is None or self.local is not None

    @property
    def is_a_function(self) -> bool:
        return self.llm is not None and self.llm.name.startswith("function:")

    @property
    def asks_llm(self) -> bool:
        return self.llm is not None

    @cached_property
    def name(self) -> str:
        stages = self.embedded, self.llm
        return ",".join(stage.name for stage in stages if stage is not None)

    @cached_property
    def fingerprint(self) -> str:
        from gradewell.models.llm.prompt import FRAME
        from gradewell.models.local.questions import ALL

        embedded = self.embedded and self.embedded.fingerprint
        prompts = (FRAME, ALL) if self.local else FRAME
        return fingerprint(embedded, self.llm and (self.llm.identity, prompts))

    async def prepare(self) -> None:
        """Do what is slow or may fail, such as a download, before any target runs."""
        if self.embedded is not None:
            await asyncio.to_thread(self.embedded.prepare)
        if self.llm is not None:
            await asyncio.to_thread(self.llm.prepare)

    def consult(self, repetition: int = 0) -> "Consultation":
        return Consultation(self, repetition)


class Consultation:
    """A judge at work on one trial, and what that has cost."""

    def __init__(self, judge: Judge, repetition: int) -> None:
        from gradewell.models.llm.client import Spending

        self.embedded = judge.embedded
        self.llm_name = judge.llm.name if judge.llm else None
        self.repetition = repetition
        self._llm = judge.llm
        self._spending = Spending()
        self.gallery = Gallery()
        """The trial's files. A file is shown when its marker is in the material."""
        self.beside: dict[str, str] = {}
        """Material that goes with every question: the files beside the trial's texts."""
        self._needed: set[str] | None = None
        self.local: LocalJudge | None = None
        """Gives a yes or no far sooner than `ask` does, and with a probability."""
        if judge.local is not None:
            from gradewell.models.local import judge as local

            self.local = local.LocalJudge(judge.local, judge.cache, self._spending)

    @property
    def usage(self) -> Usage | None:
        return self._spending.usage

    @property
    def retries(self) -> int:
        return self._spending.retries

    def needs_only(self, texts: Iterable[str]) -> None:
        """The verdict rests on the files in these texts. Others are shown only where possible."""
        self._needed = set(self.gallery.named_in(texts))

    def needs_sight(self, material: Mapping[str, str]) -> bool:
        """Whether the verdict rests on a file, which the embedded and local judges can't see."""
        texts = self.gallery.marked([*self.beside.values(), *material.values()])
        return any(map(self._needs, self.gallery.named_in(texts)))

    def _needs(self, marker: str) -> bool:
        return self._needed is None or marker in self._needed

    async def ask(
        self,
        instructions: str,
        material: Mapping[str, object],
        schema: Fields,
        *,
        read: Callable[[Fields], Any] = dict,
        vote: int | None = None,
    ) -> Any:
        """Ask the LLM for JSON that fits `schema`, and return what `read` makes of it.

        Users' text belongs in `material`. `read` may raise `NoVerdict` to have the model try again,
        with words that complete "your reply ...". Each `vote` is sampled and cached on its own;
        without one the temperature is 0.
        """
        from gradewell.models.llm.client import FilesRejected
        from gradewell.models.llm.prompt import JudgePrompt, strict_schema

        marked = {
            name: self.gallery.marked(value if type(value) is str else plain(value))
            for name, value in material.items()
        }
        texts = {name: as_text(value) for name, value in marked.items()}
        told = self.gallery.named_in(texts.values())
        texts |= {name: text for name, text in self.beside.items() if text not in told}
        files = self._visible(self.gallery.named_in(texts.values()))
        if self._llm is None:
            raise BadInput(
                "This needs an LLM. Set GRADEWELL_JUDGE or --judge to `local` or PROVIDER:MODEL."
            )
        prompt = JudgePrompt(instructions, texts, strict_schema(schema), media=files)
        options: Fields = {"draw": (self.repetition, vote), "varied": vote is not None}
        try:
            return await self._llm.ask(prompt, read, **options, spending=self._spending)
        except FilesRejected:
            if any(map(self._needs, files)):
                raise
        text_only = replace(prompt, media={})
        return await self._llm.ask(text_only, read, **options, spending=self._spending)

    def _visible(self, files: dict[str, Media]) -> dict[str, Media]:
        """Those that the LLM can see. Raises `NoVerdict` if the verdict needs another."""
        llm, name = self._llm, self.llm_name or EMBEDDED
        visible = {
            marker: file for marker, file in files.items() if llm and llm.backend.can_see(file)
        }
        for marker, file in files.items():
            if marker not in visible and self._needs(marker):
                what = file.kind if file.kind != "file" else f"file ({file.mime_type})"
                where = "" if file.is_inline else f" at {file.url[:200]}"
                raise NoVerdict(
                    f"The verdict needs the {what}{where}, which the judge `{name}` can't see. "
                    "Put the file in the example, and use a judge that reads such files."
                    if where
                    else f"The verdict needs this trial's {what}, which the judge `{name}` can't "
                    "see. Set --judge to a PROVIDER:MODEL that can."
                )
        return visible


def _stages(spec: object) -> list[object]:
    if isinstance(spec, str):
        return [stage.strip() for stage in spec.split(",")]
    return list(spec) if isinstance(spec, list | tuple) else [spec]


def _is_embedded(stage: object) -> bool:
    return isinstance(stage, str) and stage.lower() == EMBEDDED


def _is_local(stage: object) -> bool:
    return isinstance(stage, str) and stage.partition(":")[0].strip().lower() == LOCAL


def _key(spec: object) -> object:
    return spec if isinstance(spec, str) else id(spec)
