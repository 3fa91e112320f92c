import re
import shlex
import sys
from pathlib import Path

import pytest
from support.commands import write

import gradewell as gw
from gradewell.api.starters import STARTERS
from gradewell.cli.app import run_command
from gradewell.models.embedded import Assessment, EmbeddedJudge


def files_in(folder):
    return {p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file()}


@pytest.mark.parametrize("starter", ["handbook", "email", "support"])
def test_init_writes_a_whole_project_with_portable_names(starter):
    assert run_command(["init", starter]) == 0
    written = files_in(f"{starter}-starter")
    assert {"README.md", ".env.example", ".gitignore"} < written
    assert "__init__.py" not in written
    assert all(re.fullmatch(r"[\w./-]{1,80}", name, re.ASCII) for name in written)


@pytest.mark.parametrize("starter", ["handbook", "email", "support"])
def test_a_starter_imports_only_the_public_surface(starter):
    code = "".join(path.read_text("utf-8") for path in (STARTERS / starter).rglob("*.py"))
    modules = set(re.findall(r"(?:from|import) (gradewell[\w.]*)", code))
    assert "gradewell" in modules
    assert modules <= {"gradewell", "gradewell.evaluators"}


@pytest.mark.parametrize("taken", ["here/README.md", "here/prompts", "here"])
def test_init_overwrites_nothing_and_writes_no_part(taken, capsys):
    write(taken, "mine")
    assert run_command(["init", "email", "here"]) == 2
    assert "there already" in capsys.readouterr().err
    assert files_in(".") == {taken}
    assert Path(taken).read_text() == "mine"


def test_the_printed_commands_work(provider, monkeypatch, capsys):
    monkeypatch.setenv("GRADEWELL_JUDGE", "openai:judge")
    run_command(["init", "handbook", "my 프로젝트"])
    lines = capsys.readouterr().out.splitlines()[1:]
    (cd, folder), *commands = map(shlex.split, lines)
    assert cd == "cd"
    monkeypatch.chdir(folder)
    golden = Path("golden.csv")
    golden.write_text("".join(golden.read_text("utf-8").splitlines(True)[:3]), "utf-8")
    for program, *arguments in commands:
        assert (program, run_command(arguments)) == ("gradewell", 0)
    assert "2 examples in common" in capsys.readouterr().out


def test_a_missing_extra_names_its_install_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "langgraph", None)
    assert (run_command(["demo"]), run_command(["init", "handbook"])) == (2, 0)
    assert capsys.readouterr().err.count('pip install ".[starters]"') == 2


def test_the_demo_asks_only_the_embedded_judge(provider, monkeypatch, capsys):
    async def by_words(self, question, answer, references):
        return Assessment(references[0].rstrip(".") in answer, 0.5, True, "")

    # The real model is a large download, and has tests of its own.
    monkeypatch.setattr(EmbeddedJudge, "prepare", lambda self: None)
    monkeypatch.setattr(EmbeddedJudge, "correctness", by_words)
    monkeypatch.setenv("GRADEWELL_JUDGE", "openai:judge")
    monkeypatch.setenv("OPENAI_MODEL", "scripted")
    assert run_command(["demo"]) == 0
    assert provider.requests == []
    candidate, baseline = gw.Experiment.all()
    printed = capsys.readouterr().out
    assert f"{candidate.name} against {baseline.name}" in printed
    assert gw.diagnose(baseline, judge="embedded").findings[0].summary in " ".join(printed.split())
    for experiment in (baseline, candidate):
        trials = experiment.trials(with_spans=False)
        assert len(trials) >= 60
        assert {trial.scores["correctness"].judge for trial in trials} == {"embedded"}
