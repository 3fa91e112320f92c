"""An LLM as the simulated user."""

import re
from dataclasses import dataclass
from functools import cached_property

from gradewell.models.llm.client import JudgeClient, Spending
from gradewell.models.llm.prompt import JudgePrompt, record
from gradewell.models.llm.reading import UnreadableReply
from gradewell.records.scripts import UNSPACED, cjk_language
from gradewell.records.values import Fields, as_text

# It is the same for every call, so that a server can reuse its work on it.
_INSTRUCTIONS = """You play a person who is chatting with an AI agent. The scenario says who you \
are and what you want. Write that person's next message, never the agent's.
- Write one or two short sentences, in the scenario's language.
- Start with what you want. Give a detail, such as a name or a number, only when asked for it.
- Make nothing up. If the scenario lacks a fact, say that you don't know it.
- If the agent asks you to confirm, answer. You are not done until it has acted.
- When the agent has done or finally refused all that you want, set "done" to true and leave \
"message" empty.
Reply in JSON: {"message": "...", "done": false}"""

_SCHEMA = record(message={"type": "string"}, done={"type": "boolean"})
_SPEAKERS = {"user": "you", "assistant": "agent"}
_CJK_LETTER = re.compile(f"[{UNSPACED}]")


@dataclass(frozen=True)
class _UserPrompt(JudgePrompt):
    @cached_property
    def system(self) -> str:
        return _INSTRUCTIONS

    @cached_property
    def user(self) -> str:
        return f"{super().user}\n\n{self.instructions}"

    def from_prose(self, text: str) -> Fields | None:
        return {"message": text, "done": False}


class LlmUser:
    """The user of one conversation, as a function `(scenario, messages)`.

    Models often leave while they say "yes". So whatever it writes is sent, and it is asked again
    after the agent's reply. It leaves when it has nothing to say, or is done twice in a row.
    """

    def __init__(self, client: JudgeClient) -> None:
        self._client = client
        self.spending = Spending()
        self._times_done = 0

    async def __call__(self, scenario: object, messages: list[Fields]) -> str | None:
        if self._times_done == 2:
            return None

        def read(reply: Fields) -> tuple[str, bool]:
            if not (message := reply["message"].strip()) and not (reply["done"] and messages):
                raise UnreadableReply("had no message")
            return message, reply["done"]

        message, is_done = await self._client.ask(
            _prompt(as_text(scenario), messages),
            read,
            draw=None,
            varied=False,
            spending=self.spending,
        )
        self._times_done = self._times_done + 1 if is_done else 0
        return message or None


def _prompt(scenario: str, messages: list[Fields]) -> JudgePrompt:
    parts = {"scenario": scenario}
    for number, message in enumerate(messages):
        parts[f"{_SPEAKERS[message['role']]}-{number // 2 + 1}"] = message["content"]
    # Small models keep to a language better when it is named. A few letters may be only a name.
    is_cjk = len(_CJK_LETTER.findall(scenario)) * 5 > len(scenario)
    language = f", in {cjk_language(scenario)}" if is_cjk and cjk_language(scenario) else ""
    task = "Reply to the agent" if messages else "Write your first message to the agent"
    return _UserPrompt(f"{task}{language}.", parts, _SCHEMA)
