"""Reads nested records, which have `inputs`, `outputs`, `metadata` and perhaps results."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from gradewell.files.attachments import attach
from gradewell.files.cells import as_names, parse_label
from gradewell.files.headers import ColumnKind, kind_of
from gradewell.files.roles import find_column
from gradewell.files.rows import Columns, Row, Table
from gradewell.records.errors import BadInput, listed
from gradewell.records.example import Example
from gradewell.records.score import Score, ScoreKind
from gradewell.records.translation import _
from gradewell.records.values import Fields, as_text, is_blank, plain

_USUAL = frozenset(("inputs", "outputs", "metadata"))
_READ = _USUAL | {"reference_outputs", "id", "example_id", "split", "splits"}
_LANGSMITH_BOOKKEEPING = frozenset((
    "dataset_id", "created_at", "modified_at", "source_run_id", "attachments", "attachment_urls",
))  # fmt: skip
_REFERENCE_KINDS = (ColumnKind.REFERENCE, ColumnKind.EXPECTATION, ColumnKind.ANSWER)


def states_its_roles(head: list[Fields], told: Columns, with_outputs: bool) -> bool:
    """Whether the records are nested, and no flag gives a field another role."""
    if not any(type(record.get("inputs")) is dict for record in head):
        return False
    is_result = with_outputs or any("reference_outputs" in record for record in head)
    return is_result or not (told.input or told.reference or told.metadata)


class NestedReader:
    def __init__(self, table: Table, head: list[Fields], told: Columns, with_outputs: bool) -> None:
        self._table, self._with_outputs = table, with_outputs
        self._is_experiment = any("reference_outputs" in record for record in head)
        self._seen: Counter[str] = Counter()
        keys = list(dict.fromkeys(key for record in head for key in record))
        self._output = "outputs" if self._is_experiment else None
        if told.output and not self._is_experiment:
            self._output = find_column(told.output[0], keys, "output", table.name)[0]
        if with_outputs and self._output is None:
            raise BadInput(
                f"{table.name} holds examples but no results: its `outputs` are the references. "
                "Run a target on it with `run`, or name the agent's output with --output."
            )
        self._label: str | None = None
        first = [self._example(plain(record), 1) for record in head[:20] if _has_inputs(record)]
        inputs = list(dict.fromkeys(name for example in first for name in example.inputs))
        references = list(dict.fromkeys(name for example in first for name in example.outputs))
        self._check_flags(told, {"input": inputs, "reference": references})
        if told.label:
            places = dict.fromkeys([*keys, *(name for e in first for name in e.metadata)])
            self._label = find_column(told.label[0], list(places), "label", table.name)[0]
        elif self._is_experiment and "label" in keys:
            self._label = "label"
        if not table.exact:
            source = table.name
            if self._is_experiment:
                source = _("%(file)s, an experiment's export", file=source)
            note = _(
                "Fields of %(file)s. Input: %(inputs)s; reference: %(references)s.",
                file=source,
                inputs=listed(inputs),
                references=listed(references) or _("none"),
            )
            table.notes.insert(0, note)

    def rows(self, records: Iterable[tuple[int, Fields]]) -> Iterator[Row]:
        plain_examples = self._output is None and self._label is None
        for number, record in records:
            row = Row(self._example(record, number))
            if plain_examples:
                yield row
                continue
            if self._is_experiment and row.example.id:
                row.repetition = self._seen[row.example.id]
                self._seen[row.example.id] += 1
            if self._with_outputs:
                self._add_results(row, record, self._table.at(number))
            elif row.repetition:
                continue
            yield row

    def _example(self, record: Fields, number: int) -> Example:
        inputs, metadata = record.get("inputs"), record.get("metadata") or {}
        if type(inputs) is not dict or type(metadata) is not dict:
            wrong = "metadata" if type(inputs) is dict else "inputs"
            raise BadInput(
                f"{self._table.at(number)}: `{wrong}` must be an object, as in "
                '{"inputs": {"question": ...}, "outputs": {"answer": ...}, "metadata": {...}}.'
            )
        if self._is_experiment:
            reference = record.get("reference_outputs")
        else:
            reference = None if self._output == "outputs" else record.get("outputs")
        if type(reference) is not dict:
            reference = _as_fields(reference) or {}
        example = Example(inputs, reference, metadata)
        if "dataset_split" in metadata:
            # LangSmith's place for splits, where `base` means none.
            splits = _splits(metadata.pop("dataset_split"))
            example.splits = () if splits == ("base",) else splits
        if not record.keys() <= _USUAL:
            self._add_the_rest(example, record, number)
        return example

    def _add_the_rest(self, example: Example, record: Fields, number: int) -> None:
        identity = record.get("example_id", record.get("id"))
        example.id = "" if is_blank(identity) else as_text(identity)
        if splits := record.get("splits") or record.get("split"):
            example.splits = _splits(splits)
        if given := record.get("attachments"):
            attach(example, given, self._table.at(number))
        if self._is_experiment:
            return
        if "reference_outputs" in record:
            raise BadInput(
                f"{self._table.at(number)} has `reference_outputs`, but the first rows do not. "
                "Keep examples and results in separate files."
            )
        for key, value in record.items():
            if key in _READ or key in _LANGSMITH_BOOKKEEPING or key in (self._output, self._label):
                continue
            if kind_of(key) in _REFERENCE_KINDS and value is not None:
                example.outputs.update(value if type(value) is dict else {key: value})
            elif not is_blank(value):
                example.metadata.setdefault(key, value)

    def _add_results(self, row: Row, record: Fields, where: str) -> None:
        row.record = record
        row.outputs = _as_fields(record.get(self._output or ""))
        row.error = as_text(record["error"]) if record.get("error") else None
        if self._label is not None:
            verdict = record.get(self._label, row.example.metadata.pop(self._label, None))
            row.label = parse_label(verdict, where)
        row.scores = read_scores(record.get("scores") or {}, where)

    def _check_flags(self, told: Columns, fields: dict[str, list[str]]) -> None:
        for flag, names in fields.items():
            for name in told.by_flag()[flag]:
                if name.rpartition(".")[2] not in names and name not in {*names, *_READ}:
                    raise BadInput(
                        f"{self._table.name} says itself which fields are the {flag}: "
                        f"{listed(names) or 'none'}. Leave out --{flag}, or change the file."
                    )


def _has_inputs(record: Fields) -> bool:
    return type(record.get("inputs")) is dict and type(record.get("metadata") or {}) is dict


def _as_fields(value: Any) -> Fields | None:
    if type(value) is dict:
        return value
    return None if value is None else {"output": value}


def _splits(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = as_names(value) or []
    return tuple(map(as_text, value if isinstance(value, list) else [value])) if value else ()


def read_scores(scores: Any, where: str) -> dict[str, Score]:
    if type(scores) is not dict:
        raise BadInput(f'{where}: `scores` must be an object, as in {{"KEY": {{"value": 1}}}}.')
    return {key: _score(key, score, where) for key, score in scores.items()}


def _score(key: str, given: Any, where: str) -> Score:
    fields = given if type(given) is dict else {"value": given}
    value, bounds = fields.get("value"), fields.get("range")
    two_numbers = (
        type(bounds) is list and [isinstance(b, int | float) for b in bounds] == [True] * 2
    )
    if isinstance(value, list | dict) or not (bounds is None or two_numbers):
        raise BadInput(
            f"{where}: the score `{key}` needs a `value` that is a number, true, false or a "
            "name, and any `range` as two numbers."
        )
    texts = {
        name: as_text(fields[name]) for name in ("comment", "error", "judge") if fields.get(name)
    }
    return Score(
        key,
        value,
        texts.get("comment"),
        error=texts.get("error"),
        kind=fields["kind"] if fields.get("kind") in get_args(ScoreKind) else None,
        range=(bounds[0], bounds[1]) if bounds else None,
        lower_is_better=bool(fields.get("lower_is_better")),
        judge=texts.get("judge"),
        sure=fields.get("sure") not in (False, "false", "FALSE"),
        details=_as_fields(fields.get("details")),
    )
