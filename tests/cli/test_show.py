import json

import pytest
from support.commands import read_lines, write

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.records import audience
from gradewell.records.errors import BadInput


@pytest.fixture
def experiment():
    def judged(inputs):
        return gw.Score(value=inputs["n"] < 2, sure=inputs["n"] % 2 == 0, comment="Hard to say.")

    data = [{"inputs": {"n": n}} for n in range(6)]
    return gw.evaluate(lambda inputs: "a", data, [judged], name="r", progress=False)


@pytest.fixture
def as_json(capsys):
    def printed(line):
        run_command([*line.split(), "--json"])
        return json.loads(capsys.readouterr().out)

    return printed


def test_json_has_the_failures_and_the_status_of_an_export(experiment, as_json):
    experiment.export("r.jsonl")
    failures = as_json("show r --failures 3")["failures"]
    [shown] = as_json(f"show r --example {failures[0]['example']['id']}")["trials"]

    assert [each["example"]["inputs"]["n"] for each in failures] == [2, 3, 4]
    assert failures[0]["status"] == shown["status"] == read_lines("r.jsonl")[0]["status"] == "done"


def test_with_json_an_error_is_json(as_json):
    assert "no experiment `absent`" in as_json("show absent")["error"]
    assert "--nonsense" in as_json("show --nonsense")["error"]


def test_unsure_trials_are_listed(experiment, as_json, capsys):
    assert [trial.inputs["n"] for trial in experiment.unsure()] == [1, 3, 5]
    listed = as_json("show r --unsure")["trials"]
    assert [each["scores"]["judged"]["sure"] for each in listed] == [False] * 3
    assert run_command(["show", "r", "--unsure"]) == 0
    assert capsys.readouterr().out.count("Hard to say.") == 3


@pytest.mark.parametrize("size", [0, 120])
def test_the_unsure_list_is_one_json_document_at_any_size(as_json, size):
    def judged(inputs):
        return gw.Score(value=True, sure=inputs["n"] >= size)

    data = [{"inputs": {"n": n}} for n in range(125)]
    gw.evaluate(lambda inputs: "a", data, [judged], name="긴 실험", progress=False)
    shown = as_json("show latest --unsure")
    assert shown["name"] == "긴 실험"
    assert [each["example"]["inputs"]["n"] for each in shown["trials"]] == list(range(size))


@pytest.mark.parametrize("suffix", ["jsonl", "json", "yaml", "csv", "xlsx", "parquet"])
def test_sure_survives_an_export(experiment, suffix):
    experiment.export(f"r.{suffix}")
    again = gw.score(f"r.{suffix}", [lambda outputs: True], progress=False)

    sure = [True, False] * 3
    assert [trial.scores["judged"].sure for trial in again] == sure
    assert again.to_pandas()["sure.judged"].tolist() == sure


def test_a_message_names_flags_only_on_the_command_line(as_json, monkeypatch):
    write("a.csv", "question,gold,expected\nQ,A,B\n")
    assert "Pick with --reference." in as_json("dataset show a.csv")["error"]
    with pytest.raises(BadInput, match=r"Pick with `Columns\(reference=...\)`\.") as raised:
        gw.Dataset.save("a.csv")
    monkeypatch.setattr(audience, "_audience", "pages")
    assert "Pick with the reference option." in str(raised.value)


def test_users_names_and_whole_commands_keep_their_flags():
    kept = "No column `--x`. To go on: gradewell resume r --force"
    assert str(BadInput(kept)) == kept
    assert str(BadInput("Give --max-calls N.")) == "Give `max_calls=N`."
