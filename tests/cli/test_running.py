import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from support.commands import gradewell, read_lines, start_gradewell, write

from gradewell.cli.app import run_command


@pytest.fixture(autouse=True)
def golden():
    rows = "".join(f"q{n},{'q' if n else 'x'}{n},faq\n" for n in range(20))
    write("golden.csv", f"inputs.question,outputs.answer,metadata.source\n{rows}")
    write("agent.py", "def answer(inputs):\n    return inputs['question']\n")


def test_run_show_score_export_and_list():
    write(".env", "SUFFIX=\n")
    write("app/__init__.py", "print('importing')")
    write("app/words.py", "import os\nSUFFIX = os.environ['SUFFIX']")
    write(
        "app/agent.py",
        """
        import os
        from .words import SUFFIX

        def answer(inputs):
            print("asked", inputs["question"])
            os.write(1, b"noise")
            return inputs["question"] + SUFFIX
        """,
    )
    ran = gradewell("run", "golden.csv", "app/agent.py:answer", "-e", "exact_match", "--json")
    score = ran.json["scores"]["exact_match"]
    assert (ran.code, ran.json["trials"], ran.json["errors"], score["mean"]) == (0, 20, 0, 0.95)
    assert (score["low"], score["high"]) == pytest.approx((0.7513, 0.9987), abs=1e-4)

    shown = gradewell("show", ran.json["name"]).out
    assert 'Expected "x0", got "q0"' in shown
    assert len(shown.splitlines()) <= 24
    assert "asked q7" in gradewell("show", "--example", "Q7").out

    write("fixed.csv", Path("golden.csv").read_text().replace("x0", "q0"))
    fixed = gradewell("score", "latest", "--data", "fixed.csv", "--name", "fixed", "--json")
    assert fixed.json["scores"]["exact_match"]["mean"] == 1
    assert gradewell("export", "fixed", "out.jsonl").code == 0
    first = read_lines("out.jsonl")[0]
    assert (first["outputs"], first["metadata"]) == ({"output": "q0"}, {"source": "faq"})
    assert first["scores"]["exact_match"]["value"] is True
    listed = gradewell("list", "--json").json["experiments"]
    assert [each["name"] for each in listed] == ["fixed", ran.json["name"]]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run absent.csv agent.py:answer", "absent.csv"),
        ("run empty.csv agent.py:answer", "no examples"),
        ("run golden.csv agent.py:anser", "Did you mean `answer`"),
        ("run golden.csv broken.py:answer", "it needs `not_installed`"),
        ("run golden.csv agent.py:answer -e corectness", "Did you mean `correctness`"),
        ("run golden.csv agent.py:answer -e exact_match(strict=1)", "strict"),
        ("run golden.csv agent.py:answer --repetitions 0", "num_repetitions"),
        ("run golden.csv agent.py:answer --timeout soon", "--timeout"),
        ("run golden.csv agent.py:answer -e correctness --judge openai:gpt-4o", "OPENAI_API_KEY"),
        ("run golden.csv", "TARGET"),
        ("show latest", "store is empty"),
        ("frobnicate", "frobnicate"),
    ],
)
def test_bad_input_is_one_message_and_exit_2(command, words, capfd, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    write("empty.csv", "question,answer\n")
    write("broken.py", "import not_installed")
    assert run_command(command.split()) == 2
    out, err = capfd.readouterr()
    assert (out, err.count("Error:")) == ("", 1)
    assert words in err


def test_ungraded_trials_exit_3():
    write("checks.py", "def breaks(inputs):\n    return 1 / int(inputs['question'][1:]) > 0\n")
    ran = gradewell("run", "golden.csv", "agent.py:answer", "-e", "checks.py:breaks", "--json")
    assert (ran.code, ran.json["scores"]["breaks"]["ungraded"]) == (3, 1)


def test_reading_leaves_no_store_behind(tmp_path):
    assert "No experiments yet" in gradewell("list", cwd=tmp_path).err
    assert not (tmp_path / ".gradewell").exists()


def test_an_agents_text_cannot_steer_the_terminal():
    write("agent.py", r"answer = lambda inputs: '\x1b[2J[bold red]gotcha[/]'")
    shown = gradewell("run", "golden.csv", "agent.py:answer", "-e", "exact_match").out
    assert r"\x1b[2J[bold red]gotcha[/]" in shown
    assert "\x1b" not in shown


STALLS = """
import os, time

def answer(inputs):
    if int(inputs["question"][1:]) >= 10 and os.environ.get("STALL"):
        open("stalled", "w").close()
        time.sleep(600)
    with open("calls", "a") as calls:
        print(inputs["question"], file=calls)
    return inputs["question"]
"""


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_run_keeps_what_is_done_and_resumes(ending, project):
    write("agent.py", STALLS)
    arguments = ["golden.csv", "agent.py:answer", "-e", "exact_match", "--name", "my run"]
    environment = os.environ | {"STALL": "1"}
    process = start_gradewell("run", *arguments, "--max-concurrency", 1, env=environment)
    while not Path("stalled").exists() and process.poll() is None:
        time.sleep(0.02)
    assert gradewell("show", "--json").json["state"] == "running"
    process.send_signal(getattr(signal, ending))
    _, err = process.communicate(timeout=60)
    if ending != "SIGKILL":
        assert process.returncode == 3
        assert "gradewell resume 'my run'" in err
        assert "Traceback" not in err

    shown = gradewell("show", "--json")
    assert (shown.code, shown.json["state"], shown.json["trials"]) == (3, "interrupted", 10)
    write("agent.py", STALLS + "# edited\n")
    assert gradewell("resume", "my run").refused("agent.py", "--force")
    (project / "elsewhere").mkdir()
    resumed = gradewell("resume", "my run", "--force", "--json", cwd="elsewhere")
    assert (resumed.code, resumed.json["scores"]["exact_match"]["graded"]) == (0, 20)
    assert Path("calls").read_text().split() == [f"q{n}" for n in range(20)]


def test_set_runs_each_variant_and_compares_it_with_the_first():
    write(
        "agent.py", "def answer(inputs, tail, size=0):\n    return inputs['question'] + tail * size"
    )
    variants = ["--set", "size=0,1", "--set", 'tail=["a, b"]', "--name", "try"]
    ran = gradewell(
        "run", "golden.csv", "agent.py:answer", "-e", "exact_match", *variants, "--json"
    )
    assert [each["name"] for each in ran.json["experiments"]] == ["try-size=0", "try-size=1"]
    change = ran.json["comparison"]["scores"]["exact_match"]
    assert (ran.code, change["broken"], change["verdict"]) == (0, 19, "worse")
    assert [each["beaten_by"] for each in ran.json["variants"]] == [[], ["try-size=0"]]


def test_help_says_what_each_command_does():
    listed = gradewell("--help", env=os.environ | {"COLUMNS": "200"}).out
    assert re.search(r"\brun +Run a target on a dataset", listed)
    assert re.search(r"\bdataset +Import, keep", listed)
    assert not re.search(r"(?m)^\W+[a-z]+\W*$", listed), "a command has no description"
