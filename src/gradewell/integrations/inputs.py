"""Maps an example's inputs to the fields that a framework's object takes."""

from collections.abc import Collection

from gradewell.records.conventions import QUESTION, named
from gradewell.records.errors import BadInput, listed
from gradewell.records.values import Fields


def fit(inputs: Fields, takes: Collection[str], what: str) -> tuple[Fields, str]:
    """The inputs under the names in `takes`, and a note for the user on how they were mapped."""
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
    if len(inputs) != 1:
        raise BadInput(
            f"The {what} takes one text, and the examples' inputs are {listed(inputs)}. "
            "Choose one with --input."
        )
    [(name, value)] = inputs.items()
    return value, f"The {what} gets `{name}` as its text."
