"""What other evaluation tools export: Langfuse, Phoenix, Braintrust, DeepEval and Inspect."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gradewell.files.formats.base import (
    Format,
    Parts,
    filled,
    get,
    is_list_of,
    keys_of,
    of_kind,
    parsed,
    without,
)
from gradewell.files.formats.chat import WithChats, as_chat, is_chat
from gradewell.files.formats.choices import lettered, with_choices
from gradewell.files.formats.turns import Turns
from gradewell.files.headers import ColumnKind
from gradewell.records.errors import BadInput
from gradewell.records.translation import N_, _
from gradewell.records.values import Fields, loads, map_texts
from gradewell.wire.messages import messages_in
from gradewell.wire.shapes import as_dict

_BOOKKEEPING = (
    "dataset_id", "dataset_name", "project_id", "experiment_id", "created", "created_at",
    "updated_at", "_xact_id", "_pagination_key", "span_id", "root_span_id", "span_parents",
    "span_attributes", "is_root", "origin", "audit_data", "node_id",
)  # fmt: skip


class Item(WithChats):
    """An `input`, and a field with what is expected. Either may be an object of fields."""

    name = N_("items with an `input`, whose fields the target gets")
    expected: tuple[str, ...] = ("expected", "expected_output")
    knows_inputs = False

    @staticmethod
    def matches(record: Fields) -> bool:
        given = get(record, "input")
        if not isinstance(given, dict):
            return False
        # JSON in a text may be just what the target is to read.
        is_text = isinstance(record.get("input"), str)
        return not is_text or bool(of_kind(given, ColumnKind.QUESTION, ColumnKind.HISTORY))

    def read(self, record: Fields) -> Iterator[Parts]:
        [key] = keys_of(record, "input")
        given, rest = self._value(record[key]), without(record, key, *_BOOKKEEPING)
        inputs = (
            given if isinstance(given, dict) else {"messages" if is_chat(given) else key: given}
        )
        parts = Parts(inputs, rest=rest)
        if is_chat(inputs.get("messages")):
            parts = self.split(inputs["messages"], rest)
            parts.inputs = inputs | parts.inputs
        for name in keys_of(parts.rest, *self.expected)[:1]:
            value = self._value(parts.rest.pop(name))
            if is_list_of(value, dict) and is_chat(replies := [value[0].get("message")]):
                value = replies  # the `choices` of a logged model call
            parts.references |= (
                value if isinstance(value, dict) and _is_fields(value) else {name: value}
            )
        yield parts

    def _value(self, cell: Any) -> Any:
        """In these tools' tables a text may be written as JSON too, in quotes."""
        if self.source.table.textual and isinstance(cell, str) and cell.startswith('"'):
            with suppress(ValueError):
                return loads(cell)
        return parsed(cell)


class Langfuse(Item):
    name = N_("Langfuse's dataset items")

    @staticmethod
    def matches(record: Fields) -> bool:
        marks = keys_of(record, "source_trace_id", "dataset_name", "source_observation_id")
        return bool(marks) and len(keys_of(record, "input", "expected_output")) == 2

    def read(self, record: Fields) -> Iterator[Parts]:
        if record.get("status") == "ARCHIVED":
            self.note(_("Archived items were left out, as in Langfuse's own runs."))
        else:
            yield from super().read(without(record, "status"))


class Braintrust(Item):
    name = N_("Braintrust's rows")

    @staticmethod
    def matches(record: Fields) -> bool:
        if not keys_of(record, "input"):
            return False
        marks = keys_of(record, "_xact_id", "root_span_id", "span_attributes")
        return bool(marks) or len(keys_of(record, "expected", "metadata", "tags")) == 3

    def read(self, record: Fields) -> Iterator[Parts]:
        if get(record, "span_parents"):
            self.note(
                _("The spans under each row were left out. A scorer's input holds the answer.")
            )
            return
        output = {"actual_output": get(record, "output")} if keys_of(record, "output") else {}
        yield from super().read(without(record, "output") | output)


class Phoenix(Item):
    name = N_("Phoenix's examples, whose `output` is the reference")
    expected = ("reference_output", "output")

    @staticmethod
    def matches(record: Fields) -> bool:
        if not isinstance(get(record, "input"), dict) or keys_of(record, *Item.expected):
            return False
        is_example = isinstance(get(record, "output"), dict) and bool(keys_of(record, "metadata"))
        return is_example or bool(keys_of(record, "reference_output"))

    def read(self, record: Fields) -> Iterator[Parts]:
        if keys_of(record, "reference_output"):  # an experiment's run
            record = without(record, "output") | {"actual_output": get(record, "output")}
        yield from super().read(record)


class DeepEval(Format):
    name = N_("DeepEval's goldens or test cases")

    @staticmethod
    def matches(record: Fields) -> bool:
        is_scenario = len(keys_of(record, "scenario", "expected_outcome")) == 2
        if is_scenario and not of_kind(record, ColumnKind.QUESTION):
            return True
        if len(keys_of(record, "test_cases", "conversational_test_cases")) == 2:
            return True
        marks = keys_of(record, "actual_output", "expected_output", "retrieval_context")
        return len(marks) == 3 and bool(keys_of(record, "input"))

    def read(self, record: Fields) -> Iterator[Parts]:
        for key in (lists := keys_of(record, "test_cases", "conversational_test_cases")):
            for case in record[key]:
                yield from self.read(without(case, "metrics_data", "trace"))
        if lists:
            return
        if keys := keys_of(record, "input"):
            yield Parts({keys[0]: record[keys[0]]}, rest=without(record, *keys))
            return
        rest = without(record, "turns", "expected_outcome")
        if turns := get(record, "turns"):
            if isinstance(turns, str):  # as its older CSV files write them
                turns = as_chat(re.sub(r" ?\[retrieval_context:[^][]*\]", "", turns))
            turns = [turns] if isinstance(turns, str) else turns
            [parts] = Turns(self.source).read({"turns": turns})
            parts.rest = rest
        else:
            self.note(_("A golden with only a `scenario` needs a simulated user: add --user."))
            parts = Parts({"scenario": get(record, "scenario")}, rest=without(rest, "scenario"))
        parts.references |= filled(response_criteria=get(record, "expected_outcome"))
        yield parts


class Inspect(Item):
    name = N_("Inspect's samples, in which a list of targets holds several right answers")
    expected = ("target",)
    lists_are_alternatives = knows_inputs = True

    @staticmethod
    def matches(record: Fields) -> bool:
        if isinstance(record.get("eval"), dict) and "task" in record["eval"]:
            return True
        if not {"input", "target"} <= record.keys():
            return False
        own = {"input", "target", "id", "choices", "metadata", "sandbox", "files", "setup"}
        return "epoch" in record or (record.keys() <= own and not isinstance(record["input"], dict))

    def read(self, record: Fields) -> Iterator[Parts]:
        samples = record.get("samples") if "eval" in record else [record]
        if not is_list_of(samples, dict):
            raise BadInput("this log of Inspect holds no samples. Run it again with them logged.")
        for sample in samples:
            if sample.get("epoch", 1) == 1 or self.source.with_outputs:
                yield from self._sample(sample, as_dict(sample.get("attachments")))

    def _sample(self, sample: Fields, attachments: Fields) -> Iterator[Parts]:
        # A log's `messages` and `events` hold the model's replies and the scorer's prompts.
        names = ("id", "input", "target", "metadata")
        fields = filled(**{name: _attached(sample.get(name), attachments) for name in names})
        if "epoch" in sample and self.source.with_outputs:
            reply = messages_in(_attached(sample.get("output"), attachments))
            fields["actual_output"] = (
                reply[-1].text if reply else get(sample["output"], "completion")
            )
            fields |= filled(error=as_dict(sample.get("error")).get("message"))
            fields["repetition"] = sample["epoch"]
        if is_chat(fields["input"]):
            fields["input"] = [without(each, "id", "source") for each in fields["input"]]
        for parts in super().read(fields):
            if choices := get(sample, "choices"):
                _add_choices(parts, choices.split(",") if isinstance(choices, str) else choices)
            yield parts


def _add_choices(parts: Parts, choices: list[Any]) -> None:
    asked = parts.inputs["messages"][-1] if "messages" in parts.inputs else parts.inputs
    key = "input" if asked is parts.inputs else "content"
    parts.inputs["choices"] = lettered(choices)
    asked[key] = with_choices(asked[key], parts.inputs["choices"])
    if is_list_of(parts.references.get("target"), str):  # all of these must be chosen
        parts.references["target"] = "".join(parts.references["target"])


def _is_fields(value: Fields) -> bool:
    """Whether an expected object holds references by name, and is not itself the answer."""
    kinds = (ColumnKind.REFERENCE, ColumnKind.ANSWER, ColumnKind.EXPECTATION)
    return len(value) <= 1 or bool(of_kind(value, *kinds))


def _attached(value: Any, attachments: Fields) -> Any:
    """A log stores each long text once, and refers to it by its hash."""

    def resolved(text: str) -> Any:
        is_link = text.startswith("attachment://")
        return attachments[text.removeprefix("attachment://")] if is_link else text

    return map_texts(value, resolved)
