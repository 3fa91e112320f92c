"""The earlier turns of a conversation, for a judge."""

from gradewell.evaluators.judged.rendering import render_steps
from gradewell.records.transcript import Message, Transcript
from gradewell.records.values import Fields
from gradewell.wire.messages import messages_in

EARLIER_TURNS = "earlier_turns"


def earlier_turns(asked: str, inputs: Fields, transcript: Transcript) -> dict[str, str]:
    """The judge's material for what was said before the question. Empty for a first turn."""
    # An agent may report only this turn's messages, or send itself prompts in the user's role.
    given = messages_in(inputs) or []
    if given and given[-1].role != "user":
        given = [*given, Message("user", asked)]
    said = _before(asked, given) or _before(asked, transcript.messages)
    return {EARLIER_TURNS: render_steps(said)} if said else {}


def turn_number(metadata: Fields) -> int | None:
    """Which turn of a conversation is being graded; None for a whole trial."""
    return metadata.get("gradewell.turn")


def _before(asked: str, messages: list[Message]) -> list[tuple[str, str]]:
    users = [(place, each.text) for place, each in enumerate(messages) if each.role == "user"]
    places = [place for place, text in users if text.strip() == asked.strip()]
    places = places or [place for place, text in users if asked in text or text in asked]
    return [
        (each.role, each.text)
        for each in messages[: max(places, default=0)]
        if each.role in ("user", "assistant") and each.text.strip()
    ]
