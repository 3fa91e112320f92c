import io
import json
import signal
import sys
import threading

import pytest
from support.authoring import author, write_documents
from support.commands import start_gradewell

import gradewell as gw
from gradewell.cli.app import run_command

GENERATE = ["dataset", "generate", "docs/", "--model", "openai:m", "--kind", "normal"]
ACCEPT = ["dataset", "accept", "docs-generated"]


@pytest.fixture(autouse=True)
def model(provider):
    write_documents()
    provider.script = author
    return provider


def statuses():
    return [example.metadata["status"] for example in gw.Dataset.load("docs-generated")]


def test_what_is_generated_can_be_run_as_it_is(capsys):
    assert run_command([*GENERATE, "--count", "3"]) == 0
    assert "Added 3 examples to `docs-generated`: normal (3)." in capsys.readouterr().out
    seen = []
    gw.evaluate(seen.append, "docs-generated")
    assert [list(inputs) for inputs in seen] == [["question"]] * 3


def test_falling_short_is_incomplete(model, capsys):
    model.script = lambda request: author(request) | {"quotation": "Nobody ever wrote this."}
    assert run_command([*GENERATE, "--json"]) == 3
    result = json.loads(capsys.readouterr().out)
    assert (result["added"], result["missing"]) == (0, 30)
    assert result["dropped"] == {"quotation not found": len(model.requests)}


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_is_not_paid_for_twice(model, how):
    reached, over = threading.Event(), threading.Event()

    def hangs_on_the_fourth(request):
        if len(model.requests) > 3:
            reached.set()
            over.wait(60)
        return author(request)

    model.script = hangs_on_the_fourth
    process = start_gradewell(*GENERATE, "--count", 6, "--max-concurrency", 1)
    assert reached.wait(60)
    process.send_signal(getattr(signal, how))
    _, said = process.communicate(timeout=60)
    over.set()
    if how == "SIGINT":
        assert (process.returncode, len(statuses())) == (3, 3)
        assert "again to continue" in said
    assert run_command([*GENERATE, "--count", "6"]) == 0
    assert (len(statuses()), len(model.requests)) == (6, 7)


@pytest.mark.parametrize(("ending", "code"), [("q\n", 0), ("", 2)])
def test_going_through_them(monkeypatch, capsys, ending, code):
    run_command([*GENERATE, "--count", "4"])
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"what?\nA\nremove\ns\n{ending}"))
    assert run_command(ACCEPT) == code
    assert statuses() == ["accepted", "model-written", "model-written"]
    assert "quotation" in capsys.readouterr().out


def test_accepting_by_id_and_all(capsys):
    run_command([*GENERATE, "--count", "3"])
    first, *_ = gw.Dataset.load("docs-generated")
    assert run_command([*ACCEPT, first.id[:8]]) == 0
    assert statuses() == ["accepted", "model-written", "model-written"]
    assert run_command([*ACCEPT, "--all"]) == 0
    assert statuses() == ["accepted"] * 3
    assert capsys.readouterr().err.endswith("Accepted 1 example.\nAccepted 2 examples.\n")
