"""Asks the local model for a reply in JSON, or for the log-odds of a Yes."""

import asyncio
import math
import re
import secrets
from collections.abc import Sequence

import httpx2

from gradewell.models.llm.backend import JudgeBackend, JudgeReply, JudgeRequest
from gradewell.models.local.files import digest_of, model_file
from gradewell.models.local.server import WINDOW_SETTING, Address, llama_cpp, serve
from gradewell.records.errors import NoVerdict
from gradewell.records.span import Usage
from gradewell.records.values import Fields

_MOST_REPLY_TOKENS = 2048
_MOST_REASON_TOKENS = 80
_TOP_TOKENS = 20
_ROLES = ("user", "assistant")


class LocalBackend(JudgeBackend):
    """Has no timeout: a call may wait long for its turn, and a slow machine is not a fault."""

    cacheable = True
    sets_temperature = True
    methods = ("schema",)

    def __init__(self, name: str) -> None:
        llama_cpp()  # say that the extra is missing before any download
        self.name = name
        self._file = model_file(name.partition(":")[2].strip())
        self.identity = digest_of(self._file)
        self.turn = asyncio.Lock()
        """A lock for calls that share a prefix: the model caches only its last prompt."""
        self._http = httpx2.AsyncClient(timeout=None, trust_env=False)
        self._address: Address | None = None

    def prepare(self) -> None:
        self._address = serve(self._file, self.identity)

    async def send(self, request: JudgeRequest) -> JudgeReply:
        options: Fields = {"json_schema": request.schema}
        if request.temperature is not None:
            options["temperature"] = request.temperature
        async with self.turn:
            reply, usage = await self._complete(
                request.system, [request.user], _MOST_REPLY_TOKENS, **options
            )
        return JudgeReply(
            reply["content"], usage, "length" if reply["stop_type"] == "limit" else "stop"
        )

    async def logit(self, system: str, turns: Sequence[str]) -> tuple[float, Usage]:
        """The log-odds that the reply starts with Yes and not with No."""
        reply, usage = await self._complete(system, turns, 1, n_probs=_TOP_TOKENS, temperature=0)
        firsts = reply.get("completion_probabilities", [])
        top = [token for first in firsts for token in first["top_logprobs"]]
        yes, no = (
            sum(math.exp(t["logprob"]) for t in top if t["token"].strip().lower() == word)
            for word in ("yes", "no")
        )
        if yes + no < 0.5:
            raise NoVerdict(
                f"The judge `{self.name}` did not reply with Yes or No. It must be a chat model "
                "that can answer without thinking first."
            )
        # A word that is not among the top tokens is at most as likely as the last of them.
        least = max(math.exp(top[-1]["logprob"]), 1e-12)
        return math.log(max(yes, least) / max(no, least)), usage

    async def sentence(self, system: str, turns: Sequence[str]) -> tuple[str, Usage]:
        """A short reply to a conversation in which the user speaks first and last."""
        reply, usage = await self._complete(
            system, turns, _MOST_REASON_TOKENS, temperature=0, stop=["\n"]
        )
        return reply["content"].strip() + ("…" if reply["stop_type"] == "limit" else ""), usage

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _complete(
        self, system: str, turns: Sequence[str], most: int, **options: object
    ) -> tuple[Fields, Usage]:
        prompt = await self._tokens(system, turns)
        reply = await self._post("completion", prompt=prompt, n_predict=most, **options)
        return reply, Usage(len(prompt), reply["tokens_predicted"], cost=0.0)

    async def _tokens(self, system: str, turns: Sequence[str]) -> list[int]:
        """The template is filled with placeholders, and only its own text may hold control tokens.

        So no text can end a turn, whatever this model's control tokens are.
        """
        texts, mark = [system, *turns], secrets.token_hex(8)
        roles = ["system", *(_ROLES[number % 2] for number in range(len(turns)))]
        filled = await self._post(
            "apply-template",
            messages=[
                {"role": role, "content": f"{mark}{n}{mark}"} for n, role in enumerate(roles)
            ],
            chat_template_kwargs={"enable_thinking": False},
        )
        pieces = re.split(rf"{mark}(\d+){mark}", filled["prompt"])
        if len(set(pieces[1::2])) < len(texts):
            raise NoVerdict(f"The chat template of `{self.name}` leaves out part of the prompt.")
        tokens = []
        for place, piece in enumerate(pieces):
            is_ours = place % 2 == 0
            text = piece if is_ours else texts[int(piece)]
            found = await self._post(
                "tokenize", content=text, parse_special=is_ours, add_special=place == 0
            )
            tokens += found["tokens"]
        return tokens

    async def _post(self, path: str, **body: object) -> Fields:
        self._address = self._address or await asyncio.to_thread(serve, self._file, self.identity)
        url, key = self._address
        headers = {"authorization": f"Bearer {key}"}
        response = await self._http.post(f"{url}/{path}", json=body, headers=headers)
        reply: Fields = response.json()
        if (error := reply.get("error")) is None:
            return reply
        if error["type"] == "exceed_context_size_error":
            raise NoVerdict(
                f"The local judge's window is {error['n_ctx']:,} tokens, and this needs "
                f"{error['n_prompt_tokens']:,}. Raise {WINDOW_SETTING}, or grade a smaller field."
            )
        raise NoVerdict(f"The judge `{self.name}` failed: {error['message']}")
