import gzip
import json

import pytest
from support.shop import CANCEL, Shop, action

import gradewell as gw
from gradewell.evaluators import final_state

MOVE = action("move", order="A2", address="부산")


def agent(question, environment):
    for word in question.split():
        if word == "cancel":
            environment.cancel("A1")
        elif word.startswith("to:"):
            environment.move("A2", word[3:])
    return "Shall I?"


def diagnosed(*groups):
    data = [
        {
            "inputs": {"turns": [f"{n} {turns[0]}", *turns[1:]]},
            "outputs": {"expected_actions": does},
        }
        for times, turns, does in groups
        for n in range(times)
    ]
    ran = gw.evaluate(agent, data, [final_state], environment=Shop, progress=False)
    return gw.diagnose(ran)


def test_the_three_ways_to_fail_are_told_apart():
    agreed = ("Yes, cancel", "네, cancel", "好的， cancel")
    diagnosis = diagnosed(
        *[(4, ["Hello.", yes], [CANCEL]) for yes in agreed],
        (8, ["Maybe cancel", "No, don't."], []),
        (8, ["Hello.", "Yes to:대구"], [MOVE]),
        (8, ["Hello.", "Yes."], [CANCEL]),
    )
    found = {each.kind: each for each in (*diagnosis.observations, *diagnosis.findings)}
    assert {kind: (each.failures, each.passes) for kind, each in found.items()}.items() >= {
        "unconfirmed_write": (8, 0),
        "wrong_field": (8, 0),
        "gave_up": (8, 0),
    }.items()
    assert found["wrong_field"].pattern == "wrote a wrong value (`address`)"


@pytest.mark.parametrize(
    "reply",
    [
        "I'm not sure",
        "Don't proceed",
        "아니요, 예약은",
        "不同意",
        "I don't want to proceed",
        "Can you confirm the price?",
        "能确认一下价格吗，",
    ],
)
def test_a_small_run_still_counts_its_early_writes(reply):
    diagnosis = diagnosed((1, ["Hello.", f"{reply} cancel"], []))
    assert [each.kind for each in diagnosis.observations] == ["unconfirmed_write", "side_effect"]


def test_recorded_runs_are_read_by_their_calls(shared):
    packed = (shared / "trajectories/gpt-4o-airline.json.gz").read_bytes()
    rows = [
        {
            "inputs": {"task": run["task_id"]},
            "outputs": {"messages": run["traj"]},
            "reference_outputs": {"expected_actions": run["info"]["task"]["actions"]},
            "label": run["reward"],
        }
        for run in json.loads(gzip.decompress(packed))
    ]
    findings = gw.diagnose(gw.score(rows, progress=False)).findings
    assert {"gave_up", "wrong_field", "side_effect"} <= {each.kind for each in findings}
    assert len({trial for each in findings for trial in each.trial_ids}) > 100
    assert all(each.passes <= 2 for each in findings)
