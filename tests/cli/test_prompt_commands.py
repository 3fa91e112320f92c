"""`gradewell prompt`"""

import json
from pathlib import Path

import pytest
from support.commands import Ran, write

import gradewell as gw
from gradewell.cli.app import run_command

DATA = [{"inputs": {"q": str(number)}} for number in range(40)]


@pytest.fixture
def prompt(capsys):
    def run(*arguments):
        capsys.readouterr()
        return Ran(run_command(["prompt", *arguments]), *capsys.readouterr())

    return run


def test_save_list_show_diff_and_delete(prompt):
    Path("one.txt").write_bytes('\ufeff{"a": 1}\r\n{질문}\r\n'.encode())
    Path("same.txt").write_bytes('{"a": 1}\n{질문}\n'.encode("cp949"))
    write("chat.yaml", "- {role: system, content: 'Use {{name}}'}\n- {role: user, content: '{q}'}")
    assert prompt("save", "지원", "one.txt", "--label", "production", "--json").json["new"]
    assert prompt("save", "지원", "same.txt").refused("--encoding")
    assert "is the same" in prompt("save", "지원", "same.txt", "--encoding", "cp949").err
    assert "write one pair of braces" in prompt("save", "지원", "chat.yaml", "-m", "Chat").err

    [listed] = prompt("list", "--json").json["prompts"]
    assert (listed["name"], listed["latest"], listed["labels"]) == ("지원", 2, {"production": 1})
    assert "Chat" in prompt("list", "지원").out
    assert prompt("show", "지원@production", "--raw").out == '{"a": 1}\n{질문}\n'
    Path("again.json").write_text(prompt("show", "지원", "--raw").out, encoding="utf-8")
    assert not prompt("save", "지원", "again.json", "--json").json["new"]
    assert "[user]\n{q}" in prompt("show", "지원").out
    assert prompt("diff", "지원").out == prompt("diff", "지원@production", "2").out
    assert "-{질문}\n+[system]" in prompt("diff", "지원@1", "지원@2", "--json").json["diff"]
    assert prompt("show", "지원@9").refused("latest version is 2", "`production`")
    assert prompt("label", "지원", "production", "--remove", "--json").json["previous"] == 1
    assert prompt("delete", "지원").code == 0
    assert json.loads(prompt("list", "--json").out) == {"prompts": []}


def test_a_gate_moves_a_label_only_on_evidence(prompt):
    def agent(q):
        return gw.Prompt.load("support@production").format(q=q)

    def polite(outputs) -> bool:
        return "Please" in outputs["output"]

    def run(name, target=agent, **options):
        gw.evaluate(target, DATA, [polite], name=name, progress=False, **options)

    def promote(version, *more):
        return prompt("label", f"support{version}", "production", "--against", "base", *more)

    gw.Prompt.save("support", "Please {q}", labels="production")
    for text in ("No {q}", "Please, {q}"):
        gw.Prompt.save("support", text)
    run("base")
    run("other")
    assert promote("").refused("No experiment has tested `support@3`")
    assert promote("", "--experiment", "other").refused("no evidence")
    assert promote("@1").refused("used `support@1` itself")
    with pytest.raises(gw.BadInput, match="never used"):
        run("ignored", lambda q: "Please", prompt="support@2")
    assert promote("@2").refused("No experiment")
    run("worse", prompt="support@2")
    assert promote("@2").code == 1
    run("tiny", prompt="support@3", limit=1)
    assert promote("").code == 3
    assert gw.Prompt.load("support@production").version == 1

    run("good", prompt="support@3")
    assert prompt("label", "support", "production", "--experiment", "good").refused("nothing")
    moved = promote("", "--json").json
    assert (moved["moved"], moved["experiment"], moved["previous"]) == (True, "good", 1)
    last = prompt("list", "support", "--json").json["moves"][0]
    assert (last["number"], last["experiment"], last["baseline"]) == (3, "good", "base")
    assert prompt("show", "support@production", "--json").json["experiments"] == ["good", "tiny"]
