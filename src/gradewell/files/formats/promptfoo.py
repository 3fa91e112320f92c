"""promptfoo's tests: a configuration, a list of tests, or a table with `__expected` columns."""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from gradewell.files.formats.base import Format, Parts, SourceFile, filled, get, is_list_of, of_kind
from gradewell.files.formats.promptfoo_assertions import (
    ASSERTIONS,
    from_cell,
    normalised,
    unsupported,
)
from gradewell.files.headers import ColumnKind, kind_of, may_be_answer
from gradewell.records.errors import BadInput, listed
from gradewell.records.translation import N_, _
from gradewell.records.values import Fields, as_text, map_texts
from gradewell.wire.shapes import as_dict, as_list, leaves

MOST_COMBINATIONS = 10_000
_FILE = "file://"
_TEMPLATE = re.compile(r"\{\{[^{}]*\}\}|\{%[^{}]*%\}")
_VARIABLE = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")
_CODE = re.compile(r"\.(py|[cm]?js|ts)(:\w+)?$|^(exec|langfuse|portkey|helicone):")
_ATTACHMENT = re.compile(r"\.(png|jpe?g|gif|webp|pdf)$", re.IGNORECASE)
_PATH = re.compile(r"[\w./*-]+\.(txt|md|j2|json|jsonl|ya?ml|csv)")


class Promptfoo(Format):
    name = N_("promptfoo's tests: the target gets their variables, and no prompt is filled in")

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self._config: Fields = {}
        self._prompted: set[str] | None = None
        """The variables that the prompts use, if the prompts can be read."""

    @staticmethod
    def matches(record: Fields) -> bool:
        if _is_config(record) or _results(record) or isinstance(get(record, "vars"), dict):
            return True
        return any(name.startswith("__expected") for name in record)

    def read(self, record: Fields) -> Iterator[Parts]:
        if _is_config(record):
            self._config, self._prompted = record, self._variables_in(record.get("prompts"))
            for test in self._tests_of(record):
                yield from self._examples(test)
        elif results := _results(record):
            for result in results:
                output = {"providerOutput": as_dict(result.get("response")).get("output")}
                test = as_dict(result.get("testCase")) | {"vars": result["vars"]} | output
                yield from self._examples(test | {"options": {"disableVarExpansion": True}})
        else:
            yield from self._examples(_as_test(record))

    def _tests_of(self, config: Fields) -> Iterator[Fields]:
        default = as_dict(self._loaded(config.get("defaultTest")))
        for test in self._listed(config.get("tests")):
            yield _merged(default, test)
        for scenario in self._listed(config.get("scenarios"), are_tests=False):
            settings, tests = self._listed(scenario["config"]), self._listed(scenario.get("tests"))
            for setting, test in product(settings, tests or [{}]):
                yield _merged(_merged(default, setting), test)

    def _listed(self, given: Any, are_tests: bool = True) -> list[Fields]:
        """The items that are written in place, and those in the files that are named."""
        found = []
        for item in given if isinstance(given, list) else [given] * bool(given):
            if isinstance(item, str):
                item = self._beside(item)
            elif "path" in item:
                item = self._beside(item["path"])
            found += item if isinstance(item, list) else [item]
        tests = [self._resolved(item) for item in found]
        return list(map(_as_test, tests)) if are_tests else tests

    def _examples(self, test: Fields) -> Iterator[Parts]:
        given = {name: self._loaded(value) for name, value in self._own(test, "vars", {}).items()}
        expands = not as_dict(test.get("options")).get("disableVarExpansion")
        values = [v if expands and is_list_of(v, str) else [v] for v in given.values()]
        if math.prod(map(len, values)) > MOST_COMBINATIONS:
            raise BadInput(
                f"a test's lists make over {MOST_COMBINATIONS:,} combinations. Split it."
            )
        written = self._resolved(self._own(test, "assert", []))
        for combination in product(*values):
            variables = dict(zip(given, map(self._loaded, combination), strict=True))
            variables = _filled_in(variables, variables)
            spelt = {as_text(v) for c in written for v in leaves(as_dict(c).get("value") or [])}
            repeated = {name for name, value in variables.items() if as_text(value) in spelt}
            parts = self._by_role(variables, _words_in(written), repeated)
            parts.metadata |= filled(description=test.get("description"))
            parts.rest |= filled(metadata=test.get("metadata") or None)
            parts.rest |= filled(actual_output=test.get("providerOutput"))
            if checks := normalised(_filled_in(written, variables), test, self._loaded):
                parts.metadata[ASSERTIONS] = checks
                self.note(
                    _("Its assertions are graded if you name no evaluator, or -e assertions.")
                )
                for kind in unsupported(checks):
                    self.note(_("The assertion `%(kind)s` can't be graded here.", kind=kind))
            yield parts

    def _by_role(self, variables: Fields, checked: set[str], repeated: set[str]) -> Parts:
        """A variable may be there only for an assertion, and then it holds the answer."""
        questions = of_kind(variables, ColumnKind.QUESTION)
        if self._prompted is not None:
            names = [name for name in variables if name in self._prompted]
        else:
            names = [name for name in variables if not may_be_answer(name)]
            if questions:
                names = [name for name in names if kind_of(name) is not ColumnKind.METADATA]
                checked |= repeated
            names = [name for name in names if name not in checked or name in questions]
        if not names and not self.source.told.input:
            raise BadInput(
                f"a test has no variable that is known to be for the target, among "
                f"{listed(variables) or 'none'}. Give it `vars`, or name one with --input."
            )
        others = {name: value for name, value in variables.items() if name not in names}
        if others and not self.source.told.input:
            self.note(
                _(
                    "The target does not get %(names)s. To pass more, list them in --input.",
                    names=listed(others),
                )
            )
        answers = of_kind(others, ColumnKind.REFERENCE, ColumnKind.ANSWER)[:1]
        references = {name: others.pop(name) for name in answers}
        return Parts({name: variables[name] for name in names}, references, metadata=others)

    def _variables_in(self, prompts: Any) -> set[str] | None:
        texts = []
        for prompt in leaves(prompts if not isinstance(prompts, dict) else list(prompts)):
            text = as_text(prompt)
            if _CODE.search(text):
                return None
            try:
                is_file = text.startswith(_FILE) or _PATH.fullmatch(text)
                texts.append(self._beside(text) if is_file else text)
            except BadInput:
                return None
        return _words_in(texts) or None

    def _own(self, test: Fields, key: str, empty: Any) -> Any:
        value = get(test, key) or empty
        return self._beside(value) if isinstance(value, str) else value

    def _loaded(self, value: Any) -> Any:
        is_file = isinstance(value, str) and value.startswith(_FILE)
        return self._beside(value) if is_file and not _ATTACHMENT.search(value) else value

    def _beside(self, path: str) -> Any:
        if _CODE.search(path) or "://" in path.removeprefix(_FILE):
            raise BadInput(f"`{path[:80]}` is code or an address, and only files of data are read.")
        return self.source.read_beside(path.removeprefix(_FILE))

    def _resolved(self, value: Any, depth: int = 0) -> Any:
        """The value, with each `$ref` to another place in the configuration replaced."""
        if isinstance(value, list):
            return [self._resolved(item, depth) for item in value]
        if not isinstance(link := as_dict(value).get("$ref"), str):
            return value
        found: Any = self._config if link.startswith("#/") and depth < 3 else {}
        for step in link.split("/")[1:]:
            found = as_dict(found).get(step)
        if not found:
            raise BadInput(f"`$ref: {link[:80]}` names nothing in this file. Write it in place.")
        return self._resolved(found, depth + 1)


def _is_config(record: Fields) -> bool:
    if not record.keys() & {"tests", "scenarios"}:
        return False
    tests = as_list(record.get("tests"))
    is_test = any("vars" in as_dict(test) for test in tests[:1])
    return is_test or bool(record.keys() & {"prompts", "providers", "defaultTest"})


def _results(record: Fields) -> list[Fields]:
    results = as_list(as_dict(record.get("results")).get("results"))
    return results if is_list_of(results, dict) and "vars" in results[0] else []


def _as_test(record: Fields) -> Fields:
    """A test, from a test or from a table's row, where all but `__` columns are variables."""
    if record.keys() & {"vars", "assert"} or not record:
        return record
    test: Fields = {"vars": {}, "assert": [], "metadata": {}}
    for name, cell in record.items():
        if not name.startswith("__"):
            test["vars"][name] = cell
        elif cell is None or not as_text(cell).strip():
            continue
        elif name.startswith("__expected"):
            test["assert"].append(from_cell(as_text(cell).strip()))
        elif name.startswith("__metadata:"):
            test["metadata"][name.partition(":")[2].removesuffix("[]")] = cell
        else:
            test[name[2:]] = cell
    return test


def _merged(default: Fields, test: Fields) -> Fields:
    merged = default | test
    for key in ("vars", "options", "metadata"):
        if isinstance(default.get(key), dict) and isinstance(test.get(key), dict):
            merged[key] = default[key] | test[key]
    inherits = not as_dict(test.get("options")).get("disableDefaultAsserts")
    lists = [default.get("assert") if inherits else None, test.get("assert")]
    checks = [c for each in lists for c in (each if isinstance(each, list) else [each]) if c]
    return merged | {"assert": checks}


def _words_in(value: Any) -> set[str]:
    """The names in a value's templates, and those that its code reads from `vars`."""
    text = "\n".join(map(as_text, leaves(value)))
    words = {word for found in _TEMPLATE.findall(text) for word in re.findall(r"\w+", found)}
    return words.union(re.findall(r"vars\W{1,6}(\w+)", text))


def _filled_in(value: Any, variables: Fields) -> Any:
    def value_of(found: re.Match[str]) -> str:
        return as_text(variables.get(found[1], found[0]))

    return map_texts(value, lambda text: _VARIABLE.sub(value_of, text))
