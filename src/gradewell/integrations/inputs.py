"""Maps an example's inputs to the fields that a framework's object takes."""

from collections.abc import Collection
from dataclasses import dataclass

from gradewell.records.conventions import HISTORY, QUESTION, named
from gradewell.records.errors import BadInput, listed
from gradewell.records.transcript import Message
from gradewell.records.values import Fields, as_text, is_blank
from gradewell.wire.messages import messages_in


@dataclass(slots=True)
class Prompt:
    """An example's inputs, for an agent that takes a user's message."""

    text: str
    earlier: list[Fields]
    """The `{"role", "content"}` messages before it."""
    fields: Fields
    """The other inputs."""
    source: str
    """Where the text is from, for a note to the user."""


def prompt_in(inputs: Fields, what: str) -> Prompt:
    fields, earlier, source = dict(with_one_question(inputs)), [], ""
    for name in named(fields, HISTORY)[:1]:
        if (messages := messages_in({"messages": fields[name]})) or is_blank(fields[name]):
            del fields[name]
            earlier = [_as_text_message(message, what) for message in messages or ()]
            source = f"`{name}`"
    ends_with_question = bool(earlier) and earlier[-1]["role"] == "user"
    asked = named(fields, QUESTION) or ([] if ends_with_question else list(fields))
    if not asked and ends_with_question:
        return Prompt(earlier.pop()["content"], earlier, fields, source)
    if not asked or (len(asked) > 1 and not named(fields, QUESTION)):
        raise BadInput(
            f"The {what} takes a user's message, and the examples' inputs are {listed(inputs)}. "
            "Name one of them `question`, or choose it with --input."
        )
    text = as_text(fields.pop(asked[0]))
    if ends_with_question and earlier[-1]["content"] == text:
        earlier.pop()
    after = f", after {source}" if earlier else ""
    return Prompt(text, earlier, fields, f"`{asked[0]}` as a user message{after}")


def with_one_question(inputs: Fields) -> Fields:
    """Joins an `instruction` and its `input`, or any texts that are all named like a question."""
    parts = [name for name in inputs if named([name], QUESTION) and isinstance(inputs[name], str)]
    if len(parts) < 2:
        return inputs
    texts = dict.fromkeys(inputs[name] for name in parts if inputs[name].strip())
    others = {name: value for name, value in inputs.items() if name not in parts}
    return {parts[0]: "\n\n".join(texts)} | others


def _as_text_message(message: Message, what: str) -> Fields:
    if message.role == "tool" or message.tool_calls:
        raise BadInput(
            f"An example's messages hold tool calls, which can't be given to this {what}. Script "
            "the conversation as `turns`, or call it from a function."
        )
    return {"role": message.role, "content": message.text}


def fit(inputs: Fields, takes: Collection[str], what: str) -> tuple[Fields, str]:
    """The inputs under the names in `takes`, and a note for the user on how they were mapped."""
    if takes and not any(name in takes for name in named(inputs, QUESTION)):
        inputs = with_one_question(inputs)
    known = {name: value for name, value in inputs.items() if name in takes}
    unknown = [name for name in inputs if name not in takes]
    if not unknown or not takes:
        return inputs, f"The {what} gets the inputs as they are."
    texts = [name for name in unknown if isinstance(inputs[name], str)]
    free = [name for name in takes if name not in inputs]
    if "messages" in free and len(unknown) == len(texts) == 1:
        message = {"role": "user", "content": inputs[texts[0]]}
        return known | {"messages": [message]}, f"The {what} gets `{texts[0]}` as a user message."
    if isinstance(known.get("messages"), list) and (asked := named(texts, QUESTION)):
        message = {"role": "user", "content": inputs[asked[0]]}
        said = f"The {what} gets `{asked[0]}` as a user message, after `messages`."
        last = known["messages"][-1:]
        if not (
            last and isinstance(last[0], dict) and last[0].get("content") == message["content"]
        ):
            return known | {"messages": [*known["messages"], message]}, said
    if len(takes) == len(inputs) == 1 and free != ["messages"]:
        return {free[0]: inputs[unknown[0]]}, f"The {what} gets `{unknown[0]}` as `{free[0]}`."
    if known and not (texts and "messages" in free):
        return known, f"The {what} gets {listed(known)}; it has no use for {listed(unknown)}."
    raise BadInput(
        f"The {what} takes {listed(takes)}, and the examples' inputs are {listed(inputs)}. "
        "Rename the fields to match, or choose the one text input with --input."
    )


def only_text(inputs: Fields, what: str) -> tuple[object, str]:
    """For a model or retriever, which takes a text or messages and no dict."""
    if "messages" in inputs:
        return inputs["messages"], f"The {what} gets `messages`."
    if len(inputs := with_one_question(inputs)) != 1:
        raise BadInput(
            f"The {what} takes one text, and the examples' inputs are {listed(inputs)}. "
            "Choose one with --input."
        )
    [(name, value)] = inputs.items()
    return value, f"The {what} gets `{name}` as its text."
