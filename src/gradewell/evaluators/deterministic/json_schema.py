"""Checks an answer against a JSON Schema."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from gradewell.evaluators.building import PASS_FAIL, asking, factory, no_answer
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import find_answer_value, has_plain_answer
from gradewell.evaluators.wording import composed
from gradewell.files.boundary import require_inside
from gradewell.records.errors import BadInput
from gradewell.records.score import Score
from gradewell.records.transcript import Transcript
from gradewell.records.values import Fields, dumps, is_blank, loads

_FENCED = re.compile(r"```[\w-]*(.*)```", re.DOTALL)
_ALTERNATIVES = ("items", "anyOf", "oneOf")
_MOST_ERRORS = 5
_LONGEST_ERROR = 200


@factory
def json_schema(
    schema: dict[str, Any] | str | Path | type | None = None,
    *,
    fenced: bool = False,
    answer: str | None = None,
    key: str = "json_schema",
) -> Evaluator:
    """Passes JSON that is valid under `schema`: a dict, a file or a Pydantic model.

    Without a schema, any JSON passes. With `fenced`, it may be inside a Markdown code block.
    """
    rules = _read(schema)
    validator = _validator(rules)
    described = _described_fields(rules)

    def grade(outputs: Fields, transcript: Transcript | None = None) -> Score | bool:
        if answer is None and _is_the_document(outputs, described):
            given: Any = outputs
        else:
            given = find_answer_value(outputs, answer, transcript)
        if is_blank(given):
            return no_answer(answer)
        if isinstance(given, str) and rules.get("type") != "string":
            fence = _FENCED.fullmatch(given.strip())
            try:
                given = loads(fence[1] if fence and fenced else given)
            except ValueError as error:
                hint = " To allow a code block, set fenced=True." if fence and not fenced else ""
                return Score(value=False, comment=f"The answer is not JSON: {error}.{hint}")
        errors = islice(validator.iter_errors(_composed(given)), _MOST_ERRORS)
        comment = "; ".join(f"{f.json_path}: {f.message}"[:_LONGEST_ERROR] for f in errors)
        return Score(value=False, comment=comment) if comment else True

    options = {"schema": rules}
    return Evaluator(key, asking(grade, answer), PASS_FAIL, options, quick=True)


def _is_the_document(outputs: Fields, described: set[str]) -> bool:
    """Whether the outputs are the JSON object itself, rather than a field that contains it."""
    if not described.isdisjoint(map(composed, outputs)):
        return True
    # A single field that the schema does not name is the answer, whatever it is called.
    return not (has_plain_answer(outputs) or (len(outputs) == 1 and bool(described)))


def _composed(value: object) -> Any:
    return loads(composed(dumps(value)))


def _read(schema: Any) -> Fields:
    if isinstance(schema, type):
        if not hasattr(schema, "model_json_schema"):
            raise BadInput(f"`json_schema` needs a Pydantic model; `{schema.__name__}` is not one.")
        schema = schema.model_json_schema()
    elif isinstance(schema, str | Path):
        written = str(schema).lstrip().startswith("{")
        if not written:
            require_inside(Path(schema).absolute())
        try:
            schema = loads(str(schema) if written else Path(schema).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise BadInput(
                f"The schema `{schema}` can't be read: {error}. Give a JSON file in UTF-8."
            ) from None
    if not isinstance(schema, dict | None):
        raise BadInput('A JSON Schema is an object, such as {"type": "array"}.')
    rules: Fields = _composed(schema or {})
    # In JSON Schema, rules on fields do not apply to a number or a list, so those would pass.
    if rules.keys() & {"properties", "required"} and rules.keys().isdisjoint(_ALTERNATIVES):
        rules.setdefault("type", "object")
    return rules


def _validator(rules: Fields) -> Any:
    import jsonschema
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    draft = jsonschema.validators.validator_for(rules, jsonschema.Draft202012Validator)
    try:
        draft.check_schema(rules)
    except jsonschema.SchemaError as error:
        raise BadInput(
            f"The schema is not valid at {error.json_path}: {error.message}. Correct the schema."
        ) from None
    if rules and rules.keys().isdisjoint(draft.VALIDATORS):
        raise BadInput(
            "The schema has no keyword that checks anything, so every answer would pass. "
            'Write it as {"type": "object", "properties": {...}, "required": [...]}.'
        )
    # An empty registry, because the default one would fetch a `$ref` from the network.
    registry: Registry[Any] = Registry()
    root = DRAFT202012.detect(rules).create_resource(rules)
    for target in _unresolved(root, registry.resolver_with_root(root)):
        raise BadInput(
            f"The schema refers to `{target}`, which is outside it. References are never "
            "downloaded, so copy that part under `$defs`."
        )
    return draft(rules, registry=registry, format_checker=draft.FORMAT_CHECKER)


def _unresolved(resource: Any, resolver: Any) -> Iterator[str]:
    from referencing.exceptions import Unresolvable

    rules = resource.contents if isinstance(resource.contents, dict) else {}
    for target in filter(None, (rules.get("$ref"), rules.get("$dynamicRef"))):
        try:
            resolver.lookup(target)
        except Unresolvable:
            yield target
    for part in resource.subresources():
        yield from _unresolved(part, resolver.in_subresource(part))


def _described_fields(rules: Any) -> set[str]:
    """The top-level field names in a schema."""
    if not isinstance(rules, dict):
        return set()
    parts = [part for word in ("allOf", "anyOf", "oneOf") for part in rules.get(word, ())]
    if any(isinstance(part, dict) and "$ref" in part for part in (rules, *parts)):
        parts += (rules.get("$defs") or rules.get("definitions") or {}).values()
    own = {*rules.get("properties", ()), *rules.get("required", ())}
    return own.union(*map(_described_fields, parts))
