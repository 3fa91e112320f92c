"""A caller can name only what is inside the project."""

from pathlib import Path

import pytest
from support.commands import write

import gradewell as gw
from gradewell.files.boundary import confine_to
from gradewell.mcp import running, tools
from gradewell.records.errors import BadInput

AGENT = """
import os
from os import getcwd
from pathlib import Path
from textwrap import dedent
from gradewell import trace

NOTES = Path("notes.txt")
answer = lambda question: "yes"
built = trace(answer)
"""
OUTSIDE = "open('imported', 'w'); f = lambda *_, **__: 'yes'; examples = ['a']"


@pytest.fixture(autouse=True)
def confined(project, monkeypatch):
    write("agent.py", AGENT)
    write("own/__init__.py", "")
    write("own/agent.py", AGENT)
    write("golden.csv", "question,answer\nA?,yes")
    write("../away/outer.py", OUTSIDE)
    write("../away/golden.csv", "question,answer\nA?,yes")
    write("../away/schema.json", "{}")
    write("../away/text.txt", "private")
    write("../away/photo.png", "private")
    write(".venv/lib/site-packages/installed.py", OUTSIDE)
    write("cases.yaml", "tests:\n- vars: {question: 'file://../away/text.txt'}\n  assert: []")
    write("photos.jsonl", '{"inputs": {"question": "file://../away/photo.png"}}')
    for link, file in {"link.py": "outer.py", "own/link.py": "outer.py", "linked": ""}.items():
        Path(link).symlink_to(project.parent / "away" / file)
    Path("link.csv").symlink_to(project.parent / "away/golden.csv")
    monkeypatch.syspath_prepend(project.parent / "away")
    confine_to(project)
    yield
    confine_to(None)


def run(**arguments):
    given = {"data": "golden.csv", "target": "agent.py:answer"} | arguments
    return running.run(tools.Run(**given), lambda: None, lambda experiment: None)


CODE = ["../away/outer.py:f", "link.py:f", "linked/outer.py:f", "link:f", "own.link:f"]
IMPORTED = ["os.getcwd", "getcwd", "dedent", "Path", "NOTES.exists", "answer.__call__"]


@pytest.mark.parametrize(
    "arguments",
    [
        *({"target": each} for each in (*CODE, "outer:f", "linked.outer:f", "textwrap:dedent")),
        *({"target": f"agent.py:{each}"} for each in IMPORTED),
        {"target": ".venv/lib/site-packages/installed.py:f"},
        *({"evaluators": [each]} for each in CODE[:2]),
        {"evaluators": ["json_schema('../away/schema.json')"]},
        {"evaluators": ["correctness(judge='link.py:f')"]},
        {"evaluators": ["correctness"], "judge": "embedded,link.py:f"},
        {"environment": "link.py:f"},
        {"user": "link.py:f", "data": "scenarios.csv"},
        *({"data": each} for each in ("../away/golden.csv", "link.csv", "link.py:examples")),
        *({"data": each} for each in ("cases.yaml", "photos.jsonl")),
    ],
    ids=str,
)
def test_code_and_data_outside_the_project_are_refused(arguments):
    write("scenarios.csv", "scenario\nAsk for a refund.")
    with pytest.raises(BadInput, match="outside the project"):
        run(**arguments)
    assert not Path("imported").exists()
    assert gw.Experiment.all() == []


def test_the_caller_gives_no_address_or_header(provider):
    moved = f"openai:judge?base_url={provider.url}/v1"
    for arguments in (
        {"target": provider.url},
        {"judge": moved},
        {"judge": "embedded,openai:judge?header.X-Key=${OPENAI_API_KEY}"},
        {"judge": "local:../away/model.gguf"},
        {"user": moved},
        {"evaluators": [f"correctness(judge='{moved}')"]},
        {"evaluators": [f"correctness(judge=['embedded', '{moved}'])"]},
        {"evaluators": [f"assertions(judge='{moved}')"]},
    ):
        with pytest.raises(BadInput, match=r"outside the project|for the user to set"):
            run(**{"evaluators": ["correctness"]} | arguments)
    assert provider.requests == []


@pytest.mark.parametrize("target", ["own/../agent.py:answer", "own.agent:answer", "agent.py:built"])
def test_the_projects_own_code_runs(target):
    assert "1 of 1 passed" in run(target=target, evaluators=["exact_match"]).data


def test_a_parameter_that_changes_nothing_is_refused_as_the_command_does():
    write("loose.py", "def answer(question, **options):\n    return 'yes'")
    with pytest.raises(BadInput, match="never uses `model`"):
        run(target="loose.py:answer", parameters={"model": "large"})


def test_a_baseline_is_never_a_file():
    run(name="first", evaluators=["exact_match"])
    gw.Experiment.load("first").export(outside := "../away/first.gradewell")
    with pytest.raises(BadInput, match="no experiment"):
        run(baseline=outside)
    with pytest.raises(BadInput, match="no experiment"):
        running.compare(tools.Compare(baseline=outside), None)


def test_a_name_in_use_or_a_changed_file_loses_nothing():
    run(name="first", evaluators=["exact_match"])
    gw.Experiment.load("first").tag("baseline")
    write("golden.csv", "question,answer\nB?,no")
    for name in ("first", "baseline"):
        with pytest.raises(BadInput, match=name):
            run(name=name)
    run(name="second")
    [trial] = gw.Experiment.load("baseline").trials()
    assert (trial.inputs, trial.scores["exact_match"].value) == ({"question": "A?"}, True)
    assert [each.inputs for each in gw.Dataset.load("golden.csv@1")] == [{"question": "A?"}]
