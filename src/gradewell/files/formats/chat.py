"""Chats as lists of messages: OpenAI's JSON Lines, ShareGPT, and their relatives."""

import re
from collections.abc import Iterator
from typing import Any, TypeGuard

from gradewell.files.formats.base import (
    Format,
    Parts,
    SourceFile,
    filled,
    get,
    is_list_of,
    keys_of,
    of_kind,
    parsed,
    without,
)
from gradewell.files.headers import ColumnKind, kind_of
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput
from gradewell.records.transcript import Message
from gradewell.records.translation import N_, _
from gradewell.records.values import Fields, as_text, dumps
from gradewell.wire.messages import messages_in
from gradewell.wire.shapes import as_dict, as_list

_MORE_NAMES = ("conversations", "dialog", "dialogue", "chat", "contents", "inputmessages")
_SPEAKERS = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool_response", "ipython"), "tool"),
}
USERS = ("user", "human", "customer", "사용자", "고객", "用户", "客户")
ASSISTANTS = ("assistant", "ai", "bot", "agent", "상담원", "챗봇", "助手", "客服")
_SPEAKER = re.compile(
    rf"(?:^|\|)[ ]?({'|'.join(USERS + ASSISTANTS)}|system) ?[:：]", re.IGNORECASE | re.MULTILINE
)
_TAGGED_CALL = re.compile(r"<tool_call>([^<]*(?:<(?!/?tool_call>)[^<]*)*)</tool_call>")
_SYSTEM = ("system", "system_prompt", "system_instruction")
_ANSWERS = (ColumnKind.REFERENCE, ColumnKind.ANSWER)


class WithChats(Format):
    """A format in which an input may be a chat."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self._names = {name for record in source.head for name in record}

    def split(self, chat: list[Any], rest: Fields) -> Parts:
        """Cut a chat after the user's last message. What follows is never an input."""
        messages, rest = with_system([standard(item) for item in chat], rest)
        said = [read_message(message) for message in messages]
        end = max((n + 1 for n, each in enumerate(said) if each.role == "user"), default=0)
        while end < len(said) and said[end].role == "system":
            end += 1
        answers = sorted(of_kind(self._names, *_ANSWERS))
        if said[-1].role == "tool" and (answers or of_kind(rest, ColumnKind.EXPECTATION)):
            end = len(said)  # the file asks for the step after this tool's result
        parts, reply = Parts({"messages": messages[:end]}, rest=rest), reply_of(said[end:])
        is_result = self.source.with_outputs and not self.source.told.output
        if is_result and not of_kind(self._names, ColumnKind.OUTPUT):
            text, calls = reply.get("answer"), reply.get("expected_tool_calls")
            parts.rest |= filled(actual_output=text, tool_calls=calls)
        elif answers and not self.source.with_outputs and not keys_of(rest, *answers):
            parts.rest |= filled(**{answers[0]: reply.get("answer")})  # where other rows have it
        elif answers:
            parts.metadata = filled(closing_reply=reply.get("answer"))
        else:
            parts.references = reply
        return parts


class Chat(WithChats):
    name = N_("chats: the target gets the `messages` up to the closing reply")

    @staticmethod
    def matches(record: Fields) -> bool:
        return chat_field(record) is not None

    @classmethod
    def fits(cls, head: list[Fields]) -> bool:
        """One history that happens to repeat its question does not make them all whole chats."""
        chats = [record for record in head if _chats(record)]
        return 2 * sum(map(cls.matches, chats)) > len(chats)

    def accepts(self, record: Fields) -> bool:
        is_empty = any(record[key] == [] for key in filter(names_a_chat, record))
        return bool(_chats(record)) or (is_empty and not of_kind(record, ColumnKind.QUESTION))

    def read(self, record: Fields) -> Iterator[Parts]:
        keys = _chats(record)
        parts = self.split(parsed(record[keys[0]]), without(record, keys[0])) if keys else None
        if parts and parts.inputs["messages"]:
            yield parts
        else:
            self.note(_("Chats with no message before the closing reply were left out."))


def with_system(messages: list[Fields], rest: Fields) -> tuple[list[Fields], Fields]:
    """Move a system prompt that stands beside a chat to its start."""
    if isinstance(system := get(rest, *_SYSTEM), dict) and "parts" in system:
        system = read_message(system | {"role": "system"}).text
    if not isinstance(system, str) or (messages and messages[0].get("role") == "system"):
        return messages, rest
    return [{"role": "system", "content": system}, *messages], without(rest, *_SYSTEM)


def names_a_chat(key: str) -> bool:
    return kind_of(key) is ColumnKind.HISTORY or normalise(key) in _MORE_NAMES


def is_chat(value: object) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and bool(value) and any(map(_is_message, (value[0], value[-1])))


def as_chat(value: Any) -> Any:
    """The messages of texts such as `User: ... Assistant: ...`. Any other value is only parsed."""
    value = parsed(value)
    is_lines = is_list_of(value, str) and all(map(_SPEAKER.match, value))
    if not isinstance(text := "\n".join(value) if is_lines else value, str):
        return value
    before, *pieces = _SPEAKER.split(text)
    roles = ["user" if name.lower() in USERS else name.lower() for name in pieces[::2]]
    if before.strip() or not set(roles) - {"user", "system"}:
        return value
    return [
        {"role": role if role in ("user", "system") else "assistant", "content": said.strip()}
        for role, said in zip(roles, pieces[1::2], strict=True)
    ]


def _is_message(item: object) -> bool:
    if not isinstance(item, dict):
        return isinstance(item, list) and bool(messages_in([item, item]))
    return "role" in item or {"from", "value"} <= item.keys() or bool(messages_in([item]))


def chat_field(record: Fields) -> str | None:
    """The field that holds a whole chat. One that only leads up to a question is its history."""
    chats, questions = _chats(record), of_kind(record, ColumnKind.QUESTION)
    asked = [as_text(record[key]).strip() for key in questions if key not in chats and record[key]]
    if len(chats) != 1:
        return None
    if not asked:
        return chats[0]
    if "history" in normalise(chats[0]):  # a user may well say the same thing again
        return None
    said = messages_in([standard(item) for item in parsed(record[chats[0]])]) or []
    users = [each.text.strip() for each in said if each.role == "user"]
    return chats[0] if users and (asked[0] in users or asked[0] in users[-1]) else None


def _chats(record: Fields) -> list[str]:
    keys = (*of_kind(record, ColumnKind.QUESTION), *filter(names_a_chat, record))
    return [key for key in keys if normalise(key) != "turns" and is_chat(parsed(record[key]))]


def standard(item: Any) -> Fields:
    """A message with a `role`, whatever the file calls its speakers."""
    if isinstance(item, list) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return {"content": item}
    if "from" in item and "role" not in item:
        item = {"role": item["from"], "content": item.get("value")}
    role = as_text(item.get("role")).lower()
    is_reply = _SPEAKERS.get(role, role) == "assistant" and isinstance(item.get("content"), str)
    tagged = _TAGGED_CALL.findall(item["content"]) if is_reply else []
    if tagged or role in ("function_call", "tool_call"):
        calls = [parsed(call.strip()) for call in tagged] or parsed(item.get("content"))
        calls = calls if isinstance(calls, list) else [calls]
        return {"role": "assistant", "content": None, "tool_calls": list(map(_as_call, calls))}
    # `weight` is for fine-tuning, and a chat API refuses it.
    return without(item, "weight") | ({"role": _SPEAKERS[role]} if role in _SPEAKERS else {})


def read_message(message: Fields) -> Message:
    if not (read := messages_in([message])):
        raise BadInput(
            f"the message {dumps(message)[:80]} needs some content, and one of the roles system, "
            "user, assistant or tool."
        )
    if len(read[0].tool_calls) < len(as_list(message.get("tool_calls"))):
        raise BadInput(f"a function call in {dumps(message)[:80]} needs a `name` and `arguments`.")
    return next((each for each in read if each.role != "tool"), read[0])


def reply_of(said: list[Message]) -> Fields:
    """The references in an assistant's turn: its last words, and the tools that it called."""
    said = [each for each in said if each.role != "system"]
    texts = [each.text for each in said if each.role == "assistant" and each.text.strip()]
    calls = [{"name": c.name, "args": c.arguments} for each in said for c in each.tool_calls]
    is_last = bool(said) and said[-1].role == "assistant" and not said[-1].tool_calls
    return filled(
        answer=texts[-1] if texts and is_last else None, expected_tool_calls=calls or None
    )


def _as_call(call: Any) -> Fields:
    call = as_dict(call)
    function = {"name": call.get("name"), "arguments": as_text(call.get("arguments") or {})}
    return {"type": "function", "function": function}
