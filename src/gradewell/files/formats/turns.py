"""Conversations that are played turn by turn: MT-Bench, and lists of questions with answers."""

from collections.abc import Iterator
from typing import Any

from gradewell.files.formats.base import (
    Format,
    Parts,
    get,
    is_list_of,
    keys_of,
    of_kind,
    parsed,
    without,
)
from gradewell.files.formats.chat import (
    USERS,
    as_chat,
    is_chat,
    names_a_chat,
    read_message,
    reply_of,
    standard,
    with_system,
)
from gradewell.files.headers import ColumnKind
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput, listed
from gradewell.records.transcript import Message
from gradewell.records.translation import N_, _
from gradewell.records.values import Fields, as_text
from gradewell.wire.shapes import as_dict

_USER = ("user", "human", "content")
_SPEAKER = ("speaker", "sender", "화자", "발화자", "说话人", "角色")
_ASSISTANT = ("assistant", "bot", "gpt", "ai")
_REFERENCES = (ColumnKind.REFERENCE, ColumnKind.ANSWER, ColumnKind.EXPECTATION)


class Turns(Format):
    name = N_(
        "conversations, as in MT-Bench: each of the `turns` is played, and has its own reference"
    )

    @staticmethod
    def matches(record: Fields) -> bool:
        return _field(record) is not None or _holds_answers(record)

    def read(self, record: Fields) -> Iterator[Parts]:
        if (key := _field(record)) is None:
            raise BadInput("these are a model's answers to MT-Bench. Give the file of questions.")
        given, rest = as_chat(record[key]), without(record, key)
        if is_chat(given) or is_chat(given := _with_roles(given)):
            opening, turns, references = from_messages(given)
            parts = conversation(turns, references, rest)
        else:
            opening, parts = [], self._scripted(given, rest)
        opening, parts.rest = with_system(opening, parts.rest)
        parts.inputs |= {"messages": opening} if opening else {}
        yield parts

    def _scripted(self, given: list[Any], rest: Fields) -> Parts:
        each = list(map(_turn, given))
        references = [turn.references for turn in each]
        for name in keys_of(rest, "reference", "references", "answers")[:1]:
            answers = parsed(rest[name])
            if isinstance(answers, list) and len(answers) <= len(each) and not any(references):
                references, rest = answers, without(rest, name)
        asked = [
            turn.inputs["question"] if isinstance(item, str) else turn.inputs
            for item, turn in zip(given, each, strict=True)
        ]
        parts = conversation(asked, references, rest)
        if others := list(dict.fromkeys(name for turn in each for name in turn.rest)):
            self.note(_("The target does not get a turn's %(names)s.", names=listed(others)))
            parts.metadata["turn_details"] = [turn.rest for turn in each]
        return parts


def conversation(turns: list[Any], references: list[Any], rest: Fields) -> Parts:
    return Parts({"turns": turns}, {"turns": references} if any(references) else {}, rest)


def from_messages(chat: list[Any]) -> tuple[list[Fields], list[str], list[Fields]]:
    """A chat as the messages before the user's first, the user's turns, and the reply to each."""
    opening: list[Fields] = []
    turns: list[str] = []
    replies: list[list[Message]] = []
    for message in map(standard, chat):
        said = read_message(message)
        if said.role == "user":
            turns.append(said.text)
            replies.append([])
        elif turns:
            replies[-1].append(said)
        else:
            opening.append(message)
    if not turns:
        raise BadInput("`turns` has no message from the user. Add one.")
    return opening, turns, list(map(reply_of, replies))


def _with_roles(turns: list[Any]) -> list[Any]:
    """Turns of several speakers as messages, so that only the user's are played."""
    speakers = [as_text(get(as_dict(turn), *_SPEAKER)).lower() for turn in turns]
    if len(set(speakers)) < 2 or any(of_kind(as_dict(turn), *_REFERENCES) for turn in turns):
        return turns
    others = set(speakers) - {*USERS}
    if others == set(speakers):
        raise BadInput(f"can't tell who the user is, of {listed(sorted(others))}. Write `user`.")
    roles = dict.fromkeys(others, "assistant")
    if len(others) > 1:  # some sets call the assistant `system`, if it is the only other
        roles["system"] = "system"
    return [
        {"role": roles.get(speaker, "user"), "content": get(turn, *_asked(turn), "text")}
        for speaker, turn in zip(speakers, turns, strict=True)
    ]


def _field(record: Fields) -> str | None:
    if is_list_of(record.get("questions"), str) and isinstance(record.get("references"), list):
        return "questions"  # LogicKor's name for MT-Bench's `turns`
    if any(record[key] for key in of_kind(record, ColumnKind.QUESTION)):
        return None
    for key in filter(names_a_chat, record):
        items = as_chat(record[key]) if normalise(key) == "turns" else parsed(record[key])
        if not isinstance(items, list) or not items:
            continue
        first = as_dict(items[0])
        if any(isinstance(first[name], list) for name in filter(names_a_chat, first)):
            continue  # a list of conversations
        is_pair = bool(_asked(first)) and not is_chat(items)
        # Under the plural, each question with its answer is an example of its own.
        if normalise(key) == "conversations" and of_kind(first, ColumnKind.QUESTION):
            continue
        if normalise(key) == "turns" or is_pair:
            return key
    return None


def _holds_answers(record: Fields) -> bool:
    choices = get(record, "choices")
    return is_list_of(choices, dict) and "turns" in choices[0]


def _asked(turn: Fields) -> list[str]:
    return of_kind(turn, ColumnKind.QUESTION) or keys_of(turn, *_USER)[:1]


def _turn(item: Any) -> Parts:
    if not isinstance(item, dict):
        if not isinstance(item, str):
            raise BadInput('write each turn as a text, or as {"question": ..., "answer": ...}.')
        return Parts({"question": item})
    if isinstance(item.get("inputs"), dict):
        return Parts(item["inputs"], as_dict(item.get("outputs")))
    if len(asked := _asked(item)) != 1:
        raise BadInput(
            f"can't tell which of a turn's {listed(item)} is for the target. Call it `question`, "
            'or write the turn as {"inputs": {...}, "outputs": {...}}.'
        )
    references = {name: item[name] for name in of_kind(item, *_REFERENCES)}
    spoken = keys_of(item, *_ASSISTANT)[:1]
    reply = {"answer": item[spoken[0]]} if spoken else {}
    rest = without(item, *asked, *references, *spoken)
    name = asked[0] if of_kind(asked, ColumnKind.QUESTION) else "question"
    return Parts({name: item[asked[0]]}, reply | references, rest)
