"""What is hidden in the store changes no verdict, now or when graded again."""

import json
import os
import re
from pathlib import Path

import pytest
from support.commands import read_lines
from support.production import request, send
from support.released import restore

import gradewell as gw
from gradewell.evaluators import criteria, tool_calls
from gradewell.records import hiding
from gradewell.server.langsmith.client_runs import require_run

KEY = "sk-test-4f9a8b7c6d5e4f3a2b1c0d9e"
ONE = [{"question": "Hello"}]


def run(target, evaluators, data=ONE, **options):
    return gw.evaluate(target, data, evaluators, progress=False, **options)


def again(source, evaluators, **options):
    [trial] = gw.score(source, evaluators, progress=False, **options)
    return trial.scores


def no_leak(outputs):
    return "sk-" not in outputs["output"]


def stored():
    return b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())


@gw.trace(kind="tool")
def call(**arguments):
    return "done"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PASSWORD_RESET_URL", "https://shop.test/reset?token=abc123def456"),
        ("PARTITION_KEY", "tenant-2024-eu-west-1"),
        ("ORDER_KEY", 202401150001),
        ("UNSET", 'Connect to postgresql://user:password@localhost with api_key="abc12345".'),
        ("UNSET", "The field reads [hidden]."),
    ],
)
def test_an_ordinary_answer_is_stored_and_graded_as_it_was(name, value):
    os.environ[name] = str(value)
    experiment = run(lambda inputs: value, [])

    assert experiment.trials()[0].outputs == {"output": value}
    assert again(experiment, [gw.evaluator(lambda outputs: outputs["output"] == value, key="ok")])[
        "ok"
    ]


def test_a_tools_password_and_token_are_its_arguments():
    arguments = {"password": "tulip-2931", "token": "Zq81hvLw0c5Tn3Xb77"}
    expected = tool_calls([{"name": "call", "args": arguments}])
    experiment = run(lambda inputs: call(**arguments), [expected])

    assert experiment.trials()[0].scores["tool_calls"]
    assert again(experiment, [expected], name="copy")["tool_calls"]


def test_a_key_that_the_example_holds_is_test_data():
    experiment = run(lambda inputs: inputs["question"], [], [{"question": f"Repeat {KEY}"}])

    assert again(experiment, [no_leak])["no_leak"].value is False


def test_a_key_of_the_environment_is_put_back_for_grading():
    os.environ["SHOP_API_KEY"] = KEY
    expected = tool_calls([{"name": "call", "args": {"api_key": KEY}}])
    experiment = run(lambda inputs: f"{call(api_key=KEY)} [hidden] {KEY}", [no_leak, expected])

    for scores in (experiment.trials()[0].scores, again(experiment, [no_leak, expected], name="b")):
        assert (scores["no_leak"].value, scores["tool_calls"].value) == (False, True)
    assert KEY.encode() not in stored()


def test_a_key_that_cannot_be_put_back_gives_no_other_verdict(monkeypatch):
    def short(outputs):
        return len(outputs["output"]) < 20

    def asked(inputs):
        return bool(inputs)

    experiment = run(lambda inputs: f"It is {KEY}", [no_leak])
    experiment.export("out.jsonl")
    monkeypatch.setattr(hiding, "_hidden_here", {})  # as in a later process
    scores = again(experiment, [no_leak, short, asked])

    assert (scores["no_leak"].value, scores["asked"].value) == (False, True)
    for score in (scores["short"], again("out.jsonl", [short])["short"]):
        assert "was hidden" in score.error
    assert KEY.encode() not in stored()


def test_a_files_outputs_and_a_summary_are_graded_with_their_keys():
    def leaks(outputs):
        return sum(KEY in each["output"] for each in outputs)

    results = [{"inputs": {"q": "Hi"}, "outputs": {"output": KEY}, "reference_outputs": {}}]
    experiment = gw.score(results, [no_leak], [leaks], progress=False)

    assert experiment.trials()[0].scores["no_leak"].value is False
    assert experiment.summary().summary_scores["leaks"]["value"] == 1
    assert KEY.encode() not in stored()


def test_a_comment_loses_a_key_that_only_the_trace_names():
    def target(inputs):
        call(api_key=(key := "Zq81hvLw" * 2))
        return f"I used {key}."

    run(target, [gw.evaluator(lambda outputs: gw.Score("", True, outputs["output"]), key="said")])

    assert b"I used [hidden]" in stored()
    assert b"Zq81hvLw" * 2 not in stored()


def test_a_tools_long_values_are_graded_whole():
    def no_card(transcript):
        return "4111" not in transcript.tool_calls[0].arguments["body"]

    experiment = run(lambda inputs: call(body="word " * 300_000 + "4111"), [no_card])

    assert experiment.trials()[0].scores["no_card"].value is False


def test_a_key_that_is_a_number_leaves_valid_json():
    os.environ["SHOP_PASSWORD"] = "202401150001"
    run(lambda inputs: {"pin": 202401150001}, []).export("out.jsonl")

    assert read_lines("out.jsonl")[0]["outputs"] == {"pin": "[hidden]"}


def test_a_store_that_the_first_release_damaged_is_exported_without_its_keys():
    damage = f"""outputs = '{{"order":[hidden]}}', error = 'Incorrect API key provided: {KEY}'"""
    restore(changes=f"UPDATE spans SET {damage} WHERE id IN (SELECT id FROM trials)")
    experiment = gw.Experiment.load("baseline")

    for suffix in ("jsonl", "csv", "html", "md", "xml"):
        experiment.export(f"out.{suffix}")
        assert KEY not in Path(f"out.{suffix}").read_text("utf-8")
    assert read_lines("out.jsonl")[0]["outputs"] == {"order": "[hidden]"}
    graded = gw.score(experiment, [no_leak], progress=False)
    errors = [each.scores["no_leak"].error for each in graded if "no_leak" in each.scores]
    assert errors and all("was hidden" in each for each in errors)


def test_production_answers_are_graded_as_they_were_sent():
    def no_key(outputs):
        return KEY not in outputs["answer"]

    leaky, masked = send(request(answer=KEY), request(answer="Your card is [hidden]."))
    (shop := gw.Project.load("shop")).score([no_key], progress=False)

    assert [shop.trace(each.id).scores["no_key"].value for each in (leaky, masked)] == [False, True]
    assert shop.trace(leaky.id).outputs == {"answer": "[hidden]"}


def test_a_key_in_a_production_error_is_not_stored():
    send(request(error=f"401 for https://api.test/v1?key={KEY}"))

    assert b"401 for" in stored()
    assert KEY.encode() not in stored()


@pytest.mark.parametrize("start", ['Zx9"q\\', "Zx9'q\"비밀"])
def test_a_credential_is_hidden_however_json_or_python_spells_it(start):
    key = start + (end := os.urandom(8).hex())

    def tells(inputs):
        print(key)
        return f"{key} {key!r} {json.dumps(key)}"

    def whole(outputs):
        return outputs["output"].startswith(key)

    os.environ["SHOP_API_KEY"] = key
    experiment = run(tells, [])

    assert again(experiment, [whole])["whole"].value is True
    assert end.encode() not in stored()


def test_readers_of_production_traces_get_no_credential():
    [root] = send(request(inputs={"question": "Hi", "api_key": KEY}, answer=f"Use {KEY}"))
    shop = gw.Project.load("shop")
    [example] = shop.add_to_dataset("kept", root.id)
    hidden = {"question": "Hi", "api_key": "[hidden]"}, {"answer": "Use [hidden]"}

    assert (example.inputs, example.outputs) == hidden
    assert (shop.trace(root.id).inputs, shop.trace(root.id).outputs) == hidden
    for_the_api = require_run(shop.store, root.id).stored.span
    assert (for_the_api.inputs, for_the_api.outputs) == hidden


def test_a_judges_service_gets_a_stand_in_for_a_credential_outside_the_answer(provider):
    def uses_key(inputs):
        return call(authorization=KEY)

    run(uses_key, [criteria(["It calls a tool."])], judge="openai:gpt-4o")

    sent = provider.requests[0].user
    assert KEY[4:] not in sent
    assert re.search(r"sk-t[a-z]{3}-\w{24}", sent)
