"""Images and PDFs on their way from an example to the target, a judge and an export."""

import base64
import json
import os
from pathlib import Path

import pytest
from support.provider_server import Fail, approve

import gradewell as gw
from gradewell.evaluators import correctness, criteria, pairwise, relevance, rubric
from gradewell.files.examples import read_upload
from gradewell.records.errors import BadInput
from gradewell.records.media import Media
from gradewell.wire.media import media_in

PNG, PDF = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 90, b"%PDF-1.4\n" + b"x" * 60
PNG64, PDF64 = (base64.b64encode(each).decode() for each in (PNG, PDF))
PNG_URL, PDF_URL = f"data:image/png;base64,{PNG64}", f"data:application/pdf;base64,{PDF64}"
TRUE_TO_IT = "Is the reply true to the picture?"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("data/cat.png").write_bytes(PNG)
    Path("data/cases.csv").write_text("question,image,answer\nWhich animal?,cat.png,A cat\n")


def trial_of(target, data, *evaluators, **options):
    if isinstance(data, dict):
        data = [{"inputs": data, "outputs": {"answer": "A cat"}}]
    [trial] = gw.evaluate(target, data, list(evaluators), progress=False, **options).trials()
    return trial


def cat(inputs):
    return "It is a cat"


@pytest.mark.parametrize(
    "block",
    [
        PNG64,
        {"type": "image_url", "image_url": {"url": PNG_URL}},
        {"type": "input_image", "image_url": PNG_URL.replace("png", "jpeg", 1)},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG64}},
        {"type": "image", "base64": PNG64, "mime_type": "image/png"},
        {"inlineData": {"mimeType": "image/png", "data": base64.urlsafe_b64encode(PNG).decode()}},
        {"image": {"format": "png", "source": {"bytes": PNG64}}},
        f"Here it is: ![cat]({PNG_URL}).",
    ],
)
def test_each_form_of_an_image_is_found(block):
    assert media_in({"content": [block]}) == [Media("image/png", PNG_URL)]


def test_records_that_only_resemble_a_file_are_text():
    documents = [
        {"type": "document", "content": "Leave is 15 days", "url": "https://example.com/leave"},
        {"type": "file", "name": "a.txt", "content": "hello"},
        {"image": {"width": 3}},
        {"source": "https://example.com/a.pdf"},
    ]
    assert media_in({"context": documents}, links=True) == []


def test_a_path_opens_from_any_folder_even_after_its_file_is_gone():
    def size(inputs):
        return len(Path(inputs["image"]).read_bytes())

    gw.Dataset.save("data/cases.csv", name="pets")
    Path("data/cat.png").unlink()
    trial = trial_of(size, "pets")
    assert (trial.inputs["image"], trial.outputs) == ("cat.png", {"output": len(PNG)})


def test_a_changed_file_makes_a_new_version():
    versions = [gw.Dataset.save("data/cases.csv").record.version for _ in range(2)]
    Path("data/cat.png").write_bytes(PNG + b"more")
    assert [*versions, gw.Dataset.save("data/cases.csv").record.version] == [1, 1, 2]


def test_only_an_example_with_the_same_file_pairs_with_earlier_trials():
    def contents():
        return gw.evaluate(cat, "data/cases.csv", progress=False).results().example_keys().contents

    first = contents()
    Path("data/cat.png").write_bytes(PNG + b"a dog now")
    assert contents() != first
    Path("data/cat.png").write_bytes(PNG)
    assert contents() == first


def test_a_path_in_a_block_or_a_file_url_becomes_a_data_url():
    block = {"type": "image_url", "image_url": {"url": "data/cat.png"}}
    trial = trial_of(cat, {"photo": "file://data/cat.png", "blocks": [block]})
    assert trial.inputs["photo"] == trial.inputs["blocks"][0]["image_url"]["url"] == PNG_URL
    with pytest.raises(BadInput, match=r"dog\.png"):
        trial_of(cat, {"photo": "file://dog.png"})


def test_an_upload_reads_no_file():
    record = {"inputs": {"a": "data/cat.png", "b": "file://data/cat.png"}}
    with read_upload("sent.jsonl", json.dumps(record).encode()) as reading:
        [row] = reading.rows
    assert (row.example.inputs, row.example.attachments) == (record["inputs"], {})


@pytest.mark.parametrize("suffix", ["jsonl", "yaml", "csv", "xlsx"])
def test_attachments_survive_an_export_and_reach_the_functions_that_ask(suffix):
    def target(inputs, attachments):
        return len(attachments["photo"]["reader"].read())

    def is_png(attachments):
        return attachments["photo"]["mime_type"] == "image/png"

    given = [{"inputs": {"question": "Which?"}, "attachments": {"photo": "data/cat.png"}}]
    gw.Dataset.save(given, name="pets").export(f"out.{suffix}")
    Path("data/cat.png").unlink()
    trial = trial_of(target, f"out.{suffix}", is_png)
    assert (trial.outputs, trial.scores["is_png"].value) == ({"output": len(PNG)}, True)


@pytest.mark.parametrize(
    ("judge", "image", "pdf"),
    [
        ("openai:gpt-4o", {"image_url": {"url": PNG_URL}}, {"file_data": PDF_URL}),
        ("anthropic:claude-sonnet-4-5", {"data": PNG64}, {"type": "document"}),
        ("google:gemini-2.5-flash", "image/png", "application/pdf"),
        ("bedrock:us.amazon.nova-pro-v1:0", {"bytes": PNG64}, {"format": "pdf"}),
    ],
    ids=lambda value: value.partition(":")[0] if isinstance(value, str) else "",
)
def test_each_provider_gets_files_in_its_own_form(provider, judge, image, pdf):
    os.environ.update(provider.cloud_environment)
    inputs = {"question": "Which animal?", "photo": PNG_URL, "report": PDF_URL}
    trial = trial_of(cat, inputs, rubric(TRUE_TO_IT, "pass_fail"), judge=judge)
    [request] = provider.requests
    assert trial.scores["rubric"].value is True
    assert all(json.dumps(part).strip("{}") in json.dumps(request.body) for part in (image, pdf))
    assert PNG64[:40] not in request.text and "[image " in request.text


@pytest.mark.parametrize(
    "evaluator", [relevance(), criteria(["Names it"]), pairwise(), correctness()]
)
def test_each_judged_evaluator_shows_the_files_of_messages_and_answers(provider, evaluator):
    def user(*blocks):
        return [{"role": "user", "content": [{"type": "text", "text": "Draw this"}, *blocks]}]

    def draw(inputs):
        image = {"type": "image", "base64": PNG64, "mime_type": "image/png"}
        return {"messages": [*inputs["messages"], {"role": "assistant", "content": [image]}]}

    link = {"type": "image_url", "image_url": {"url": "https://example.com/sketch"}}
    trial_of(draw, {"messages": user(link)}, evaluator, judge="openai:gpt-4o")
    blocks = provider.requests[0].body["messages"][-1]["content"]
    urls = {block["image_url"]["url"] for block in blocks if "image_url" in block}
    assert urls == {PNG_URL, "https://example.com/sketch"}


def test_a_text_only_model_grades_only_what_a_reference_settles(provider):
    def text_only(request):
        has_image = "image_url" in json.dumps(request.body)
        return Fail(400, "image_url is not supported") if has_image else approve(request)

    provider.script = text_only
    scores = trial_of(cat, "data/cases.csv", relevance(), correctness(), judge="openai:m").scores
    assert scores["relevance"].value is None and "can see them" in scores["relevance"].error
    assert (scores["correctness"].value, len(provider.requests)) == (True, 3)


def test_a_function_sees_files_only_if_it_asks_for_them():
    def blind(prompt):
        return {"reasoning": "", "relevant": True}

    def seeing(prompt, attachments):
        [(marker, file)] = attachments.items()
        return {"reasoning": "", "relevant": marker in prompt and file["reader"].read() == PNG}

    graders = relevance(judge=blind, key="blind"), relevance(judge=seeing, key="seeing")
    scores = trial_of(cat, "data/cases.csv", *graders).scores
    assert (scores["blind"].value, scores["seeing"].value) == (None, True)
    assert "needs this trial's image" in scores["blind"].error
