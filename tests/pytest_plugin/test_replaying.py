import os
import subprocess
import sys
from pathlib import Path

from support.commands import write
from support.provider_server import approve
from support.replayed import counts, script

import gradewell as gw

TESTS = """
    import os, pytest, gradewell as gw
    from support.replayed import agent, chat, judged

    def rated(outputs) -> bool:
        return bool(chat(f"Rate {outputs}"))

    @pytest.mark.gradewell
    @pytest.mark.parametrize("question", ["door 0", "door 1"])
    def test_door(trial, question):
        try:
            answer = agent(question, broken=os.environ.get("BROKEN"))
        except BaseException:
            return
        trial.log_outputs(answer)
        assert trial.score(rated)
        assert trial.score(gw.evaluator(judged, judge="openai:judge"))
    """


def run_pytest(*options):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "gradewell.pytest_plugin", *options]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8")
    return ran.returncode, " ".join(ran.stdout.split())


def test_tests_run_offline_from_a_file_and_a_changed_one_fails(provider, tmp_path, monkeypatch):
    provider.script = lambda request: approve(request) if request.schema else script(request)
    write("conftest.py", "import os\nKEY = os.environ['OPENAI_API_KEY']")
    write("test_agent.py", TESTS)
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(paths))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("LANGSMITH_TEST_CACHE", "cassettes")
    code, said = run_pytest()
    assert code == 0 and "give --gradewell-replay an earlier experiment" in said
    gw.Experiment.load("latest").export("tests.gradewell")

    provider.requests.clear()
    monkeypatch.setenv("GRADEWELL_STORE", str(tmp_path / "ci"))
    monkeypatch.setenv("BROKEN", "door 1")
    monkeypatch.delenv("OPENAI_API_KEY")
    code, said = run_pytest("--gradewell-replay=tests.gradewell", "--gradewell-offline")
    assert (code, provider.requests) == (1, [])
    assert "1 failed, 1 passed" in said and "- door 1 is open + door 1 is closed" in said
    experiment = gw.Experiment.load("latest")
    assert (counts(experiment), experiment.summary().missing) == ((3, 0, 1), 1)
