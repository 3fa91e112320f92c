"""Expected values that allow several others, written `{"$one_of": [...], "$optional": true}`."""

from collections.abc import Callable
from typing import Any

ONE_OF, OPTIONAL = "$one_of", "$optional"


def narrowed(expected: Any, given: Any, same: Callable[[Any, Any], bool]) -> Any:
    """The expected value, with each choice settled in favour of what was given."""
    if isinstance(expected, list) and isinstance(given, list) and len(expected) == len(given):
        return [narrowed(*pair, same) for pair in zip(expected, given, strict=True)]
    if not isinstance(expected, dict):
        return expected
    if isinstance(expected.get(ONE_OF), list):
        allowed = [narrowed(each, given, same) for each in expected[ONE_OF]]
        return next((each for each in allowed if same(given, each)), next(iter(allowed), None))
    fields = given if isinstance(given, dict) else {}
    return {
        name: narrowed(value, fields.get(name), same)
        for name, value in expected.items()
        if name in fields or not (isinstance(value, dict) and value.get(OPTIONAL))
    }
