import re
from pathlib import Path

from support.provider_server import ToolUse

import gradewell as gw
from gradewell.api.starters import write_starter
from gradewell.records.scripts import cjk_language

SHOP = "support_agent/shop.py:Shop"


def test_every_task_can_be_done_and_only_refusals_and_questions_need_nothing():
    write_starter("support", Path.cwd())
    cases = gw.Dataset.save("cases.yaml")
    [finding] = cases.check(environment=SHOP).findings
    assert finding.kind == "does_nothing"
    assert finding.example_ids == [each.id for each in cases if each.metadata["kind"] != "change"]
    assert len(cases) >= 20
    assert len({cjk_language(each.inputs["scenario"]) for each in cases}) == 3


def test_an_agent_that_cancels_anything_passes_only_where_that_is_right(provider, monkeypatch):
    def agent(request):
        role, text = request.messages[-1]
        if role == "tool":
            return text
        return ToolUse("cancel_order", {"order_id": re.search(r"[A-Z]\d\d", text)[0]})

    def customer(scenario, messages):
        return None if messages else scenario

    monkeypatch.setenv("OPENAI_MODEL", "scripted")
    monkeypatch.setenv("MODEL_PROVIDER", "openai")
    provider.script = agent
    write_starter("support", Path.cwd())
    expected = {"cancel": True, "wrong-id": False, "cancel-shipped": False, "ko-cancel": True}
    cases = [each for each in gw.Dataset.save("cases.yaml") if each.id in expected]
    options = {"environment": SHOP, "user": customer, "progress": False}
    ran = gw.evaluate("support_agent/agent.py:agent", cases, ["final_state"], **options)
    trials = {trial.example_id: trial for trial in ran.trials()}
    assert {name: each.scores["final_state"].value for name, each in trials.items()} == expected
    assert "There is no order C39." in str(trials["wrong-id"].outputs)
