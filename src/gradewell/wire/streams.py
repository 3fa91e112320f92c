"""Joins the chunks that a streaming function yielded into one result."""

from itertools import pairwise
from typing import Any

from gradewell.records import conventions
from gradewell.records.values import Fields, plain
from gradewell.wire.deltas import delta_of, joined_message, reply_id_of
from gradewell.wire.messages import messages_in
from gradewell.wire.provider_streams import joined_stream
from gradewell.wire.shapes import as_dict, leaves

_LABELS = frozenset(
    {"type", "event", "status", "stage", "step", "state", "node", "role", "id", "model", "name"}
)
"""Fields that describe a chunk. Their texts replace each other, where other texts add up."""
_PIECES = frozenset({"delta", "token", "chunk"})
_LONGEST_REPEATED_TOKEN = 4


def has_content(chunk: object) -> bool:
    """Whether a chunk brings some of the result, and not just a role, a status or a count."""
    if isinstance(chunk, str | bytes):
        return bool(chunk)
    value = plain(chunk)
    if (delta := delta_of(value)) is not None:
        return joined_stream([delta]).first_content is not None
    if messages := messages_in(value):
        return any(m.role == "assistant" and (m.text or m.tool_calls) for m in messages)
    if isinstance(value, dict):
        value = [item for name, item in value.items() if name not in _LABELS]
    return any(leaf != "" for leaf in leaves(value))


def join_chunks(chunks: list[object]) -> object:
    """Text for pieces of text, a message for a model's deltas, and a dict for updates."""
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(map(str, chunks))
    if all(isinstance(chunk, bytes) for chunk in chunks):
        return plain(b"".join(chunk for chunk in chunks if isinstance(chunk, bytes)))
    values = [plain(chunk) for chunk in chunks if chunk is not None]
    deltas = [delta_of(value) for value in values]
    if any(delta is not None for delta in deltas):
        return _joined_replies(values, deltas)
    updates = [value for value in values if isinstance(value, dict)]
    texts = [value for value in values if isinstance(value, str)]
    if not values or len(updates) + len(texts) < len(values):
        return values[0] if len(values) == 1 else values
    if not updates:
        return "".join(texts)
    if not texts and len(updates) > 1 and _are_whole_messages(updates):
        return {"messages": updates}
    adds_up = any(type(chunk).__name__ == "AddableDict" for chunk in chunks)
    return ({"output": "".join(texts)} if texts else {}) | _joined_updates(updates, adds_up)


def _joined_replies(values: list[Any], deltas: list[Any]) -> Fields:
    """A stream may hold several replies, with whole messages between them."""
    parts: list[list[Fields] | Fields] = []
    replies: dict[str | None, list[Fields]] = {}
    reply = None
    for value, delta in zip(values, deltas, strict=True):
        if delta is None:
            whole = value[0] if isinstance(value, list) and value else value
            if isinstance(whole, dict) and messages_in([whole]):
                parts.append(whole)
                replies, reply = {}, None
            continue
        reply_id = reply_id_of(delta)
        if reply is None or reply_id is not None:
            if reply_id not in replies:
                parts.append(replies.setdefault(reply_id, []))
            reply = replies[reply_id]
        reply.append(delta)
    messages = [joined_message(part) if isinstance(part, list) else part for part in parts]
    return messages[0] if len(messages) == 1 else {"messages": messages}


def _joined_updates(updates: list[Fields], adds_up: bool) -> Fields:
    by_node = _are_by_node(updates)
    if by_node:
        updates = [
            state if isinstance(state, dict) else {node: state}
            for update in updates
            for node, state in update.items()
            if state is not None
        ]
    series: dict[str, list[Any]] = {}
    for update in updates:
        for name, value in update.items():
            series.setdefault(name, []).append(value)
    # Whole states repeat their question or their lists. Deltas do not.
    are_states = any(
        _only_grows(values)
        for name, values in series.items()
        if isinstance(values[0], list) or conventions.normalise(name) in conventions.QUESTION
    )
    joined: Fields = {}
    for name, values in series.items():
        given: list[Any] = [value for value in values if value is not None] or [None]
        joined[name] = given[-1]
        if all(isinstance(value, str) for value in given):
            # In a stream with one field, a repeated short text is a token that came twice.
            is_token = len(series) == 1 and len(given[-1]) <= _LONGEST_REPEATED_TOKEN
            replaced = name in _LABELS or by_node or are_states or _only_grows(given)
            if adds_up or name in _PIECES or is_token or not replaced:
                joined[name] = "".join(given)
        elif all(isinstance(value, list) for value in given) and (adds_up or not are_states):
            joined[name] = [item for value in given for item in value]
    return joined


def _are_whole_messages(updates: list[Fields]) -> bool:
    """Many streams send each token as an assistant message. Those are not whole messages."""
    are_tokens = all(u.get("role") == "assistant" and not u.get("tool_calls") for u in updates)
    return not are_tokens and all(messages_in([update]) for update in updates)


def _only_grows(values: list[Any]) -> bool:
    if len(values) < 2 or not all(isinstance(value, str | list) for value in values):
        return False
    return bool(values[-2]) and all(old == new[: len(old)] for old, new in pairwise(values))


def _are_by_node(updates: list[Fields]) -> bool:
    """Whether these are a graph's updates, each under the name of the node that made it."""
    states = [
        (node, state) for u in updates for node, state in u.items() if node != "__interrupt__"
    ]
    if not all(state is None or isinstance(state, dict) for _, state in states):
        return False
    return len(dict(states)) > 1 or any("messages" in as_dict(state) for _, state in states)
