"""The messages of a conversation as it is played."""

from gradewell.evaluators.fields import find_answer, find_question
from gradewell.records.conventions import CONTEXT, TOOL_CALLS, named
from gradewell.records.errors import BadInput
from gradewell.records.values import Fields, as_text


def question_in(inputs: Fields) -> str:
    try:
        return find_question(inputs, None)
    except BadInput:
        return as_text(inputs)


class History:
    def __init__(self) -> None:
        self.messages: list[Fields] = []
        self.answers: list[Fields] = []
        self._state_messages: list[object] = []

    def ask(self, inputs: Fields) -> None:
        self.messages.append({"role": "user", "content": question_in(inputs)})

    def answer(self, outputs: Fields) -> Fields:
        """Returns the turn's own outputs, without the messages that a graph kept from before."""
        try:
            text = find_answer(outputs, None)
        except BadInput:
            text = as_text(outputs)
        self.messages.append({"role": "assistant", "content": text})
        if isinstance(messages := outputs.get("messages"), list):
            known = len(self._state_messages)
            if messages[:known] == self._state_messages and len(messages) > known:
                outputs = outputs | {"messages": messages[known:]}
            self._state_messages = messages
        self.answers.append(outputs)
        return outputs


def seen_by_user(shared: Fields, history: History) -> list[Fields]:
    """The conversation as a person sees it: the texts, with no tool call, result or reasoning."""
    from gradewell.wire.messages import messages_in

    seen: list[Fields] = [
        {"role": message.role, "content": message.text}
        for message in messages_in(shared.get("messages")) or ()
        if message.role in ("user", "assistant") and message.text
    ]
    for asked, outputs in zip(history.messages[::2], history.answers, strict=True):
        seen += asked, {"role": "assistant", "content": _shown(outputs)}
    return seen


def _shown(outputs: Fields) -> str:
    hidden = named(outputs, (*TOOL_CALLS, *CONTEXT, "intermediatesteps", "toolresults"))
    outputs = {name: value for name, value in outputs.items() if name not in hidden}
    try:
        return find_answer(outputs, None)
    except BadInput:  # no field is plainly the answer, and a list or an object may hold anything
        texts = {name: value for name, value in outputs.items() if isinstance(value, str)}
        return "\n".join(find_answer({name: text}, None) for name, text in texts.items())
