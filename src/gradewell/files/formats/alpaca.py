"""Alpaca's instructions, and the Self-Instruct tasks that they came from."""

from collections.abc import Iterator

from gradewell.files.formats.base import Format, Parts, get, is_list_of, keys_of, parsed, without
from gradewell.records.translation import N_
from gradewell.records.values import Fields


class Alpaca(Format):
    name = N_("Alpaca's instructions")

    @staticmethod
    def matches(record: Fields) -> bool:
        if not isinstance(get(record, "instruction"), str):
            return False
        return bool(keys_of(record, "input", "system") or _dolly_context(record)) or is_list_of(
            record.get("instances"), dict
        )

    def read(self, record: Fields) -> Iterator[Parts]:
        for instance in record.get("instances") or [{}]:
            fields = without(record, "instances") | instance
            inputs = {key: fields[key] for key in keys_of(fields, "instruction", "input", "system")}
            inputs |= {key: parsed(fields[key]) for key in keys_of(fields, "history")}
            inputs |= {key: fields[key] for key in _dolly_context(fields)}
            yield Parts(inputs, rest=without(fields, *inputs))


def _dolly_context(record: Fields) -> list[str]:
    """Dolly calls the `input` its `context`."""
    is_dolly = record.keys() >= {"instruction", "context", "response", "category"}
    return ["context"] * is_dolly
