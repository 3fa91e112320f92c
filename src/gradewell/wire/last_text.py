"""Finds the last thing that was said in a field of messages, reading as few as it can."""

from gradewell.wire.messages import messages_in

_TAIL = 6
_OF_MESSAGES = ("messages", "choices")


def last_text(name: str, value: object, role: str | None = None) -> str | None:
    """The last text of `role`, or with no role that of the last message.

    None unless the field is a list of messages, or the choices of Chat Completions.
    """
    if not isinstance(value, list) or not value:
        return None
    if name not in _OF_MESSAGES and not isinstance(value[0], dict):
        return None
    messages = None
    for items in (value[-_TAIL:], value) if value[_TAIL:] else (value,):
        messages = messages_in({name: items} if name in _OF_MESSAGES else items)
        own = [x for x in messages or () if x.role == role] if role else (messages or [])[-1:]
        if text := next((x.text for x in reversed(own) if x.text.strip()), None):
            return text
    return "" if messages else None
