import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.provider_server import ToolUse, fill

import gradewell as gw
from gradewell.api.starters import write_starter
from gradewell.evaluators import tool_calls

ASSISTANT = "email_assistant/graph.py:assistant"
MEETING = {"attendees": ["amara@example.com"], "subject": "Roadmap", "minutes": 30}
ARGUMENTS = {
    "check_calendar_availability": {"day": "2027-03-02"},
    "schedule_meeting": MEETING | {"start": "2027-03-02T14:00"},
    "write_email": {"to": "amara@example.com", "subject": "Re", "content": "See you on Tuesday."},
    "done": {},
}


@pytest.fixture(autouse=True)
def cases(project, monkeypatch):
    """In a folder named `email`, which must hide nothing."""
    write_starter("email", project / "email")
    monkeypatch.chdir("email")
    return {case.id: case for case in gw.Dataset.save("cases.yaml")}


def following(cases, wrong=None):
    """A model that does what each case expects, but ignores the `wrong` one. As judge it agrees."""

    def script(request):
        if request.model == "judge":
            return fill(request.schema, verdict=True, quotation="See you on Tuesday.")
        email = json.loads(next(text for role, text in request.messages if role == "user"))
        [case] = [case for case in cases.values() if case.inputs["email_input"] == email]
        if not request.tools:
            decision = "ignore" if case.id == wrong else case.outputs["triage_output"]
            return {"reason": "As it reads.", "decision": decision}
        name = case.outputs["expected_tool_calls"][len(request.called)]
        return ToolUse(name, ARGUMENTS[name])

    return script


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)


def test_the_cases(cases):
    assert len(cases) >= 30
    for case in cases.values():
        assert list(case.inputs) == ["email_input"]
        assert set(case.outputs) == {"triage_output", "expected_tool_calls", "response_criteria"}
        assert case.metadata["status"] == "model-written"
        replies = "write_email" in case.outputs["expected_tool_calls"]
        assert replies == (case.outputs["triage_output"] == "respond")
    assert {case.metadata["kind"] for case in cases.values()} == {"normal", "edge", "invalid"}
    assert set(re.findall(r"@([\w.]*\w)", Path("cases.yaml").read_text("utf-8"))) == {"example.com"}


def test_the_triage_node_alone(cases, model):
    model.script = following(cases, wrong="zh-meeting")
    some = [cases[name] for name in ("zh-meeting", "review-request", "disk-alert", "empty")]
    trials = gw.evaluate(ASSISTANT, some, ["classification"], node="triage_router").trials()
    assert [trial.scores["classification"].value for trial in trials] == [False, True, True, True]
    assert len(model.requests) == 4
    assert any("数据库迁移" in request.user for request in model.requests)


def test_the_whole_graph(cases, model):
    model.script = following(cases, wrong="zh-meeting")
    names = ("zh-meeting", "meeting-at-a-free-time", "disk-alert", "no-sender-or-subject")
    trials = gw.evaluate(ASSISTANT, [cases[n] for n in names], [tool_calls(mode="exact")]).trials()
    assert [trial.scores["tool_calls"].value for trial in trials] == [False, True, True, True]
    assert [trial.measures.model_calls for trial in trials] == [1, 5, 1, 1]
    assert trials[1].measures.tool_errors == 0


def test_a_refused_booking_goes_back_to_the_model(cases, model):
    steps = [
        ToolUse("schedule_meeting", MEETING | {"start": "2027-03-03T10:00"}),
        ToolUse("check_calendar_availability", {"day": "next week"}),
        ToolUse("check_calendar_availability", {"day": "2027-03-04"}),
        ToolUse("done", {}),
    ]
    triage = {"reason": "", "decision": "respond"}
    model.script = lambda request: steps[len(request.called)] if request.tools else triage
    [trial] = gw.evaluate(ASSISTANT, [cases["meeting-on-a-full-day"]]).trials()
    assert (trial.error, trial.measures.tool_errors) == (None, 2)
    assert "Not booked" in model.requests[2].text
    assert "Thursday 2027-03-04: 10:00-12:00, 15:00-17:00" in model.requests[4].text


@pytest.mark.parametrize("level", ["integration", "end_to_end"])
def test_its_own_suite_stops_a_model_that_loops(provider, level):
    again = ToolUse("check_calendar_availability", ARGUMENTS["check_calendar_availability"])
    provider.script = lambda asked: again if asked.tools else {"reason": "", "decision": "respond"}
    Path(".env").write_text("OPENAI_MODEL=scripted\nMODEL_PROVIDER=openai\n")
    assert "GraphRecursionError" in run_pytest("-k", f"{level} and zh-meeting").stdout
    assert sum(bool(asked.tools) for asked in provider.requests) == 10


def test_without_a_model_it_says_so():
    with pytest.raises(gw.BadInput, match="set OPENAI_MODEL"):
        gw.evaluate(ASSISTANT, "cases.yaml")
    ran = run_pytest()
    assert re.search(r"2 passed, \d+ skipped", ran.stdout), ran.stdout
    assert "set OPENAI_MODEL" in ran.stdout


def test_its_own_suite_fails_where_the_model_is_wrong(cases, provider):
    provider.script = following(cases, wrong="zh-meeting")
    settings = "OPENAI_MODEL=scripted\nMODEL_PROVIDER=openai\nGRADEWELL_JUDGE=openai:judge\n"
    Path(".env").write_text(settings)
    ran = run_pytest("-k", "zh-meeting or free-time or chair-sale")
    failed = re.findall(r"^FAILED \S+::(\S+)", ran.stdout, re.M)
    levels = ("unit_triage", "end_to_end", "judge_the_reply")
    assert failed == [f"test_{level}[zh-meeting]" for level in levels], ran.stdout
    assert "7 passed" in ran.stdout
    scores = gw.Experiment.load("latest").summary().scores
    assert {"triage", "tool_order", "tool_calls", "criteria"} <= set(scores)
