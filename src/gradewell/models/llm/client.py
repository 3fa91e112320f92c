"""The LLM client of a run, with its cache, throttle, retries and output mode."""

import asyncio
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Protocol, TypeVar

from gradewell.models.errors import (
    ForbiddenError,
    brief,
    causes,
    classify,
    is_about_the_text,
    is_unreachable,
    status_of,
    text_of,
)
from gradewell.models.llm.backend import JudgeBackend, JudgeReply, JudgeRequest
from gradewell.models.llm.output_modes import (
    OutputMode,
    output_modes_of,
    ruled_out_by,
    with_next_method_first,
)
from gradewell.models.llm.prompt import JudgePrompt
from gradewell.models.llm.reading import UnreadableReply, read_reply
from gradewell.models.llm.redaction import swapped, with_placeholders
from gradewell.models.llm.truncation import may_be_truncated, padded, was_truncated
from gradewell.models.prices import cost_of, prepare_prices
from gradewell.models.throttle import Throttle
from gradewell.records.errors import BadInput, NoVerdict, ProviderAccessError, RateLimitedError
from gradewell.records.identity import identity
from gradewell.records.span import Usage
from gradewell.records.values import Fields, dumps, fingerprint, loads
from gradewell.wire.finish_reasons import finish_reason_of_error, means_window_full

T = TypeVar("T")

JUDGE = "judge"

MAX_FAULTS = 10
"""Calls for one reply, after transient faults: a 500, a reset, an empty or garbled reply."""

MAX_STUBBORN_FAULTS = 3
"""The same for faults that are costly and likely to recur: a cut-off, a timeout, a false quote."""

MAX_PROMPT_CHARACTERS = 4_000_000

_FIRST_MAX_TOKENS = 4096
_BROKEN_AFTER = 5
"""Prompts given up in a row, after which every fault counts as persistent."""

_ABOUT_A_FILE = re.compile(r"image|vision|multi.?modal|\bpdf|\bfile|document|media|mime", re.I)
_CONNECTION_FAULT = re.compile("Connect|Network|ReadError|WriteError|Protocol|BrokenPipe")


class FilesRejected(NoVerdict):
    """The model would not take a prompt's images or PDFs."""


class VerdictCache(Protocol):
    def get(self, key: str) -> str | None: ...

    def put(self, key: str, verdict: str) -> None: ...


@dataclass(slots=True)
class Spending:
    usage: Usage | None = None
    retries: int = 0

    def add(self, usage: Usage) -> None:
        if (total := self.usage) is None:
            self.usage = replace(usage)
            return
        total.input_tokens += usage.input_tokens
        total.output_tokens += usage.output_tokens
        total.cached_tokens += usage.cached_tokens
        total.cache_write_tokens += usage.cache_write_tokens
        total.reasoning_tokens += usage.reasoning_tokens
        total.cost = None if total.cost is None or usage.cost is None else total.cost + usage.cost


@dataclass(slots=True)
class _Attempts:
    """How the calls for one reply have gone so far."""

    modes: list[OutputMode]
    max_tokens: int = _FIRST_MAX_TOKENS
    faults: int = 0
    persistent_faults: int = 0
    correction: str = ""


class JudgeClient:
    def __init__(
        self, backend: JudgeBackend, concurrency: int, cache: VerdictCache | None, role: str = JUDGE
    ) -> None:
        """`role` is what errors call the model."""
        self.backend, self._role = backend, role
        self.name = backend.name or f"backend:{backend.model or type(backend).__name__}"
        self.identity = backend.identity or fingerprint(self.name, identity(backend))
        self._cache = cache if backend.cacheable else None
        self._throttle = Throttle(concurrency, warm_up=True)
        self._modes = output_modes_of(backend)
        self.is_offline = False
        """Whether only the cache may answer. With no cache, the hook on model calls decides."""
        self.reports_no_usage = False
        """Whether it has replied without counts, as a function does. Its cost is then left out."""
        self._reached = False
        self._has_worked = False
        self._given_up_in_a_row = 0
        self._fatal: str | None = None

    def prepare(self) -> None:
        """Load the model and the price list now, so that they do not stall the calls in flight."""
        self.backend.prepare()
        prepare_prices()
        self.cost_of(Usage(1, 1))

    def cost_of(self, usage: Usage | None, model: str | None = None) -> float | None:
        asked, provider, server = self.backend.model, self.backend.provider, self.backend.server
        return cost_of(model or asked, provider, usage, server=server, alias=asked)

    async def ask(
        self,
        prompt: JudgePrompt,
        read: Callable[[Fields], T],
        *,
        draw: object,
        varied: bool,
        spending: Spending,
    ) -> T:
        """Calls with the same prompt share a cached reply only if their `draw` is equal."""
        if len(prompt.user) > MAX_PROMPT_CHARACTERS:
            raise NoVerdict(
                f"A judge is sent at most {MAX_PROMPT_CHARACTERS:,} characters, and this trial "
                f"has {len(prompt.user):,}. Grade a smaller field."
            )
        prompt, secrets = with_placeholders(prompt)

        def read_real(fields: Fields) -> T:
            return read(swapped(fields, secrets))

        key = fingerprint(self.identity, prompt.system, prompt.user, draw, varied)
        if self._cache is not None and (cached := self._cache.get(key)) is not None:
            return read_real(loads(cached))
        if self._cache is not None and self.is_offline:
            raise self._no_verdict("The run is offline, and the baseline never asked it this.")
        try:
            fields, result = await self._ask_until_usable(prompt, read_real, varied, spending)
        except NoVerdict as error:
            self._given_up_in_a_row += not isinstance(error, FilesRejected)
            raise
        self._given_up_in_a_row = 0
        if self._cache is not None:
            self._cache.put(key, dumps(fields))
        return result

    async def _ask_until_usable(
        self, prompt: JudgePrompt, read: Callable[[Fields], T], varied: bool, spending: Spending
    ) -> tuple[Fields, T]:
        attempts = _Attempts(self._modes)
        while True:
            method, with_temperature = attempts.modes[0]
            temperature = 0 if with_temperature and not varied else None
            user = prompt.user + attempts.correction
            request = JudgeRequest(
                prompt.system, user, prompt.schema, method, temperature, attempts.max_tokens
            )
            request = replace(request, media=prompt.media)
            try:
                reply = await self._send(request, spending)
                await self._check_read_whole(request, reply, spending)
            except (BadInput, NoVerdict):
                raise
            except Exception as error:
                if prompt.media:
                    self._check_took_files(error, attempts)
                await self._recover(error, attempts)
            else:
                if usable := self._read(reply, prompt, read, attempts):
                    if not self._has_worked:
                        self._modes, self._has_worked = attempts.modes, True
                    return usable
            spending.retries += 1

    async def _send(self, request: JudgeRequest, spending: Spending) -> JudgeReply:
        """Make one call, and repeat it while a rate limit refuses it."""
        earlier_calls = count()

        async def call() -> JudgeReply | RateLimitedError:
            spending.retries += next(earlier_calls) > 0
            return await self._try(request)

        *_, reply = await self._throttle.call(call, lambda got: got)
        if isinstance(reply, RateLimitedError):
            raise self._no_verdict(f"It refused the call until the retries ran out: {reply}")
        self._reached = True
        if reply.usage or (self.backend.model and reply.content is not None):
            cost = self.cost_of(reply.usage, reply.model)
            spending.add(replace(reply.usage or Usage(), cost=cost))
        else:
            self.reports_no_usage |= not self.backend.model
        return reply

    async def _try(self, request: JudgeRequest) -> JudgeReply | RateLimitedError:
        if self._fatal:
            raise ProviderAccessError(self._fatal)
        try:
            return await self.backend.send(request)
        except Exception as error:
            if ending := finish_reason_of_error(error):
                return JudgeReply(None, ending=ending)
            if isinstance(fault := classify(error), RateLimitedError):
                return fault
            # A firewall may forbid one trial's text, and let the others through.
            is_this_trial_only = isinstance(fault, ForbiddenError) and self._has_worked
            if fault is None or self._fatal or is_this_trial_only:
                raise
            raise self._unusable(str(fault)) from None

    async def _check_read_whole(
        self, request: JudgeRequest, reply: JudgeReply, spending: Spending
    ) -> None:
        if reply.usage is None or not may_be_truncated(request, read := reply.usage.input_tokens):
            return
        longer = await self._send(padded(request), spending)
        if longer.usage is None or was_truncated(read, longer.usage.input_tokens):
            raise self._no_verdict(
                f"Its server read only {read:,} tokens of the prompt and dropped the rest. Give "
                "the model a larger context window: for Ollama, write the judge as ollama:MODEL "
                "or set OLLAMA_CONTEXT_LENGTH. Or grade a smaller field."
            )

    def _read(
        self,
        reply: JudgeReply,
        prompt: JudgePrompt,
        read: Callable[[Fields], T],
        attempts: _Attempts,
    ) -> tuple[Fields, T] | None:
        if reply.declined:
            raise self._no_verdict(f"It declined to read this trial's text ({reply.ending}).")
        if means_window_full(reply.ending):
            raise self._no_verdict("This trial's text left no room in its context for a reply.")
        try:
            if reply.cut_off:
                attempts.max_tokens *= 2
                raise NoVerdict("was cut off for its length")
            fields = read_reply(reply.content, prompt)
            return fields, read(fields)
        except NoVerdict as problem:
            garbled = isinstance(problem, UnreadableReply)
            self._count_fault(attempts, f"Its reply {problem}.", persistent=not garbled)
            attempts.correction = f"\n\nYour last reply {problem}. Reply again, as instructed."
            if garbled and not self._has_worked and attempts.faults in (4, 6, 8):
                attempts.modes = with_next_method_first(attempts.modes)
            return None

    def _check_took_files(self, error: Exception, attempts: _Attempts) -> None:
        """A text-only model must not use up the retries, or count as broken."""
        status = status_of(error) or 0
        is_last = status in (400, 413, 415, 422) and (self._has_worked or len(attempts.modes) == 1)
        if is_last or (400 <= status <= 500 and _ABOUT_A_FILE.search(text_of(error))):
            raise FilesRejected(
                f"The {self._role} `{self.name}` would not take this trial's images or PDFs. "
                f"Choose a model that can see them. ({brief(error)})"
            )

    async def _recover(self, error: Exception, attempts: _Attempts) -> None:
        """Get ready for another call after an error, or give up."""
        status, said, message = status_of(error), brief(error), text_of(error)
        tried = attempts.modes[0]
        if status and status < 500 and is_about_the_text(message):
            raise self._no_verdict(f"It rejected this trial's text: {said}")
        if isinstance(error, NotImplementedError):
            ruled_out = [tried]
        else:
            ruled_out = ruled_out_by(message, tried, attempts.modes) if status else []
        if not ruled_out and status in (400, 415, 422) and not self._has_worked:
            ruled_out = [tried]
        if ruled_out and (left := [other for other in attempts.modes if other not in ruled_out]):
            attempts.modes = left
        elif status and 300 <= status < 500 and status not in (408, 409, 425):
            raise self._rejected(status, said)
        else:
            await self._wait_out(error, attempts, is_transient=status is not None)

    async def _wait_out(self, error: Exception, attempts: _Attempts, *, is_transient: bool) -> None:
        if is_unreachable(error) and not self._reached and attempts.faults >= 3:
            raise self._unusable(
                f"Its server can't be reached. Check its base URL and the network. ({brief(error)})"
            )
        names = " ".join(type(cause).__name__ for cause in causes(error))
        is_transient = is_transient or _CONNECTION_FAULT.search(names) is not None
        self._count_fault(attempts, f"The call failed: {brief(error)}", persistent=not is_transient)
        if is_transient:
            await asyncio.sleep(min(0.025 * 2**attempts.faults, 2) * random.uniform(0.5, 1))

    def _count_fault(self, attempts: _Attempts, problem: str, *, persistent: bool) -> None:
        attempts.faults += 1
        attempts.persistent_faults += persistent or self._given_up_in_a_row >= _BROKEN_AFTER
        if attempts.faults >= MAX_FAULTS or attempts.persistent_faults >= MAX_STUBBORN_FAULTS:
            raise self._no_verdict(f"{problem} It was asked {attempts.faults} times.")

    def _rejected(self, status: int, said: str) -> ProviderAccessError | NoVerdict:
        if status in (401, 402) or (status == 403 and not self._has_worked):
            return self._unusable(f"Check its API key and what the account may use. ({said})")
        if self._has_worked:
            return self._no_verdict(f"It rejected the call: {said}")
        if status < 400 or status in (404, 405):
            return self._unusable(
                "Check the model's name and the base URL; a compatible server's usually ends in "
                f"/v1. ({said})"
            )
        fix = "Set a request field that it asks for with PROVIDER:MODEL?name=value."
        if self._given_up_in_a_row >= _BROKEN_AFTER:
            return self._unusable(f"It rejects every call. {fix} Or change the model. ({said})")
        return self._no_verdict(f"It rejected the call: {said} {fix}")

    def _unusable(self, why: str) -> ProviderAccessError:
        """Also stops the calls that are waiting for their turn."""
        self._fatal = f"The {self._role} `{self.name}` can't be used. {why}"
        return ProviderAccessError(self._fatal)

    def _no_verdict(self, why: str) -> NoVerdict:
        wanted = "verdict" if self._role == JUDGE else "reply"
        return NoVerdict(f"The {self._role} `{self.name}` gave no {wanted}. {why}")
