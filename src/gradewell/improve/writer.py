"""Asks a model for the next prompt."""

from collections.abc import Mapping

from gradewell.improve.journal import Journal
from gradewell.models.bridge import wait_for
from gradewell.models.judges import Judges
from gradewell.models.llm.client import JudgeClient
from gradewell.models.llm.prompt import record, string
from gradewell.models.prices import cost_of
from gradewell.records.errors import BadInput, NoVerdict
from gradewell.records.span import Usage
from gradewell.records.values import storable

CASES_A_ROUND = 3
CASE_CHARACTERS = 3_000
NO_WRITER = "none"

_INSTRUCTIONS = """You revise the prompt of an AI agent. `current_prompt` is that prompt, and each \
case shows what the agent did with it, what was expected, and how it was graded. `findings` counts \
what the failures share. `turned_down` tells why earlier revisions were not kept.

Work out what habit of the agent leads to the failures, and write the whole new prompt so that it \
corrects that habit and keeps what works. It will be tested on other cases, so give general \
instructions: a prompt that quotes a case's question, answer or figures is thrown out. Keep the \
prompt's language, and every placeholder in braces. Be brief."""

_SCHEMA = record(
    cause=string("Why the agent failed, in one sentence."),
    new_prompt=string("The whole new prompt, addressed to the agent."),
)
_LIKELY_OUTPUT_TOKENS = 2_000


class PromptWriter:
    def __init__(self, spec: object, client: JudgeClient, *, is_free: bool) -> None:
        self._spec, self._backend, self._is_free = spec, client.backend, is_free
        self.name = client.name

    @classmethod
    def open(cls, model: object, judge: object) -> "PromptWriter | None":
        """The model that was named, or else the judge if that is an LLM."""
        if isinstance(model, str) and model.strip().lower() == NO_WRITER:
            return None
        judges = Judges(default=(spec := judge if model is None else model))
        try:
            opened = judges.open(None)
        finally:
            wait_for(judges.aclose())
        if opened.llm is None and model is not None:
            raise BadInput(
                "An LLM must write the new prompts. Give --model `local` or PROVIDER:MODEL, or "
                f"`{NO_WRITER}` to try only the additions that need no writer."
            )
        return None if opened.llm is None else cls(spec, opened.llm, is_free=opened.is_local)

    def likely_cost(self, material: Mapping[str, str]) -> float | None:
        """An estimate on the high side. None if the model's price is unknown."""
        if self._is_free:
            return 0.0
        size = len("".join([_INSTRUCTIONS, *material.values()]).encode())
        usage = Usage(input_tokens=size // 2, output_tokens=_LIKELY_OUTPUT_TOKENS)
        return cost_of(
            self._backend.model, self._backend.provider, usage, server=self._backend.server
        )

    def first_cost(self, prompt: str) -> float:
        """What a request for a revision of this prompt may cost, before its cases are known."""
        material = {"current_prompt": prompt, "cases": " " * CASES_A_ROUND * CASE_CHARACTERS}
        return self.likely_cost(material) or 0.0

    async def write(self, material: Mapping[str, str], journal: Journal) -> str | None:
        """The new prompt. None for an unusable reply, unless it is the first: that is an error."""
        judges = Judges(default=self._spec)
        model = judges.open(None).consult()
        journal.requests += 1
        journal.save()
        try:
            reply = await model.ask(_INSTRUCTIONS, material, _SCHEMA, vote=journal.requests)
            return storable(reply["new_prompt"]).replace("\r\n", "\n").strip()
        except NoVerdict as problem:
            if not journal.drafts:
                raise BadInput(
                    f"`{self.name}` wrote no prompt. {problem} Name another with --model, or "
                    f"`{NO_WRITER}`; the search goes on from here."
                ) from problem
            return None
        finally:
            _charge(journal, model.usage)
            await judges.aclose()


def _charge(journal: Journal, usage: Usage | None) -> None:
    if usage is None:
        return
    journal.writer_tokens += usage.input_tokens + usage.output_tokens
    if usage.cost is None or journal.writer_cost is None:
        journal.writer_cost = None
    else:
        journal.writer_cost += usage.cost
        journal.dearest_request = max(journal.dearest_request, usage.cost)
    journal.save()
