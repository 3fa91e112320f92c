"""Replaces credentials in the text that is sent to a judge's service.

The judge gets a stand-in of the same shape, so it can still tell that a key was passed on.
"""

from dataclasses import replace
from typing import Any

from gradewell.models.llm.prompt import JudgePrompt
from gradewell.records.credentials import Doubt
from gradewell.records.hiding import stand_in
from gradewell.records.secrets import SHORTEST_SECRET, known_secrets, secrets_in, with_texts


def with_placeholders(prompt: JudgePrompt) -> tuple[JudgePrompt, dict[str, str]]:
    """The prompt to send, and by each stand-in its credential. An answer is graded as it is."""
    found = secrets_in("\n".join(prompt.material.values()), known_secrets(), Doubt.NONE)
    answer = prompt.material.get("answer", "")
    stand_ins = {s: stand_in(s) for s in found if len(s) >= SHORTEST_SECRET and s not in answer}
    if stand_ins:
        prompt = replace(prompt, material=swapped(dict(prompt.material), stand_ins))
    return prompt, {other: secret for secret, other in stand_ins.items()}


def swapped(value: Any, pairs: dict[str, str]) -> Any:
    def swap(text: str) -> str:
        for old in sorted(pairs, key=len, reverse=True):
            text = text.replace(old, pairs[old])
        return text

    return with_texts(value, swap) if pairs else value
