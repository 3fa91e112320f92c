"""Maps an example's inputs to the fields that a framework's object takes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from gradewell.records.conventions import HISTORY, QUESTION, named
from gradewell.records.errors import BadInput, listed
from gradewell.records.media import Media
from gradewell.records.transcript import Message
from gradewell.records.values import Fields, as_text, is_blank
from gradewell.wire.media import as_block, media_in, media_of_block, text_block
from gradewell.wire.messages import messages_in
from gradewell.wire.shapes import as_dict, as_list


@dataclass(slots=True)
class Prompt:
    """An example's inputs, for an agent that takes a user's message."""

    message: Message
    earlier: list[Message]
    fields: Fields
    """The other inputs."""
    source: str
    """Where the message is from, for a note to the user."""


def prompt_in(inputs: Fields, what: str) -> Prompt:
    fields, files = without_files(with_one_question(inputs))
    messages: list[Message] = []
    sources = [name for name in inputs if name not in fields and inputs[name]]
    for name in named(fields, HISTORY)[:1]:
        if (found := messages_in({"messages": fields[name]})) or is_blank(fields[name]):
            messages, sources = found or [], [name, *sources]
            del fields[name]
    if any(m.role == "tool" or m.tool_calls or (m.media and m.role != "user") for m in messages):
        raise BadInput(
            f"An example's messages hold tool calls, or files that are not the user's, and this "
            f"{what} can't be given those. Script the conversation as `turns`, or call it from a "
            "function."
        )
    is_asked = bool(messages) and messages[-1].role == "user"
    asked = named(fields, QUESTION)[:1] or ([] if is_asked else list(fields))
    if len(asked) > 1 or not (asked or is_asked or files):
        raise BadInput(
            f"The {what} takes a user's message, and the examples' inputs are {listed(inputs)}. "
            "Name one of them `question`, or choose it with --input."
        )
    if asked or not is_asked:
        question = _user_message(fields.pop(asked[0]) if asked else "")
        if not is_asked or messages[-1].text != question.text:
            messages.append(question)
    messages[-1].media += files
    source = f"{listed(asked + sources)} as {'messages' if messages[1:] else 'a user message'}"
    return Prompt(messages.pop(), messages, fields, source)


def _user_message(question: object) -> Message:
    if isinstance(question, list) and media_in(question):  # content blocks
        return (messages_in({"role": "user", "content": question}) or [])[-1]
    return Message("user", as_text(question))


def without_files(inputs: Fields, kept: Collection[str] = ()) -> tuple[Fields, tuple[Media, ...]]:
    """Takes out the inputs that are only images or PDFs. They belong in the user's message."""
    fields, files = dict(inputs), list[Media]()
    for name, value in inputs.items():
        items = value if isinstance(value, list) else [value]
        # An address that is the question itself is something to talk about.
        is_beside = len(inputs) > 1 and not named([name], QUESTION)
        found = [_file_of(item, links=is_beside) for item in items]
        if name not in kept and found and all(found):
            files += filter(None, found)
            del fields[name]
    return fields, tuple(files)


def _file_of(item: object, *, links: bool) -> Media | None:
    if isinstance(item, dict):
        return media_of_block(item)
    if not isinstance(item, str) or " " in item:
        return None
    return next(iter(media_in(item, links=links)), None)


def with_files(messages: list[Any], files: tuple[Media, ...]) -> list[Any]:
    """Adds them to the last message, as blocks of Chat Completions."""
    if not files:
        return messages
    earlier, content = messages, list[object]()
    if messages and (last := as_dict(messages[-1])).get("role") == "user":
        earlier, said = messages[:-1], last["content"]
        content = said if isinstance(said, list) else [text_block(as_text(said))]
    return [*earlier, {"role": "user", "content": [*content, *map(as_block, files)]}]


def with_one_question(inputs: Fields) -> Fields:
    """Joins an `instruction` and its `input`, or any texts that are all named like a question."""
    parts = [name for name in inputs if named([name], QUESTION) and isinstance(inputs[name], str)]
    if len(parts) < 2:
        return inputs
    texts = dict.fromkeys(inputs[name] for name in parts if inputs[name].strip())
    others = {name: value for name, value in inputs.items() if name not in parts}
    return {parts[0]: "\n\n".join(texts)} | others


def fit(inputs: Fields, takes: Collection[str], what: str) -> tuple[Fields, str]:
    """The inputs under the names in `takes`, and a note for the user on how they were mapped."""
    if "messages" in takes and (parts := without_files(inputs, takes))[1]:
        fitted, note = fit(parts[0], takes, what)
        messages = with_files(as_list(fitted.get("messages")), parts[1])
        return fitted | {"messages": messages}, f"{note} The files go in the user's message."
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
    if without_files(inputs)[1]:
        fitted, note = fit(inputs, ["messages"], what)
        return fitted["messages"], note
    if "messages" in inputs:
        return inputs["messages"], f"The {what} gets `messages`."
    if len(inputs := with_one_question(inputs)) != 1:
        raise BadInput(
            f"The {what} takes one text, and the examples' inputs are {listed(inputs)}. "
            "Choose one with --input."
        )
    [(name, value)] = inputs.items()
    return value, f"The {what} gets `{name}` as its text."
