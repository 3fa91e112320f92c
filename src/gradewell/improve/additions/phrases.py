"""The sentences of the additions, in the prompt's language."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from gradewell.records.scripts import main_cjk_language

LANGUAGES = ("English", "Korean", "Chinese")


@dataclass(frozen=True, slots=True)
class Phrases:
    language: str

    @classmethod
    def like(cls, text: str) -> "Phrases":
        """In the language of a text. English stands in for those that have no phrases."""
        language = main_cjk_language(text)
        return cls(language if language in LANGUAGES else LANGUAGES[0])

    def __call__(self, name: str, /, *values: object, **named: object) -> str:
        return _table()[name][self.language].format(*values, **named)

    def __contains__(self, name: str) -> bool:
        return name in _table()


@cache
def _table() -> dict[str, dict[str, str]]:
    return tomllib.loads((files(__package__) / "phrases.toml").read_text(encoding="utf-8"))
