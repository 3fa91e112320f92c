import json
import unicodedata

import pytest
from pydantic import BaseModel

from gradewell.evaluators import json_schema
from gradewell.records.errors import BadInput

PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
}
KIM = {"name": "김", "age": 30}


class Person(BaseModel):
    name: str
    age: int
    friends: list["Person"] = []


@pytest.mark.parametrize("schema", [PERSON, Person, json.dumps(PERSON)])
@pytest.mark.parametrize(
    "outputs",
    [
        KIM,
        Person(**KIM),
        json.dumps(KIM),
        {"answer": json.dumps(KIM), "took": 1},
        {"person": KIM},
        {"messages": [{"role": "assistant", "content": json.dumps(KIM)}]},
    ],
)
def test_the_document_is_found_wherever_the_target_put_it(schema, outputs):
    assert json_schema(schema)(outputs=outputs).value is True


@pytest.mark.parametrize(
    ("outputs", "comment"),
    [
        ({"name": "김", "age": "30"}, "$.age: '30' is not of type 'integer'"),
        ({"name": "김"}, "'age' is a required property"),
        ({"first": 1, "second": 2}, "'name' is a required property"),
        ("Sure! Here it is", "not JSON"),
        ('{"name": "김", "age": NaN}', "not JSON"),
        (f"```json\n{json.dumps(KIM)}\n```", "fenced=True"),
        ("[]", "is not of type 'object'"),
        ({}, "no answer"),
    ],
)
def test_the_comment_says_what_is_wrong(outputs, comment):
    score = json_schema(PERSON)(outputs=outputs)
    assert score.value is False
    assert comment in score.comment


def test_a_field_called_answer_may_be_part_of_the_document():
    check = json_schema({"required": ["answer", "confidence"]})
    assert check(outputs={"answer": "Paris", "confidence": 1}).value is True
    assert check(outputs={"answer": "Paris"}).value is False


def test_with_no_schema_any_json_passes():
    assert json_schema()(outputs="[1]").value is True
    assert json_schema()(outputs={"answer": "[1"}).value is False
    assert json_schema(fenced=True)(outputs="```json\n[1]\n```").value is True


def test_formats_and_korean_text_are_checked():
    check = json_schema({"properties": {"day": {"format": "date"}, "종류": {"enum": ["연차"]}}})
    decomposed = unicodedata.normalize("NFD", "연차")
    assert check(outputs={"day": "2026-02-28", "종류": decomposed}).value is True
    assert check(outputs={"day": "2026-02-30"}).value is False


def test_a_schema_file_is_part_of_the_options(project):
    (project / "person.json").write_text(json.dumps(PERSON), "utf-8-sig")
    assert json_schema("person.json").options["schema"] == PERSON


@pytest.mark.parametrize("word", ["$ref", "$dynamicRef"])
def test_a_reference_outside_the_schema_is_refused_and_not_read(project, word):
    (project / "other.json").write_text("{}")
    with pytest.raises(BadInput, match="never downloaded"):
        json_schema({"properties": {"a": {word: (project / "other.json").as_uri()}}})


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("absent.json", "can't be read"),
        ({"type": "text"}, r"not valid at \$.type"),
        ({"name": "string"}, "every answer would pass"),
        ({"$ref": "#/$defs/absent"}, "outside it"),
        (int, "Pydantic"),
        (5, "can't take schema=5"),
    ],
)
def test_a_bad_schema_is_refused_at_once(schema, message):
    with pytest.raises(BadInput, match=message):
        json_schema(schema)
