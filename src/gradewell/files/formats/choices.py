"""Multiple-choice questions, as in MMLU, CMMLU, C-Eval, KMMLU and ARC."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from string import ascii_uppercase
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
from gradewell.files.headers import ColumnKind
from gradewell.files.roles import find_column
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput, listed
from gradewell.records.translation import N_
from gradewell.records.values import Fields, as_text, folded, is_blank
from gradewell.wire.shapes import as_dict

Choices = dict[str, str]
"""Each choice's text, by its label."""
_Reader = Callable[[Any, Choices], str | None]

_CHOICE = "(?:option|choice|op|보기|선택지|选项|選項|選択肢)"
_COLUMN = re.compile(rf"{_CHOICE}([a-j1-9])|([a-j1-9]){_CHOICE}|([a-j])")
_NUMBERED = re.compile(r"\s*(?:([①-⑨])|\(?([1-9])(?:\)|\.\s))\s*(.+?)\s*", re.DOTALL)
_LISTS = ("choices", "options", "보기", "선택지", "选项", "選択肢")
_PASSAGE = ("passage", "paragraph", "context", "article", "지문")
_MORE_ANSWERS = (
    "correct",
    "label",
    "answer_index",
    "answer_idx",
    "correct_option",
    "correct_choice",
    "cop",
)


class MultipleChoice(Format):
    name = N_(
        "multiple-choice questions: the choices follow the question, and the reference is a label"
    )

    @staticmethod
    def matches(record: Fields) -> bool:
        return len(of_kind(record, ColumnKind.QUESTION)) == 1 and len(_choices(record)[0]) > 1

    def read(self, record: Fields) -> Iterator[Parts]:
        [key] = of_kind(record, ColumnKind.QUESTION)
        choices, used = _choices(record)
        question = as_dict(record[key]).get("stem", record[key])
        inputs: Fields = {key: "" if is_blank(question) else with_choices(question, choices)}
        inputs |= {"choices": choices} if inputs[key] else {}
        inputs |= filled(**{name: record[name] for name in keys_of(record, *_PASSAGE)})
        parts = Parts(inputs, rest=without(record, *inputs, *used))
        if self._answer is not None:
            name, label_of = self._answer
            given = parts.rest.pop(name, None)
            parts.references[name] = label = "" if is_blank(given) else label_of(given, choices)
            if label is None:
                raise BadInput(
                    f"`{name}` is {as_text(given)[:40]}, which is not one of the choices."
                )
        yield parts

    @cached_property
    def _answer(self) -> tuple[str, _Reader] | None:
        """The column of right answers, and the way in which it names a choice."""
        head = [record for record in self.source.head if self.matches(record)]
        told = self.source.told
        names = [n for n in dict.fromkeys(n for r in head for n in r) if n not in told.output]
        names = [
            n for n in names if normalise(n) != "a" and not all(is_blank(r.get(n)) for r in head)
        ]
        if told.reference:
            candidates = find_column(told.reference[0], names, "reference", "it")
        else:
            candidates = of_kind(names, ColumnKind.REFERENCE)
            others = keys_of(dict.fromkeys(names), *_MORE_ANSWERS)
            answers = of_kind(names, ColumnKind.ANSWER)
            # In a file of results, `answer` may be the agent's.
            candidates += others + answers if self.source.with_outputs else answers + others
        for name in candidates:
            cases = [(r[name], _choices(r)[0]) for r in head if not is_blank(r.get(name))]
            fits = [way for way in _WAYS if all(way(*case) is not None for case in cases)]
            readings = {tuple(way(*case) for case in cases) for way in fits}
            if fits and (len(readings) == 1 or fits[0] is _by_label):
                return name, fits[0]
            if fits:
                raise BadInput(
                    f"`{name}` could be a choice's place, counted from 0 or from 1, or its text. "
                    "Write the choice's letter, or name the inputs with --input to keep it."
                )
        if not candidates and len(_columns(tuple(head[0]))) == 2:
            raise BadInput(
                f"{listed(_columns(tuple(head[0])).values())} may be choices, or two answers. "
                "Name the inputs with --input, and any right answer with --reference."
            )
        if candidates:
            raise BadInput(
                f"{listed(candidates[:1])} does not always name one of the choices. Correct it, "
                "or name the inputs with --input to read a plain table."
            )
        return None


def lettered(texts: list[Any]) -> Choices:
    """The choices of a list. Numbers that they carry themselves, as in `① 7`, are their labels."""
    numbered = [_NUMBERED.fullmatch(as_text(text)) for text in texts]
    choices = {folded(each[1] or each[2]): each[3] for each in numbered if each}
    if list(choices) == [str(number + 1) for number in range(len(texts))]:
        return choices
    return _labelled(dict(zip(ascii_uppercase, texts, strict=False)))


def with_choices(question: object, choices: Choices) -> str:
    """One text, so that a target or a judge that reads only the question sees the choices."""
    return as_text(question).strip() + "".join(f"\n{k}. {text}" for k, text in choices.items())


def _by_label(given: Any, choices: Choices) -> str | None:
    """`B`, `(b)` or `②`. Several, as in `ABD` or `A, C`, are one answer."""
    text = "".join(map(as_text, given)) if isinstance(given, list) else as_text(given)
    labels = re.sub(r"[\s,.()、]", "", folded(text)).upper()
    is_word = len(labels) > 1 and not text.isupper()
    return labels if labels and not is_word and all(one in choices for one in labels) else None


def _by_text(given: Any, choices: Choices) -> str | None:
    wanted = folded(given).strip() if isinstance(given, str) else None
    spellings = ((n, (folded(text), folded(f"{n}. {text}"))) for n, text in choices.items())
    return next((label for label, texts in spellings if wanted in texts), None)


def _by_place(first: int) -> _Reader:
    def read(given: Any, choices: Choices) -> str | None:
        places = {str(place): label for place, label in enumerate(choices, first)}
        return places.get(folded(as_text(given)).strip())

    return read


_WAYS = (_by_label, _by_text, _by_place(0), _by_place(1))


def _choices(record: Fields) -> tuple[Choices, list[str]]:
    """The choices, and the fields that hold them."""
    if columns := _columns(tuple(record)):
        texts = {label: record[name] for label, name in columns.items()}
        return _labelled(texts), list(columns.values())
    given: Any = get(record, *_LISTS) or as_dict(record.get("question")).get("choices")
    if isinstance(given, str):  # one to a line, or `A. x B. y`
        given = re.split(r"\n|\s(?=\(?[B-J][.)．、])|(?<=\S)\s?(?=[②-⑨])", given.strip())
        given = [text for text in given if text.strip()]
    if isinstance(given, dict) and given.keys() == {"label", "text"}:
        given = dict(zip(map(as_text, parsed(given["label"])), given["text"], strict=False))
    elif is_list_of(given, dict) and all("text" in each for each in given):
        given = {as_text(get(each, "label", "key", "id")): each["text"] for each in given}
    elif isinstance(given, list) and not any(isinstance(each, dict | list) for each in given):
        given = lettered(given)
    is_labelled = isinstance(given, dict) and all(len(label) == 1 for label in given)
    return _labelled(given) if is_labelled else {}, keys_of(record, *_LISTS)


def _labelled(texts: Fields) -> Choices:
    """The choices that are not blank, without a label that their text repeats, as in `(A) 7`."""
    choices = {k.upper(): as_text(text).strip() for k, text in texts.items() if not is_blank(text)}
    marks = {
        k: re.match(rf"\(?{re.escape(k)}(\)|[.．、:](?!\d))\s*", v) for k, v in choices.items()
    }
    if all(marks.values()):
        return {k: choices[k][mark.end() :] for k, mark in marks.items() if mark}
    return choices


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...]) -> dict[str, str]:
    """The columns A, B, C, ... or choice1, choice2, ... by label."""
    found = {
        "".join(match.groups("")).upper(): name
        for name in names
        if (match := _COLUMN.fullmatch(normalise(re.sub("^(?=[①-⑨])", "option", name))))
    }
    labels = "".join(sorted(found))
    is_run = len(labels) > 1 and labels in ("ABCDEFGHIJ"[: len(labels)], "123456789"[: len(labels)])
    return dict(sorted(found.items())) if is_run else {}
