"""Readers of other tools' formats. Each knows its format by its structure."""

from gradewell.files.formats.adk import Adk
from gradewell.files.formats.alpaca import Alpaca
from gradewell.files.formats.base import Format
from gradewell.files.formats.chat import Chat
from gradewell.files.formats.choices import MultipleChoice
from gradewell.files.formats.exports import Braintrust, DeepEval, Inspect, Item, Langfuse, Phoenix
from gradewell.files.formats.function_calling import FunctionCalling
from gradewell.files.formats.promptfoo import Promptfoo
from gradewell.files.formats.squad import Squad
from gradewell.files.formats.turns import Turns
from gradewell.records.values import Fields

FORMATS: tuple[type[Format], ...] = (
    Promptfoo, Adk, Langfuse, Braintrust, DeepEval, Inspect, Phoenix, FunctionCalling, Squad,
    MultipleChoice, Turns, Chat, Alpaca, Item,
)  # fmt: skip
"""The first that matches a record reads it, so the more specific ones come first."""


def format_of(record: Fields) -> type[Format] | None:
    return next((each for each in FORMATS if each.matches(record)), None)
